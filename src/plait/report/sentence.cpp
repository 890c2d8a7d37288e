#include "plait/report/sentence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace plait::report {
namespace {

/// A launch costs a few microseconds, which matters to tasks and copies no larger than these.
constexpr Nanoseconds tiny_task = 10'000;
constexpr double tiny_copy_bytes = 100'000;
/// Fewer tiny things than this are not worth changing a program for.
constexpr std::int64_t many = 100;
/// Pinning is advised if it is at least this much faster.
constexpr double worthwhile_gain = 1.2;
/// Overlap is advised if less copying than this is hidden, and computing has this much of the path.
constexpr double hardly_hidden = 0.1;
constexpr double enough_to_hide_behind = 0.2;

std::string two_digits(double value) {
  return value >= 9.95 ? fmt::format("{:.0f}", value) : fmt::format("{:.2g}", value);
}

std::string time_text(Nanoseconds time) {
  for (const char* unit : {"ns", "µs", "ms"}) {
    if (time < 999.5) return fmt::format("{} {}", two_digits(time), unit);
    time /= 1000;
  }
  return two_digits(time) + " s";
}

std::string counted(std::int64_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto place = std::ssize(digits) - 3; place > 0; place -= 3) digits.insert(place, ",");
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

/// A name in valid UTF-8, shortened, and with spaces for what would move a terminal's cursor.
std::string in_quotes(std::string_view name) {
  constexpr int most_characters = 60;
  std::string text;
  for (int count = 0; !name.empty() && count < most_characters; ++count) {
    std::size_t size = 1;
    while (size < name.size() && (name[size] & 0xc0) == 0x80) ++size;
    const std::string_view character = name.substr(0, size);
    const bool is_control = character < " " || (character >= "\x7f" && character < "\u00a0") ||
                            character == "\u2028" || character == "\u2029";
    text += is_control ? " " : character;
    name.remove_prefix(size);
  }
  return fmt::format("'{}{}'", text, name.empty() ? "" : "...");
}

class Writer {
 public:
  Writer(const Trace& trace, const Analysis& analysis) : trace_(trace), analysis_(analysis) {}

  std::string sentence() const {
    std::string text = failures() + bottleneck();
    if (trace_.spans_dropped > 0) {
      text += fmt::format("; the trace was full, so this leaves out the last {}",
                          counted(trace_.spans_dropped, "span"));
    }
    return text;
  }

 private:
  std::string name_of(int span) const { return in_quotes(trace_.names[trace_.spans[span].name]); }

  std::string percent(Nanoseconds time) const {
    return fmt::format("{:.0f}%", std::round(100 * time / analysis_.length));
  }
  std::string share(Nanoseconds time) const { return percent(time) + " of the critical path"; }
  std::string share(Kind kind) const { return share(analysis_.on_path(kind)); }

  std::string failures() const {
    const std::string cancelled =
        fmt::format("{} {} cancelled; ", counted(analysis_.cancelled, "task"),
                    analysis_.cancelled == 1 ? "was" : "were");
    if (analysis_.failed == 0) return analysis_.cancelled > 0 ? cancelled : "";
    const std::string others =
        analysis_.failed > 1 ? " and " + counted(analysis_.failed - 1, "other") : "";
    const char* noun = trace_.spans[analysis_.first_failure].is_task() ? "task" : "operation";
    return fmt::format("{} {}{} failed{}", noun, name_of(analysis_.first_failure), others,
                       analysis_.cancelled > 0 ? " and " + cancelled : "; ");
  }

  std::string bottleneck() const {
    if (trace_.spans.empty()) return "the trace is empty: no task or copy ran";
    if (analysis_.length == 0) return "nothing in the trace took a measurable time";
    const auto& times = analysis_.time_by_kind;
    switch (const auto kind = static_cast<Kind>(std::ranges::max_element(times) - times.begin())) {
      case Kind::kernel:
        return tasks(kind, "kernel") + (kernels_are_tiny() ? tiny_task_advice() : "");
      case Kind::cpu:
        return tasks(kind, "CPU task");
      case Kind::upload:
        return copies(kind, analysis_.uploads, "input");
      case Kind::download:
        return copies(kind, analysis_.downloads, "output");
      case Kind::device_copy:
        return "copies within the GPU take " + share(kind);
      case Kind::memory:
        return "allocating and freeing memory takes " + share(kind);
      case Kind::access:
        return "the program's own access to arrays takes " + share(kind);
      case Kind::launch:
        return launch();
      case Kind::jobs:
      case Kind::submission:
        break;
    }
    return submission();
  }

