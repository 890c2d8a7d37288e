#pragma once

#include <array>

namespace plait::io {

/// The top three rows of the matrix that takes voxel (i, j, k, 1) to its position.
using Affine = std::array<std::array<double, 4>, 3>;

/// The NIfTI fields that place an image, verbatim, so that an output can repeat them.
struct Geometry {
  std::array<double, 8> pixdim{1, 1, 1, 1, 0, 0, 0, 0};
  int xyzt_units = 0;
  int qform_code = 0;
  int sform_code = 0;
  std::array<double, 3> quatern{};  ///< b, c, d
  std::array<double, 3> qoffset{};
  Affine srow{};
  bool nifti2 = false;  ///< the fields came as doubles, which NIfTI-1 would round

  bool operator==(const Geometry&) const = default;
};

/// Where an image's voxels lie in space and time. All but `stored` is derived, by `space_of`.
struct Space {
  Affine affine{};                        ///< sform, else qform, else pixdim; in the file's unit
  std::array<double, 3> voxel_size{};     ///< in the file's unit; always above 0
  std::array<double, 3> voxel_size_mm{};  ///< an unknown unit counts as millimetres
  double repetition_seconds = 0;          ///< 0 if the header gives none; often wrong otherwise
  Geometry stored;
};

Space space_of(const Geometry& stored);
Space with_repetition(const Space& space, double seconds);

/// A space with voxel (0, 0, 0) at the origin, for data that came with none.
Space axis_aligned_space(std::array<double, 3> voxel_size_mm, double repetition_seconds);

/// Millimetres in the header's unit of length, or `unknown` if it names none.
double millimetres_per_unit(const Geometry& stored, double unknown = 1);

}  // namespace plait::io
