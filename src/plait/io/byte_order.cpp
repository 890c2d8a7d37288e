#include "plait/io/byte_order.hpp"

#include <cstring>

namespace plait::io {
namespace {

template <class Word, class Swap>
void swap_each(std::span<std::byte> bytes, Swap swap) {
  for (std::size_t i = 0; i < bytes.size() / sizeof(Word); ++i) {
    Word word;
    std::memcpy(&word, &bytes[i * sizeof word], sizeof word);
    word = swap(word);
    std::memcpy(&bytes[i * sizeof word], &word, sizeof word);
  }
}

}  // namespace

void swap_bytes(std::span<std::byte> bytes, std::int64_t element_size) {
  if (element_size == 2)
    swap_each<std::uint16_t>(bytes, [](auto w) { return __builtin_bswap16(w); });
  if (element_size == 4)
    swap_each<std::uint32_t>(bytes, [](auto w) { return __builtin_bswap32(w); });
  if (element_size == 8)
    swap_each<std::uint64_t>(bytes, [](auto w) { return __builtin_bswap64(w); });
}

}  // namespace plait::io
