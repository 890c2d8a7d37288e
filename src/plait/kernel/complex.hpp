// Complex numbers of lanes. Each function also takes real ones, so that one algorithm serves both.
#pragma once

#include "plait/kernel/lanes.hpp"

namespace plait::inline kernel {

template <class V>
struct Complex {
  friend PLAIT_INLINE Complex operator+(const Complex& a, const Complex& b) {
    return {a.re + b.re, a.im + b.im};
  }
  friend PLAIT_INLINE Complex operator-(const Complex& a, const Complex& b) {
    return {a.re - b.re, a.im - b.im};
  }
  friend PLAIT_INLINE Complex operator*(const Complex& a, const Complex& b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend PLAIT_INLINE Complex operator*(const Complex& a, const V& b) {
    return {a.re * b, a.im * b};
  }

  V re, im;
};

template <class E>
inline constexpr int parts_in = 1;
template <class V>
inline constexpr int parts_in<Complex<V>> = 2;

/// The real part for 0, and the imaginary part for 1.
template <class E>
PLAIT_INLINE auto part_of(const E& value, [[maybe_unused]] int part) {
  if constexpr (parts_in<E> == 2) {
    return part == 0 ? value.re : value.im;
  } else {
    return value;
  }
}

template <class E>
using RealOf = decltype(part_of(E{}, 0));

/// Part i is `function(i)`.
template <class E, class Function>
PLAIT_INLINE E each_part(const Function& function) {
  if constexpr (parts_in<E> == 2) {
    return {function(0), function(1)};
  } else {
    return function(0);
  }
}

template <class E>
PLAIT_INLINE E from_real(const RealOf<E>& value) {
  return E{value};
}

template <class E>
PLAIT_INLINE E conjugate(E value) {
  if constexpr (parts_in<E> == 2) value.im = -value.im;
  return value;
}

template <class E>
PLAIT_INLINE RealOf<E> squared(const E& value) {
  return part_of(value * conjugate(value), 0);
}

}  // namespace plait::inline kernel
