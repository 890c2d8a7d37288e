#include "plait/io/image_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "plait/io/byte_order.hpp"
#include "plait/io/byte_reader.hpp"
#include "plait/io/file_name.hpp"
#include "plait/io/foreign_file.hpp"
#include "plait/io/nifti.hpp"
#include "plait/io/npy.hpp"
#include "plait/io/strided_walk.hpp"

namespace plait::io {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t longest_header = 10 + 65535;  // a version 1 .npy
constexpr std::int64_t best_deflate_ratio = 1032;    // a match of 258 bytes in two bits

Header read_header(ByteReader& reader, Storage storage) {
  const fs::path& path = reader.file().path();
  const std::string bytes = reader.first_bytes(longest_header);
  std::optional<Header> header = parse_nifti(bytes, storage, path);
  if (!header && storage == Storage::single) header = parse_npy(bytes, path);
  if (!header) refuse_foreign(bytes, path);
  return *std::move(header);
}

/// The offset just past the last voxel.
std::int64_t data_end(const Header& header, const fs::path& path) {
  try {
    std::int64_t end = 0;
    if (!__builtin_add_overflow(header.data_offset, data_bytes(header), &end)) return end;
  } catch (const std::overflow_error&) {  // NOLINT(bugprone-empty-catch): refused below
  }
  throw FileError(
      path, fmt::format("has a damaged header: no file holds {} voxels", shape_text(header.shape)),
      fetch_again);
}

/// The .hdr and then the .img.
std::vector<fs::path> halves_of(const fs::path& path) {
  File::open_input(path);  // if both are missing, blame the half that was named
  const auto other = find_other_half(path);
  if (!other) {
    throw FileError(path, fmt::format("its other half, {}, is missing", other_half(path).string()),
                    "put both halves of the pair in one folder");
  }
  if (FileName(path).suffix == Suffix::hdr) return {path, *other};
  return {*other, path};
}

std::vector<double> to_first_axis_fastest(const Header& header, const std::vector<double>& values) {
  std::vector<StridedWalk::Axis> axes;
  std::int64_t stride = header.parts;
  for (const std::int64_t length : header.shape) {
    axes.push_back({length, stride});
    stride *= length;
  }
  StridedWalk walk(header, std::move(axes));
  std::vector<double> reordered(values.size());
  for (auto voxel = values.begin(); voxel != values.end(); voxel += header.parts) {
    std::copy_n(voxel, header.parts, reordered.begin() + walk.next());
  }
  return reordered;
}

}  // namespace

ImageFile::ImageFile(fs::path path, Complex complex) : path_(std::move(path)) {
  const bool pair = FileName(path_).is_pair();
  files_ = pair ? halves_of(path_) : std::vector{path_};
  voxels_ = std::make_unique<ByteReader>(files_.front());
  header_ = read_header(*voxels_, pair ? Storage::pair : Storage::single);
  if (header_.parts == 2 && complex == Complex::refused) {
    throw FileError(files_.front(),
                    "has complex voxels, which only the series for denoise may have",
                    "save their magnitude as float32");
  }
  const std::int64_t end = data_end(header_, files_.front());
  if (pair) {
    voxels_->read_to_end();  // checks a gzipped header's CRC
    const fs::path& image = files_.back();
    voxels_ = std::make_unique<ByteReader>(image, FileName(image).gz ? -1 : end);
    refuse_if_placeholder(voxels_->first_bytes(longest_header), image);
  }
  time_written_ = voxels_->file().time_written();
  header_.compressed = voxels_->compressed();
  data_bytes_ = end - header_.data_offset;
  const std::int64_t least_size = header_.compressed ? end / best_deflate_ratio : end;
  if (voxels_->file().size() < least_size) refuse_as_short();
}

ImageFile::ImageFile(ImageFile&&) noexcept = default;
ImageFile& ImageFile::operator=(ImageFile&&) noexcept = default;
ImageFile::~ImageFile() = default;

void ImageFile::read_at(std::int64_t byte_offset, std::span<std::byte> out) const {
  if (header_.compressed) {
    throw std::logic_error(
        fmt::format("ImageFile::read_at: {} is gzip; use read_next", path_.string()));
  }
  check_request(byte_offset, std::ssize(out));
  if (voxels_->file().read_at(header_.data_offset + byte_offset, out) < std::ssize(out)) {
    refuse_as_short();
  }
  to_native_order(out);
}

void ImageFile::read_next(std::span<std::byte> out) {
  check_request(next_, std::ssize(out));
  if (voxels_->read(header_.data_offset + next_, out) < std::ssize(out)) refuse_as_short();
  next_ += std::ssize(out);
  to_native_order(out);
}

void ImageFile::read_next_scaled(std::span<double> out) {
  visit_type(header_.type, [&]<class T>(T) {
    std::vector<T> stored(out.size());
    read_next(std::as_writable_bytes(std::span(stored)));
    std::ranges::transform(stored, out.begin(), [&](T value) {
      return header_.slope * static_cast<double>(value) + header_.intercept;
    });
  });
}

void ImageFile::finish() {
  if (voxels_->read_to_end() < header_.data_offset + data_bytes_) refuse_as_short();
  if (!header_.compressed) check_unchanged();  // gzip has its CRC
}

void ImageFile::check_unchanged() const {
  const File& file = voxels_->file();
  if (file.time_written() != time_written_) throw changed_while_read(file.path());
}

std::vector<double> ImageFile::read_scaled() {
  constexpr std::int64_t piece = 1 << 16;
  const std::int64_t count = data_bytes_ / size_of(header_.type);
  std::vector<double> values;
  if (!header_.compressed) values.reserve(count);  // the file's size vouches for it
  next_ = 0;
  for (std::int64_t done = 0; done < count; done += piece) {
    values.resize(std::min(done + piece, count));
    read_next_scaled(std::span(values).subspan(done));
  }
  finish();
  if (header_.last_axis_fastest) return to_first_axis_fastest(header_, values);
  return values;
}

void ImageFile::check_request(std::int64_t byte_offset, std::int64_t bytes) const {
  const bool whole = ((byte_offset | bytes) & (size_of(header_.type) - 1)) == 0;
  if (!whole || byte_offset < 0 || bytes > data_bytes_ - byte_offset) {
    throw std::out_of_range(
        fmt::format("ImageFile: {} bytes at {} are not whole {} voxels within the {} bytes of {}",
                    bytes, byte_offset, name_of(header_.type), data_bytes_, path_.string()));
  }
}

void ImageFile::to_native_order(std::span<std::byte> voxels) const {
  if (header_.big_endian != host_is_big_endian) swap_bytes(voxels, size_of(header_.type));
}

void ImageFile::refuse_as_short() const {
  const File& file = voxels_->file();
  throw FileError(file.path(),
                  fmt::format("is cut short: {} voxels of {}{} need {} bytes, more than its {} {}",
                              shape_text(header_.shape), header_.parts == 2 ? "complex " : "",
                              name_of(header_.type), header_.data_offset + data_bytes_, file.size(),
                              header_.compressed ? "bytes of gzip hold" : "bytes"),
                  fetch_again);
}

}  // namespace plait::io
