#include "plait/runtime/trace/tracer.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "plait/runtime/plan/replica.hpp"

namespace plait::detail {
namespace {

const char* category_of(const Operation& operation) {
  switch (operation.kind) {
    case Kind::allocate:
    case Kind::free:
      return "memory";
    case Kind::copy:
      if (!operation.uses[0].replica->on_device) return "upload";
      return operation.uses[1].replica->on_device ? "device copy" : "download";
    case Kind::task:
      break;
  }
  if (operation.place == Place::caller) return "access";
  return operation.place == Place::lane ? "kernel" : "cpu";
}

void measure_pinned_rates(Gpu& gpu, TraceLog::Source& source) {
  constexpr Index bytes = 16 << 20;
  const std::shared_ptr<void> pinned = gpu.allocate_pinned(bytes);
  Stream stream = gpu.create_stream(Priority::normal);
  auto* host = static_cast<std::byte*>(pinned.get());
  auto* device = static_cast<std::byte*>(gpu.allocate(bytes, stream));
  const Event start = gpu.create_event(true), end = gpu.create_event(true);
  const auto rate = [&](const Transfer& transfer) {
    gpu.copy(transfer, stream);  // untimed, so that the timed copy is already queued behind it
    gpu.record(start, stream);
    gpu.copy(transfer, stream);
    gpu.record(end, stream);
    gpu.synchronize(end);
    return bytes / gpu.seconds_between(start, end);
  };
  source.pinned_upload_rate = rate({host, device, bytes});
  source.pinned_download_rate = rate({device, host, bytes});
  gpu.free(device, stream);
}

void replace_file(const std::string& path, const std::string& text) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // A link, pipe or device, such as /dev/stdout, must stay what it is.
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::symlink_status(path, error);
  const bool in_place = exists(status) && !is_regular_file(status);
  const std::string draft = in_place ? path : fmt::format("{}.{}.part", path, getpid());
  std::ofstream out(draft, std::ios::binary);
  out << text;
  out.close();
  error.assign(out ? 0 : errno, std::generic_category());
  if (out && !in_place) std::filesystem::rename(draft, path, error);
  if (!out || error) {
    fmt::print(stderr, "plait: cannot write PLAIT_TRACE={}: {}\n", path, error.message());
    if (!in_place) std::filesystem::remove(draft, error);
  }
}

}  // namespace

std::unique_ptr<Tracer> Tracer::create(const std::optional<Timeline>& timeline, Gpu* gpu,
                                       int threads) {
  const char* file = std::getenv("PLAIT_TRACE");
  if (!timeline && (file == nullptr || *file == '\0')) return nullptr;
  auto tracer = std::make_unique<Tracer>();
  if (timeline) {
    tracer->timeline_ = *timeline;
  } else {
    static const Timeline of_process;
    tracer->timeline_ = of_process;
    tracer->file_ = file;
  }
  TraceLog& log = *tracer->timeline_.log_;
  const std::lock_guard lock(log.mutex);
  tracer->context_ = static_cast<int>(log.contexts.size());
  log.contexts.push_back({gpu != nullptr ? gpu->name() : "CPU", threads});
  return tracer;
}

Span Tracer::describe(const Operation& operation) const {
  Span span{context_,        operation.id,      operation.name, category_of(operation),
            operation.place, operation.priority};
  span.submitted = operation.submitted;
  if (operation.place == Place::lane) span.lane = operation.lane;
  if (operation.kind != Kind::task) {
    span.bytes = operation.uses[0].box.size() * operation.uses[0].replica->element_size;
  }
  for (const OperationRef ref : operation.after) span.after.push_back(ref.id);
  return span;
}

void Tracer::add(Span span, const Operation& operation, Clock::time_point start,
                 Clock::time_point end, std::span<const Phase> phases) {
  for (const Phase& phase : phases) {
    Span part{.context = context_,
              .name = phase.name,
              .category = "jobs",
              .is_phase = true,
              .lane = phase.row};
    part.submitted = std::min(start + duration_of(phase.start), end);
    add(part, operation, part.submitted, std::min(start + duration_of(phase.end), end));
  }
  span.outcome = operation.verdict;
  span.start = start;
  span.end = end;
  if (span.place == Place::staging) staged_bytes_ += span.bytes;
  TraceLog& log = *timeline_.log_;
  const std::lock_guard lock(log.mutex);
  if (log.spans.size() < TraceLog::most_spans) {
    log.spans.push_back(std::move(span));
  } else {
    ++log.spans_dropped;
  }
}

void Tracer::close(Gpu* gpu) noexcept {
  TraceLog& log = *timeline_.log_;
  constexpr Index worth_pinning = 16 << 20;
  try {
    if (gpu != nullptr && staged_bytes_ >= worth_pinning) {
      const std::lock_guard lock(log.mutex);
      measure_pinned_rates(*gpu, log.contexts[context_]);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a failed GPU has no rates
  }
  try {
    if (!file_.empty()) replace_file(file_, timeline_.json());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plait: cannot write PLAIT_TRACE=%s: %s\n", file_.c_str(), error.what());
  }
}

}  // namespace plait::detail
