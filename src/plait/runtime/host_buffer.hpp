#pragma once

#include <cstddef>
#include <memory>

#include "plait/runtime/portable.hpp"

namespace plait {

/// Uninitialised host memory, aligned for any SIMD type. A large buffer takes memory only as it
/// is touched, in huge pages where the system has them.
class HostBuffer {
 public:
  static constexpr Index huge_page = 2 << 20;

  HostBuffer() = default;
  /// Throws OutOfMemory.
  explicit HostBuffer(Index bytes);

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  struct Release {
    std::size_t mapped_bytes;
    void operator()(void* memory) const;
  };
  std::unique_ptr<void, Release> memory_{nullptr, Release{0}};
};

class Context;

/// A HostBuffer for one use after another.
class GrowingBuffer {
 public:
  /// What it held is lost.
  std::byte* reserve(Index bytes) {
    if (bytes > capacity_) {
      pinned_ = {}, buffer_ = {}, capacity_ = 0;
      buffer_ = HostBuffer(bytes), capacity_ = bytes;
    }
    return buffer_.data();
  }
  /// Until it grows.
  void pin(Context& ctx);

 private:
  HostBuffer buffer_;
  Index capacity_ = 0;
  std::shared_ptr<void> pinned_;
};

}  // namespace plait
