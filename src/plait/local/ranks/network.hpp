// Sorting networks on values in registers: a GPU thread's, or packs with a voxel in each lane.
// `order(a, b)` leaves the lesser in `a`. Counts are powers of two.
#pragma once

#include "plait/runtime/portable.hpp"

namespace plait::local {

#define PLAIT_NETWORK PLAIT_HD __attribute__((always_inline)) inline

template <int count, int gap, int step = 1, class T, class Order>
PLAIT_NETWORK void order_pairs(T* values, Order order) {
  if constexpr (count > 0) {
    order(values[0], values[gap]);
    order_pairs<count - 1, gap, step>(values + step, order);
  }
}

/// Sorts values that rise and then fall, or the reverse.
template <int count, class T, class Order>
PLAIT_NETWORK void sort_bitonic(T* values, Order order) {
  if constexpr (count > 1) {
    order_pairs<count / 2, count / 2>(values, order);
    sort_bitonic<count / 2>(values, order);
    sort_bitonic<count / 2>(values + count / 2, order);
  }
}

/// Batcher's odd-even merge of two sorted halves, of every `step`-th value.
template <int count, int step, class T, class Order>
PLAIT_NETWORK void merge_halves(T* values, Order order) {
  if constexpr (count == 2) {
    order(values[0], values[step]);
  } else {
    merge_halves<count / 2, 2 * step>(values, order);
    merge_halves<count / 2, 2 * step>(values + step, order);
    order_pairs<count / 2 - 1, step, 2 * step>(values + step, order);
  }
}

template <int count, class T, class Order>
PLAIT_NETWORK void sort_registers(T* values, Order order) {
  if constexpr (count > 1) {
    sort_registers<count / 2>(values, order);
    sort_registers<count / 2>(values + count / 2, order);
    merge_halves<count, 1>(values, order);
  }
}

#undef PLAIT_NETWORK

}  // namespace plait::local
