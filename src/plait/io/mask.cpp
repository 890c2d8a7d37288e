#include "plait/io/mask.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "plait/io/image_file.hpp"
#include "plait/io/strided_walk.hpp"

namespace plait::io {
namespace {

using Grid = std::array<std::int64_t, 3>;
using Vector = std::array<double, 3>;

constexpr double tolerance_voxels = 0.01;
constexpr const char* resample = "resample the mask to the series' grid first";

/// The mask's axis i runs along the series' axis `axis[i]`, backwards if bit i of `flips` is set.
struct Orientation {
  std::array<int, 3> axis{0, 1, 2};
  int flips = 0;

  bool flipped(int i) const { return (flips >> i & 1) != 0; }
};

/// Every way of laying the mask's axes on the series' that makes the shapes agree.
std::vector<Orientation> orientations_that_fit(const Grid& mask, const Grid& series) {
  std::vector<Orientation> found;
  std::array axis{0, 1, 2};
  do {
    if (mask != Grid{series[axis[0]], series[axis[1]], series[axis[2]]}) continue;
    for (int flips = 0; flips < 8; ++flips) found.push_back({axis, flips});
  } while (std::ranges::next_permutation(axis).found);
  return found;
}

double determinant(const Affine& m) {
  return m[0][0] * (m[1][1] * m[2][2] - m[1][2] * m[2][1]) -
         m[0][1] * (m[1][0] * m[2][2] - m[1][2] * m[2][0]) +
         m[0][2] * (m[1][0] * m[2][1] - m[1][1] * m[2][0]);
}

double coordinate(const Affine& affine, int row, const Vector& voxel) {
  const auto& r = affine[row];
  return r[0] * voxel[0] + r[1] * voxel[1] + r[2] * voxel[2] + r[3];
}

/// The length of a displacement, counted in voxels; infinite if the affine cannot measure it.
double length_in_voxels(const Affine& affine, const Vector& displacement) {
  if (displacement == Vector{}) return 0;
  double squares = 0;
  for (int axis = 0; axis < 3; ++axis) {  // Cramer's rule
    Affine replaced = affine;
    for (int row = 0; row < 3; ++row) replaced[row][axis] = displacement[row];
    squares += std::pow(determinant(replaced) / determinant(affine), 2);
  }
  return std::isnan(squares) ? std::numeric_limits<double>::infinity() : std::sqrt(squares);
}

/// How far the worst of the mask's corner voxels lies from the series' voxel that it would become.
double corner_error(const Space& mask, const Space& series, const Grid& mask_grid,
                    const Orientation& orientation) {
  // Masks made by scripts often keep the affine and lose the unit, so a lone unit serves for both.
  const double series_mm = millimetres_per_unit(series.stored, millimetres_per_unit(mask.stored));
  const double scale = millimetres_per_unit(mask.stored, series_mm) / series_mm;
  double worst = 0;
  for (int corner = 0; corner < 8; ++corner) {
    Vector in_mask{}, in_series{}, apart{};
    for (int i = 0; i < 3; ++i) {
      const double last = mask_grid[i] - 1;
      in_mask[i] = (corner >> i & 1) * last;
      in_series[orientation.axis[i]] = orientation.flipped(i) ? last - in_mask[i] : in_mask[i];
    }
    for (int row = 0; row < 3; ++row) {
      apart[row] =
          scale * coordinate(mask.affine, row, in_mask) - coordinate(series.affine, row, in_series);
    }
    worst = std::max(worst, length_in_voxels(series.affine, apart));
  }
  return worst;
}

/// Trying all 48 orientations needs no special case for oblique grids or for axes of length 1.
Orientation orient(const ImageFile& file, const Header& series) {
  const Header& mask = file.header();
  const Grid mask_grid = grid_shape(mask), series_grid = grid_shape(series);
  if (!mask.space || !series.space) {
    if (mask_grid == series_grid) return {};
  } else if (const auto fits = orientations_that_fit(mask_grid, series_grid); !fits.empty()) {
    const auto error = [&, &from = *mask.space, &to = *series.space](const Orientation& way) {
      return corner_error(from, to, mask_grid, way);
    };
    const Orientation best = std::ranges::min(fits, {}, error);
    if (error(best) <= tolerance_voxels) return best;
    if (mask_grid == series_grid) {
      throw FileError(file.path(),
                      fmt::format("the mask's corners lie up to {:.3g} voxels from the series', "
                                  "and {} is the limit",
                                  error(best), tolerance_voxels),
                      resample);
    }
  }
  throw FileError(file.path(),
                  fmt::format("the mask is {} but the series is {}", shape_text(mask_grid),
                              shape_text(series_grid)),
                  resample);
}

void check_one_frame(const ImageFile& file) {
  const auto& shape = file.header().shape;
  if (shape.size() > 3 && *std::max_element(shape.begin() + 3, shape.end()) > 1) {
    throw FileError(file.path(), fmt::format("is {}, but a mask has one frame", shape_text(shape)),
                    "save the frame you mean as a 3D file");
  }
}

StridedWalk walk_onto_series(const ImageFile& file, const Header& series) {
  const Orientation orientation = orient(file, series);
  const Grid grid = grid_shape(series);
  const Grid strides{1, grid[0], grid[0] * grid[1]};
  std::vector<StridedWalk::Axis> axes;
  for (int i = 0; i < 3; ++i) {
    const int axis = orientation.axis[i];
    axes.push_back({grid[axis], orientation.flipped(i) ? -strides[axis] : strides[axis]});
  }
  return {file.header(), std::move(axes)};
}

}  // namespace

std::vector<std::uint8_t> read_mask(const std::filesystem::path& path, const Header& series) {
  ImageFile file(path);
  check_one_frame(file);
  StridedWalk walk = walk_onto_series(file, series);

  constexpr std::int64_t piece = 1 << 15;
  const std::int64_t count = data_bytes(file.header()) / size_of(file.header().type);
  std::vector<std::uint8_t> inside(count);
  std::vector<double> values;
  for (std::int64_t done = 0; done < count; done += piece) {
    values.resize(std::min(piece, count - done));
    file.read_next_scaled(values);
    for (const double value : values) inside[walk.next()] = std::isfinite(value) && value > 0;
  }
  file.finish();
  if (std::ranges::find(inside, 1) == inside.end()) {
    throw FileError(path, "the mask is empty: no voxel is finite and above 0",
                    "check the threshold that made it");
  }
  return inside;
}

}  // namespace plait::io
