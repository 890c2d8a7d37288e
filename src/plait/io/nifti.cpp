#include "plait/io/nifti.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "plait/io/byte_order.hpp"
#include "plait/io/error.hpp"
#include "plait/io/nifti_layout.hpp"

namespace plait::io {
namespace {

constexpr int most_axes = 7;
/// The `datatype` field for each DataType, in that enum's order.
constexpr std::array type_codes{256, 2, 4, 512, 8, 768, 1024, 1280, 16, 64};
constexpr int complex64_code = 32, complex128_code = 1792;

class Parser {
 public:
  Parser(std::string_view bytes, const NiftiLayout& layout, bool big_endian,
         const std::filesystem::path& path)
      : bytes_(bytes), layout_(layout), big_endian_(big_endian), path_(path) {}

  /// The first field is the header's size, which tells the version and the byte order.
  bool matches() const {
    return bytes_.size() >= 4 && get<int>(NiftiLayout::sizeof_hdr) == layout_.size;
  }

  Header parse(Storage storage) const {
    if (std::ssize(bytes_) < layout_.size) {
      refuse(fmt::format("is cut short: it has {} of its header's {} bytes", bytes_.size(),
                         layout_.size),
             fetch_again);
    }
    check_magic(storage);
    check_intent();
    Header header;
    header.format = layout_.format;
    header.big_endian = big_endian_;
    header.shape = shape();
    read_type(header);
    header.data_offset = data_offset(storage);
    header.space = space_of(geometry());
    read_scaling(header);
    return header;
  }

 private:
  template <class T>
  T get(Field field) const {
    return visit_type(field.type, [&](auto stored) {
      std::memcpy(&stored, bytes_.data() + field.offset, sizeof stored);
      if (big_endian_ != host_is_big_endian) {
        swap_bytes(std::as_writable_bytes(std::span(&stored, 1)), sizeof stored);
      }
      return static_cast<T>(stored);
    });
  }

  [[noreturn]] void refuse(const std::string& cause, const std::string& way_out) const {
    throw FileError(path_, cause, way_out);
  }

  template <class T>
  [[noreturn]] void refuse_field(const std::string& name, T value) const {
    refuse(fmt::format("has a damaged header: {} is {}", name, value), fetch_again);
  }

  void check_magic(Storage storage) const {
    // Some writers leave the rest of NIfTI-2's magic blank.
    const std::string_view magic = bytes_.substr(layout_.magic_offset, 4);
    if (layout_.single_magic.starts_with(magic)) return;
    if (!layout_.pair_magic.starts_with(magic)) {
      if (layout_.format == Format::nifti2) refuse_field("its magic string", "wrong");
      refuse("has no NIfTI magic, so is Analyze 7.5, which does not say which side is left",
             "convert it to NIfTI, for example with `nib-convert` or `fslchfiletype`");
    }
    if (storage == Storage::single) {
      refuse("is the header of a .hdr/.img pair", "name the two files NAME.hdr and NAME.img");
    }
  }

  void check_intent() const {
    const int intent = get<int>(layout_.intent_code);
    if (intent >= 3000 && intent < 3100) {
      refuse(fmt::format("is CIFTI (intent {}), which holds no grid of voxels", intent),
             "use the volume it came from, or extract one with `wb_command -cifti-separate`");
    }
  }

  std::vector<std::int64_t> shape() const {
    const auto axes = get<std::int64_t>(layout_.dim[0]);
    if (axes < 1 || axes > most_axes) refuse_field("dim[0]", axes);
    std::vector<std::int64_t> lengths;
    for (int axis = 1; axis <= axes; ++axis) {
      lengths.push_back(get<std::int64_t>(layout_.dim[axis]));
      if (lengths.back() < 1) refuse_field(fmt::format("dim[{}]", axis), lengths.back());
    }
    return lengths;
  }

  void read_type(Header& header) const {
    const int code = get<int>(layout_.datatype);
    if (code == complex64_code || code == complex128_code) {
      header.type = code == complex64_code ? DataType::float32 : DataType::float64;
      header.parts = 2;
    } else {
      header.type = real_type(code);
    }
  }

