#pragma once

#include <array>
#include <complex>
#include <functional>
#include <memory>
#include <span>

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

  template <class T>
  static Series of(const std::complex<T>* values, const std::array<Index, 4>& shape,
                   Order order = Order::time_slowest, Memory memory = Memory::host) {
    return {values, io::data_type_of<T>(), shape, order, memory, 2};
  }

  Index voxels() const { return shape[0] * shape[1] * shape[2]; }
  Index length() const { return shape[3]; }
  Index bytes() const { return voxels() * length() * element_bytes(); }
  Index element_bytes() const { return parts * io::size_of(type); }

  const void* data = nullptr;
  io::DataType type = io::DataType::float32;
  std::array<Index, 4> shape{};  // x, y, z, time
  Order order = Order::time_slowest;
  Memory memory = Memory::host;
  int parts = 1;  // 2 if complex: real, then imaginary
  /// A value is slope * stored + intercept.
  double slope = 1;
  double intercept = 0;
};

class Cleaner;

/// A series in memory or, if `read` is set, in a file. `read` is called from many threads.
struct Source {
  using Read = std::function<void(Index byte_offset, std::span<std::byte> out)>;

  Source() = default;
  Source(const Series& described, Read reader = {}) : series(described), read(std::move(reader)) {}

  /// What an analysis sees: with a cleaner, the kept frames as floats, and no data.
  Series analysed() const;

  Series series;
  Read read;
  std::shared_ptr<const Cleaner> cleaner;
};

/// Where an analysis puts a series of results: in the caller's memory or, if `write` is set,
/// through that, from many threads and in any order. Voxels are numbered as in the input.
struct Sink {
  explicit operator bool() const { return data != nullptr || write; }

  float* data = nullptr;
  Order order = Order::time_slowest;  // of time against the voxels
  Memory memory = Memory::host;
  std::function<void(Index first, std::span<const float> values)> write;
  bool wide = false;                // `data` is really doubles
  bool one_thread_is_best = false;  // for `write`, as where a file takes one write at a time
};

}  // namespace plait
