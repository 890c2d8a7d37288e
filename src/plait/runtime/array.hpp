#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include "plait/runtime/box.hpp"

namespace plait {

class Context;

namespace detail {

struct ArrayState;

enum class Mode : std::uint8_t { read, write, update };

enum class Origin : std::uint8_t { owned, borrowed, adopted };

/// Waits for an array's tasks when it goes. A copy of it does not.
class Loan {
 public:
  Loan() = default;
  explicit Loan(std::shared_ptr<ArrayState> array) : array_(std::move(array)) {}
  Loan(const Loan& /*other*/) {}
  Loan(Loan&&) noexcept = default;
  Loan& operator=(Loan other) noexcept {
    array_.swap(other.array_);
    return *this;
  }
  ~Loan();

 private:
  std::shared_ptr<ArrayState> array_;
};

/// One box of one array that a task declares.
struct Request {
  ArrayState* array = nullptr;
  Box box;
  Mode mode = Mode::read;
};

}  // namespace detail

/// A declared use of a box of an array. The task's body gets a View<T> for it.
template <class T>
struct Access {
  detail::Request request;
};

/// A handle to data that tasks share. Copies of the handle refer to the same data.
///
/// An owned array lives until its last task ends. Dropping the handle that `borrow` or `adopt`
/// returned, or the last one, waits for the tasks and brings their results back, so the memory may
/// be freed next. Within a task or callback it cannot wait.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>, "array elements are copied as bytes");

 public:
  Array() = default;

  Index size() const { return box_.size(); }
  Index extent(int axis) const { return box_[axis].end; }
  const Box& box() const { return box_; }

  /// The task only reads these elements.
  Access<const T> read(Range x = all, Range y = all, Range z = all, Range t = all) const {
    return {request(detail::Mode::read, {{x, y, z, t}})};
  }
  /// The task sets every one of these elements without reading it, so nothing is copied in.
  Access<T> write(Range x = all, Range y = all, Range z = all, Range t = all) const {
    static_assert(!std::is_const_v<T>, "a const array can only be read");
    return {request(detail::Mode::write, {{x, y, z, t}})};
  }
  /// The task reads these elements and may change any of them.
  Access<T> update(Range x = all, Range y = all, Range z = all, Range t = all) const {
    static_assert(!std::is_const_v<T>, "a const array can only be read");
    return {request(detail::Mode::update, {{x, y, z, t}})};
  }

  // Templates, so that {begin, end} is never taken for a box.
  template <std::same_as<Box> B>
  Access<const T> read(const B& part) const {
    return read(part[0], part[1], part[2], part[3]);
  }
  template <std::same_as<Box> B>
  Access<T> write(const B& part) const {
    return write(part[0], part[1], part[2], part[3]);
  }
  template <std::same_as<Box> B>
  Access<T> update(const B& part) const {
    return update(part[0], part[1], part[2], part[3]);
  }

 private:
  friend class Context;

  Array(std::shared_ptr<detail::ArrayState> state, const Box& box, detail::Origin origin)
      : state_(std::move(state)),
        loan_(origin != detail::Origin::owned ? state_ : nullptr),
        box_(box) {}

  detail::Request request(detail::Mode mode, Box part) const {
    for (int axis = 0; axis < max_axes; ++axis) {
      if (part[axis].end == all.end) part[axis].end = box_[axis].end;
    }
    return {state_.get(), part, mode};
  }

  std::shared_ptr<detail::ArrayState> state_;
  detail::Loan loan_;
  Box box_{{{0, 0}, {0, 1}, {0, 1}, {0, 1}}};
};

}  // namespace plait
