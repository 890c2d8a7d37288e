// An urgent task overtakes a backlog of tasks that were submitted before it.
#include <algorithm>
#include <cstdio>
#include <vector>

#include "plait/runtime/context.hpp"

using plait::Index;
using plait::View;

struct Churn {
  int rounds;
  PLAIT_HD void operator()(Index i, View<unsigned> x) const {
    auto state = static_cast<unsigned>(i);
    for (int round = 0; round < rounds; ++round) state = (state ^ state >> 15) * 2654435761U + 1;
    x[i] = state;
  }
};

int main() {
  plait::Context ctx;
  const Index n = ctx.has_gpu() ? 1 << 20 : 1 << 10, jobs = 200;
  auto results = ctx.array<unsigned>(n * jobs), answer = ctx.array<unsigned>(1);

  std::vector<plait::Task> backlog;
  for (Index begin = 0; begin < n * jobs; begin += n) {
    const plait::Range job{begin, begin + n};
    backlog.push_back(ctx.for_each("backlog", job, Churn{1000}, results.write(job)));
  }
  ctx.for_each({"question", plait::Priority::urgent}, 1, Churn{1}, answer.write()).wait();
  const auto done = std::ranges::count_if(backlog, &plait::Task::done);

  std::printf("answer %u, after %d of 200 earlier tasks\n", *ctx.access(answer.read()),
              static_cast<int>(done));
  ctx.cancel();  // the rest of the backlog is not needed
}
