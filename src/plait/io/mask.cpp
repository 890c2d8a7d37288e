#include "plait/io/mask.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "plait/io/alignment.hpp"
#include "plait/io/image_file.hpp"
#include "plait/io/strided_walk.hpp"

namespace plait::io {
namespace {

using Grid = std::array<std::int64_t, 3>;

/// Every way of laying an image's axes on the series' that makes the shapes agree.
std::vector<Orientation> orientations_that_fit(const Grid& image, const Grid& series) {
  std::vector<Orientation> found;
  std::array axis{0, 1, 2};
  do {
    if (image != Grid{series[axis[0]], series[axis[1]], series[axis[2]]}) continue;
    for (int flips = 0; flips < 8; ++flips) found.push_back({axis, flips});
  } while (std::ranges::next_permutation(axis).found);
  return found;
}

/// Trying all 48 orientations needs no special case for oblique grids or for axes of length 1.
Orientation orient(const ImageFile& file, const Header& series, const char* noun) {
  const std::string resample = fmt::format("resample the {} to the series' grid first", noun);
  const Header& image = file.header();
  const Grid image_grid = grid_shape(image), series_grid = grid_shape(series);
  if (!image.space || !series.space) {
    if (image_grid == series_grid) return {};
  } else if (const auto fits = orientations_that_fit(image_grid, series_grid); !fits.empty()) {
    const auto error = [&, &from = *image.space, &to = *series.space](const Orientation& way) {
      return corner_error(from, to, image_grid, way);
    };
    const Orientation best = std::ranges::min(fits, {}, error);
    if (error(best) <= tolerance_voxels) return best;
    if (image_grid == series_grid) {
      throw FileError(file.path(),
                      fmt::format("the {}'s corners lie up to {:.3g} voxels from the series', "
                                  "and {} is the limit",
                                  noun, error(best), tolerance_voxels),
                      resample);
    }
  }
  throw FileError(file.path(),
                  fmt::format("the {} is {} but the series is {}", noun, shape_text(image_grid),
                              shape_text(series_grid)),
                  resample);
}

void check_one_frame(const ImageFile& file, const char* noun) {
  const auto& shape = file.header().shape;
  if (shape.size() > 3 && *std::max_element(shape.begin() + 3, shape.end()) > 1) {
    throw FileError(file.path(),
                    fmt::format("is {}, but a {} has one frame", shape_text(shape), noun),
                    "save the frame you mean as a 3D file");
  }
}

StridedWalk walk_onto_series(const ImageFile& file, const Header& series, const char* noun) {
  const Orientation orientation = orient(file, series, noun);
  const Grid grid = grid_shape(series);
  const Grid strides{1, grid[0], grid[0] * grid[1]};
  std::vector<StridedWalk::Axis> axes;
  for (int i = 0; i < 3; ++i) {
    const int axis = orientation.axis[i];
    axes.push_back({grid[axis], orientation.flipped(i) ? -strides[axis] : strides[axis]});
  }
  return {file.header(), std::move(axes)};
}

/// `convert` of each scaled value, on the series' grid. Errors call the file a `noun`.
template <class T, class Convert>
std::vector<T> read_on_grid(const std::filesystem::path& path, const Header& series,
                            const char* noun, Convert convert) {
  ImageFile file(path);
  check_one_frame(file, noun);
  StridedWalk walk = walk_onto_series(file, series, noun);

  constexpr std::int64_t piece = 1 << 15;
  const std::int64_t count = data_bytes(file.header()) / size_of(file.header().type);
  std::vector<T> converted(count);
  std::vector<double> values;
  for (std::int64_t done = 0; done < count; done += piece) {
    values.resize(std::min(piece, count - done));
    file.read_next_scaled(values);
    for (const double value : values) converted[walk.next()] = convert(value);
  }
  file.finish();
  return converted;
}

}  // namespace

std::vector<std::uint8_t> read_mask(const std::filesystem::path& path, const Header& series) {
  auto inside = read_on_grid<std::uint8_t>(
      path, series, "mask", [](double value) { return std::isfinite(value) && value > 0; });
  if (std::ranges::find(inside, 1) == inside.end()) {
    throw FileError(path, "the mask is empty: no voxel is finite and above 0",
                    "check the threshold that made it");
  }
  return inside;
}

std::vector<double> read_map(const std::filesystem::path& path, const Header& series) {
  return read_on_grid<double>(path, series, "map", [](double value) { return value; });
}

}  // namespace plait::io
