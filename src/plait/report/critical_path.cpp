#include "plait/report/critical_path.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>

namespace plait::report {
namespace {

/// The time at which a span let something else go on.
struct Release {
  Nanoseconds time = 0;
  int span = no_span;

  auto operator<=>(const Release&) const = default;
};

/// Of sorted releases, the latest by `time` of a span that comes before `limit`.
Release latest(const std::vector<Release>& releases, Nanoseconds time, int limit) {
  const auto next = std::ranges::lower_bound(releases, Release{time, limit});
  return next == releases.begin() ? Release{} : *std::prev(next);
}

/// For each span, the one before it on its stream or in its queue of staged copies. A staged copy
/// starts while the last pieces of the one before are still under way.
std::vector<int> queue_predecessors(const Trace& trace) {
  std::vector<int> result(trace.spans.size(), no_span);
  std::map<std::tuple<int, Group, int>, int> last_to_end;
  for (int i = 0; i < std::ssize(trace.spans); ++i) {
    const Span& span = trace.spans[i];
    const Group group = trace.rows[span.row].group;
    if (group == Group::cpu || group == Group::jobs) continue;
    const int stream = group == Group::streams ? span.row : 0;
    int& last = last_to_end.try_emplace({span.source, group, stream}, no_span).first->second;
    result[i] = last;
    if (last == no_span || trace.spans[last].end <= span.end) last = i;
  }
  return result;
}

/// The moments at which a context ran out of work. Context::wait leaves no span, so the program is
/// taken to have waited for each.
std::vector<Release> idle_moments(const Trace& trace) {
  // A GPU span can seem to end after the wait for it has returned, as the two clocks drift apart.
  constexpr Nanoseconds most_drift = 100'000;
  constexpr double most_drift_share = 0.01;

  struct Busy {
    Nanoseconds since = 0;
    Release until;
  };
  std::vector<Busy> contexts(trace.sources.size());
  std::vector<Release> result;
  for (const int i : trace.by_submission()) {
    const Span& span = trace.spans[i];
    auto& [since, until] = contexts[span.source];
    const bool on_gpu =
        until.span != no_span && trace.rows[trace.spans[until.span].row].group == Group::streams;
    const Nanoseconds drift =
        on_gpu ? std::min(most_drift, most_drift_share * (until.time - since)) : 0;
    if (span.submitted >= until.time - drift) {
      if (until.span != no_span)
        result.push_back({std::min(until.time, span.submitted), until.span});
      since = span.submitted;
      until = {};
    }
    until = std::max(until, Release{span.end, i});
  }
  for (const Busy& context : contexts) {
    if (context.until.span != no_span) result.push_back(context.until);
  }
  return result;
}

/// Walks back through time. It visits no span twice, so it ends even if dependencies form a cycle.
class Walk {
 public:
  explicit Walk(const Trace& trace)
      : trace_(trace),
        queue_predecessors_(queue_predecessors(trace)),
        waits_(idle_moments(trace)),
        visited_(trace.spans.size()) {
    for (int i = 0; i < std::ssize(trace.spans); ++i) {
      const Span& span = trace.spans[i];
      if (uses_pool(span)) pools_[pool_of(span)].push_back({span.end, i});
      if (span.kind == Kind::access) waits_.push_back({span.end, i});
      if (span.kind == Kind::cpu && trace.names[span.name] == "callback") {
        callbacks_.push_back({span.start, i});
      }
    }
    for (auto& [pool, releases] : pools_) std::ranges::sort(releases);
    std::ranges::sort(waits_);
  }

  std::vector<Step> back_from(Release last) {
    std::vector<Step> steps;
    while (last.span != no_span) {
      const Span& span = trace_.spans[last.span];
      visited_[last.span] = true;
      Step step{.span = last.span, .start = std::min(span.start, last.time), .end = last.time};
      const Nanoseconds submitted = std::min(span.submitted, step.start);
      last = holder_of(step.span, step.start);
      step.ready = std::max(last.time, submitted);
      if (last.span == no_span || last.time < submitted) last = holder_of_program(submitted);
      step.begin = last.time;
      steps.push_back(step);
    }
    std::ranges::reverse(steps);
    return steps;
  }

 private:
  /// A context's CPU threads, or its copy engine in one direction.
  using Pool = std::pair<int, Kind>;

  bool uses_pool(const Span& span) const {
    const Group group = trace_.rows[span.row].group;
    if (group == Group::cpu) return span.kind != Kind::access;  // which is on the caller's thread
    return group == Group::streams && span.crosses_bus();
  }
  static Pool pool_of(const Span& span) {
    return {span.source, span.crosses_bus() ? span.kind : Kind::cpu};
  }

  /// The span that held this one up last. In a tie, a dependency is the better explanation.
  Release holder_of(int position, Nanoseconds start) const {
    const Span& span = trace_.spans[position];
    Release holder;
    const auto consider = [&](int other) {
      if (other == no_span || visited_[other]) return;
      const Nanoseconds time = std::min(trace_.spans[other].end, start);
      if (holder.span == no_span || time > holder.time) holder = {time, other};
    };
    for (const int dependency : span.after) consider(dependency);
    consider(queue_predecessors_[position]);
    if (uses_pool(span)) consider(latest(pools_.at(pool_of(span)), start, position).span);
    return holder;
  }

  /// What the program last waited for before `time`, or the callback that was running then.
  Release holder_of_program(Nanoseconds time) {
    const int callback = latest(callbacks_, time, std::ssize(visited_)).span;
    if (callback != no_span && !visited_[callback] && trace_.spans[callback].end >= time) {
      return {time, callback};
    }
    while (!waits_.empty() && (waits_.back().time > time || visited_[waits_.back().span])) {
      waits_.pop_back();
    }
    return waits_.empty() ? Release{} : waits_.back();
  }

  const Trace& trace_;
  std::vector<int> queue_predecessors_;
  std::map<Pool, std::vector<Release>> pools_;
  std::vector<Release> waits_;      // those that the walk has not yet passed
  std::vector<Release> callbacks_;  // by their start
  std::vector<bool> visited_;
};

}  // namespace

std::vector<Step> critical_path(const Trace& trace) {
  // Arrays are often freed long after the last result, and nobody waits for that.
  std::pair<bool, Release> last;
  for (int i = 0; i < std::ssize(trace.spans); ++i) {
    const Span& span = trace.spans[i];
    last = std::max(last, std::pair(span.kind != Kind::memory && span.kind != Kind::jobs,
                                    Release{span.end, i}));
  }
  return Walk(trace).back_from(last.second);
}

}  // namespace plait::report
