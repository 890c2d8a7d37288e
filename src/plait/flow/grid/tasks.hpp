// The tasks of a step and of a regrid.
#pragma once

#include <memory>

#include "plait/flow/grid/pool.hpp"
#include "plait/runtime/context.hpp"

namespace plait::flow {

/// Memory that both the host and the running loop can reach.
struct Mailbox {
  double time;
  int stop;
};

struct PoolArrays {
  Array<Clock> clock;
  Array<int> goes_on, is_due;  // another step; a regrid before it
  Array<Node> nodes;
  Array<int> leaves;
  Array<int> spare_families;  // a stack of their first nodes
  Array<std::byte> values, stepped, fluxes, workspace;
};

struct Tasks {
  void step() const;
  void regrid() const;
  /// The first part of that, which changes no block.
  void choose_splits() const;
  /// From the nodes and the leaves' values alone, makes all else that a step needs.
  void take_stock() const;
  /// Sets the flags from the clock.
  void look_ahead(double until) const;
  /// Copies a pool's first values into this one's.
  void copy_values(const Array<std::byte>& from) const;

  void run(const char* name, Stage stage) const;

  Context& ctx;
  const Grid& grid;
  const Scheme& scheme;
  const PoolArrays& arrays;
  Mailbox* mailbox;
};

}  // namespace plait::flow
