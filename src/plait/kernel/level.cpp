#include "plait/kernel/level.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "plait/runtime/host_buffer.hpp"

namespace plait {
namespace {

SimdLevel best_level() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("x86-64-v4")) return SimdLevel::avx512;
  if (__builtin_cpu_supports("x86-64-v3")) return SimdLevel::avx2;
#endif
  return SimdLevel::baseline;
}

}  // namespace

const char* name_of(SimdLevel level) {
  constexpr const char* names[] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(level)];
}

SimdLevel simd_level() {
  const char* wanted = std::getenv("PLAIT_SIMD");
  if (wanted == nullptr || *wanted == '\0') return best_level();
  for (const SimdLevel level : {SimdLevel::baseline, SimdLevel::avx2, SimdLevel::avx512}) {
    if (std::string_view(wanted) == name_of(level)) return std::min(level, best_level());
  }
  throw std::invalid_argument(
      fmt::format("PLAIT_SIMD is '{}'; use baseline, avx2 or avx512", wanted));
}

std::byte* kernel::thread_scratch(Index bytes) {
  thread_local GrowingBuffer buffer;
  return buffer.reserve(bytes);
}

}  // namespace plait
