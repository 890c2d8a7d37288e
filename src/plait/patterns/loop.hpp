// Loops over one to four axes.
#pragma once

#include <stdexcept>

#include "plait/runtime/context.hpp"

namespace plait {
namespace detail {

/// A line along axis 0 of a box.
struct Line {
  template <class Count>
  PLAIT_HD Line(const Box& box, Count number) {
    const auto ys = static_cast<Count>(box[1].size()), zs = static_cast<Count>(box[2].size());
    const Count plane = number < ys ? 0 : number / ys, volume = plane < zs ? 0 : plane / zs;
    y = box[1].begin + (number - plane * ys);
    z = box[2].begin + (plane - volume * zs);
    t = box[3].begin + volume;
  }

  PLAIT_HD void advance(const Box& box) {
    if (++y < box[1].end) return;
    y = box[1].begin;
    if (++z < box[2].end) return;
    z = box[2].begin;
    ++t;
  }

  template <int axes, class Function, class... Views>
  PLAIT_HD void call(const Function& function, Index x, const Views&... views) const {
    if constexpr (axes == 2) function(x, y, views...);
    if constexpr (axes == 3) function(x, y, z, views...);
    if constexpr (axes == 4) function(x, y, z, t, views...);
  }

  Index y, z, t;
};

/// The elements of `box` that are numbered `part` in memory order.
template <int axes, class Function, class... Views>
[[gnu::always_inline]] inline void loop_lines(const Box& box, Range part, const Function& function,
                                              const Views... views) {
  const Index width = box[0].size();
  Line line(box, part.begin / width);
  for (Index left = part.size(), skip = part.begin % width; left > 0; skip = 0, line.advance(box)) {
    const Index begin = box[0].begin + skip, end = lesser(box[0].end, begin + left);
    for (Index x = begin; x < end; ++x) line.call<axes>(function, x, views...);
    left -= end - begin;
  }
}

#ifdef __CUDACC__
/// A thread takes one x in `steps` consecutive lines.
template <int axes, bool checked, class Function, class... T>
__global__ void __launch_bounds__(loop_block_size)
    box_kernel(Box box, unsigned across, unsigned lines, unsigned steps, Function function,
               View<T>... views) {
  const Index x = box[0].begin + Index{blockIdx.x % across} * blockDim.x + threadIdx.x;
  const unsigned first = (blockIdx.x / across * blockDim.y + threadIdx.y) * steps;
  if (x >= box[0].end || first >= lines) return;
  Line line(box, first);
  for (unsigned left = min(steps, lines - first); left > 0; --left, line.advance(box)) {
    line.call<axes>(function, x, (checked ? views : views.unchecked())...);
  }
}
#endif

template <class CompiledForGpu, int axes, class Function, class... T>
class BoxLoopBody final : public Body {
 public:
  static constexpr bool on_cpu = true;
  static constexpr bool on_gpu = CompiledForGpu::value;

  BoxLoopBody(const Box& box, Function function) : box_(box), function_(std::move(function)) {}

  void run_on_cpu(const Binding* bindings) override {
    const auto run = [&](const View<T>&... views) {
      parallel_for({0, box_.size()}, [&](Range part) {
        is_checked<T...>(bindings) ? loop_lines<axes>(box_, part, function_, views...)
                                   : loop_lines<axes>(box_, part, function_, views.unchecked()...);
      });
    };
    call_with_views<T...>(run, bindings);
  }

#ifdef __CUDACC__
  void run_on_gpu(Stream stream, const Binding* bindings) override {
    if (box_.empty()) return;
    const Index width = box_[0].size(), lines = box_.size() / width;
    const Index steps = loop_steps(box_.size());
    const dim3 block(width >= 1024 ? 256 : width >= 256 ? 64 : lesser(width, 32));
    const dim3 threads(block.x, loop_block_size / block.x);
    const Index across = ceil_div(width, threads.x);
    const Index blocks = across * ceil_div(lines, threads.y * steps);
    if (greater(lines, blocks) >= Index{1} << 31) {
      throw std::length_error("a loop may have 2^31 lines at most; split it into tiles");
    }
    const auto kernel = is_checked<T...>(bindings)
                            ? handle_of<box_kernel<axes, true, Function, T...>>()
                            : handle_of<box_kernel<axes, false, Function, T...>>();
    const unsigned counts[] = {static_cast<unsigned>(across), static_cast<unsigned>(lines),
                               static_cast<unsigned>(steps)};
    const auto launch = [&](const View<T>&... views) {
      const void* arguments[] = {&box_, &counts[0], &counts[1], &counts[2], &function_, &views...};
      launch_kernel(kernel, {static_cast<unsigned>(blocks), threads.x, threads.y}, stream,
                    arguments);
    };
    call_with_views<T...>(launch, bindings);
  }
#endif

 private:
  Box box_;
  Function function_;
};

}  // namespace detail

/// Calls `function(x, ..., views...)`, with `axes` indices, for each element of `box`.
template <int axes, class Function, class... T, class Compiler = detail::Compiler>
Task for_each(Context& ctx, const Label& label, const Box& box, Function function,
              const Access<T>&... accesses) {
  static_assert(axes >= 1 && axes <= max_axes);
  for (int axis = axes; axis < max_axes; ++axis) {
    if (box[axis].size() != 1) {
      throw std::invalid_argument("the box " + to_string(box) + " has more axes than the loop");
    }
  }
  if constexpr (axes == 1) {
    return ctx.for_each(label, box[0], std::move(function), accesses...);
  } else {
    detail::BoxLoopBody<Compiler, axes, Function, T...> body(box, std::move(function));
    return ctx.submit(label, body, accesses...);
  }
}

}  // namespace plait
