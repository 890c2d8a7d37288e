// The figures that a report gives.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "plait/report/critical_path.hpp"
#include "plait/report/trace.hpp"

namespace plait::report {

/// The spans of one kind and name.
struct Total {
  int name = 0;
  Kind kind = Kind::cpu;
  std::int64_t count = 0;
  Nanoseconds time = 0;
  Nanoseconds on_path = 0;
  int longest = no_span;
};

/// Copies that succeeded.
struct Traffic {
  std::int64_t count = 0;
  double bytes = 0;
  Nanoseconds time = 0;  // during which at least one ran, as they share the bus

  /// Bytes a second; 0 if they took no time.
  double rate() const { return time > 0 ? 1e9 * bytes / time : 0; }
};

struct Direction {
  Traffic all, staged;
  Nanoseconds staged_on_path = 0;
  double pinned_rate = 0;  // bytes a second; 0 if not measured
};

/// A stretch of the critical path in which the program submitted nothing.
struct Pause {
  Nanoseconds time = 0;
  int before = no_span;
};

struct Analysis {
  std::vector<Step> path;
  Nanoseconds length = 0;
  std::array<Nanoseconds, kind_names.size()> time_by_kind{};  // adds up to `length`
  std::vector<Total> totals;  // by time on the path and then in all, most first
  Pause longest_pause;
  Direction uploads, downloads;
  /// The share of copying during which a kernel or CPU task ran; none without copies.
  std::optional<double> hidden_share;
  std::int64_t tasks = 0, failed = 0, cancelled = 0;
  int first_failure = no_span;
  Nanoseconds median_task = 0;  // of those that were not cancelled

  Nanoseconds on_path(Kind kind) const { return time_by_kind[static_cast<int>(kind)]; }
};

Analysis analyse(const Trace& trace);

}  // namespace plait::report
