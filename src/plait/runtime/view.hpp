#pragma once

#include "plait/runtime/box.hpp"

namespace plait {
namespace detail {

/// Where checking mode notes an index outside a view's box.
struct StrayIndex {
  Index at[max_axes];
  int seen;

  /// True for the first thread alone, so that `at` is not a mix of several indices.
  PLAIT_HD bool claim() { return swap_in(seen, 1) == 0; }
};

/// A box of an array, as it lies in the memory of the device that runs a task.
struct Binding {
  void* data = nullptr;  // the box's first element
  Index strides[max_axes] = {};
  Box box;
  Index first = 0;              // the number of that element in the whole array
  StrayIndex* stray = nullptr;  // set in checking mode only
};

}  // namespace detail

/// What a task's body gets for each access. Indices are those of the whole array.
template <class T>
class View {
 public:
  View() = default;
  PLAIT_HD explicit View(const detail::Binding& binding) : binding_(binding) {}

  PLAIT_HD T& operator()(Index x, Index y = 0, Index z = 0, Index t = 0) const {
    const Box& b = box();
    if (binding_.stray != nullptr &&
        !(b[0].contains(x) && b[1].contains(y) && b[2].contains(z) && b[3].contains(t))) {
      return stray(x, y, z, t);
    }
    return data()[(x - b[0].begin) + (y - b[1].begin) * stride(1) + (z - b[2].begin) * stride(2) +
                  (t - b[3].begin) * stride(3)];
  }

  /// An element by its number in the whole array, for a box that is one stretch of it.
  PLAIT_HD T& operator[](Index i) const {
    const Index offset = i - binding_.first;
    if (binding_.stray != nullptr && !Range{0, size()}.contains(offset)) return stray(i, 0, 0, 0);
    return data()[offset];
  }

  /// The box's first element: the value of a scalar.
  PLAIT_HD T& operator*() const {
    return (*this)(box()[0].begin, box()[1].begin, box()[2].begin, box()[3].begin);
  }

  /// The box's first element. With `stride`, this serves libraries that take pointers.
  PLAIT_HD T* data() const { return static_cast<T*>(binding_.data); }
  /// Elements between neighbours along an axis; 1 for axis 0.
  PLAIT_HD Index stride(int axis) const { return binding_.strides[axis]; }
  PLAIT_HD const Box& box() const { return binding_.box; }
  PLAIT_HD Index size() const { return box().size(); }

  PLAIT_HD bool is_checked() const { return binding_.stray != nullptr; }
  /// The same view, in a form from which the compiler can drop every check.
  PLAIT_HD View unchecked() const {
    View copy = *this;
    copy.binding_.stray = nullptr;
    return copy;
  }

 private:
  PLAIT_HD T& stray(Index x, Index y, Index z, Index t) const {
    if (binding_.stray->claim()) {
      Index* at = binding_.stray->at;
      at[0] = x;
      at[1] = y;
      at[2] = z;
      at[3] = t;
    }
    return *data();
  }

  detail::Binding binding_;
};

}  // namespace plait
