// What the patterns that call CUB share.
#pragma once

#include <stdexcept>
#include <type_traits>

#include "plait/patterns/operators.hpp"
#include "plait/runtime/context.hpp"

#ifdef __CUDACC__
#include <cuda/functional>
#include <cuda/std/functional>

#include "plait/runtime/cuda_check.hpp"
#endif

namespace plait::detail {

/// The number of elements in an access along one axis.
template <class T>
Index length_of(const Access<T>& access) {
  const Box& box = access.request.box;
  if (!box.empty() && box.size() != box[0].size()) {
    throw std::invalid_argument("this pattern takes a range along axis 0 alone, not " +
                                to_string(box));
  }
  return box.size();
}

#ifdef __CUDACC__
/// CUB is tuned for the operators that it knows.
template <class Operator>
auto for_cub(const Operator& op) {
  if constexpr (std::is_same_v<Operator, Plus>) {
    return cuda::std::plus<>{};
  } else {
    return op;
  }
}
#endif

/// Submits `cpu(views...)` or `gpu(scratch, bytes, stream, views...)`. As in CUB, `gpu` is first
/// called with no scratch, to set `bytes`.
template <class Cpu, class Gpu, class... T>
Task submit_with_scratch(Context& ctx, const Label& label, Cpu cpu, Gpu gpu,
                         const Access<T>&... accesses) {
  if constexpr (!std::is_same_v<Gpu, NoBody>) {
    if (ctx.has_gpu()) {
      std::size_t bytes = 0;
      gpu(nullptr, bytes, nullptr, View<T>{}...);
      const auto call = [gpu](Stream stream, View<std::byte> scratch, View<T>... views) {
        std::size_t size = scratch.size();
        gpu(scratch.data(), size, stream, views...);
      };
      return ctx.on_stream(label, call, ctx.array<std::byte>(greater(bytes, 1)).write(),
                           accesses...);
    }
  }
  return ctx.on_host(label, std::move(cpu), accesses...);
}

}  // namespace plait::detail
