// Reductions. The order of operations depends on the length and the device alone, so a
// floating-point result is the same on every run and with any number of threads.
#pragma once

#include <vector>

#include "plait/patterns/library_call.hpp"

#ifdef __CUDACC__
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cuda/std/tuple>
#endif

namespace plait {
namespace detail {

template <class T, class Operator, class Term>
T reduce_chunk(Range range, const T& identity, const Operator& op, const Term term) {
  // Interleaved, so that the loop vectorises without the compiler reordering anything.
  constexpr int ways = sizeof(T) <= 8 ? 128 / sizeof(T) : 1;
  auto totals = [&]<int... i>(std::integer_sequence<int, i...>) {
    return std::array<T, ways>{(static_cast<void>(i), identity)...};
  }(std::make_integer_sequence<int, ways>{});
  Index i = range.begin;
  for (; i + ways <= range.end; i += ways) {
    for (int way = 0; way < ways; ++way) totals[way] = op(totals[way], term(i + way));
  }
  T total = identity;
  for (; i < range.end; ++i) total = op(total, term(i));
  for (const T& part : totals) total = op(total, part);
  return total;
}

template <class T, class Operator, class Term>
T reduce_on_cpu(Index count, const T& identity, const Operator& op, const Term& term) {
  struct Part {
    T total;
  };
  const Index chunk = lesser(greater(count / 256, 1), 1 << 16);
  std::vector<Part> parts(ceil_div(count, chunk), {identity});
  parallel_for({0, std::ssize(parts)}, [&](Range chunks) {
    for (Index c = chunks.begin; c < chunks.end; ++c) {
      parts[c].total =
          reduce_chunk({c * chunk, lesser((c + 1) * chunk, count)}, identity, op, term);
    }
  });
  return reduce_chunk({0, std::ssize(parts)}, identity, op,
                      [&](Index c) { return parts[c].total; });
}

struct Element {
  template <class T>
  PLAIT_HD T operator()(Index i, const View<const T>& values) const {
    return values.data()[i];
  }
};

#ifdef __CUDACC__
template <bool checked, class Result, class Function, class... T>
struct TermOf {
  __device__ Result operator()(Index i) const {
    return cuda::std::apply(
        [&](const auto&... each) { return function(i, (checked ? each : each.unchecked())...); },
        views);
  }

  Function function;
  cuda::std::tuple<View<T>...> views;
};
#endif

}  // namespace detail

/// Sets the one element of `result` to `function(i, views...)` combined over i below `count`.
/// `op` is associative and commutative, and `identity` changes nothing under it.
template <class Result, class Operator, class Function, class... T,
          class Compiler = detail::Compiler>
Task transform_reduce(Context& ctx, const Label& label, Index count, const Access<Result>& result,
                      std::type_identity_t<Result> identity, Operator op, Function function,
                      const Access<T>&... accesses) {
  if (result.request.box.size() != 1 || count < 0) {
    throw std::invalid_argument("a reduction needs a count of 0 or more, and one element to set");
  }
  const auto cpu = [=](View<Result> out, View<T>... views) {
    const auto checked = [=](Index i) -> Result { return function(i, views...); };
    const auto fast = [=](Index i) -> Result { return function(i, views.unchecked()...); };
    *out = out.is_checked() ? detail::reduce_on_cpu(count, identity, op, checked)
                            : detail::reduce_on_cpu(count, identity, op, fast);
  };
#ifdef __CUDACC__
  const auto gpu = [=, is_checking = ctx.is_checking()](void* scratch, std::size_t& bytes,
                                                        Stream stream, View<Result> out,
                                                        View<T>... views) {
    const auto call = [&](auto term) {
      detail::check(cub::DeviceReduce::TransformReduce(
          scratch, bytes, thrust::counting_iterator<Index>(0), out.data(), count,
          detail::for_cub(op), term, identity, stream));
    };
    is_checking ? call(detail::TermOf<true, Result, Function, T...>{function, {views...}})
                : call(detail::TermOf<false, Result, Function, T...>{function, {views...}});
  };
#else
  const detail::NoBody gpu;
#endif
  return detail::submit_with_scratch(ctx, label, cpu, gpu, result, accesses...);
}

/// The same for the elements of a range of one array.
template <class T, class Operator, class Compiler = detail::Compiler>
Task reduce(Context& ctx, const Label& label, const Access<const T>& values,
            const Access<T>& result, std::type_identity_t<T> identity, Operator op) {
  const Index count = detail::length_of(values);
  if (result.request.box.size() != 1) throw std::invalid_argument("a reduction sets one element");
  // CUB groups terms by the address's alignment, which is always the same only at an array's start.
  if (!std::is_integral_v<T> && values.request.box != Extents(count).box) {
    return transform_reduce(ctx, label, count, result, identity, op, detail::Element{}, values);
  }
  const auto cpu = [=](View<const T> in, View<T> out) {
    *out =
        detail::reduce_on_cpu(count, identity, op, [data = in.data()](Index i) { return data[i]; });
  };
#ifdef __CUDACC__
  const auto gpu = [=](void* scratch, std::size_t& bytes, Stream stream, View<const T> in,
                       View<T> out) {
    detail::check(cub::DeviceReduce::Reduce(scratch, bytes, in.data(), out.data(), count,
                                            detail::for_cub(op), identity, stream));
  };
#else
  const detail::NoBody gpu;
#endif
  return detail::submit_with_scratch(ctx, label, cpu, gpu, values, result);
}

}  // namespace plait
