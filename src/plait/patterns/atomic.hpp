// Atomic access to ordinary memory, on either device.
#pragma once

#include <atomic>

#ifdef __CUDACC__
#include <cuda/atomic>
#endif

#include "plait/runtime/portable.hpp"

namespace plait {
namespace detail {

#ifdef __CUDA_ARCH__
namespace memory = cuda::std;
template <class T>
using Atomic = cuda::atomic_ref<T, cuda::thread_scope_device>;
#else
namespace memory = std;
template <class T>
using Atomic = std::atomic_ref<T>;
#endif

template <class T>
PLAIT_HD T peek(T& place) {
  return Atomic<T>(place).load(memory::memory_order_relaxed);
}
template <class T>
PLAIT_HD void poke(T& place, std::type_identity_t<T> value) {
  Atomic<T>(place).store(value, memory::memory_order_relaxed);
}

}  // namespace detail

/// Returns the value before. It orders no other access.
template <class T>
PLAIT_HD T atomic_add(T& place, std::type_identity_t<T> amount) {
  return detail::Atomic<T>(place).fetch_add(amount, detail::memory::memory_order_relaxed);
}

/// Raises `place` to `value`, if that is greater. It orders no other access.
template <class T>
PLAIT_HD void atomic_max(T& place, std::type_identity_t<T> value) {
  for (T seen = detail::peek(place); seen < value;) {
    if (detail::Atomic<T>(place).compare_exchange_weak(seen, value,
                                                       detail::memory::memory_order_relaxed)) {
      return;
    }
  }
}

}  // namespace plait
