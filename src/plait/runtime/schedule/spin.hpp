// Waiting for times shorter than a sleep takes.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace plait::detail {

using Clock = std::chrono::steady_clock;

inline Clock::duration duration_of(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Lets other threads run for about this long, without sleeping.
inline void linger(Clock::duration time) {
  const auto end = Clock::now() + time;
  std::this_thread::yield();
  while (Clock::now() < end) relax();
}

class SpinLock {
 public:
  void lock() {
    for (int pauses = 2; held_.exchange(true, std::memory_order_acquire);) {
      do {
        for (int i = 0; i < pauses; ++i) relax();
        // Backing off leaves the holder its cache lines; yielding lets it run if it was pre-empted.
        pauses < 64 ? static_cast<void>(pauses *= 2) : std::this_thread::yield();
      } while (held_.load(std::memory_order_relaxed));
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

}  // namespace plait::detail
