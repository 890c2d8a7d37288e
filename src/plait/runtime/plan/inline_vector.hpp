#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace plait::detail {

/// A vector whose first elements need no allocation and share their owner's cache lines.
template <class T, int inline_capacity>
class InlineVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  InlineVector() = default;
  InlineVector(const InlineVector&) = delete;
  InlineVector& operator=(const InlineVector&) = delete;
  ~InlineVector() { clear(); }

  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](int i) const { return data_[i]; }

  void push_back(const T& value) {
    if (size_ == capacity_) [[unlikely]] {
      const int count = size_;
      T* larger = std::allocator<T>().allocate(2 * count);
      std::uninitialized_copy_n(data_, count, larger);
      clear();
      data_ = larger;
      size_ = count;
      capacity_ = 2 * count;
    }
    std::construct_at(data_ + size_++, value);
  }

  void clear() {
    if (capacity_ > inline_capacity) std::allocator<T>().deallocate(data_, capacity_);
    data_ = reinterpret_cast<T*>(storage_);
    size_ = 0;
    capacity_ = inline_capacity;
  }

 private:
  T* data_ = reinterpret_cast<T*>(storage_);
  int size_ = 0;
  int capacity_ = inline_capacity;
  alignas(T) std::byte storage_[inline_capacity * sizeof(T)];  // NOLINT(bugprone-sizeof-expression)
};

}  // namespace plait::detail
