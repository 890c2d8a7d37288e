// Sorts by jobs that spawn jobs; see quicksort.hpp.
#include "quicksort.hpp"

#include <algorithm>
#include <cstdio>
#include <random>
#include <vector>

int main() {
  std::mt19937 random(1);
  std::vector<quicksort::Key> keys(1'000'000);
  for (auto& key : keys) key = random() % 3 == 0 ? random() % 20 : random();  // many are equal
  std::vector<quicksort::Key> expected = keys;
  std::ranges::sort(expected);

  plait::Context ctx;
  auto array = ctx.borrow(keys);
  quicksort::sort(ctx, array);
  ctx.wait();

  std::printf("equal to std::sort: %s\n", keys == expected ? "yes" : "no");
}
