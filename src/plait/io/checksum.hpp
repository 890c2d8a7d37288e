#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace plait::io {

/// Gzip's CRC-32 of the bytes that gave `sum`, followed by these. That of none is 0.
std::uint32_t crc32(std::uint32_t sum, std::span<const std::byte> bytes);

}  // namespace plait::io
