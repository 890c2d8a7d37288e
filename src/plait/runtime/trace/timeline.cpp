// The timeline's file formats.
#include "plait/runtime/timeline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "plait/runtime/trace/tracer.hpp"

namespace plait {
namespace {

using detail::Clock;
using detail::Place;
using detail::Span;

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

double microseconds(Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

/// Gives each span a row in which spans do not overlap, as the format requires.
class Rows {
 public:
  /// Spans come in order of their start.
  int place(const Span& span) {
    constexpr int rows_per_group = 100'000;
    const bool upload = std::string_view(span.category) == "upload";
    const int group = span.is_phase                  ? 4
                      : span.place == Place::lane    ? 2
                      : span.place == Place::staging ? (upload ? 1 : 3)
                                                     : 0;
    int row = span.lane;
    if (span.place != Place::lane) {
      auto& ends = ends_[{span.context, group}];
      // A phase keeps to its own row, unless one of another task is still there.
      for (;; ++row) {
        if (row >= std::ssize(ends)) ends.resize(row + 1);
        if (ends[row] <= span.start) break;
      }
      ends[row] = span.end;
    }
    static constexpr const char* groups[] = {"CPU", "staged uploads", "stream", "staged downloads",
                                             "jobs"};
    static constexpr const char* priorities[] = {"", " (high)", " (urgent)"};
    const int id = group * rows_per_group + row + 1;
    if (std::string& name = names[{span.context, id}]; name.empty()) {
      name = fmt::format("{} {}{}", groups[group], row + 1,
                         priorities[group == 2 ? static_cast<int>(span.priority) : 0]);
    }
    return id;
  }

  std::map<std::pair<int, int>, std::string> names;  // by context and row

 private:
  std::map<std::pair<int, int>, std::vector<Clock::time_point>> ends_;
};

std::string span_event(const Span& span, int row, Clock::time_point origin) {
  static constexpr const char* outcomes[] = {"pending", "succeeded", "failed", "cancelled"};
  return fmt::format(
      R"({{"ph":"X","name":{},"cat":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{)"
      R"("id":{},"after":[{}],"submitted":{:.3f},"bytes":{},"staged":{},"outcome":"{}"}}}})",
      json_string(span.name), span.category, span.context + 1, row,
      microseconds(span.start - origin), microseconds(span.end - span.start), span.id,
      fmt::join(span.after, ","), microseconds(span.submitted - origin), span.bytes,
      span.place == Place::staging, outcomes[static_cast<int>(span.outcome)]);
}

/// A DOT string shows its backslashes and ampersands only if they are escaped too.
std::string dot_string(const std::string& text) {
  std::string result = "\"";
  for (const char c : nlohmann::json::parse(json_string(text)).get<std::string>()) {
    if (c == '"' || c == '\\') result += '\\';
    result += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    if (c == '&') result += "amp;";
  }
  return result + '"';
}

}  // namespace

Timeline::Timeline() : log_(std::make_shared<detail::TraceLog>()) {}

std::string Timeline::json() const {
  const std::lock_guard lock(log_->mutex);
  std::ranges::sort(log_->spans, {},
                    [](const Span& span) { return std::tie(span.start, span.end); });
  std::vector<std::string> events;
  Rows rows;
  for (const Span& span : log_->spans) {
    events.push_back(span_event(span, rows.place(span), log_->start));
  }
  const auto name_event = [&](const char* kind, int context, int row, const std::string& name) {
    events.push_back(
        fmt::format(R"({{"ph":"M","name":"{}_name","pid":{},"tid":{},"args":{{"name":{}}}}})", kind,
                    context + 1, row, json_string(name)));
  };
  for (const auto& [row, name] : rows.names) name_event("thread", row.first, row.second, name);
  nlohmann::json contexts = nlohmann::json::array();
  for (const auto& source : log_->contexts) {
    name_event("process", static_cast<int>(contexts.size()), 0, source.device);
    contexts.push_back({{"pid", contexts.size() + 1},
                        {"device", source.device},
                        {"threads", source.threads},
                        {"pinned_upload_rate", source.pinned_upload_rate},
                        {"pinned_download_rate", source.pinned_download_rate}});
  }
  const nlohmann::json other{
      {"plait_trace", 1}, {"contexts", contexts}, {"spans_dropped", log_->spans_dropped}};
  return fmt::format("{{\"displayTimeUnit\":\"ms\",\"otherData\":{},\"traceEvents\":[\n{}\n]}}\n",
                     other.dump(), fmt::join(events, ",\n"));
}

std::string Timeline::dot() const {
  const std::lock_guard lock(log_->mutex);
  std::map<std::pair<int, detail::OperationId>, const Span*> shown;
  for (const Span& span : log_->spans) {
    if (std::string_view(span.category) != "memory" && !span.is_phase)
      shown[{span.context, span.id}] = &span;
  }
  std::string text = "digraph plait {\n";
  for (const auto& [key, span] : shown) {
    text += fmt::format("  n{}_{} [label={}, shape={}];\n", key.first, key.second,
                        dot_string(span->name), span->bytes > 0 ? "ellipse" : "box");
    for (const detail::OperationId id : span->after) {
      if (!shown.contains({key.first, id})) continue;
      text += fmt::format("  n{0}_{1} -> n{0}_{2};\n", key.first, id, key.second);
    }
  }
  return text + "}\n";
}

}  // namespace plait
