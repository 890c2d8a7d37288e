#pragma once

#include <unordered_map>
#include <vector>

#include "plait/runtime/trace/tracer.hpp"

namespace plait::detail {

/// Times operations on lanes, by an event before and after each.
class Stopwatch {
 public:
  Stopwatch(Gpu& gpu, Tracer* tracer) : gpu_(gpu), tracer_(tracer) {}

  void start(const Operation& operation, Stream stream);
  void stop(const Operation& operation, Stream stream);
  /// Once the operation has ended: sets its time and adds it to the timeline.
  void read(Operation& operation, std::span<const Phase> phases);

 private:
  struct Lap {
    Event start, end;
    Span span;
  };

  Event stamp(Stream stream);
  Clock::time_point host_time(const Event& event);

  Gpu& gpu_;
  Tracer* tracer_;
  std::unordered_map<OperationId, Lap> laps_;
  std::vector<Event> spare_;
  Event anchor_;  // an event whose time on the host's clock is known
  Clock::time_point anchor_time_;
};

}  // namespace plait::detail
