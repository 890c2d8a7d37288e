// Traces written by hand, in microseconds.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "plait/report/analysis.hpp"
#include "plait/report/sentence.hpp"
#include "support/files.hpp"

namespace plait::test {

// The tid of the first row of each group.
inline constexpr int cpu = 1, staged_up = 100'001, stream = 200'001, staged_down = 300'001;

struct Event {
  int id = 0;
  std::string cat;
  int tid = cpu;
  double start = 0, end = 0;
  std::vector<int> after;
  double submitted = 0;
  double bytes = 0;
  std::string name = cat;  // as it stands in JSON
  std::string outcome = "succeeded";
  int pid = 1;
};
using Events = std::vector<Event>;

struct OtherData {
  double pinned_upload_rate = 0, pinned_download_rate = 0;
  int spans_dropped = 0;
};

inline std::string trace_json(const Events& events, const OtherData& other = {}) {
  std::vector<std::string> lines, contexts;
  for (const Event& event : events) {
    const int group = event.tid / 100'000;
    lines.push_back(fmt::format(
        R"({{"ph":"X","name":"{}","cat":"{}","pid":{},"tid":{},"ts":{},"dur":{},"args":{{"id":{},)"
        R"("after":[{}],"submitted":{},"bytes":{:.0f},"staged":{},"outcome":"{}"}}}})",
        event.name, event.cat, event.pid, event.tid, event.start, event.end - event.start, event.id,
        fmt::join(event.after, ","), event.submitted, event.bytes, group % 2 == 1, event.outcome));
  }
  for (const int pid : {1, 2}) {
    contexts.push_back(fmt::format(
        R"({{"pid":{},"device":"GPU","pinned_upload_rate":{},"pinned_download_rate":{}}})", pid,
        other.pinned_upload_rate, other.pinned_download_rate));
  }
  return fmt::format(
      R"({{"otherData":{{"plait_trace":1,"spans_dropped":{},"contexts":[{}]}},"traceEvents":[{}]}})",
      other.spans_dropped, fmt::join(contexts, ","), fmt::join(lines, ",\n"));
}

/// Each depends on the one before, and starts `gap` after it ends.
inline Events chain(int count, const Event& first, double gap) {
  Events events{first};
  while (std::ssize(events) < count) {
    Event next = events.back();
    next.after = {next.id++};
    next.start = next.end + gap;
    next.end = next.start + first.end - first.start;
    events.push_back(next);
  }
  return events;
}

/// No run could give these: ids repeat, dangle and form cycles, and spans overlap anywhere.
inline Events random_events(std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Events events(below(40));
  for (Event& event : events) {
    event = {below(40), std::string(report::kind_names[below(7)]),
             below(4) * 100'000 + 1 + below(3)};
    event.start = below(60);
    event.end = event.start + below(3) * below(10);
    event.submitted = below(60);
    event.bytes = below(3) * 1e6;
    event.pid = 1 + below(2);
    event.name = below(4) == 0 ? "callback" : "task";
    event.outcome = report::ending_names[below(8) == 0 ? below(4) : 0];
    for (int count = below(4); count > 0; --count) event.after.push_back(below(45));
  }
  return events;
}

struct TraceTest : FolderTest {
  void load_json(const std::string& json) {
    trace = report::read_trace(write("trace.json", json));
    analysis = report::analyse(trace);
    sentence = report::bottleneck_sentence(trace, analysis);
  }
  void load(const Events& events, const OtherData& other = {}) {
    load_json(trace_json(events, other));
  }

  std::vector<int> path_ids() const {
    std::vector<int> ids(analysis.path.size());
    std::ranges::transform(analysis.path, ids.begin(),
                           [&](const report::Step& step) { return trace.spans[step.span].id; });
    return ids;
  }
  double microseconds(report::Kind kind) const { return analysis.on_path(kind) / 1000; }

  report::Trace trace;
  report::Analysis analysis;
  std::string sentence;
};

}  // namespace plait::test
