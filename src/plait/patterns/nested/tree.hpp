// The memory of one tree of jobs, and what the host does before and after it runs.
#pragma once

#include <memory>
#include <vector>

#include "plait/patterns/nested/queue.hpp"
#include "plait/runtime/context.hpp"

namespace plait {

/// Zero takes the default. Passing either of the first two fails the task with its name.
struct JobLimits {
  /// Jobs that have been spawned and have not ended. By default 4,194,304, within an eighth of the
  /// GPU's budget. There is room for up to a sixteenth more.
  Index jobs = 0;
  /// For `allocate`. By default 256 MiB, within an eighth of the GPU's budget.
  Index pool_bytes = 0;
  /// Jobs on offer to other workers. When these are full, a worker runs its own jobs itself.
  int queue_slots = 0;
};

namespace detail {

/// A job, or an edge from a job to a sibling that waits for it. The job's own data follows.
struct alignas(16) JobRecord {
  int pending;     // workers that hold it, and children that have not ended
  int waiting;     // siblings that must end before it starts
  BlockId parent;  // of an edge: the sibling
  BlockId next;    // in whichever list holds it
  BlockId edges;
  BlockId continuations;
  int invited;  // further workers asked to share its items
  int depth;
  Index items;
  Index later_chunks_taken;
  int chunk_shift;  // a chunk has 2 to this power of items; below 0 until one is taken
  int type;
  bool is_wide;  // a whole team works on it, not one thread
};

enum class TreeStatus : int { running, done, out_of_jobs, out_of_pool, threw };

/// When the jobs of one depth ran, in nanoseconds.
struct DepthTimes {
  static constexpr int exact = 32;  // deeper ones share a row for each doubling
  static constexpr int rows = 60;

  static PLAIT_HD int row_of(int depth) {
    int row = static_cast<int>(lesser(depth, exact));
    for (; depth >= 2 * exact; depth /= 2) ++row;
    return row;
  }

  std::uint64_t start_inverted;  // so that zero means none, and the earliest is the greatest
  std::uint64_t end;
};

/// What the host learns.
struct TreeNote {
  int failure;  // a TreeStatus
  DepthTimes depths[DepthTimes::rows];
};

/// What every worker is given.
struct Tree {
  struct State {
    alignas(128) TreeStatus status;
    int started;
    alignas(128) std::uint64_t records_used;
    alignas(128) std::uint64_t pool_used;
    JobQueue::Counters counters[2];
    DepthTimes depths[DepthTimes::rows];
  };

  PLAIT_HD JobRecord& record(BlockId id) const {
    return *static_cast<JobRecord*>(records.address(id));
  }

  PLAIT_HD void fail(TreeStatus why) const {
    if (why != TreeStatus::threw) poke(note->failure, static_cast<int>(why));
    poke(state->status, why);
  }

  State* state = nullptr;
  TreeNote* note = nullptr;
  Heap records, pool;
  JobQueue queues[2];  // for single threads, and for teams
  Index record_units = 0;
  int workers = 0;
  int spares_each = 0;  // the most records that a worker keeps; it starts with half
  bool traced = false;
};

/// Lays a tree out in one array, and turns its note into an error or a timeline.
class TreePlan {
 public:
  TreePlan(Context& ctx, const JobLimits& limits, Index job_bytes, bool on_gpu);

  Index bytes() const { return bytes_; }
  /// How much at the start must be zero.
  Index zeroed_bytes() const { return zeroed_bytes_; }
  Tree place(void* memory, int workers) const;
  const int* alarm() const { return &shape_.note->failure; }
  void conclude(std::vector<Phase>& phases) const;

 private:
  /// Also gives the sizes, with room to align any address.
  Tree lay_out(std::uintptr_t address, Index* zeroed_bytes, Index* bytes) const;

  JobLimits limits_;
  Tree shape_;  // all but the addresses
  std::shared_ptr<void> note_;
  Index spare_records_ = 0;
  Index zeroed_bytes_ = 0, bytes_ = 0;
};

}  // namespace detail
}  // namespace plait
