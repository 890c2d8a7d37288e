#include "plait/report/analysis.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace plait::report {
namespace {

/// The time during which at least one chosen span ran.
template <class Chosen>
Nanoseconds busy_time(const Trace& trace, Chosen chosen) {
  Nanoseconds total = 0, covered_until = 0;
  for (const Span& span : trace.spans) {
    if (!chosen(span) || span.end <= covered_until) continue;
    total += span.end - std::max(span.start, covered_until);
    covered_until = span.end;
  }
  return total;
}

Traffic traffic(const Trace& trace, Kind kind, bool staged_only) {
  const auto chosen = [&](const Span& span) {
    return span.kind == kind && span.ending == Ending::succeeded && (span.staged || !staged_only);
  };
  Traffic result{.time = busy_time(trace, chosen)};
  for (const Span& span : trace.spans) {
    if (!chosen(span)) continue;
    ++result.count;
    result.bytes += span.bytes;
  }
  return result;
}

Direction direction(const Trace& trace, const std::vector<Step>& path, Kind kind,
                    double Source::* pinned_rate) {
  Direction result{traffic(trace, kind, false), traffic(trace, kind, true)};
  for (const Step& step : path) {
    const Span& span = trace.spans[step.span];
    if (span.kind != kind || !span.staged) continue;
    result.staged_on_path += step.running();
    result.pinned_rate = std::max(result.pinned_rate, trace.sources[span.source].*pinned_rate);
  }
  return result;
}

std::optional<double> hidden_share(const Trace& trace) {
  const Nanoseconds copying = busy_time(trace, [](const Span& span) { return span.crosses_bus(); });
  if (copying == 0) return std::nullopt;
  const Nanoseconds computing = busy_time(trace, [](const Span& span) { return span.is_task(); });
  const Nanoseconds either =
      busy_time(trace, [](const Span& span) { return span.is_task() || span.crosses_bus(); });
  return std::clamp((copying + computing - either) / copying, 0.0, 1.0);
}

std::vector<Total> totals(const Trace& trace, const std::vector<Step>& path) {
  std::map<std::pair<int, Kind>, Total> by_name;
  const auto total_of = [&](int position) -> Total& {
    const Span& span = trace.spans[position];
    const Total first{.name = span.name, .kind = span.kind, .longest = position};
    return by_name.try_emplace({span.name, span.kind}, first).first->second;
  };
  for (int i = 0; i < std::ssize(trace.spans); ++i) {
    Total& total = total_of(i);
    ++total.count;
    total.time += trace.spans[i].duration();
    if (trace.spans[i].duration() > trace.spans[total.longest].duration()) total.longest = i;
  }
  for (const Step& step : path) total_of(step.span).on_path += step.running();

  std::vector<Total> result;
  result.reserve(by_name.size());
  for (const auto& [key, total] : by_name) result.push_back(total);
  std::ranges::sort(result, {}, [](const Total& total) {
    return std::tuple(-total.on_path, -total.time, total.longest);
  });
  return result;
}

Pause longest_pause(const Trace& trace, const std::vector<Step>& path) {
  const std::vector<int> order = trace.by_submission();
  auto next = order.begin();
  Pause longest;
  for (const Step& step : path) {
    Nanoseconds since = step.begin;
    const auto end_pause = [&](Nanoseconds time, int before) {
      if (time - since > longest.time) longest = {time - since, before};
      since = std::max(since, time);
    };
    for (; next != order.end() && trace.spans[*next].submitted < step.ready; ++next) {
      end_pause(trace.spans[*next].submitted, *next);
    }
    end_pause(step.ready, step.span);
  }
  return longest;
}

void count_tasks(const Trace& trace, Analysis& analysis) {
  std::vector<Nanoseconds> durations;
  for (int i = 0; i < std::ssize(trace.spans); ++i) {
    const Span& span = trace.spans[i];
    if (span.ending == Ending::failed && analysis.failed++ == 0) analysis.first_failure = i;
    if (!span.is_task()) continue;
    ++analysis.tasks;
    if (span.ending == Ending::cancelled) {
      ++analysis.cancelled;
    } else {
      durations.push_back(span.duration());
    }
  }
  if (durations.empty()) return;
  const auto middle = durations.begin() + std::ssize(durations) / 2;
  std::ranges::nth_element(durations, middle);
  analysis.median_task = *middle;
}

}  // namespace

Analysis analyse(const Trace& trace) {
  Analysis result{.path = critical_path(trace)};
  const auto add = [&](Kind kind, Nanoseconds time) {
    result.time_by_kind[static_cast<int>(kind)] += time;
  };
  for (const Step& step : result.path) {
    add(Kind::submission, step.submission());
    add(Kind::launch, step.launch());
    add(trace.spans[step.span].kind, step.running());
    result.length = step.end;
  }
  result.totals = totals(trace, result.path);
  result.longest_pause = longest_pause(trace, result.path);
  result.uploads = direction(trace, result.path, Kind::upload, &Source::pinned_upload_rate);
  result.downloads = direction(trace, result.path, Kind::download, &Source::pinned_download_rate);
  result.hidden_share = hidden_share(trace);
  count_tasks(trace, result);
  return result;
}

}  // namespace plait::report
