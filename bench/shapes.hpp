// The three shapes of dependency among tiny tasks.
#pragma once

#include <algorithm>

#include "plait/runtime/context.hpp"

namespace plait::bench {

struct TaskShape {
  const char* name;
  int width;     // task i works on column i % width
  bool stencil;  // it reads three columns of the row before, and not just its own
};

inline constexpr TaskShape task_shapes[] = {
    {"a chain", 1, false}, {"64 chains", 64, false}, {"a 32-wide stencil", 32, true}};
inline constexpr int tiny_task_count = 10'000;
/// Each row has a spare column at either end.
inline constexpr int row_length = 66;

/// Submits `count` tasks through `step(column, accesses...)`.
template <class Step>
void submit_shape(const TaskShape& shape, int count, const Array<float> (&rows)[2], Step step) {
  for (int i = 0; i < count; ++i) {
    const Index column = 1 + i % shape.width;
    if (const int row = i / shape.width % 2; shape.stencil) {
      step(column, rows[row].read({column - 1, column + 2}),
           rows[1 - row].write({column, column + 1}));
    } else {
      step(column, rows[0].update({column, column + 1}));
    }
  }
}

/// Calls `function` with the number of each earlier task that task `i` must follow.
template <class Function>
void each_predecessor(const TaskShape& shape, int i, Function function) {
  const int column = i % shape.width, reach = shape.stencil ? 1 : 0;
  for (int offset = -reach; i >= shape.width && offset <= reach; ++offset) {
    if (Range{0, shape.width}.contains(column + offset)) function(i - shape.width + offset);
  }
}

struct TinyWork {
  PLAIT_HD void operator()(Index i, const View<float>& row) const { row[i] += 1; }
  PLAIT_HD void operator()(Index i, const View<const float>& from, const View<float>& to) const {
    to[i] = (from[i - 1] + from[i + 1]) / 2;
  }
};

/// Two rows of ones.
struct Rows {
  explicit Rows(Context& ctx) : arrays{ctx.array<float>(row_length), ctx.array<float>(row_length)} {
    for (const Array<float>& row : arrays) {
      ctx.on_host(
          "fill", [](View<float> to) { std::fill_n(to.data(), to.size(), 1.F); }, row.write());
    }
  }
  Array<float> arrays[2];
};

}  // namespace plait::bench
