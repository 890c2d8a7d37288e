// Three loops, written in order. The first two run at the same time; the third waits for both.
#include <cstdio>
#include <vector>

#include "plait/runtime/context.hpp"

using plait::Index;
using plait::View;

struct Square {
  PLAIT_HD void operator()(Index i, View<float> x) const { x[i] = x[i] * x[i]; }
};
struct Cube {
  PLAIT_HD void operator()(Index i, View<float> x) const { x[i] = x[i] * x[i] * x[i]; }
};
struct Add {
  PLAIT_HD void operator()(Index i, View<float> x, View<const float> y) const { x[i] += y[i]; }
};

int main() {
  const Index n = 1 << 20;
  std::vector<float> host_a(n, 3), host_b(n, 2);

  plait::Context ctx;  // a GPU if there is one, else CPU threads
  auto a = ctx.borrow(host_a), b = ctx.borrow(host_b);
  ctx.for_each("square", n, Square{}, a.update());
  ctx.for_each("cube", n, Cube{}, b.update());
  ctx.for_each("add", n, Add{}, a.update(), b.read());
  ctx.wait();

  std::printf("3^2 + 2^3 = %g\n", host_a.back());
}