  DataType real_type(int code) const {
    if (const auto found = std::ranges::find(type_codes, code); found != type_codes.end()) {
      return static_cast<DataType>(found - type_codes.begin());
    }
    if (code == 128 || code == 2304) {
      refuse(fmt::format("has RGB voxels (datatype {})", code), "give the image it was drawn from");
    }
    if (code == 2048) {
      refuse("has complex256 voxels", "save them as complex64, or their magnitude as float32");
    }
    refuse(fmt::format("has voxels of datatype {}, which plait does not read", code),
           "save them as integers, float32 or float64");
  }

  std::int64_t data_offset(Storage storage) const {
    double offset = get<double>(layout_.vox_offset);
    if (storage == Storage::single) offset = std::max<double>(offset, layout_.first_voxel());
    constexpr double exact_limit = 0x1p53;
    if (!(offset >= 0 && offset < exact_limit)) refuse_field("vox_offset", offset);
    return static_cast<std::int64_t>(offset);
  }

  Geometry geometry() const {
    Geometry stored;
    stored.nifti2 = layout_.format == Format::nifti2;
    for_each_field(layout_, stored,
                   [&]<class T>(Field field, T& member) { member = get<T>(field); });
    return stored;
  }

  void read_scaling(Header& header) const {
    const auto slope = get<double>(layout_.scl_slope);
    const auto intercept = get<double>(layout_.scl_inter);
    if (slope == 0 || std::isnan(slope)) return;
    if (std::isinf(slope)) refuse_field("scl_slope", slope);
    if (std::isinf(intercept)) refuse_field("scl_inter", intercept);
    header.slope = slope;
    header.intercept = std::isnan(intercept) ? 0 : intercept;
  }

  std::string_view bytes_;
  const NiftiLayout& layout_;
  bool big_endian_;
  const std::filesystem::path& path_;
};

}  // namespace

std::optional<Header> parse_nifti(std::string_view bytes, Storage storage,
                                  const std::filesystem::path& path) {
  for (const NiftiLayout* layout : {&nifti1_layout, &nifti2_layout}) {
    for (const bool big_endian : {false, true}) {
      const Parser parser(bytes, *layout, big_endian, path);
      if (parser.matches()) return parser.parse(storage);
    }
  }
  return std::nullopt;
}

std::string nifti_preamble(std::span<const std::int64_t> shape, const Geometry& geometry,
                           Storage storage, int parts) {
  if (shape.size() > most_axes) {
    throw std::invalid_argument(
        fmt::format("NIfTI holds {} axes, too few for {}", most_axes, shape_text(shape)));
  }
  const bool wide = std::ranges::max(shape) > std::numeric_limits<std::int16_t>::max();
  const NiftiLayout& layout = wide || geometry.nifti2 ? nifti2_layout : nifti1_layout;
  const bool single = storage == Storage::single;

  std::string bytes(layout.first_voxel(), '\0');
  const auto put = [&](Field field, auto value) {
    visit_type(field.type, [&]<class T>(T) {
      const auto stored = static_cast<T>(value);
      std::memcpy(&bytes[field.offset], &stored, sizeof stored);
    });
  };
  const std::string_view magic = single ? layout.single_magic : layout.pair_magic;
  bytes.replace(layout.magic_offset, magic.size(), magic);
  put(NiftiLayout::sizeof_hdr, layout.size);
  put(layout.dim[0], shape.size());
  for (int axis = 0; axis < most_axes; ++axis) {
    put(layout.dim[axis + 1], axis < std::ssize(shape) ? shape[axis] : 1);
  }
  put(layout.datatype,
      parts == 2 ? complex64_code : type_codes[static_cast<int>(DataType::float32)]);
  put(layout.bitpix, 32 * parts);
  put(layout.vox_offset, single ? layout.first_voxel() : 0);
  put(layout.scl_slope, 1);
  for_each_field(layout, geometry, put);
  return bytes;
}

}  // namespace plait::io
