// A trace as it was read from its file.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace plait::report {

/// Whole numbers, so sums are exact for any real run, and cannot overflow for an absurd one.
using Nanoseconds = double;

/// In place of a position in Trace::spans.
inline constexpr int no_span = -1;

/// Where time goes. The last two are gaps on the critical path, and never a span's kind.
enum class Kind : std::uint8_t {
  kernel,
  cpu,
  upload,
  download,
  device_copy,
  memory,
  access,
  jobs,  // a depth of a task's nested work: shown, but never on the path
  launch,
  submission,
};
inline constexpr std::array<std::string_view, 10> kind_names{
    "kernel", "cpu",    "upload", "download", "device copy",
    "memory", "access", "jobs",   "launch",   "submission"};

enum class Ending : std::uint8_t { succeeded, failed, cancelled, pending };
inline constexpr std::array<std::string_view, 4> ending_names{"succeeded", "failed", "cancelled",
                                                              "pending"};

/// Only a stream is one queue. The rows of the other groups just keep overlapping spans apart.
enum class Group : std::uint8_t { cpu, staged_uploads, streams, staged_downloads, jobs };

struct Source {
  std::string device;
  double pinned_upload_rate = 0;  // bytes a second; 0 if not measured
  double pinned_download_rate = 0;
};

struct Row {
  int source = 0;
  Group group = Group::cpu;
  std::string name;
};

struct Span {
  std::int64_t id = 0;
  int name = 0;
  int source = 0;
  int row = 0;
  Kind kind = Kind::cpu;
  Ending ending = Ending::succeeded;
  bool staged = false;
  Nanoseconds submitted = 0, start = 0, end = 0;  // never decreasing
  double bytes = 0;
  std::vector<int> after;  // other spans; a damaged file can make cycles of them

  Nanoseconds duration() const { return end - start; }
  bool is_task() const { return kind == Kind::kernel || kind == Kind::cpu; }
  bool crosses_bus() const { return kind == Kind::upload || kind == Kind::download; }
};

struct Trace {
  std::vector<Source> sources;  // one for each context
  std::vector<Row> rows;        // in the order shown
  std::vector<std::string> names;
  std::vector<Span> spans;  // by start, then by id; the first submission is at time 0
  std::int64_t spans_dropped = 0;

  /// Positions in `spans`, in the order in which they were submitted.
  std::vector<int> by_submission() const;
};

/// Throws io::FileError.
Trace read_trace(const std::filesystem::path& path);

}  // namespace plait::report
