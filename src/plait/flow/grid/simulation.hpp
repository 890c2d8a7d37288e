#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "plait/flow/grid/pool.hpp"
#include "plait/runtime/context.hpp"

namespace plait::flow {

/// The leaves at one moment.
struct Snapshot {
  std::span<double> of(std::size_t leaf) {
    return std::span(values).subspan(leaf * leaf_size(), leaf_size());
  }
  std::span<const double> of(std::size_t leaf) const {
    return std::span(values).subspan(leaf * leaf_size(), leaf_size());
  }
  std::size_t leaf_size() const { return values.size() / leaves.size(); }

  Moment moment;
  std::vector<Block> leaves;   // sorted
  std::vector<double> values;  // conserved: for each leaf, each field's cells, x fastest
};

/// A cell's state has stopped being physical.
class NotPhysical : public Error {
 public:
  using Error::Error;
};

struct SimulationOptions {
  Index memory =
      0;  // bytes for the pool of blocks; by default, the GPU's budget or what is available
  /// For comparison: the host starts each step and regrid, having asked the device.
  bool host_decides = false;
  /// Blocks in the first pool, if the first grid needs no more.
  Index first_capacity = 1024;
};

/// An equation on a grid that refines itself. Steps and regrids need no word from the host.
class Simulation {
 public:
  /// Sets the conserved fields of a cell of a level. It is called from many threads.
  using Initial = std::function<void(int level, const Place& cell, double* fields)>;

  Simulation(Context& ctx, const Grid& grid, std::shared_ptr<const Scheme> scheme,
             const SimulationOptions& options = {});
  ~Simulation();

  /// Refines the root grid level by level, setting the state anew on each. Besides what is rough,
  /// it refines `seeds`, which a coarse grid would miss.
  void start(const Initial& initial, std::span<const Zone> seeds = {});
  /// Throws std::invalid_argument unless the leaves tile the grid and are balanced.
  void restore(const Snapshot& snapshot);

  /// Steps until that time, and returns true; or returns false after some step, if `go_on`, which
  /// gets the time now and then, did. After OutOfMemory the state is that of the last step; after
  /// NotPhysical it is lost.
  bool advance(double until, const std::function<bool(double time)>& go_on = {});

  Snapshot snapshot() const;
  Moment moment() const;
  Index leaf_count() const;
  Index pool_bytes() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace plait::flow
