// Running totals. As for reductions, a floating-point result is the same on every run.
#pragma once

#include <vector>

#include "plait/patterns/library_call.hpp"

#ifdef __CUDACC__
#include "plait/patterns/scan.cuh"
#endif

namespace plait {

enum class Scan : std::uint8_t {
  inclusive,  // each total includes its own element
  exclusive,  // or only those before it
};

namespace detail {

template <class T, class Operator>
T scan_chunk(const T* in, T* out, Range range, bool inclusive, T total, const Operator& op) {
  for (Index i = range.begin; i < range.end; ++i) {
    const T before = total;
    total = op(before, in[i]);
    out[i] = inclusive ? total : before;
  }
  return total;
}

/// Each chunk is scanned by itself and then takes the total of those before it, a wave of chunks at
/// a time, so that the second pass finds them in the cache.
template <class T, class Operator>
void scan_on_cpu(const T* in, T* out, Index count, bool inclusive, const T& identity,
                 const Operator& op, int threads) {
  constexpr Index chunk = ceil_div(32 << 10, sizeof(T));
  struct Part {
    T total;
  };
  std::vector<Part> parts(lesser(Index{threads} * 16, ceil_div(count, chunk)), {identity});
  T carried = identity;
  for (Index first = 0; first < count; first += chunk * std::ssize(parts)) {
    const Range wave{0, lesser(std::ssize(parts), ceil_div(count - first, chunk))};
    const auto each_chunk = [&](const auto& work) {
      parallel_for(wave, [&](Range chunks) {
        for (Index c = chunks.begin; c < chunks.end; ++c) {
          work(parts[c].total, Range{first + c * chunk, lesser(first + (c + 1) * chunk, count)});
        }
      });
    };
    each_chunk([&](T& total, Range range) {
      total = inclusive ? scan_chunk(in, out, range, true, identity, op)
                        : scan_chunk(in, out, range, false, identity, op);
    });
    for (Index c = 0; c < wave.end; ++c) {
      const T own = std::exchange(parts[c].total, carried);
      carried = op(carried, own);
    }
    each_chunk([&](const T before, Range range) {
      for (Index i = range.begin; i < range.end; ++i) out[i] = op(before, out[i]);
    });
  }
}

}  // namespace detail

/// Sets `totals` to the running totals of `values`, which may be the same range. `op` is
/// associative, and `identity` changes nothing under it.
template <class T, class Operator, class Compiler = detail::Compiler>
Task scan(Context& ctx, const Label& label, const Access<const T>& values, const Access<T>& totals,
          std::type_identity_t<T> identity, Operator op, Scan kind = Scan::inclusive) {
  const Index count = detail::length_of(values);
  const detail::Request &from = values.request, &to = totals.request;
  if (detail::length_of(totals) != count ||
      (from.array == to.array && from.box != to.box && overlap(from.box, to.box))) {
    throw std::invalid_argument("a scan needs two ranges of one length, the same or apart; got " +
                                to_string(from.box) + " and " + to_string(to.box));
  }
  const bool inclusive = kind == Scan::inclusive;
  const auto cpu = [=, threads = ctx.threads()](View<const T> in, View<T> out) {
    detail::scan_on_cpu(in.data(), out.data(), count, inclusive, identity, op, threads);
  };
#ifdef __CUDACC__
  const auto gpu = [=](void* scratch, std::size_t& bytes, Stream stream, View<const T> in,
                       View<T> out) {
    detail::scan_on_gpu(scratch, bytes, in.data(), out.data(), count, inclusive, identity, op,
                        stream);
  };
#else
  const detail::NoBody gpu;
#endif
  return detail::submit_with_scratch(ctx, label, cpu, gpu, values, totals);
}

}  // namespace plait
