#pragma once

#include <vector>

#include "plait/runtime/backend/gpu.hpp"
#include "plait/runtime/schedule/failures.hpp"
#include "plait/runtime/trace/tracer.hpp"

namespace plait::detail {

/// Carries out single operations, and turns what they throw into failures.
struct Runner {
  void run_on_cpu(Operation& operation) const;
  /// Throws only GpuFault.
  void enqueue(Operation& operation, Stream stream) const;
  /// Once an operation's work has ended, and before the scheduler hears of it.
  std::vector<Phase> conclude(Operation& operation) const;
  /// What a copy has to move. That is nothing if either end could not be allocated.
  std::vector<Transfer> transfers(Operation& copy) const;

  bool is_timed(const Operation& operation) const { return operation.timed || tracer != nullptr; }

  Failures& failures;
  Gpu* gpu;
  Tracer* tracer;
  bool checking;

 private:
  void run_body(Operation& task, Gpu* device, Stream stream) const;
  void allocate(Operation& allocation, Stream stream) const;
};

}  // namespace plait::detail
