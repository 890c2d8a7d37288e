// The Euler equations of an ideal gas. The conserved fields are density, momentum along each axis
// and energy; the primitive ones are density, velocity and pressure.
#pragma once

#include "plait/flow/grid/state.hpp"

namespace plait::flow {

template <class Number, int dimensions>
struct Euler {
  using Real = Number;
  static constexpr int axes = dimensions, fields = axes + 2, last = fields - 1;
  template <class V>
  using S = State<V, fields>;

  PLAIT_HD explicit Euler(double ratio)
      : gamma(ratio), heat(1 / (ratio - 1)), less_one(ratio - 1) {}

  template <class V>
  PLAIT_INLINE S<V> primitive(const S<V>& u) const {
    const V volume = 1 / u[0];
    S<V> w = S<V>::each([&](int k) { return k == 0 ? u[0] : u[k] * volume; });
    w[last] = less_one * (u[last] - kinetic(w));
    return w;
  }

  template <class V>
  PLAIT_INLINE S<V> conserved(const S<V>& w) const {
    return S<V>::each([&](int k) {
      return k == 0 ? w[0] : k == last ? w[last] * heat + kinetic(w) : w[0] * w[k];
    });
  }

  template <class V>
  PLAIT_INLINE auto is_physical(const S<V>& w) const {
    return w[0] > 0 && w[last] > 0;
  }

  PLAIT_INLINE S<Real> mirrored(const S<Real>& u, int axis) const {
    return S<Real>::each([&](int k) { return k == 1 + axis ? -u[k] : u[k]; });
  }

  template <int axis, class V>
  PLAIT_INLINE V speed(const S<V>& w) const {
    return magnitude(w[1 + axis]) + sound(w);
  }

  template <int axis, class V>
  PLAIT_INLINE S<V> drift(const S<V>& w, const S<V>& slope) const {
    S<V> rate = S<V>::each([&](int k) { return w[1 + axis] * slope[k]; });
    rate[0] += w[0] * slope[1 + axis];
    rate[1 + axis] += slope[last] * (1 / w[0]);
    rate[last] += gamma * w[last] * slope[1 + axis];
    return rate;
  }

  /// HLLC, in the form that gives exactly no mass through a wall.
  template <int axis, class V>
  PLAIT_INLINE S<V> flux(const S<V>& left, const S<V>& right) const {
    constexpr int normal = 1 + axis;
    const V left_sound = sound(left), right_sound = sound(right);
    const V slowest = least<V>(left[normal] - left_sound, right[normal] - right_sound);
    const V fastest = greatest<V>(left[normal] + left_sound, right[normal] + right_sound);
    const V left_mass = left[0] * (slowest - left[normal]),
            right_mass = right[0] * (fastest - right[normal]);
    const V contact =
        ((right[last] - left[last]) + (left_mass * left[normal] - right_mass * right[normal])) /
        (left_mass - right_mass);
    const auto from_left = contact >= 0;
    const S<V> w = S<V>::each([&](int k) { return from_left ? left[k] : right[k]; });
    const V wave = from_left ? slowest : fastest, mass = from_left ? left_mass : right_mass;
    const auto supersonic = slowest >= 0 || fastest <= 0;
    const V velocity = supersonic ? w[normal] : contact;
    const V pressure = w[last] + mass * (velocity - w[normal]);
    const V span = 1 / (wave - velocity), squeeze = (wave - w[normal]) * span;
    const S<V> u = conserved(w);
    S<V> result = S<V>::each([&](int k) { return u[k] * squeeze * velocity; });
    result[normal] = result[0] * velocity + pressure;
    result[last] += velocity * (pressure + (pressure * velocity - w[last] * w[normal]) * span);
    return result;
  }

  /// Pressure alone would miss a contact.
  template <class Around>
  PLAIT_INLINE auto roughness(const Around& cells) const {
    return greatest(cells.lohner(0), cells.lohner(last));
  }

  Real gamma, heat, less_one;

 private:
  template <class V>
  PLAIT_INLINE V sound(const S<V>& w) const {
    return root<V>(gamma * w[last] / w[0]);
  }
  template <class V>
  PLAIT_INLINE static V kinetic(const S<V>& w) {
    V squares = w[1] * w[1] + w[2] * w[2];
    if constexpr (axes == 3) squares += w[3] * w[3];
    return Real(0.5) * w[0] * squares;
  }
};

/// Calls `function` with the equations that these choose.
template <class Real, class Function>
auto with_euler(int axes, double gamma, const Function& function) {
  return axes == 2 ? function(Euler<Real, 2>(gamma)) : function(Euler<Real, 3>(gamma));
}
template <class Function>
auto with_euler(int axes, bool single, double gamma, const Function& function) {
  return single ? with_euler<float>(axes, gamma, function)
                : with_euler<double>(axes, gamma, function);
}

}  // namespace plait::flow
