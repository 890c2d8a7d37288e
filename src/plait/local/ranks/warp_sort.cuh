#pragma once

#include "plait/kernel/crew.hpp"
#include "plait/local/ranks/network.hpp"

namespace plait::local {

/// Neither value is NaN.
struct OrderValues {
  template <class Value>
  __device__ __forceinline__ void operator()(Value& a, Value& b) const {
    const Value low = fmin(a, b);
    b = fmax(a, b);
    a = low;
  }
};

/// Lanes that exchange values keep the lesser or the greater. If the latter negate theirs, all take
/// a minimum, and the sign changes run on other units than those that limit the sort.
template <int count, class Value>
class LaneExchange {
 public:
  __device__ LaneExchange(Value (&values)[count], int lane) : values_(values), lane_(lane) {}

  /// Each position meets its mirror image in a group of lanes, which leaves both halves bitonic.
  __device__ __forceinline__ void mirror(int group) {
    negate_where(group / 2);
#pragma unroll
    for (int i = 0; i < count / 2; ++i) {
      Value& front = values_[i];
      Value& back = values_[count - 1 - i];
      const Value other_back = __shfl_xor_sync(whole_warp, back, group - 1);
      const Value other_front = __shfl_xor_sync(whole_warp, front, group - 1);
      front = fmin(front, -other_back);
      back = fmin(back, -other_front);
    }
  }

  /// The stages of a bitonic merge that pair lanes `gap` apart and closer. It restores the signs.
  __device__ __forceinline__ void finish(int gap) {
#pragma unroll 1
    for (; gap > 0; gap /= 2) {
      negate_where(gap);
#pragma unroll
      for (int i = 0; i < count; ++i) {
        values_[i] = fmin(values_[i], -__shfl_xor_sync(whole_warp, values_[i], gap));
      }
    }
    negate_where(0);
  }

 private:
  __device__ __forceinline__ void negate_where(int lane_bit) {
    const Value sign = (lane_ & lane_bit) != 0 ? -1 : 1;
    const Value change = sign * sign_;
    sign_ = sign;
#pragma unroll
    for (int i = 0; i < count; ++i) values_[i] *= change;
  }

  Value (&values_)[count];
  int lane_;
  Value sign_ = 1;
};

/// Sorts a warp's values, so that lane i holds positions i * count onwards.
template <int count, class Value>
__device__ __forceinline__ void warp_sort(Value (&values)[count], int lane) {
  sort_registers<count>(values, OrderValues{});
#pragma unroll 1
  for (int group = 2; group <= warp_size; group *= 2) {
    LaneExchange<count, Value> exchange(values, lane);
    exchange.mirror(group);
    exchange.finish(group / 4);
    sort_bitonic<count>(values, OrderValues{});
  }
}

}  // namespace plait::local
