// Your own analysis: how far each voxel's series strays from the mean of its neighbours'.
#include <cmath>
#include <cstdio>
#include <plait/local/custom.hpp>
#include <vector>

struct Straying {
  PLAIT_HD void operator()(const plait::Neighbours& near, plait::Outputs out) const {
    float squares = 0;
    for (int t = 0; t < near.length(); ++t) {
      float gap = 0;
      for (int n = 1; n < near.size(); ++n) gap += (near(0, t) - near(n, t)) / (near.size() - 1);
      squares += gap * gap;
      out[1] = fmaxf(out[1], fabsf(gap));
    }
    out[0] = sqrtf(squares / near.length());
  }
};

int main() {
  std::vector<float> scan(10 * 10 * 10 * 100);  // every voxel counts from 0 to 99
  for (int i = 0; i < 100'000; ++i) scan[i] = static_cast<float>(i - i % 1000) / 1000;
  scan[555 + 1000 * 42] += 30;  // but one has a spike

  plait::Context ctx;
  const auto series = plait::Series::of(scan.data(), {10, 10, 10, 100});
  const auto maps = plait::for_each_neighbourhood(ctx, series, 2, Straying{},
                                                  {plait::Neighbourhood::touching(7)});
  std::printf("it strays by %.1f, and at most %.1f\n", maps.output(0)[555], maps.output(1)[555]);
}
