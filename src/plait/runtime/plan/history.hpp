#pragma once

#include <vector>

#include "plait/runtime/plan/box_map.hpp"
#include "plait/runtime/plan/operation.hpp"

namespace plait::detail {

/// Makes `operation` wait for `earlier`.
void depend(Operation& operation, OperationRef earlier);

/// Who last wrote each element of a replica, and who has read it since. All edges between
/// conflicting accesses come from here.
class History {
 public:
  /// With `forgets`, operations that have ended are dropped, which bounds the memory.
  History(const Box& bounds, bool forgets) : cells_(bounds), forgets_(forgets) {}

  /// Adds to `operation.after` the operations that its use of `box` conflicts with.
  void record(Operation& operation, const Box& box, bool writes);

  /// Cuts `box` where its last users differ.
  std::vector<Box> pieces(const Box& box) const;

 private:
  struct Users {
    OperationRef writer;
    std::vector<OperationRef> readers;

    bool operator==(const Users&) const = default;
  };

  void record_read(Operation& operation, Users& users) const;
  static void record_write(Operation& operation, Index elements, Users& users);
  void forget_ended();

  static constexpr Index splits_between_sweeps = 1024;

  BoxMap<Users> cells_;
  bool forgets_;
  Index next_sweep_ = splits_between_sweeps;
};

}  // namespace plait::detail
