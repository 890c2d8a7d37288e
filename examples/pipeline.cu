// Reads numbers from a stream of unknown length, squares them on the GPU, and writes them in order.
#include "plait/patterns/pipeline.hpp"

#include <cstdio>
#include <sstream>

using plait::Index;
using plait::Item;
using plait::View;

struct Square {
  PLAIT_HD void operator()(Index i, View<Index> x) const { x[i] *= x[i]; }
};

int main() {
  std::stringstream input, output, expected;
  for (Index i = 0; i < 1'000'000; ++i) input << i << '\n', expected << i * i << '\n';

  const int in_flight = 4;
  const Index part = 1 << 16;
  plait::Context ctx;
  plait::Array<Index> buffers[in_flight];
  for (auto& buffer : buffers) buffer = ctx.array<Index>(part);
  Index written = 0;

  plait::Pipeline pipeline(ctx, in_flight);
  pipeline.parallel("square", [&](const Item& item) {
    return ctx.for_each(item.label, item.size, Square{}, buffers[item.slot].update({0, item.size}));
  });
  pipeline.serial("write", [&](const Item& item) {
    const auto write = [&](View<const Index> squares) {
      for (Index i = 0; i < squares.size(); ++i, ++written) output << squares[i] << '\n';
    };
    return ctx.on_host(item.label, write, buffers[item.slot].read({0, item.size}));
  });
  const plait::PipelineReport report = pipeline.run("read", [&](const Item& item) {
    const auto numbers = ctx.access(buffers[item.slot].write());
    Index count = 0;
    while (count < part && input >> numbers[count]) ++count;
    return count;
  });

  std::printf("%d numbers in %d parts, %s; the slowest stage is %s\n", static_cast<int>(written),
              static_cast<int>(report.items),
              output.str() == expected.str() ? "all right" : "wrong",
              report.slowest().name.c_str());
}
