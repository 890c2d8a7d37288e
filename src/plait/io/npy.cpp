#include "plait/io/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "plait/io/byte_order.hpp"
#include "plait/io/error.hpp"
#include "plait/io/text.hpp"

namespace plait::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t length_offset = magic.size() + 2;  // after the major and minor version
/// The `descr` of each DataType, in that enum's order and without the byte order.
constexpr std::array<std::string_view, 10> type_names{"i1", "u1", "i2", "u2", "i4",
                                                      "u4", "i8", "u8", "f4", "f8"};
constexpr const char* save_as_numbers = "save it with `np.save(name, array.astype(np.float32))`";

/// The header's text: a Python dictionary with three keys, in any order.
class Dictionary {
 public:
  Dictionary(std::string_view text, const std::filesystem::path& path) : text_(text), path_(path) {}

  void read_type(Header& header) const {
    const std::string_view value = value_of("descr");
    if (value.starts_with('[')) throw FileError(path_, "is a record array", "save one field of it");
    if (!value.starts_with('\'') && !value.starts_with('"')) refuse_entry("descr");
    const std::string_view descr = value.substr(1, value.find(value[0], 1) - 1);
    const std::string_view code = skip(descr, "<>|=");
    std::string_view part = code == "b1" ? "u1" : code;
    if (code == "c8" || code == "c16") {
      part = code == "c8" ? "f4" : "f8";
      header.parts = 2;
    }
    const auto found = std::ranges::find(type_names, part);
    if (found == type_names.end()) refuse_type(code);
    header.type = static_cast<DataType>(found - type_names.begin());
    header.big_endian = descr.starts_with('>') || (host_is_big_endian && !descr.starts_with('<'));
  }

  bool fortran_order() const {
    const std::string_view value = value_of("fortran_order");
    if (!value.starts_with("True") && !value.starts_with("False")) refuse_entry("fortran_order");
    return value.starts_with("True");
  }

  std::vector<std::int64_t> shape() const {
    std::string_view rest = value_of("shape");
    if (!rest.starts_with('(')) refuse_entry("shape");
    std::vector<std::int64_t> lengths;
    for (rest = skip(rest.substr(1), " "); !rest.starts_with(')');) {
      std::int64_t length = -1;
      const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr;
      if (length < 0) refuse_entry("shape");
      lengths.push_back(length);
      rest = skip(rest.substr(end - rest.data()), "L, ");  // Python 2 wrote 64L
    }
    if (lengths.empty() || std::ranges::min(lengths) == 0) {
      throw FileError(path_,
                      fmt::format("has shape ({}), so holds no image", fmt::join(lengths, ", ")),
                      "save an array with the axes x, y, z and, for a series, time");
    }
    return lengths;
  }

 private:
  /// The text from the start of the key's value onwards.
  std::string_view value_of(std::string_view key) const {
    for (const char quote : {'\'', '"'}) {
      const std::string quoted = fmt::format("{0}{1}{0}", quote, key);
      const std::size_t start = text_.find(quoted);
      if (start != std::string_view::npos) return skip(text_.substr(start + quoted.size()), " :");
    }
    refuse_entry(key);
  }

  [[noreturn]] void refuse_entry(std::string_view key) const {
    throw FileError(path_, fmt::format("has a damaged header: '{}' cannot be read", key),
                    fetch_again);
  }

  [[noreturn]] void refuse_type(std::string_view code) const {
    if (code.starts_with('O')) throw FileError(path_, "holds pickled objects", save_as_numbers);
    if (code.starts_with('c')) {
      throw FileError(path_, "holds complex numbers of extended precision",
                      "save them as complex64, or their magnitude as float32");
    }
    throw FileError(path_,
                    fmt::format("has dtype {:?}, which plait does not read", code.substr(0, 16)),
                    save_as_numbers);
  }

  std::string_view text_;
  const std::filesystem::path& path_;
};

}  // namespace

std::optional<Header> parse_npy(std::string_view bytes, const std::filesystem::path& path) {
  if (!bytes.starts_with(magic)) return std::nullopt;
  const auto byte_at = [&](std::size_t offset) -> std::size_t {
    if (offset >= bytes.size()) throw FileError(path, "is cut short in its header", fetch_again);
    return static_cast<unsigned char>(bytes[offset]);
  };
  const std::size_t version = byte_at(magic.size());
  if (version < 1 || version > 3) {
    throw FileError(path, fmt::format("is .npy version {}, not 1, 2 or 3", version),
                    save_as_numbers);
  }
  const std::size_t length_bytes = version == 1 ? 2 : 4;
  std::size_t length = 0;
  for (std::size_t i = 0; i < length_bytes; ++i) length |= byte_at(length_offset + i) << (8 * i);
  const std::size_t start = length_offset + length_bytes;
  if (start + length > bytes.size()) {
    throw FileError(path,
                    fmt::format("is cut short or damaged: its header claims {} bytes", length),
                    fetch_again);
  }

  const Dictionary dictionary(bytes.substr(start, length), path);
  Header header;
  header.format = Format::npy;
  dictionary.read_type(header);
  header.last_axis_fastest = !dictionary.fortran_order();
  header.shape = dictionary.shape();
  header.data_offset = start + length;
  return header;
}

std::string npy_preamble(std::span<const std::int64_t> shape, int parts) {
  std::string text =
      fmt::format("{{'descr': '{}{}', 'fortran_order': True, 'shape': ({},), }}",
                  host_is_big_endian ? '>' : '<', parts == 2 ? "c8" : "f4", fmt::join(shape, ", "));
  // The format asks for spaces and a newline up to a multiple of 64 bytes.
  text.append(63 - (length_offset + 2 + text.size()) % 64, ' ') += '\n';
  std::string bytes(magic);
  bytes += {1, 0, static_cast<char>(text.size() % 256), static_cast<char>(text.size() / 256)};
  return bytes + text;
}

}  // namespace plait::io
