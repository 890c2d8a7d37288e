// CUB's scan groups its terms by which blocks happen to have finished, which only integers cannot
// tell. Other types take two passes over fixed tiles: one for their totals, one for the scan.
#pragma once

#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_scan.cuh>

#include "plait/patterns/library_call.hpp"

namespace plait::detail {

template <class T>
struct ScanTile {
  static constexpr int threads = sizeof(T) <= 64 ? 256 : 64;
  static constexpr int items = static_cast<int>(lesser(greater(64 / sizeof(T), 1), 16));
  static constexpr Index size = Index{threads} * items;

  using Load = cub::BlockLoad<T, threads, items, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Prefix = cub::BlockScan<T, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  using Store = cub::BlockStore<T, threads, items, cub::BLOCK_STORE_WARP_TRANSPOSE>;
};

/// Writes each tile's total to `totals` if `out` is null. Otherwise it scans, and `totals`, if
/// there are any, are those of all the tiles before each.
template <class T, class Operator>
__global__ void __launch_bounds__(ScanTile<T>::threads)
    scan_tiles(const T* in, T* out, T* totals, Index count, bool inclusive, T identity,
               Operator op) {
  using Tile = ScanTile<T>;
  __shared__ union {
    typename Tile::Load::TempStorage load;
    typename Tile::Prefix::TempStorage prefix;
    typename Tile::Store::TempStorage store;
  } shared;
  // Backwards, the second pass starts with what the first left in the cache.
  const Index tile = out == nullptr ? blockIdx.x : gridDim.x - 1 - blockIdx.x;
  const Index first = tile * Tile::size;
  const int valid = static_cast<int>(lesser(count - first, Tile::size));
  T values[Tile::items];
  typename Tile::Load load(shared.load);
  valid == Tile::size ? load.Load(in + first, values)
                      : load.Load(in + first, values, valid, identity);
  __syncthreads();

  T own = values[0];
  for (int i = 1; i < Tile::items; ++i) own = op(own, values[i]);
  T running, total;
  const T before = out != nullptr && totals != nullptr ? totals[tile] : identity;
  typename Tile::Prefix(shared.prefix).ExclusiveScan(own, running, before, op, total);
  if (out == nullptr) {
    if (threadIdx.x == 0) totals[tile] = total;
    return;
  }
  for (T& value : values) {
    const T next = op(running, value);
    value = inclusive ? next : running;
    running = next;
  }
  __syncthreads();
  typename Tile::Store store(shared.store);
  valid == Tile::size ? store.Store(out + first, values) : store.Store(out + first, values, valid);
}

template <class T, class Operator>
void scan_repeatably(T* scratch, const T* in, T* out, Index count, bool inclusive,
                     const T& identity, Operator op, Stream stream) {
  const Index tiles = ceil_div(count, ScanTile<T>::size);
  const auto pass = [&](T* to, T* totals) {
    scan_tiles<<<tiles, ScanTile<T>::threads, 0, stream>>>(in, to, totals, count, inclusive,
                                                           identity, op);
  };
  if (tiles > 1) {
    pass(nullptr, scratch);
    scan_repeatably(scratch + tiles, scratch, scratch, tiles, false, identity, op, stream);
  }
  if (tiles > 0) pass(out, tiles > 1 ? scratch : nullptr);
}

/// With no scratch it only sets `bytes`.
template <class T, class Operator>
void scan_on_gpu(void* scratch, std::size_t& bytes, const T* in, T* out, Index count,
                 bool inclusive, const T& identity, Operator op, Stream stream) {
  if constexpr (std::is_integral_v<T>) {
    using Cub = cub::DeviceScan;
    check(inclusive
              ? Cub::InclusiveScan(scratch, bytes, in, out, for_cub(op), count, stream)
              : Cub::ExclusiveScan(scratch, bytes, in, out, for_cub(op), identity, count, stream));
  } else if (scratch == nullptr) {
    bytes = 2 * ceil_div(count, ScanTile<T>::size) * sizeof(T);  // all levels' totals
  } else {
    scan_repeatably(static_cast<T*>(scratch), in, out, count, inclusive, identity, op, stream);
  }
}

}  // namespace plait::detail
