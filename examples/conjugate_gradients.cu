// Solves A x = b, where A has 2.1 on its diagonal and -1 beside it. The device decides when to
// stop.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "plait/patterns/reduce.hpp"

using plait::Index;
using In = plait::View<const double>;
using Out = plait::View<double>;
using Count = plait::View<int>;

constexpr Index n = 10'000;
constexpr double diagonal = 2.1;

struct Multiply {
  PLAIT_HD void operator()(Index i, In p, Out ap) const {
    ap[i] = diagonal * p[i] - (i > 0 ? p[i - 1] : 0) - (i + 1 < n ? p[i + 1] : 0);
  }
};
struct Product {
  PLAIT_HD double operator()(Index i, In a, In b) const { return a[i] * b[i]; }
};
struct Step {
  PLAIT_HD void operator()(Index i, In rr, In pap, In p, In ap, Out x, Out r) const {
    x[i] += *rr / *pap * p[i];
    r[i] -= *rr / *pap * ap[i];
  }
};
struct Turn {
  PLAIT_HD void operator()(Index i, In rr, In next, In r, Out p) const {
    p[i] = r[i] + *next / *rr * p[i];
  }
};
struct Judge {
  PLAIT_HD void operator()(Index, In next, Out rr, Count rounds, Count go_on) const {
    *rr = *next;
    *rounds += 1;
    *go_on = *next > 1e-20 && *rounds < 1000 ? 1 : 0;
  }
};

std::vector<double> by_elimination(std::vector<double> x) {
  std::vector<double> pivots(n, diagonal);
  for (Index i = 1; i < n; ++i) {
    pivots[i] -= 1 / pivots[i - 1];
    x[i] += x[i - 1] / pivots[i - 1];
  }
  for (Index i = n - 1; i >= 0; --i) x[i] = (x[i] + (i + 1 < n ? x[i + 1] : 0)) / pivots[i];
  return x;
}

int main() {
  std::vector<double> b(n), solution(n);
  for (Index i = 0; i < n; ++i) b[i] = std::sin(0.001 * i * i);
  std::vector<double> residual = b, direction = b;

  plait::Context ctx;
  auto x = ctx.borrow(solution), r = ctx.borrow(residual), p = ctx.borrow(direction);
  auto ap = ctx.array<double>(n), rr = ctx.array<double>(1);
  auto pap = ctx.array<double>(1), next = ctx.array<double>(1);
  auto rounds = ctx.array<int>(1), go_on = ctx.array<int>(1);
  const auto dot = [&](const auto& u, const auto& v, const auto& result) {
    plait::transform_reduce(ctx, "dot", n, result.write(), 0, plait::Plus{}, Product{}, u.read(),
                            v.read());
  };
  dot(r, r, rr);
  ctx.set(rounds, 0);
  ctx.set(go_on, 1);
  ctx.repeat_while("solve", go_on, [&] {
    ctx.for_each("multiply", n, Multiply{}, p.read(), ap.write());
    dot(p, ap, pap);
    ctx.for_each("step", n, Step{}, rr.read(), pap.read(), p.read(), ap.read(), x.update(),
                 r.update());
    dot(r, r, next);
    ctx.for_each("turn", n, Turn{}, rr.read(), next.read(), r.read(), p.update());
    ctx.for_each("judge", 1, Judge{}, next.read(), rr.write(), rounds.update(), go_on.write());
  });
  ctx.wait();

  const bool equal = std::ranges::equal(solution, by_elimination(b),
                                        [](double u, double v) { return std::abs(u - v) < 1e-8; });
  std::printf("%d rounds; equal to direct elimination: %s\n", *ctx.access(rounds.read()),
              equal ? "yes" : "no");
}
