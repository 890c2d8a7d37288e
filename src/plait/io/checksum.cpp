#include "plait/io/checksum.hpp"

#include <isa-l/crc.h>

namespace plait::io {

std::uint32_t crc32(std::uint32_t sum, std::span<const std::byte> bytes) {
  return crc32_gzip_refl(sum, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace plait::io
