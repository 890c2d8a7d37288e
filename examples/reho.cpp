// ReHo of a volume in memory. g++ alone builds this, and it still runs on the GPU.
#include <cstdio>

#include "plait/plait.hpp"

int main() {
  plait::Context ctx;
  const std::array<plait::Index, 4> shape{20, 20, 20, 300};
  const std::vector<float> scan = plait::make_phantom(ctx, {shape});

  const plait::RehoResult result =
      plait::reho(ctx, plait::Series::of(scan.data(), shape),
                  {.neighbourhood = plait::Neighbourhood::touching(27)});

  const auto at = [&](int x, int y, int z) { return result.w()[x + 20 * (y + 20 * z)]; };
  std::printf("W is %.1f inside a ball and %.1f between them\n", at(5, 5, 5), at(10, 10, 10));
}
