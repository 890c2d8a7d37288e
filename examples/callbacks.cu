// A callback runs on a CPU thread when its task has ended. It may submit more, and no stream waits.
#include <cstdio>
#include <functional>
#include <vector>

#include "plait/runtime/context.hpp"

using plait::Index;
using plait::View;

struct Double {
  PLAIT_HD void operator()(Index i, View<int> x) const { x[i] *= 2; }
};

int main() {
  std::vector<int> values(1000, 1);
  plait::Context ctx;
  auto x = ctx.borrow(values);

  std::function<void(int)> start_round = [&](int round) {
    const plait::Task task = ctx.for_each("double", x.size(), Double{}, x.update());
    ctx.then(task, [&, round](plait::Outcome outcome) {
      if (outcome == plait::Outcome::succeeded && round < 10) start_round(round + 1);
    });
  };
  start_round(1);
  ctx.wait();  // for the callbacks too, and all that they submit

  std::printf("after ten rounds: %d\n", values[0]);
}
