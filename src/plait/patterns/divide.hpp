// Divide and conquer, as nested work: no call stack grows with the depth.
#pragma once

#include "plait/patterns/nested/jobs.hpp"

namespace plait {
namespace detail {

template <class Method, class Problem, class Result>
struct Conquest {
  static constexpr int ways = [] {
    if constexpr (requires { Method::ways; })
      return Method::ways;
    else
      return 2;
  }();

  /// Where a result goes: into its parent's list or, from the root, into the task's array.
  struct Place {
    Result* result;
    PLAIT_HD void set(const View<Result>& root, const Result& value) const {
      *(result != nullptr ? result : root.data()) = value;
    }
  };

  struct Combine {
    Method method;
    Problem problem;
    Place place;
    Result* results;
    int count;

    PLAIT_HD void operator()(auto& job, Index, const View<Result>& root,
                             const auto&... views) const {
      place.set(root,
                method.combine(problem, static_cast<const Result*>(results), count, views...));
      job.free(results);
    }
  };

  struct Divide {
    Method method;
    Problem problem;
    Place place;

    PLAIT_HD void operator()(auto& job, Index, const View<Result>& root,
                             const auto&... views) const {
      Problem parts[ways];
      const int count = static_cast<int>(lesser(method.split(problem, parts, views...), ways));
      if (count <= 0) return place.set(root, method.leaf(problem, views...));
      Result* const results = job.template allocate<Result>(count);
      if (results == nullptr) return;
      for (int i = 0; i < count; ++i) job.spawn(Divide{method, parts[i], {results + i}});
      job.then(Combine{method, problem, place, results, count});
    }
  };
};

}  // namespace detail

/// Sets the one element of `result` to the solution of `problem`. `method` has, all PLAIT_HD:
///
///     int split(const Problem&, Problem* parts, views...)   // how many it made; 0 for a leaf
///     Result leaf(const Problem&, views...)
///     Result combine(const Problem&, const Result* parts, int count, views...)
///
/// `split` makes at most two parts, or `Method::ways`. Results are combined in the parts' order.
template <class Method, class Problem, class Result, class... T, class Compiler = detail::Compiler>
Task divide_and_conquer(Context& ctx, const Label& label, const JobLimits& limits, Method method,
                        Problem problem, const Access<Result>& result,
                        const Access<T>&... accesses) {
  if (result.request.box.size() != 1) throw std::invalid_argument("the result is one element");
  using Conquest = detail::Conquest<Method, Problem, Result>;
  return run_jobs<typename Conquest::Combine>(ctx, label, limits,
                                              typename Conquest::Divide{method, problem, {nullptr}},
                                              1, result, accesses...);
}

}  // namespace plait
