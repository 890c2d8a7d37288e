#include "plait/io/scratch_file.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace plait::io {

ScratchFile::ScratchFile(const std::filesystem::path& folder, Staging staging)
    : temporary_(folder, folder / "(a temporary file; TMPDIR says where)", staging) {
  temporary_.remove_name();
}

void ScratchFile::read_at(std::int64_t offset, std::span<std::byte> out) const {
  if (temporary_.file().read_at(offset, out) < std::ssize(out)) {
    throw std::out_of_range(fmt::format("ScratchFile::read_at: {} bytes at {} pass the end, {}",
                                        out.size(), offset, size()));
  }
}

}  // namespace plait::io