  std::string tasks(Kind kind, const char* noun) const {
    const Total& most = *std::ranges::find(analysis_.totals, kind, &Total::kind);
    const std::string name = name_of(most.longest);
    if (most.on_path >= analysis_.length / 2 || most.on_path == analysis_.on_path(kind)) {
      return fmt::format("{} {} takes {}", noun, name, share(most.on_path));
    }
    return fmt::format("{}s take {}, led by {} with {}", noun, share(kind), name,
                       percent(most.on_path));
  }

  std::string copies(Kind kind, const Direction& direction, const char* data) const {
    const bool mostly_staged = direction.staged_on_path > analysis_.on_path(kind) / 2;
    const Traffic& traffic = mostly_staged ? direction.staged : direction.all;
    std::string text = fmt::format("{}s take {}", kind_names[static_cast<int>(kind)], share(kind));
    if (traffic.rate() == 0) return text;
    text += fmt::format(" at {} GB/s", two_digits(traffic.rate() / 1e9));

    // The pinned rate was measured with large copies, and says nothing about small ones.
    if (const double mean = traffic.bytes / traffic.count; mean <= tiny_copy_bytes) {
      if (traffic.count < many) return text;
      return fmt::format("{}; they average {} kB, so fewer and larger ones would be faster", text,
                         two_digits(mean / 1e3));
    }
    if (mostly_staged && direction.pinned_rate >= worthwhile_gain * traffic.rate()) {
      return fmt::format("{}; pinned {} would give {}", text, data,
                         two_digits(direction.pinned_rate / 1e9));
    }
    if (analysis_.hidden_share < hardly_hidden &&
        analysis_.on_path(Kind::kernel) >= enough_to_hide_behind * analysis_.length) {
      return text + "; they hardly overlap the kernels, which working in tiles would allow";
    }
    return text;
  }

  std::string launch() const {
    const std::string text = "launch overhead takes " + share(Kind::launch);
    const Step& longest = *std::ranges::max_element(analysis_.path, {}, &Step::launch);
    if (longest.launch() < analysis_.on_path(Kind::launch) / 2 && tasks_are_tiny()) {
      return text + tiny_task_advice();
    }
    return fmt::format("{}; the longest delay, {}, comes before {}", text,
                       time_text(longest.launch()), name_of(longest.span));
  }

  std::string submission() const {
    const Nanoseconds time = analysis_.on_path(Kind::submission);
    const Pause& pause = analysis_.longest_pause;
    if (pause.time < time / 2 && tasks_are_tiny() && time <= tiny_task * analysis_.tasks) {
      return "submitting takes " + share(time) + tiny_task_advice();
    }
    return fmt::format(
        "waiting for the program to submit work takes {}; its longest pause, {}, comes before {}",
        share(time), time_text(pause.time), name_of(pause.before));
  }

  bool tasks_are_tiny() const {
    return analysis_.tasks - analysis_.cancelled >= many && analysis_.median_task <= tiny_task;
  }

  /// Those on the path, which a few long ones can dominate whatever the median.
  bool kernels_are_tiny() const {
    const auto count = std::ranges::count(analysis_.path, Kind::kernel, [&](const Step& step) {
      return trace_.spans[step.span].kind;
    });
    return tasks_are_tiny() && analysis_.on_path(Kind::kernel) <= tiny_task * count;
  }

  /// Replay saves nothing on the CPU, nor where it is in use already.
  std::string tiny_task_advice() const {
    const auto plain_kernels = std::ranges::count_if(trace_.spans, [&](const Span& span) {
      return span.kind == Kind::kernel && trace_.names[span.name] != "replay";
    });
    return fmt::format("; with {} of typically {}, {}", counted(analysis_.tasks, "task"),
                       time_text(analysis_.median_task),
                       plain_kernels > analysis_.tasks / 2
                           ? "record them once and replay them, or merge them"
                           : "merge them into larger ones");
  }

  const Trace& trace_;
  const Analysis& analysis_;
};

}  // namespace

std::string bottleneck_sentence(const Trace& trace, const Analysis& analysis) {
  return Writer(trace, analysis).sentence();
}

}  // namespace plait::report
