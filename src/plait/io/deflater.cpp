#include "plait/io/deflater.hpp"

#include <fmt/format.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <stdexcept>

#include "plait/io/checksum.hpp"

namespace plait::io {
namespace {

constexpr std::size_t block_bytes = 1 << 18;  // eight windows, so little is lost at the seams
constexpr std::size_t batch_bytes = 128 * block_bytes;  // two batches are in memory at most

std::span<const std::byte> piece(std::span<const std::byte> bytes, std::size_t start,
                                 std::size_t most) {
  return bytes.subspan(start, std::min(most, bytes.size() - start));
}

/// ISA-L takes its input through pointers that are not const.
std::uint8_t* isal_pointer(const std::byte* bytes) {
  return reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(bytes));
}

void compress(std::span<const std::byte> in, std::vector<std::byte>& out) {
  struct Workspace {
    isal_zstream stream;
    std::uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
  };
  const auto workspace = std::make_unique_for_overwrite<Workspace>();
  // Bytes that do not compress are stored, at 5 more for every 65,535.
  out.resize(in.size() + ISAL_DEF_MAX_HDR_SIZE);

  isal_zstream& stream = workspace->stream;
  isal_deflate_stateless_init(&stream);
  stream.level = 1;
  stream.level_buf = workspace->tables;
  stream.level_buf_size = sizeof workspace->tables;
  stream.flush = FULL_FLUSH;
  stream.next_in = isal_pointer(in.data());
  stream.avail_in = in.size();
  stream.next_out = isal_pointer(out.data());
  stream.avail_out = out.size();
  if (const int status = isal_deflate_stateless(&stream); status != COMP_OK) {
    throw std::logic_error(fmt::format("isal_deflate_stateless returned {}", status));
  }
  out.resize(stream.total_out);
}

}  // namespace

Deflater::Deflater(AtomicFile& file) : file_(&file) {
  // Deflate, from Unix, with no name or time.
  constexpr std::uint8_t header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
  file_->append(std::as_bytes(std::span(header)));
}

void Deflater::append(std::span<const std::byte> bytes, const ForEach& for_each) {
  for (std::size_t start = 0; start < bytes.size(); start += batch_bytes) {
    append_batch(piece(bytes, start, batch_bytes), for_each);
  }
}

void Deflater::append_batch(std::span<const std::byte> bytes, const ForEach& for_each) {
  // The two jobs that cannot be split come first, and run beside the blocks.
  enum Job { write_job, crc_job, first_block_job };
  spare_.resize((bytes.size() + block_bytes - 1) / block_bytes);
  std::vector<std::exception_ptr> failures(first_block_job + spare_.size());
  for_each(std::ssize(failures), [&](std::int64_t job) {
    try {
      if (job == write_job) {
        write_ready();
      } else if (job == crc_job) {
        crc_ = crc32(crc_, bytes);
      } else {
        const std::int64_t block = job - first_block_job;
        compress(piece(bytes, block * block_bytes, block_bytes), spare_[block]);
      }
    } catch (...) {
      failures[job] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  length_ += bytes.size();
  ready_.swap(spare_);
}

void Deflater::write_ready() {
  for (const Block& block : ready_) file_->append(block);
}

void Deflater::finish() {
  write_ready();
  Block end{std::byte{3}, std::byte{0}};  // an empty block, marked as the last
  for (const std::uint32_t word : {crc_, length_}) {
    for (int shift = 0; shift < 32; shift += 8)
      end.push_back(static_cast<std::byte>(word >> shift));
  }
  file_->append(end);
}

}  // namespace plait::io
