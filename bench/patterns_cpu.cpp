// Patterns on CPU threads, beside oneTBB.
#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>
#include <tbb/parallel_scan.h>
#include <tbb/task_group.h>

#include <numeric>

#include "benchmarks.hpp"
#include "measure.hpp"
#include "plait/patterns/fork_join.hpp"
#include "plait/patterns/reduce.hpp"
#include "plait/patterns/scan.hpp"

namespace plait::bench {
namespace {

using Part = tbb::blocked_range<Index>;

template <class T>
void flat(Context& ctx, const std::string& type) {
  constexpr Index count = 1 << 27;
  std::vector<T> in(count), out(count);
  for (Index i = 0; i < count; ++i) in[i] = static_cast<T>(i * 2654435761 % 7);
  const auto x = ctx.borrow(in), y = ctx.borrow(out);
  const auto compare = [&](const char* name, const std::function<Task()>& own,
                           const std::function<void()>& peer) {
    std::array<double, 15> owns{}, peers{};  // in turns, since the memory is shared with others
    for (std::size_t i = 0; i < owns.size(); ++i) {
      owns[i] = median_seconds([&] { own().wait(); }, 1);
      peers[i] = median_seconds(peer, 1);
    }
    print_row(name + (", " + type), median(owns), "oneTBB", median(peers));
  };
  const auto triad = [](Index i, View<const T> from, View<T> to) { to[i] = 2 * from[i] + to[i]; };
  compare(
      "loop", [&] { return ctx.for_each("loop", count, triad, x.read(), y.update()); },
      [&] {
        tbb::parallel_for(Part(0, count), [from = in.data(), to = out.data()](const Part& part) {
          for (Index i = part.begin(), end = part.end(); i < end; ++i) to[i] = 2 * from[i] + to[i];
        });
      });
  compare(
      "reduce", [&] { return reduce(ctx, "sum", x.read(), y.write({0, 1}), 0, Plus{}); },
      [&] {
        const auto add = [&](const Part& part, T sum) {
          return std::accumulate(in.data() + part.begin(), in.data() + part.end(), sum);
        };
        out[0] = tbb::parallel_reduce(Part(0, count), T{}, add, Plus{});
      });
  compare(
      "scan", [&] { return scan(ctx, "scan", x.read(), y.write(), 0, Plus{}); },
      [&] {
        const auto add = [from = in.data(), to = out.data()](const Part& part, T sum,
                                                             bool is_final) {
          if (!is_final) return std::accumulate(from + part.begin(), from + part.end(), sum);
          for (Index i = part.begin(), end = part.end(); i < end; ++i) to[i] = sum += from[i];
          return sum;
        };
        tbb::parallel_scan(Part(0, count), T{}, add, Plus{});
      });
}

int by_fork_join(int n) {
  if (n < 2) return n;
  int a = 0, b = 0;
  fork_join([&] { a = by_fork_join(n - 1); }, [&] { b = by_fork_join(n - 2); });
  return a + b;
}

int by_task_group(int n) {
  if (n < 2) return n;
  int a = 0;
  tbb::task_group group;
  group.run([&] { a = by_task_group(n - 1); });
  const int b = by_task_group(n - 2);
  group.wait();
  return a + b;
}

}  // namespace

void patterns_on_cpu() {
  Context ctx({.device = Device::cpu});
  print_heading("2^27 elements on CPU threads");
  flat<float>(ctx, "float");
  flat<int>(ctx, "int");
  print_heading("fib(30) with no cut-off");
  volatile int n = 30, result = 0;
  print_row("fork_join",
            median_seconds([&] { ctx.on_host("fib", [&] { result = by_fork_join(n); }).wait(); }),
            "oneTBB's task_group", median_seconds([&] { result = by_task_group(n); }));
}

}  // namespace plait::bench
