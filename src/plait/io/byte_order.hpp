#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace plait::io {

inline constexpr bool host_is_big_endian = std::endian::native == std::endian::big;

/// Reverses each element of 1, 2, 4 or 8 bytes in place. `bytes` need not be aligned.
void swap_bytes(std::span<std::byte> bytes, std::int64_t element_size);

}  // namespace plait::io
