// Constants that an analysis works out on the host and reads on either device.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "plait/runtime/portable.hpp"

namespace plait::local {

template <class T>
struct Table {
  Index offset = 0;  // bytes
  int size = 0;
};

/// The tables, in the memory of the device that runs a task.
struct Tables {
  template <class T>
  PLAIT_HD const T* operator[](const Table<T>& table) const {
    return reinterpret_cast<const T*>(start + table.offset);
  }

  const std::byte* start = nullptr;
};

class TableStore {
 public:
  template <class T>
  Table<T> add(const std::vector<T>& values) {
    const Index offset = round_up(std::ssize(bytes_), 16);
    const auto added = std::as_bytes(std::span(values));
    bytes_.resize(offset);
    bytes_.insert(bytes_.end(), added.begin(), added.end());
    return {offset, static_cast<int>(values.size())};
  }

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace plait::local
