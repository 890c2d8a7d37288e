// A worker's own state: in shared memory on the GPU.
#pragma once

#include <utility>

#include "plait/patterns/nested/queue.hpp"

namespace plait::detail {

/// Adds to a count that only this worker's threads use, and returns the value before.
PLAIT_HD inline unsigned add_on_desk(unsigned& count, unsigned amount) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&count, amount);
#else
  return std::exchange(count, count + amount);
#endif
}

/// Free records, which spare a worker the heap's slow atomics. Any of its threads may take and give
/// in a round; what is given can be taken from the next round on.
class SpareRecords {
 public:
  static constexpr unsigned capacity = 64;

  /// Holds no more than `most`, and at first the `count` that are then stocked.
  PLAIT_HD void start(unsigned most, unsigned count) {
    most_ = most;
    taken_ = taking_ends_ = 0;
    given_ = giving_ends_ = count;
    settle();
  }
  PLAIT_HD void stock(unsigned position, BlockId id) { ids_[position] = id; }

  /// 0 if there is none.
  PLAIT_HD BlockId take() {
    const unsigned position = add_on_desk(taken_, 1);
    return position < taking_ends_ ? ids_[position % capacity] : 0;
  }

  /// False if there is no room.
  PLAIT_HD bool give(BlockId id) {
    const unsigned position = add_on_desk(given_, 1);
    if (position < giving_ends_) ids_[position % capacity] = id;
    return position < giving_ends_;
  }

  /// Between rounds.
  PLAIT_HD void settle() {
    const unsigned first = taken_ < taking_ends_ ? taken_ : taking_ends_;
    const unsigned count = (given_ < giving_ends_ ? given_ : giving_ends_) - first;
    taken_ = first % capacity;
    given_ = taking_ends_ = taken_ + count;
    giving_ends_ = taken_ + most_;
  }

 private:
  BlockId ids_[capacity];
  unsigned most_;
  unsigned taken_, given_;  // in a round, they run on past their ends
  unsigned taking_ends_, giving_ends_;
};

struct Desk {
  static constexpr unsigned capacity = 1024;

  struct Deque {
    BlockId jobs[capacity];
    unsigned first, count;  // in a round, `count` runs on past the capacity
    BlockId overflow;       // a list of the rest

    PLAIT_HD BlockId& at(unsigned position) { return jobs[position % capacity]; }
  };
  struct Offer {
    JobQueue::Tickets tickets;
    unsigned first;
  };

  Deque deques[2];  // small, wide
  SpareRecords spares;
  // The leader's plan for a round
  Offer offers[2];
  JobQueue::Tickets taken;  // from the queue, or:
  unsigned own_first;
  int count;  // 0 to stop
  bool is_wide;
  BlockId wide_job;
  Index chunk_begin, chunk_end;
  JobQueue::Tickets invitations;
  unsigned holds;  // on the wide job, that this round leaves: its children, and its next chunk
};

}  // namespace plait::detail
