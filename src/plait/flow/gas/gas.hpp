#pragma once

#include <memory>
#include <span>

#include "plait/flow/grid/pool.hpp"
#include "plait/kernel/level.hpp"
#include "plait/runtime/context.hpp"

namespace plait::flow {

/// A state as density, the velocity along each of the gas's axes, and pressure; or conserved.
using GasState = std::array<double, 5>;

struct Gas {
  GasState conserved(const GasState& state) const;
  GasState primitive(const GasState& state) const;
  /// A leaf's values, in place.
  void make_primitive(std::span<double> values) const;
  int fields() const { return axes + 2; }

  /// For the context's device. Without `in_packs` the CPU goes cell by cell, for comparison.
  std::shared_ptr<const Scheme> scheme(const Context& ctx, bool in_packs = true) const;

  int axes = 2;
  double gamma = 1.4;
  bool single = false;  // float32
};

// These return objects made with `new`.
template <SimdLevel level>
const Scheme* gas_on_cpu(const Gas& gas);
const Scheme* gas_on_gpu(const Gas& gas);

}  // namespace plait::flow
