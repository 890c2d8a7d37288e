#pragma once

#include <thread>

#include "plait/patterns/nested/heap.hpp"

namespace plait::detail {

/// Lets the thread that this one is waiting for run.
PLAIT_HD inline void back_off([[maybe_unused]] int attempt) {
#ifdef __CUDA_ARCH__
  __nanosleep(attempt < 16 ? 50 : 400);
#else
  attempt < 2000 ? std::this_thread::yield()
                 : std::this_thread::sleep_for(std::chrono::microseconds(100));
#endif
}

/// A bounded queue for many threads, ready once it is zero. One thread gets tickets for a batch,
/// and any threads use them. A ticket waits only for the holder of another, who is running.
struct JobQueue {
  struct Counters {
    alignas(128) int room_taken;
    alignas(128) int available;
    alignas(128) std::uint64_t puts;
    alignas(128) std::uint64_t takes;
  };
  struct Tickets {
    std::uint64_t first;
    int count;
  };

  PLAIT_HD int available() const { return peek(counters->available); }

  /// For as many of `wanted` as there is room for.
  PLAIT_HD Tickets tickets_to_put(int wanted) const {
    if (wanted <= 0) return {0, 0};
    const int got = fit(wanted, capacity - atomic_add(counters->room_taken, wanted));
    if (got < wanted) atomic_add(counters->room_taken, got - wanted);
    if (got == 0) return {0, 0};
    const std::uint64_t first = atomic_add(counters->puts, got);
    atomic_add(counters->available, got);
    return {first, got};
  }

  PLAIT_HD Tickets tickets_to_take(int wanted) const {
    const int got = fit(wanted, atomic_add(counters->available, -wanted));
    if (got < wanted) atomic_add(counters->available, wanted - got);
    if (got == 0) return {0, 0};
    const std::uint64_t first = atomic_add(counters->takes, got);
    atomic_add(counters->room_taken, -got);
    return {first, got};
  }

  PLAIT_HD void put(std::uint64_t ticket, BlockId job) const {
    Atomic<BlockId> slot(slots[ticket % capacity]);
    for (int attempt = 0;; back_off(attempt++)) {
      BlockId empty = 0;
      if (slot.compare_exchange_strong(empty, job, memory::memory_order_release,
                                       memory::memory_order_relaxed)) {
        return;
      }
    }
  }

  PLAIT_HD BlockId take(std::uint64_t ticket) const {
    Atomic<BlockId> slot(slots[ticket % capacity]);
    for (int attempt = 0;; back_off(attempt++)) {
      if (const BlockId job = slot.exchange(0, memory::memory_order_acquire)) return job;
    }
  }

  Counters* counters = nullptr;
  BlockId* slots = nullptr;
  int capacity = 0;

 private:
  static PLAIT_HD int fit(int wanted, int possible) {
    return static_cast<int>(greater(lesser(wanted, possible), 0));
  }
};

}  // namespace plait::detail
