#include "plait/report/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>
#include <tuple>
#include <unordered_map>

#include "plait/io/error.hpp"
#include "plait/report/json_file.hpp"

namespace plait::report {
namespace {

using Json = nlohmann::json;
using Key = std::pair<std::int64_t, std::int64_t>;  // a pid, and a tid or an id

constexpr int newest_version = 1;
constexpr std::int64_t rows_per_group = 100'000;
constexpr double most_microseconds = 1e14;  // three years
constexpr double most_count = 9e15;         // a double holds whole numbers up to here

/// A part of the file that breaks the format.
struct Flaw : std::runtime_error {
  using std::runtime_error::runtime_error;
};

const Json& field(const Json& object, const char* key, bool (Json::*has_type)() const noexcept,
                  const char* type) {
  const auto found = object.find(key);
  if (found == object.end()) throw Flaw(fmt::format("\"{}\" is missing", key));
  if (!(*found.*has_type)()) throw Flaw(fmt::format("\"{}\" is not {}", key, type));
  return *found;
}

const std::string& text(const Json& object, const char* key) {
  return field(object, key, &Json::is_string, "text").get_ref<const std::string&>();
}

double number(const Json& object, const char* key, double least = 0, double most = most_count) {
  const double value = field(object, key, &Json::is_number, "a number");
  if (value >= least && value <= most) return value;
  throw Flaw(fmt::format("\"{}\" is {}, outside {} to {}", key, value, least, most));
}

std::int64_t whole(const Json& object, const char* key, double least = 0,
                   double most = most_count) {
  field(object, key, &Json::is_number_integer, "a whole number");
  return static_cast<std::int64_t>(number(object, key, least, most));
}

Nanoseconds time_of(const Json& object, const char* key, double least = -most_microseconds) {
  return std::round(1000 * number(object, key, least, most_microseconds));
}

template <class Enum>
Enum choice(const Json& object, const char* key, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, text(object, key));
  if (found == names.end()) throw Flaw(fmt::format("\"{}\" has an unknown value", key));
  return static_cast<Enum>(found - names.begin());
}

/// Takes events one at a time, and links them once all are known.
class Builder {
 public:
  void add_event(const Json& event) {
    const std::string& phase = text(event, "ph");
    if (phase == "X") add_span(event);
    if (phase == "M" && text(event, "name") == "thread_name") {
      row_names_[row_of(event)] = text(arguments(event), "name");
    }
  }

  Trace finish(const Json& other_data) && {
    trace_.spans_dropped = whole(other_data, "spans_dropped");
    for (const Json& context : field(other_data, "contexts", &Json::is_array, "a list")) {
      sources_[whole(context, "pid")] = std::ssize(trace_.sources);
      trace_.sources.push_back({text(context, "device"), number(context, "pinned_upload_rate"),
                                number(context, "pinned_download_rate")});
    }
    add_rows();
    add_spans();
    return std::move(trace_);
  }

 private:
  struct Unlinked {
    Span span;
    Key row;
    std::vector<std::int64_t> after;
  };

  static const Json& arguments(const Json& event) {
    return field(event, "args", &Json::is_object, "an object");
  }

  static Key row_of(const Json& event) {
    return {whole(event, "pid"), whole(event, "tid", 1, 5 * rows_per_group)};
  }

  void add_span(const Json& event) {
    const Json& args = arguments(event);
    Unlinked item{.row = row_of(event)};
    Span& span = item.span;
    span.id = whole(args, "id");
    span.kind =
        choice<Kind>(event, "cat", std::span(kind_names).first(static_cast<int>(Kind::launch)));
    span.ending = choice<Ending>(args, "outcome", ending_names);
    span.staged = field(args, "staged", &Json::is_boolean, "true or false");
    span.bytes = whole(args, "bytes");
    span.start = time_of(event, "ts");
    span.end = span.start + time_of(event, "dur", 0);
    // The GPU's clock may run a little behind the host's.
    span.submitted = std::min(time_of(args, "submitted"), span.start);
    for (const Json& id : field(args, "after", &Json::is_array, "a list")) {
      if (!id.is_number_integer()) throw Flaw("\"after\" holds something that is not an id");
      item.after.push_back(id.get<std::int64_t>());
    }
    const auto [name, is_new] = names_.try_emplace(text(event, "name"), std::ssize(names_));
    if (is_new) trace_.names.push_back(name->first);
    span.name = name->second;
    rows_.try_emplace(item.row);
    unlinked_.push_back(std::move(item));
  }

