#pragma once

#include <memory>
#include <string>

namespace plait {
namespace detail {
class Tracer;
struct TraceLog;
}  // namespace detail

/// Collects when each task and copy ran, in every context whose options name it.
class Timeline {
 public:
  Timeline();

  /// Chrome's trace format, which Perfetto and `plait report` read.
  std::string json() const;
  /// The graph of tasks and copies, for Graphviz.
  std::string dot() const;

 private:
  friend class detail::Tracer;

  std::shared_ptr<detail::TraceLog> log_;
};

}  // namespace plait
