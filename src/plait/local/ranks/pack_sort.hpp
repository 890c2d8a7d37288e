#pragma once

#include "plait/kernel/pack.hpp"
#include "plait/local/ranks/network.hpp"

namespace plait::local {
namespace {

/// A bitonic sort of an array of packs, each lane by itself. Every pass over memory does as many
/// stages of the network as fit in the registers.
template <class Item, class Order>
class PackSort {
 public:
  static constexpr int radix = vector_registers / 2 / (sizeof(Item) / pack_bytes);

  /// Where item `i` is stored. The gaps keep a pass's strides from being powers of two, which
  /// would put all its loads in one set of the cache.
  static constexpr int place(int i) { return i + static_cast<unsigned>(i) / radix; }

  static constexpr int padded_count(int count) {
    int padded = radix;
    while (padded < count) padded *= 2;
    return padded;
  }
  static constexpr Index bytes(int count) {
    return place(padded_count(count)) * Index{sizeof(Item)};
  }

  /// Sorts `count` items. `largest` fills the rest of the storage.
  static void sort(Item* items, int count, const Item& largest) {
    const int padded = padded_count(count);
    for (int i = count; i < padded; ++i) items[place(i)] = largest;
    sort_block(items, padded, count);
  }

 private:
  /// Of a block's items, only the first `count` are not padding.
  static void sort_block(Item* block, int size, int count) {
    if (size == radix) {
      return in_registers<radix>(block, 1, block + radix / 2,
                                 [](Item* v) { sort_registers<radix>(v, Order{}); });
    }
    sort_block(block, size / 2, count);
    if (count <= size / 2) return;
    sort_block(block + place(size / 2), size / 2, count - size / 2);
    merge<true>(block, size, count);
  }

  /// The block is two sorted halves if `mirrored`, else bitonic.
  template <bool mirrored, int ways = radix>
  static void merge(Item* block, int size, int count) {
    if constexpr (ways > 2) {
      // The odd stages come first, so that all later passes are full.
      int rest = size / ways;
      while (rest > radix && rest % radix == 0) rest /= radix;
      if (rest != radix) return merge<mirrored, ways / 2>(block, size, count);
    }
    const int part = size / ways;
    const int stride = place(part);
    for (int i = 0; i < part; ++i) {
      Item* upper = block + ways / 2 * stride + place(mirrored ? part - 1 - i : i);
      in_registers<ways>(block + place(i), stride, upper, [](Item* v) {
        if constexpr (mirrored) {
#pragma GCC unroll 8
          for (int k = 0; k < ways / 2; ++k) Order{}(v[k], v[ways - 1 - k]);
          sort_bitonic<ways / 2>(v, Order{});
          sort_bitonic<ways / 2>(v + ways / 2, Order{});
        } else {
          sort_bitonic<ways>(v, Order{});
        }
      });
    }
    for (int start = 0; start < size && start < count; start += part, block += stride) {
      if (part > radix) {
        merge<false>(block, part, count - start);
      } else {
        in_registers<radix>(block, 1, block + radix / 2,
                            [](Item* v) { sort_bitonic<radix>(v, Order{}); });
      }
    }
  }

  template <int ways, class Network>
  [[gnu::always_inline]] static void in_registers(Item* lower, Index stride, Item* upper,
                                                  Network network) {
    Item values[ways];
#pragma GCC unroll 8
    for (int k = 0; k < ways / 2; ++k) {
      values[k] = lower[k * stride];
      values[ways / 2 + k] = upper[k * stride];
    }
    network(values);
#pragma GCC unroll 8
    for (int k = 0; k < ways / 2; ++k) {
      lower[k * stride] = values[k];
      upper[k * stride] = values[ways / 2 + k];
    }
  }
};

}  // namespace
}  // namespace plait::local
