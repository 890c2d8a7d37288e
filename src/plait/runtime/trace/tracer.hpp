#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "plait/runtime/backend/gpu.hpp"
#include "plait/runtime/plan/operation.hpp"
#include "plait/runtime/schedule/spin.hpp"
#include "plait/runtime/timeline.hpp"

namespace plait::detail {

/// One operation's time on one lane or thread.
struct Span {
  int context = 0;
  OperationId id = 0;
  std::string name;
  const char* category = "";
  Place place = Place::cpu;
  Priority priority = Priority::normal;
  Outcome outcome = Outcome::succeeded;
  bool is_phase = false;  // of a task; its lane is its own row
  int lane = 0;
  Index bytes = 0;
  std::vector<OperationId> after;
  Clock::time_point submitted, start, end;
};

struct TraceLog {
  /// Past this the timeline only counts, so that a long run cannot fill the memory.
  static constexpr std::size_t most_spans = 1'000'000;

  struct Source {
    std::string device;
    int threads = 0;
    double pinned_upload_rate = 0;  // bytes a second; 0 if not measured
    double pinned_download_rate = 0;
  };

  std::mutex mutex;
  Clock::time_point start = Clock::now();
  std::vector<Source> contexts;
  std::vector<Span> spans;
  Index spans_dropped = 0;
};

/// A context's end of a timeline.
class Tracer {
 public:
  /// Null unless `timeline` is given or PLAIT_TRACE names a file.
  static std::unique_ptr<Tracer> create(const std::optional<Timeline>& timeline, Gpu* gpu,
                                        int threads);

  /// All of a span but its times, taken while the operation's replicas still exist.
  Span describe(const Operation& operation) const;
  void add(Span span, const Operation& operation, Clock::time_point start, Clock::time_point end,
           std::span<const Phase> phases = {});

  /// Once the context is idle: measures what pinned memory would have given, and writes the file.
  void close(Gpu* gpu) noexcept;

 private:
  Timeline timeline_;
  std::string file_;
  int context_ = 0;
  std::atomic<Index> staged_bytes_ = 0;
};

}  // namespace plait::detail
