#pragma once

#include <cstddef>
#include <cstdint>

#include "plait/patterns/atomic.hpp"

namespace plait::detail {

/// A block of a Heap; 0 is none.
using BlockId = std::uint32_t;

/// Memory that any thread may take and give back without a lock. It is ready once its counter and
/// lists are zero. Blocks of a class have one size, and are never split or joined.
struct Heap {
  static constexpr Index unit = 16;  // bytes; one before each block is its Header
  static constexpr Index most_units = 0xffffffff;

  struct Header {
    BlockId next;  // while it is free
    std::uint32_t size_class;
    std::uint32_t shard;
  };

  PLAIT_HD void* address(BlockId id) const { return start + id * unit; }
  PLAIT_HD BlockId id_of(const void* block) const {
    return static_cast<BlockId>((static_cast<const std::byte*>(block) - start) / unit);
  }

  /// 0 if nothing is left. Threads that name different shards seldom meet.
  PLAIT_HD BlockId take(int size_class, Index size_in_units, std::uint32_t shard) const {
    const auto needed = static_cast<std::uint64_t>(size_in_units + 1);
    // Free blocks idle in other shards, so large ones get few of those.
    shard %= needed * shards * 16 <= units ? shards
                                           : static_cast<std::uint32_t>(units / 16 / needed + 1);
    if (const BlockId id = pop(size_class, shard)) return id;
    if (peek(*used) + needed <= units) {
      if (const std::uint64_t first = atomic_add(*used, needed); first + needed <= units) {
        return label(static_cast<BlockId>(first + 1), size_class, shard);
      }
    }
    for (int larger = size_class; larger < classes; ++larger) {
      for (std::uint32_t i = 1; i <= shards; ++i) {
        if (const BlockId id = pop(larger, (shard + i) % shards)) return label(id, larger, shard);
      }
    }
    return 0;
  }

  /// One of the blocks of class 0 that lie past `units`, for a caller that has made room there.
  PLAIT_HD BlockId set_aside(Index number, Index size_in_units, std::uint32_t shard) const {
    return label(static_cast<BlockId>(units + number * (size_in_units + 1) + 1), 0, shard % shards);
  }

  PLAIT_HD void give(BlockId id) const {
    Header& own = header(id);
    Atomic<std::uint64_t> top(list(own.size_class, own.shard));
    std::uint64_t old = top.load(memory::memory_order_relaxed);
    do {
      poke(own.next, static_cast<BlockId>(old));
    } while (!top.compare_exchange_weak(old, retagged(old, id), memory::memory_order_release,
                                        memory::memory_order_relaxed));
  }

  std::byte* start = nullptr;
  std::uint64_t* used = nullptr;   // units
  std::uint64_t* lists = nullptr;  // of free blocks, `classes` for each shard
  std::uint64_t units = 0;
  std::uint32_t shards = 1;
  int classes = 1;

 private:
  PLAIT_HD Header& header(BlockId id) const { return *static_cast<Header*>(address(id - 1)); }
  PLAIT_HD std::uint64_t& list(int size_class, std::uint32_t shard) const {
    return lists[Index{shard} * classes + size_class];
  }

  /// A list's top holds a count of changes too, so that a block that left and came back is noticed.
  static PLAIT_HD std::uint64_t retagged(std::uint64_t old, BlockId top) {
    return ((old >> 32) + 1) << 32 | top;
  }

  PLAIT_HD BlockId label(BlockId id, int size_class, std::uint32_t shard) const {
    header(id).size_class = size_class;
    header(id).shard = shard;
    return id;
  }

  PLAIT_HD BlockId pop(int size_class, std::uint32_t shard) const {
    Atomic<std::uint64_t> top(list(size_class, shard));
    for (std::uint64_t old = top.load(memory::memory_order_relaxed);;) {
      const auto id = static_cast<BlockId>(old);
      if (id == 0) return 0;
      old = top.load(memory::memory_order_acquire);
      if (static_cast<BlockId>(old) == id &&
          top.compare_exchange_weak(old, retagged(old, peek(header(id).next)),
                                    memory::memory_order_acquire, memory::memory_order_relaxed)) {
        return id;
      }
    }
  }
};

}  // namespace plait::detail
