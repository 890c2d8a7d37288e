#pragma once

#include <cstdint>

// Marks a function or lambda that runs on both devices.
#ifdef __CUDACC__
#define PLAIT_HD __host__ __device__
#else
#define PLAIT_HD
#endif

struct CUstream_st;

namespace plait {

using Index = std::int64_t;

/// The same type as cudaStream_t, for code that has no CUDA headers.
using Stream = CUstream_st*;

PLAIT_HD constexpr Index lesser(Index a, Index b) { return a < b ? a : b; }
PLAIT_HD constexpr Index greater(Index a, Index b) { return a < b ? b : a; }
PLAIT_HD constexpr Index ceil_div(Index count, Index unit) { return (count + unit - 1) / unit; }
PLAIT_HD constexpr Index round_up(Index count, Index unit) { return ceil_div(count, unit) * unit; }

}  // namespace plait
