// One task for each slab. While one slab is computed, the next goes up and the last comes down.
#include <cstdio>
#include <vector>

#include "plait/runtime/context.hpp"

using plait::Index;
using plait::View;

struct CubeRoot {
  PLAIT_HD void operator()(Index i, View<double> x) const {
    double root = 1;
    for (int step = 0; step < 40; ++step) root = (2 * root + x[i] / (root * root)) / 3;
    x[i] = root;
  }
};

int main() {
  const Index slab = 1 << 20, slabs = 32;
  std::vector<double> values(slab * slabs, 27);

  plait::Context ctx;
  auto x = ctx.borrow(values);
  for (Index begin = 0; begin < x.size(); begin += slab) {
    const plait::Range part{begin, begin + slab};
    ctx.for_each("cube root", part, CubeRoot{}, x.update(part));
  }
  ctx.wait();

  std::printf("the last cube root: %g\n", values.back());
}
