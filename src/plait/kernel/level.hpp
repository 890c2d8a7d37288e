// The choice, at run time, among code compiled once for each instruction set.
#pragma once

#include <cstddef>
#include <type_traits>

#include "plait/runtime/portable.hpp"

namespace plait {

enum class SimdLevel : std::uint8_t { baseline, avx2, avx512 };

/// The best that the processor has, or a lower one named by PLAIT_SIMD.
SimdLevel simd_level();
const char* name_of(SimdLevel level);

inline namespace kernel {

/// Calls `function` with the level as a compile-time constant.
template <class Function>
void with_simd([[maybe_unused]] SimdLevel level, const Function& function) {
#ifdef __x86_64__
  if (level == SimdLevel::avx512) {
    return function(std::integral_constant<SimdLevel, SimdLevel::avx512>{});
  }
  if (level == SimdLevel::avx2)
    return function(std::integral_constant<SimdLevel, SimdLevel::avx2>{});
#endif
  function(std::integral_constant<SimdLevel, SimdLevel::baseline>{});
}

/// Aligned working memory of the calling thread, valid until its next call.
std::byte* thread_scratch(Index bytes);

}  // namespace kernel
}  // namespace plait
