// Strips' sums on the GPU: a warp for each strip, with time across its lanes. A block's strips lie
// close together, so that most of their rows come from the first cache.
#pragma once

#include "plait/kernel/warp.cuh"
#include "plait/local/patch/strip_sums.hpp"

namespace plait::local {

inline constexpr int block_strips = 16;
/// A lane has four floats in each of so many pieces of a stretch.
inline constexpr int stretch_pieces = 2, piece_floats = 4 * warp_size;

/// A strip's addends in shared memory. If they are too many, they are listed for every stretch.
template <bool weighted>
struct AddendList {
  static constexpr int ahead = 4;  // rows in flight
  static constexpr int entry_bytes = sizeof(int2) + (weighted ? Strip::width * sizeof(float) : 0);

  template <class Kernel>
  static int capacity_for(Kernel kernel, const PatchPlan& plan) {
    const int room =
        lesser(allow_all_shared_memory(kernel), 192 << 10) / (block_strips * entry_bytes);
    return lesser(round_up(addend_count(plan), ahead), room / ahead * ahead);
  }
  static int block_bytes(int capacity) { return block_strips * capacity * entry_bytes; }

  __device__ explicit AddendList(int room) : capacity(room) {
    extern __shared__ __align__(64) std::byte memory[];
    rows = reinterpret_cast<int2*>(memory + threadIdx.x / warp_size * capacity * entry_bytes);
    weights = reinterpret_cast<float4*>(rows + capacity);
  }

  /// Lists the usable ones from `begin` to `end`, and returns how many entries that makes. The last
  /// few may only fill up a multiple of `ahead`, and count for no place.
  template <class AddendOf>
  __device__ __forceinline__ int fill(int begin, int end, const Ring& ring,
                                      const AddendOf& addend_numbered) const {
    const int lane = threadIdx.x % warp_size;
    int size = 0;
    __syncwarp();
    for (int first = begin; first < end; first += warp_size) {
      const Addend addend = first + lane < end ? addend_numbered(first + lane) : Addend{};
      const unsigned usable = __ballot_sync(whole_warp, addend.row != nullptr);
      if (addend.row != nullptr) set(size + __popc(usable & ((1U << lane) - 1)), addend, ring);
      size += __popc(usable);
    }
    __syncwarp();
    // Neighbouring entries that cover the same places form a group.
    const int padded = round_up(size, ahead);
    for (int first = 0; first < padded; first += warp_size) {
      const int i = first + lane;
      const bool goes_on = i + 1 < size && rows[i].y == rows[i + 1].y;
      __syncwarp();
      if (goes_on) rows[i].y = 0;
      if (i < size || i >= padded) continue;
      rows[i] = {rows[0].x, 0};
      if constexpr (weighted) weights[2 * i] = weights[2 * i + 1] = {};
    }
    __syncwarp();
    return padded;
  }

  __device__ __forceinline__ void set(int i, const Addend& addend, const Ring& ring) const {
    const auto [a, b, c, d, e, f, g, h] = addend.weights;
    int covered = 0;
    for (int place = 0; place < Strip::width; ++place) {
      covered |= addend.weights[place] != 0 ? 1 << place : 0;
    }
    rows[i] = {static_cast<int>((addend.row - ring.series<float>(0)) / RowFormat::granule),
               covered};
    if constexpr (weighted) weights[2 * i] = {a, b, c, d}, weights[2 * i + 1] = {e, f, g, h};
  }

  int capacity;
  int2* rows;  // its start in granules; and if it ends a group, the places that it covers
  float4* weights;
};

/// Calls `use(first float, sums)` for each stretch. Past the row's end the sums mean nothing.
template <bool weighted, class Use>
__device__ __forceinline__ void sum_strip(const Slab& slab, const PatchPlan& plan,
                                          const Strip& strip, const StripWeights& weights,
                                          int capacity, const Use& use) {
  constexpr int ahead = AddendList<weighted>::ahead, count = 4 * stretch_pieces;
  const AddendList<weighted> list(capacity);
  const int lane = threadIdx.x % warp_size, total = addend_count(plan);
  const int floats = plan.format.padded * plan.format.parts;
  int size = 0;
  for (int first = 0; first < floats; first += stretch_pieces * piece_floats) {
    // Past the end a lane reads its row's start instead.
    const float4* starts[stretch_pieces];
    for (int p = 0; p < stretch_pieces; ++p) {
      const int at = first + p * piece_floats + 4 * lane;
      starts[p] =
          reinterpret_cast<const float4*>(slab.ring.series<float>(0) + (at < floats ? at : 0));
    }
    StripSums<weighted, float, count> sums;
    for (int base = 0; base < total; base += capacity) {
      if (first == 0 || total > capacity) {
        size = list.fill(base, min(base + capacity, total), slab.ring,
                         [&](int number) { return addend_of(slab, plan, strip, weights, number); });
      }
      for (float& value : sums.group) value = 0;  // what filled up the last list
      for (int i = 0; i < size; i += ahead) {
        int2 rows[ahead];
        float values[ahead][count];
#pragma unroll
        for (int k = 0; k < ahead; ++k) {
          rows[k] = list.rows[i + k];
          for (int p = 0; p < stretch_pieces; ++p) {
            const float4 loaded = __ldg(starts[p] + Index{rows[k].x} * (RowFormat::granule / 4));
            memcpy(values[k] + 4 * p, &loaded, sizeof loaded);
          }
        }
#pragma unroll
        for (int k = 0; k < ahead; ++k) {
          sums.add(values[k], rows[k].y != 0, [&](int place) -> float {
            if constexpr (weighted) {
              const float4 four = list.weights[2 * (i + k) + place / 4];
              return place % 4 == 0   ? four.x
                     : place % 4 == 1 ? four.y
                     : place % 4 == 2 ? four.z
                                      : four.w;
            } else {
              return (rows[k].y >> place & 1) != 0 ? 1 : 0;
            }
          });
        }
      }
    }
    use(first, sums.sums);
  }
}

}  // namespace plait::local
