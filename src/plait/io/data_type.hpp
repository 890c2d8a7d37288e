#pragma once

#include <cstdint>
#include <type_traits>

namespace plait::io {

/// The types in which voxels are stored.
enum class DataType { int8, uint8, int16, uint16, int32, uint32, int64, uint64, float32, float64 };

/// Calls `f(T{})`, where T is the C++ type of `type`.
template <class F>
constexpr decltype(auto) visit_type(DataType type, F&& f) {
  // clang-format off
  switch (type) {  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in type
    case DataType::int8: return f(std::int8_t{});
    case DataType::uint8: return f(std::uint8_t{});
    case DataType::int16: return f(std::int16_t{});
    case DataType::uint16: return f(std::uint16_t{});
    case DataType::int32: return f(std::int32_t{});
    case DataType::uint32: return f(std::uint32_t{});
    case DataType::int64: return f(std::int64_t{});
    case DataType::uint64: return f(std::uint64_t{});
    case DataType::float32: return f(float{});
    case DataType::float64: break;
  }  // NOLINTEND(bugprone-branch-clone)
  // clang-format on
  return f(double{});
}

template <class T>
constexpr DataType data_type_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "voxels are numbers of 8 to 64 bits");
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DataType::float32 : DataType::float64;
  constexpr bool is_signed = std::is_signed_v<T>;
  if (sizeof(T) == 1) return is_signed ? DataType::int8 : DataType::uint8;
  if (sizeof(T) == 2) return is_signed ? DataType::int16 : DataType::uint16;
  if (sizeof(T) == 4) return is_signed ? DataType::int32 : DataType::uint32;
  return is_signed ? DataType::int64 : DataType::uint64;
}

/// Bytes in one element.
constexpr std::int64_t size_of(DataType type) {
  constexpr std::int64_t sizes[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
  return sizes[static_cast<int>(type)];
}

/// NumPy's name for the type, such as "int16".
constexpr const char* name_of(DataType type) {
  constexpr const char* names[] = {"int8",   "uint8", "int16",  "uint16",  "int32",
                                   "uint32", "int64", "uint64", "float32", "float64"};
  return names[static_cast<int>(type)];
}

}  // namespace plait::io
