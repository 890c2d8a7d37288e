// A hundred small steps, recorded once and replayed as one CUDA graph at a new speed each time.
#include <cstdio>
#include <vector>

#include "plait/runtime/context.hpp"

using plait::Index;
using plait::View;

struct Move {
  PLAIT_HD void operator()(Index i, View<float> position, View<const float> speed) const {
    position[i] += *speed;
  }
};

int main() {
  std::vector<float> positions(1000, 0);
  plait::Context ctx;
  auto position = ctx.borrow(positions);
  auto speed = ctx.array<float>(1);  // what a body captures is fixed; an array can change

  const plait::Recording journey = ctx.record([&] {
    for (int step = 0; step < 100; ++step) {
      ctx.for_each("move", position.size(), Move{}, position.update(), speed.read());
    }
  });
  for (const float value : {1.F, 2.F, 4.F}) {
    ctx.set(speed, value);
    ctx.replay(journey);
  }
  ctx.wait();

  std::printf("100 * (1 + 2 + 4) = %g\n", positions[0]);
}
