// Adaptive Simpson quadrature by divide and conquer: an interval is halved while its estimate
// moves.
#include <cmath>
#include <cstdio>

#include "plait/patterns/divide.hpp"

struct Interval {
  double left, right;
};
struct Area {
  double value;
  int pieces;
};

struct Simpson {
  static PLAIT_HD double f(double x) { return std::sqrt(x) * (1 + x); }
  static PLAIT_HD double estimate(double a, double b) {
    return (b - a) / 6 * (f(a) + 4 * f((a + b) / 2) + f(b));
  }

  PLAIT_HD int split(const Interval& whole, Interval* parts) const {
    const auto [a, b] = whole;
    const double middle = (a + b) / 2;
    parts[0] = {a, middle};
    parts[1] = {middle, b};
    return std::abs(estimate(a, middle) + estimate(middle, b) - estimate(a, b)) > 1e-13 ? 2 : 0;
  }
  PLAIT_HD Area leaf(const Interval& part) const { return {estimate(part.left, part.right), 1}; }
  PLAIT_HD Area combine(const Interval&, const Area* parts, int /*count*/) const {
    return {parts[0].value + parts[1].value, parts[0].pieces + parts[1].pieces};
  }
};

double by_recursion(const Interval& whole) {
  Interval parts[2];
  if (Simpson{}.split(whole, parts) == 0) return Simpson{}.leaf(whole).value;
  return by_recursion(parts[0]) + by_recursion(parts[1]);
}

int main() {
  plait::Context ctx;
  auto result = ctx.array<Area>(1);
  plait::divide_and_conquer(ctx, "integrate", {}, Simpson{}, Interval{0, 1}, result.write());

  const Area area = *ctx.access(result.read());  // 2/3 + 2/5
  std::printf("integral %.6f, in %d pieces; equal to plain recursion: %s\n", area.value,
              area.pieces, std::abs(area.value - by_recursion({0, 1})) < 1e-12 ? "yes" : "no");
}
