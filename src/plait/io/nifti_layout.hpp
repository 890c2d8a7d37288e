#pragma once

#include <string_view>

#include "plait/io/data_type.hpp"
#include "plait/io/header.hpp"

namespace plait::io {

/// A number in a header, or the first of an array.
struct Field {
  std::int64_t offset;
  DataType type;

  constexpr Field operator[](std::int64_t index) const {
    return {offset + index * size_of(type), type};
  }
};

/// NIfTI-1 and NIfTI-2 differ only in where their fields lie and how wide they are.
struct NiftiLayout {
  static constexpr Field sizeof_hdr{0, DataType::int32};

  Format format;
  std::int64_t size;
  std::int64_t magic_offset;
  std::string_view single_magic, pair_magic;
  Field dim, intent_code, datatype, bitpix, pixdim, vox_offset, scl_slope, scl_inter, xyzt_units;
  Field qform_code, sform_code, quatern, qoffset, srow;

  /// A single file has four bytes after the header that say whether extensions follow.
  constexpr std::int64_t first_voxel() const { return size + 4; }
};

inline constexpr NiftiLayout nifti1_layout{
    .format = Format::nifti1,
    .size = 348,
    .magic_offset = 344,
    .single_magic = {"n+1\0", 4},
    .pair_magic = {"ni1\0", 4},
    .dim = {40, DataType::int16},
    .intent_code = {68, DataType::int16},
    .datatype = {70, DataType::int16},
    .bitpix = {72, DataType::int16},
    .pixdim = {76, DataType::float32},
    .vox_offset = {108, DataType::float32},
    .scl_slope = {112, DataType::float32},
    .scl_inter = {116, DataType::float32},
    .xyzt_units = {123, DataType::uint8},
    .qform_code = {252, DataType::int16},
    .sform_code = {254, DataType::int16},
    .quatern = {256, DataType::float32},
    .qoffset = {268, DataType::float32},
    .srow = {280, DataType::float32},
};

inline constexpr NiftiLayout nifti2_layout{
    .format = Format::nifti2,
    .size = 540,
    .magic_offset = 4,
    .single_magic = {"n+2\0\r\n\x1a\n", 8},
    .pair_magic = {"ni2\0\r\n\x1a\n", 8},
    .dim = {16, DataType::int64},
    .intent_code = {504, DataType::int32},
    .datatype = {12, DataType::int16},
    .bitpix = {14, DataType::int16},
    .pixdim = {104, DataType::float64},
    .vox_offset = {168, DataType::int64},
    .scl_slope = {176, DataType::float64},
    .scl_inter = {184, DataType::float64},
    .xyzt_units = {500, DataType::int32},
    .qform_code = {344, DataType::int32},
    .sform_code = {348, DataType::int32},
    .quatern = {352, DataType::float64},
    .qoffset = {376, DataType::float64},
    .srow = {400, DataType::float64},
};

/// Calls `f(field, member)` for every number in `geometry`, for reading and writing alike.
template <class MaybeConstGeometry, class F>
void for_each_field(const NiftiLayout& layout, MaybeConstGeometry& geometry, F f) {
  f(layout.xyzt_units, geometry.xyzt_units);
  f(layout.qform_code, geometry.qform_code);
  f(layout.sform_code, geometry.sform_code);
  for (int i = 0; i < 8; ++i) f(layout.pixdim[i], geometry.pixdim[i]);
  for (int i = 0; i < 3; ++i) f(layout.quatern[i], geometry.quatern[i]);
  for (int i = 0; i < 3; ++i) f(layout.qoffset[i], geometry.qoffset[i]);
  for (int i = 0; i < 12; ++i) f(layout.srow[i], geometry.srow[i / 4][i % 4]);
}

}  // namespace plait::io
