#include "plait/io/space.hpp"

#include <cmath>
#include <limits>

namespace plait::io {
namespace {

// xyzt_units is the sum of one code for length and one for time.
enum Unit {
  metre = 1,
  millimetre = 2,
  micrometre = 3,
  second = 8,
  millisecond = 16,
  microsecond = 24
};
constexpr int length_bits = 0x07;
constexpr int time_bits = 0x38;
constexpr int aligned_code = 2;  // NIFTI_XFORM_ALIGNED_ANAT

double positive_or(double value, double fallback) {
  return std::isfinite(value) && value > 0 ? value : fallback;
}

double seconds_per_unit(const Geometry& stored) {
  switch (stored.xyzt_units & time_bits) {
    case 0:
    case second:
      return 1;
    case millisecond:
      return 1e-3;
    case microsecond:
      return 1e-6;
    default:
      return 0;  // the axis is a spectrum
  }
}

double step(const Geometry& stored, int axis) {
  return positive_or(std::abs(stored.pixdim[axis + 1]), 1);
}

Affine pixdim_affine(const Geometry& stored) {
  Affine affine{};
  for (int axis = 0; axis < 3; ++axis) affine[axis][axis] = step(stored, axis);
  return affine;
}

Affine qform_affine(const Geometry& stored) {
  const auto [b, c, d] = stored.quatern;
  // In a half turn `a` is 0, and the root would magnify the rounding of b, c and d to 5e-4.
  constexpr double rounding = 3 * std::numeric_limits<float>::epsilon();
  const double rest = b * b + c * c + d * d;
  const double a = 1 - rest < rounding ? 0 : std::sqrt(1 - rest);
  const double s = 2 / (a * a + rest);
  const double rotation[3][3] = {
      {1 - s * (c * c + d * d), s * (b * c - a * d), s * (b * d + a * c)},
      {s * (b * c + a * d), 1 - s * (b * b + d * d), s * (c * d - a * b)},
      {s * (b * d - a * c), s * (c * d + a * b), 1 - s * (b * b + c * c)}};

  Affine affine{};
  for (int row = 0; row < 3; ++row) {
    for (int axis = 0; axis < 3; ++axis)
      affine[row][axis] = rotation[row][axis] * step(stored, axis);
    if (stored.pixdim[0] < 0) affine[row][2] *= -1;
    affine[row][3] = stored.qoffset[row];
  }
  return affine;
}

Affine chosen_affine(const Geometry& stored) {
  if (stored.sform_code > 0) return stored.srow;
  return stored.qform_code > 0 ? qform_affine(stored) : pixdim_affine(stored);
}

}  // namespace

double millimetres_per_unit(const Geometry& stored, double unknown) {
  switch (stored.xyzt_units & length_bits) {
    case metre:
      return 1e3;
    case millimetre:
      return 1;
    case micrometre:
      return 1e-3;
    default:
      return unknown;
  }
}

Space space_of(const Geometry& stored) {
  Space space;
  space.stored = stored;
  space.affine = chosen_affine(stored);
  space.repetition_seconds = positive_or(stored.pixdim[4], 0) * seconds_per_unit(stored);
  // What programs fill in when they know no better.
  if (stored.pixdim[4] == 1 && stored.xyzt_units < second) space.repetition_seconds = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const Affine& m = space.affine;
    const double by_affine = positive_or(std::hypot(m[0][axis], m[1][axis], m[2][axis]), 1);
    space.voxel_size[axis] = positive_or(std::abs(stored.pixdim[axis + 1]), by_affine);
    space.voxel_size_mm[axis] = space.voxel_size[axis] * millimetres_per_unit(stored);
  }
  return space;
}

Space with_repetition(const Space& space, double seconds) {
  Geometry stored = space.stored;
  stored.pixdim[4] = seconds, stored.xyzt_units = stored.xyzt_units % second + second;
  return space_of(stored);
}

Space axis_aligned_space(std::array<double, 3> voxel_size_mm, double repetition_seconds) {
  const auto [x, y, z] = voxel_size_mm;
  Geometry stored;
  stored.pixdim = {1, x, y, z, repetition_seconds};
  stored.xyzt_units = millimetre + second;
  stored.qform_code = stored.sform_code = aligned_code;
  stored.srow = pixdim_affine(stored);
  return space_of(stored);
}

}  // namespace plait::io
