#include "plait/io/series_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "plait/io/alignment.hpp"
#include "plait/io/byte_order.hpp"
#include "plait/io/file_name.hpp"
#include "plait/io/text.hpp"
#include "plait/io/text_file.hpp"

namespace plait::io {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> read_list(const fs::path& list) {
  std::vector<fs::path> images;
  std::istringstream lines(read_text(list));
  std::int64_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    std::string_view name = trimmed(line);
    if (name.size() > 1 && name.starts_with('"') && name.ends_with('"')) {
      name = name.substr(1, name.size() - 2);
    }
    if (name.empty()) continue;
    images.push_back(list.parent_path() / name);
    if (!name_is_taken(images.back())) {
      throw FileError(list, fmt::format("line {}: there is no file {}", number, in_quotes(name)),
                      "give one image a line, by its full path or relative to the list's folder");
    }
  }
  if (images.empty()) throw FileError(list, "lists no image", "give one image a line");
  return images;
}

/// Whether float32 would round the scaled values by more than a sixteenth of the file's own step.
bool needs_float64(const Header& header) {
  if (header.type == DataType::float32) return header.slope != 1 || header.intercept != 0;
  if (size_of(header.type) > 2) return true;
  const double step = std::abs(header.slope);
  const double largest = step * 0x1p16 + std::abs(header.intercept);
  return largest > step * 0x1p20 || largest > std::numeric_limits<float>::max() ||
         step < std::numeric_limits<float>::min();
}

/// `model` is the image that `joined` took its grid from.
void check_joinable(const ImageFile& image, const Header& joined, const fs::path& model) {
  const Header& header = image.header();
  const auto grid = grid_shape(header);
  const char* resample = "resample the images to one grid first";
  if (grid != grid_shape(joined)) {
    throw FileError(image.path(),
                    fmt::format("is {} but {} is {}", shape_text(grid), model.string(),
                                shape_text(grid_shape(joined))),
                    resample);
  }
  if (header.parts != joined.parts) {
    throw FileError(
        image.path(),
        fmt::format("is {} but {} is not", header.parts == 2 ? "complex" : "real", model.string()),
        "give images of one kind");
  }
  if (!header.space || !joined.space) return;
  const double error = corner_error(*header.space, *joined.space, grid, {});
  if (error > tolerance_voxels) {
    throw FileError(image.path(),
                    fmt::format("its corners lie up to {:.3g} voxels from those of {}, and {} is "
                                "the limit",
                                error, model.string(), tolerance_voxels),
                    resample);
  }
}

template <class T>
void store_as(std::span<const double> values, std::byte* out) {
  for (const double value : values) {
    const auto stored = static_cast<T>(value);
    std::memcpy(out, &stored, sizeof stored);
    out += sizeof stored;
  }
}

}  // namespace

SeriesReader::SeriesReader(std::vector<fs::path> paths, Complex complex)
    : complex_(complex), images_(std::move(paths)) {
  if (images_.empty()) throw std::invalid_argument("SeriesReader: no image was given");
  path_ = images_.front();
  if (!joined() && lower_case(path_.native()).ends_with(".txt")) {
    files_.push_back(path_);
    images_ = read_list(path_);
  }
  if (joined()) {
    join_headers();
    return;
  }
  path_ = images_.front();
  const ImageFile& image = open_.emplace(path_, complex_);
  header_ = image.header();
  frames_.push_back(frame_count(header_, path_));
  for (fs::path& file : image.files()) files_.push_back(std::move(file));
}

void SeriesReader::join_headers() {
  fs::path model;
  for (const fs::path& path : images_) {
    const ImageFile image(path, complex_);
    const Header& header = image.header();
    frames_.push_back(frame_count(header, path));
    if (!model.empty()) check_joinable(image, header_, model);
    if (model.empty() || (header.space && !header_.space)) {  // a .npy has no place in space
      model = path;
      header_.format = header.format;
      header_.shape = header.shape;
      header_.parts = header.parts;
      header_.space = header.space;
    }
    if (needs_float64(header)) header_.type = DataType::float64;
    for (fs::path& file : image.files()) files_.push_back(std::move(file));
  }
  const auto [nx, ny, nz] = grid_shape(header_);
  header_.shape = {nx, ny, nz, std::reduce(frames_.begin(), frames_.end())};
  header_.big_endian = host_is_big_endian;
  header_.compressed = true;
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): a lone image, or one with values left, is open
void SeriesReader::read_at(std::int64_t byte_offset, std::span<std::byte> out) const {
  if (joined()) throw std::logic_error("SeriesReader::read_at: joined images need read_next");
  open_->read_at(byte_offset, out);
}

void SeriesReader::check_unchanged() const { open_->check_unchanged(); }

void SeriesReader::read_next(std::span<std::byte> out) {
  if (!joined()) return open_->read_next(out);
  const std::int64_t size = size_of(header_.type);
  if (std::ssize(out) % size != 0) {
    throw std::out_of_range(fmt::format("SeriesReader::read_next: {} bytes are not whole {} voxels",
                                        out.size(), name_of(header_.type)));
  }
  const auto store = header_.type == DataType::float32 ? store_as<float> : store_as<double>;
  while (!out.empty()) {
    const auto values = next_values(std::ssize(out) / size);
    store(values, out.data());
    out = out.subspan(values.size() * size);
  }
}

void SeriesReader::finish() {
  if (open_) open_->finish();
  while (joined() && opened_ < images_.size()) {
    open_next();
    open_->finish();
  }
  unread_ = delivered_ = 0;
  values_ = std::vector<double>();
}

void SeriesReader::open_next() {
  if (opened_ == images_.size()) {
    throw std::out_of_range("SeriesReader::read_next: every voxel has been read");
  }
  if (open_) open_->finish();
  const fs::path& path = images_[opened_];
  const Header& header = open_.emplace(path, complex_).header();
  if (grid_shape(header) != grid_shape(header_) || header.parts != header_.parts ||
      frame_count(header, path) != frames_[opened_]) {
    throw changed_while_read(path);
  }
  ++opened_;
  unread_ = data_bytes(header) / size_of(header.type);
}

std::span<const double> SeriesReader::next_values(std::int64_t most) {
  if (delivered_ == std::ssize(values_)) {
    if (unread_ == 0) open_next();
    if (open_->header().last_axis_fastest) {
      values_ = open_->read_scaled();  // its first frame is spread over the whole file
    } else {
      constexpr std::int64_t piece = 1 << 16;
      values_.resize(std::min(piece, unread_));
      open_->read_next_scaled(values_);
    }
    unread_ -= std::ssize(values_);
    delivered_ = 0;
  }
  const std::int64_t count = std::min(most, std::ssize(values_) - delivered_);
  return std::span(values_).subspan(std::exchange(delivered_, delivered_ + count), count);
}
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace plait::io
