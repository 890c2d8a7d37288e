// A stencil (see heat.hpp) on a grid ten times the size of the GPU's budget.
#include "heat.hpp"

#include <cstdio>
#include <vector>

using plait::Index;

int main() {
  const Index side = 2000, steps = 4;
  std::vector<float> plate(side * side), spare(side * side);
  for (Index i = 0; i < side * side; ++i) plate[i] = static_cast<float>(i * i % 1009);
  std::vector<float> expected = plate, other = plate;

  plait::Context ctx({.device_memory = side * side * Index{sizeof(float)} / 10});
  auto from = ctx.borrow(plate.data(), {side, side}), to = ctx.borrow(spare.data(), {side, side});
  for (Index step = 0; step < steps; ++step, std::swap(from, to)) {
    plait::for_each_tile<2>(ctx, "diffuse", from, to, {1, 1}, Diffuse{side});
  }
  ctx.wait();

  for (Index step = 0; step < steps; ++step, expected.swap(other)) {
    for (Index y = 1; y + 1 < side; ++y) {
      for (Index i = y * side + 1; i + 1 < (y + 1) * side; ++i) {
        other[i] =
            (expected[i - 1] + expected[i + 1] + expected[i - side] + expected[i + side]) / 4;
      }
    }
  }
  std::printf("equal to plain loops: %s\n", plate == expected ? "yes" : "no");
}
