// The analogue prototype's poles, moved to the band and then by the bilinear transform.
#include "plait/local/cleaning/butterworth.hpp"

#include <complex>
#include <numbers>

namespace plait::local {
namespace {

using Pole = std::complex<double>;

Pole digital(Pole analogue) { return (1.0 + analogue) / (1.0 - analogue); }

/// With zeros and poles that are conjugate or real, and a gain of 1 at `passed`.
Section section_of(Pole pole, Pole other_pole, double zero, double other_zero, Pole passed) {
  const double gain =
      std::abs((passed - pole) * (passed - other_pole) / ((passed - zero) * (passed - other_zero)));
  return {gain, -gain * (zero + other_zero), gain * zero * other_zero, -(pole + other_pole).real(),
          (pole * other_pole).real()};
}

}  // namespace

std::vector<Section> butterworth(double low, double high) {
  static_assert(butterworth_order % 2 == 1 && butterworth_order <= CleaningPlan::most_sections);
  const double from = std::tan(low * std::numbers::pi / 2),
               to = std::tan(high * std::numbers::pi / 2);
  std::vector<Section> sections;
  for (int k = 0; k <= butterworth_order / 2; ++k) {
    const Pole prototype = -std::polar(1.0, std::numbers::pi * k / butterworth_order);
    if (low > 0 && high < 1) {
      const Pole middle = prototype * (to - from) / 2.0,
                 gap = std::sqrt(middle * middle - from * to);
      const Pole a = digital(middle + gap), b = digital(middle - gap);
      const Pole centre = digital({0, std::sqrt(from * to)});
      sections.push_back(section_of(a, k == 0 ? b : std::conj(a), 1, -1, centre));
      if (k > 0) sections.push_back(section_of(b, std::conj(b), 1, -1, centre));
      continue;
    }
    const Pole pole = digital(low > 0 ? from / prototype : to * prototype);
    const double zero = low > 0 ? 1 : -1;
    sections.push_back(k == 0 ? section_of(pole, 0, zero, 0, -zero)
                              : section_of(pole, std::conj(pole), zero, zero, -zero));
  }
  return sections;
}

}  // namespace plait::local
