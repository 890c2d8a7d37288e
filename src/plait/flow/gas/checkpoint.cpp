// A header, the leaves, their values as float64, and a CRC-32 of all those. All is little-endian.
#include <fmt/format.h>

#include <bit>

#include "plait/flow/gas/outputs.hpp"
#include "plait/io/atomic_file.hpp"
#include "plait/io/checksum.hpp"

namespace plait::flow {
namespace {

struct Header {
  std::array<char, 8> magic{'p', 'l', 'a', 'i', 't', 'g', 'a', 's'};
  std::uint32_t version = 1, identity = 0;
  Index leaves = 0, outputs = 0;
  Moment moment;
};
static_assert(sizeof(Header) == 72 && sizeof(Block) == 16 &&
              std::endian::native == std::endian::little);

}  // namespace

io::AtomicFile stage_checkpoint(const std::filesystem::path& path, const Case& problem,
                                const Checkpoint& checkpoint) {
  const Snapshot& snapshot = checkpoint.snapshot;
  const Header header{.identity = problem.identity(),
                      .leaves = std::ssize(snapshot.leaves),
                      .outputs = checkpoint.outputs,
                      .moment = snapshot.moment};
  io::AtomicFile file(path, true);
  std::uint32_t sum = 0;
  const auto put = [&](auto part) {
    file.append(std::as_bytes(part));
    sum = io::crc32(sum, std::as_bytes(part));
  };
  put(std::span(&header, 1));
  put(std::span(snapshot.leaves));
  put(std::span(snapshot.values));
  put(std::span(&sum, 1));
  file.flush();
  return file;
}

Checkpoint read_checkpoint(const std::filesystem::path& path, const Case& problem) {
  const io::File file = io::File::open_input(path);
  const auto require = [&](bool holds, const std::string& cause,
                           const char* way_out = "restore a copy, or start again with --force") {
    if (!holds) throw io::FileError(path, cause, way_out);
  };
  Index offset = 0;
  std::uint32_t sum = 0;
  const auto get = [&](auto part) {
    const auto bytes = std::as_writable_bytes(part);
    require(file.read_at(offset, bytes) == std::ssize(bytes), "is cut short");
    offset += std::ssize(bytes), sum = io::crc32(sum, bytes);
  };
  Header header;
  get(std::span(&header, 1));
  require(header.magic == Header{}.magic, "is not a checkpoint");
  require(header.version == Header{}.version, fmt::format("has format version {}", header.version),
          "use a newer plait");
  require(header.identity == problem.identity(), "is of another case, or other options",
          "give those it was made with, of which only until and every may change");
  const Index leaf_size = Index{problem.gas.fields()} * block_cells(problem.gas.axes);
  const Index leaf_bytes = Index{sizeof(Block)} + leaf_size * Index{sizeof(double)};
  require(header.leaves > 0 && header.leaves == file.size() / leaf_bytes,
          "is cut short or damaged");
  Checkpoint result{{header.moment, std::vector<Block>(header.leaves),
                     std::vector<double>(header.leaves * leaf_size)},
                    header.outputs};
  get(std::span(result.snapshot.leaves));
  get(std::span(result.snapshot.values));
  const std::uint32_t found = sum;
  std::uint32_t stored = 0;
  get(std::span(&stored, 1));
  require(stored == found && offset == file.size(), "is damaged");
  const auto [time, steps, cell_updates, regrids, travelled] = header.moment;
  const auto within = [](double most, auto... numbers) {
    return ((numbers >= 0 && numbers <= most) && ...);
  };
  require(within(0x1p62, steps, cell_updates, regrids, travelled) && within(0x1p1023, time) &&
              within(0x1p31, header.outputs),
          "holds an impossible time or count");
  return result;
}

}  // namespace plait::flow
