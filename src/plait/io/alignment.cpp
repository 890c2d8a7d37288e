#include "plait/io/alignment.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace plait::io {
namespace {

using Vector = std::array<double, 3>;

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

}  // namespace

double corner_error(const Space& image, const Space& series,
                    const std::array<std::int64_t, 3>& grid, const Orientation& orientation) {
  // Masks made by scripts often keep the affine and lose the unit, so a lone unit serves for both.
  const double series_mm = millimetres_per_unit(series.stored, millimetres_per_unit(image.stored));
  const double scale = millimetres_per_unit(image.stored, series_mm) / series_mm;
  double worst = 0;
  for (int corner = 0; corner < 8; ++corner) {
    Vector in_image{}, in_series{}, apart{};
    for (int i = 0; i < 3; ++i) {
      const double last = grid[i] - 1;
      in_image[i] = (corner >> i & 1) * last;
      in_series[orientation.axis[i]] = orientation.flipped(i) ? last - in_image[i] : in_image[i];
    }
    for (int row = 0; row < 3; ++row) {
      apart[row] = scale * coordinate(image.affine, row, in_image) -
                   coordinate(series.affine, row, in_series);
    }
    worst = std::max(worst, length_in_voxels(series.affine, apart));
  }
  return worst;
}

}  // namespace plait::io
