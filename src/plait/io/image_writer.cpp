#include "plait/io/image_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "plait/io/atomic_file.hpp"
#include "plait/io/deflater.hpp"
#include "plait/io/file_name.hpp"
#include "plait/io/nifti.hpp"
#include "plait/io/npy.hpp"

namespace plait::io {

/// One file of the image, gzipped if its name says so.
class ImageWriter::Part {
 public:
  Part(const std::filesystem::path& path, bool force) : file_(path, force) {
    if (FileName(path).gz) deflater_.emplace(file_);
  }

  AtomicFile& file() { return file_; }
  bool compressed() const { return deflater_.has_value(); }

  void append(std::span<const std::byte> bytes, const ForEach& for_each) {
    deflater_ ? deflater_->append(bytes, for_each) : file_.append(bytes);
  }

  void flush(Flush when) {
    if (deflater_) deflater_->finish();
    deflater_.reset();
    file_.flush(when);
  }

 private:
  AtomicFile file_;
  std::optional<Deflater> deflater_;
};

ImageWriter::ImageWriter(const std::filesystem::path& path, std::vector<std::int64_t> shape,
                         const std::optional<Space>& space, bool force, int parts) {
  if (shape.empty() || std::ranges::min(shape) < 1) {
    throw std::invalid_argument(fmt::format("ImageWriter: shape ({}) is empty", shape_text(shape)));
  }
  if (parts != 1 && parts != 2) {
    throw std::invalid_argument(
        fmt::format("ImageWriter: a voxel has 1 or 2 parts, not {}", parts));
  }
  Header header;
  header.parts = parts;
  header.shape = std::move(shape);
  values_left_ = data_bytes(header) / size_of(header.type);

  const FileName name = output_name(path);
  voxels_ = std::make_unique<Part>(name.suffix == Suffix::hdr ? other_half(path) : path, force);
  if (name.is_pair()) {
    pair_header_ =
        std::make_unique<Part>(name.suffix == Suffix::hdr ? path : other_half(path), force);
  }
  const std::string preamble =
      name.suffix == Suffix::npy
          ? npy_preamble(header.shape, parts)
          : nifti_preamble(header.shape, space ? space->stored : Geometry{},
                           name.is_pair() ? Storage::pair : Storage::single, parts);
  (pair_header_ ? pair_header_ : voxels_)->append(std::as_bytes(std::span(preamble)), serial);
  if (!pair_header_) first_byte_ = std::ssize(preamble);
  if (takes_any_order()) voxels_->file().reserve(first_byte_ + data_bytes(header));
}

ImageWriter::ImageWriter(ImageWriter&&) noexcept = default;
ImageWriter& ImageWriter::operator=(ImageWriter&&) noexcept = default;
ImageWriter::~ImageWriter() = default;

void ImageWriter::append(std::span<const float> values, const ForEach& for_each) {
  if (std::ssize(values) > values_left_) {
    throw std::logic_error(fmt::format("ImageWriter::append: {} values, but room for {}",
                                       values.size(), values_left_));
  }
  voxels_->append(std::as_bytes(values), for_each);
  values_left_ -= std::ssize(values);
}

bool ImageWriter::takes_any_order() const { return !voxels_->compressed(); }

void ImageWriter::write_at(std::int64_t first, std::span<const float> values) {
  if (!takes_any_order()) throw std::logic_error("ImageWriter::write_at: the file is compressed");
  voxels_->file().write_at(first_byte_ + first * std::int64_t{sizeof(float)},
                           std::as_bytes(values));
  std::atomic_ref(values_left_) -= std::ssize(values);
}

void ImageWriter::flush(Flush when) {
  if (values_left_ != 0) {
    throw std::logic_error(fmt::format("ImageWriter::commit: {} values are missing", values_left_));
  }
  voxels_->flush(when);
  if (pair_header_) pair_header_->flush(when);
}

void ImageWriter::finish() {
  flush(Flush::if_replacing);
  voxels_->file().finish();
  if (pair_header_) pair_header_->file().finish();
}

void ImageWriter::commit() {
  finish();
  voxels_->file().commit();
  if (!pair_header_) return;
  // The header comes last, so whoever finds it finds the voxels too.
  try {
    pair_header_->file().commit();
  } catch (const FileError&) {
    std::error_code ignored;
    std::filesystem::remove(voxels_->file().path(), ignored);
    throw;
  }
}

}  // namespace plait::io
