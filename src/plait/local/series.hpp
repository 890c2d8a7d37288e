#pragma once

#include <array>

#include "plait/io/data_type.hpp"
#include "plait/runtime/portable.hpp"

namespace plait {

/// How a series lies in memory. Its mask and its maps follow the same order.
enum class Order : std::uint8_t {
  time_slowest,  // x varies fastest: NIfTI, Fortran
  time_fastest,  // x varies slowest: C, NumPy's default
};

enum class Memory : std::uint8_t { host, device };

/// A dense 4D volume in the caller's memory.
struct Series {
  template <class T>
  static Series of(const T* values, const std::array<Index, 4>& shape,
                   Order order = Order::time_slowest, Memory memory = Memory::host) {
    return {values, io::data_type_of<T>(), shape, order, memory};
  }

  Index voxels() const { return shape[0] * shape[1] * shape[2]; }
  Index length() const { return shape[3]; }
  Index bytes() const { return voxels() * length() * io::size_of(type); }

  const void* data = nullptr;
  io::DataType type = io::DataType::float32;
  std::array<Index, 4> shape{};  // x, y, z, time
  Order order = Order::time_slowest;
  Memory memory = Memory::host;
};

}  // namespace plait
