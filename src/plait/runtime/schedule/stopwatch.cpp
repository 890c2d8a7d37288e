#include "plait/runtime/schedule/stopwatch.hpp"

#include "plait/runtime/errors.hpp"

namespace plait::detail {

Event Stopwatch::stamp(Stream stream) {
  if (spare_.empty()) spare_.push_back(gpu_.create_event(true));
  Event event = std::move(spare_.back());
  spare_.pop_back();
  gpu_.record(event, stream);
  return event;
}

void Stopwatch::start(const Operation& operation, Stream stream) {
  if (tracer_ != nullptr && !anchor_) {
    // The stream is still empty. The first round trip wakes the GPU, the second is short.
    for (int round = 0; round < 2; ++round) {
      anchor_ = stamp(stream);
      gpu_.synchronize(anchor_);
      anchor_time_ = Clock::now();
    }
  }
  Lap& lap = laps_[operation.id];
  if (tracer_ != nullptr) lap.span = tracer_->describe(operation);
  lap.start = stamp(stream);
}

void Stopwatch::stop(const Operation& operation, Stream stream) {
  laps_[operation.id].end = stamp(stream);
}

void Stopwatch::read(Operation& operation, std::span<const Phase> phases) try {
  auto entry = laps_.extract(operation.id);
  Lap& lap = entry.mapped();
  operation.seconds = gpu_.seconds_between(lap.start, lap.end);
  if (tracer_ != nullptr) {
    const Clock::time_point start = host_time(lap.start);
    tracer_->add(std::move(lap.span), operation, start, start + duration_of(operation.seconds),
                 phases);
  }
  if (lap.start != anchor_) spare_.push_back(std::move(lap.start));
  spare_.push_back(std::move(lap.end));
} catch (const GpuFault&) {  // NOLINT(bugprone-empty-catch): a later task's, which will report it
}

Clock::time_point Stopwatch::host_time(const Event& event) {
  const double seconds = gpu_.seconds_between(anchor_, event);
  const Clock::time_point time = anchor_time_ + duration_of(seconds);
  // CUDA gives milliseconds as a float, which resolves 0.1 µs only up to about a second.
  if (seconds > 1) {
    anchor_ = event;
    anchor_time_ = time;
  }
  return time;
}

}  // namespace plait::detail
