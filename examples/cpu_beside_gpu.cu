// A host task runs beside a kernel, and holds up only the task that needs its result.
#include <cstdio>

#include "plait/runtime/context.hpp"

using plait::Index;
using plait::View;

int main() {
  const Index n = 1 << 16;
  plait::Context ctx;
  auto squares = ctx.array<Index>(n), primes = ctx.array<Index>(n);

  ctx.on_host(
      "find primes",
      [=](View<Index> found) {
        for (Index candidate = 2, count = 0; count < n; ++candidate) {
          Index divisor = 2;
          while (divisor * divisor <= candidate && candidate % divisor != 0) ++divisor;
          if (divisor * divisor > candidate) found[count++] = candidate;
        }
      },
      primes.write());
  ctx.for_each("square", n, [] PLAIT_HD(Index i, View<Index> x) { x[i] = i * i; }, squares.write());
  ctx.for_each(
      "add", n, [] PLAIT_HD(Index i, View<Index> x, View<const Index> y) { x[i] += y[i]; },
      squares.update(), primes.read());

  const auto sums = ctx.access(squares.read({0, 5}));  // waits, and copies just these five
  std::printf("4^2 + the fifth prime = %d\n", static_cast<int>(sums[4]));
}