  void add_rows() {
    for (auto& [key, position] : rows_) {
      const auto [pid, tid] = key;
      if (!sources_.contains(pid)) throw Flaw(fmt::format("no context has pid {}", pid));
      position = std::ssize(trace_.rows);
      trace_.rows.push_back({sources_[pid], static_cast<Group>((tid - 1) / rows_per_group),
                             row_names_.try_emplace(key, std::to_string(tid)).first->second});
    }
  }

  void add_spans() {
    std::ranges::sort(unlinked_, {}, [](const Unlinked& item) {
      return std::tuple(item.span.start, item.span.id, item.row);
    });
    std::vector<std::pair<Key, int>> positions;
    positions.reserve(unlinked_.size());
    Nanoseconds origin = HUGE_VAL;
    for (const Unlinked& item : unlinked_) {
      positions.emplace_back(Key{item.row.first, item.span.id}, std::ssize(positions));
      origin = std::min(origin, item.span.submitted);
    }
    std::ranges::sort(positions);

    trace_.spans.reserve(unlinked_.size());
    for (auto& [span, row, after] : unlinked_) {
      span.row = rows_[row];
      span.source = trace_.rows[span.row].source;
      for (Nanoseconds* time : {&span.submitted, &span.start, &span.end}) *time -= origin;
      for (const std::int64_t id : after) {
        const Key key{row.first, id};
        const auto found = std::ranges::lower_bound(positions, std::pair(key, 0));
        // What was dropped, or never ran, has an id and no span.
        if (id == span.id || found == positions.end() || found->first != key) continue;
        span.after.push_back(found->second);
      }
      std::ranges::sort(span.after);
      span.after.erase(std::ranges::unique(span.after).begin(), span.after.end());
      trace_.spans.push_back(std::move(span));
    }
  }

  Trace trace_;
  std::vector<Unlinked> unlinked_;
  std::unordered_map<std::string, int> names_;
  std::map<std::int64_t, int> sources_;  // by pid
  std::map<Key, int> rows_;
  std::map<Key, std::string> row_names_;
};

/// Refuses what is not a plait trace, or is one from a newer plait.
void check_version(const std::filesystem::path& path, const Json& root) {
  const auto other_data = root.find("otherData");
  if (other_data == root.end() || !other_data->contains("plait_trace")) {
    throw io::FileError(path, "is not a plait trace",
                        "record one with --trace FILE.json or PLAIT_TRACE=FILE.json");
  }
  if (const auto version = whole(*other_data, "plait_trace", 1); version > newest_version) {
    throw io::FileError(
        path,
        fmt::format("has trace format {}, and this plait reads up to {}", version, newest_version),
        "use a newer plait");
  }
}

}  // namespace

std::vector<int> Trace::by_submission() const {
  std::vector<int> order(spans.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return std::pair(spans[i].submitted, i); });
  return order;
}

Trace read_trace(const std::filesystem::path& path) try {
  Builder builder;
  std::int64_t events = 0;
  std::string first_flaw;  // held back, as it is no flaw in a file of another kind or version
  Json root;
  const auto error = parse_json_file(path, root, "traceEvents", [&](const Json& event) {
    try {
      ++events;
      if (first_flaw.empty()) builder.add_event(event);
    } catch (const Flaw& flaw) {
      first_flaw = fmt::format("in event {}, {}", events, flaw.what());
    }
  });
  if (error && error->at_end && root.is_object()) {
    throw io::FileError(path, "is cut short", io::fetch_again);
  }
  check_version(path, root);
  if (error) throw Flaw(fmt::format("not JSON at byte {}", error->byte));
  if (!first_flaw.empty()) throw Flaw(first_flaw);
  field(root, "traceEvents", &Json::is_array, "a list");
  return std::move(builder).finish(root["otherData"]);
} catch (const Flaw& flaw) {
  throw io::FileError(path, fmt::format("is damaged ({})", flaw.what()), "record the trace again");
}

}  // namespace plait::report
