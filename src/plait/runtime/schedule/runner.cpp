#include "plait/runtime/schedule/runner.hpp"

#include <fmt/format.h>

#include "plait/runtime/errors.hpp"
#include "plait/runtime/schedule/checker.hpp"

namespace plait::detail {

void Runner::run_on_cpu(Operation& operation) const {
  const auto start = is_timed(operation) ? Clock::now() : Clock::time_point{};
  if (operation.kind == Kind::task) run_body(operation, nullptr, nullptr);
  const std::vector<Phase> phases = conclude(operation);
  if (!is_timed(operation)) return;
  const auto end = Clock::now();
  operation.seconds = std::chrono::duration<double>(end - start).count();
  if (tracer != nullptr) tracer->add(tracer->describe(operation), operation, start, end, phases);
}

void Runner::enqueue(Operation& operation, Stream stream) const {
  try {
    switch (operation.kind) {
      case Kind::task:
        return run_body(operation, gpu, stream);
      case Kind::allocate:
        return allocate(operation, stream);
      case Kind::copy:
        for (const Transfer& transfer : transfers(operation)) gpu->copy(transfer, stream);
        return;
      case Kind::free:
        if (void* data = operation.uses[0].replica->data) gpu->free(data, stream);
        return;
    }
  } catch (const GpuFault&) {
    throw;
  } catch (...) {
    failures.fail(operation, std::current_exception());
  }
}

void Runner::run_body(Operation& task, Gpu* device, Stream stream) const {
  if (!failures.admit(task)) return;
  for (const Use& use : task.uses) {
    if (use.replica != nullptr && use.replica->loss) return failures.fail(task, use.replica->loss);
  }
  Bindings bindings;
  for (const Use& use : task.uses) bindings.push_back(bind(use));
  const ProfilerRange range(task.name.c_str());
  try {
    if (checking) {
      run_checked(task, bindings, device, stream);
    } else if (device == nullptr) {
      task.body->run_on_cpu(bindings.begin());
    } else {
      task.body->run_on_gpu(stream, bindings.begin());
      device->check_launch();
    }
  } catch (...) {
    const std::exception_ptr cause = std::current_exception();
    failures.fail(task, std::make_exception_ptr(TaskError(task.name, cause)));
    if (device != nullptr) device->clear_error();
  }
}

std::vector<Phase> Runner::conclude(Operation& operation) const {
  std::vector<Phase> phases;
  if (operation.kind != Kind::task || operation.verdict != Outcome::succeeded) return phases;
  try {
    if (operation.place != Place::lane || failures.confirm(operation))
      operation.body->conclude(phases);
  } catch (...) {
    const std::exception_ptr cause = std::current_exception();
    failures.fail(operation, std::make_exception_ptr(TaskError(operation.name, cause)));
  }
  return phases;
}

void Runner::allocate(Operation& allocation, Stream stream) const {
  Replica& replica = *allocation.uses[0].replica;
  try {
    replica.data = static_cast<std::byte*>(gpu->allocate(replica.bytes(), stream));
  } catch (const GpuFault&) {
    throw;
  } catch (const std::exception& error) {
    // The tasks that use the replica report this.
    replica.loss = std::make_exception_ptr(OutOfMemory(
        fmt::format("cannot allocate {} bytes on the GPU: {}; lower the device memory budget",
                    replica.bytes(), error.what())));
    replica.lost.store(true, std::memory_order_relaxed);
  }
}

std::vector<Transfer> Runner::transfers(Operation& copy) const {
  const Replica& source = *copy.uses[0].replica;
  const Replica& target = *copy.uses[1].replica;
  if (source.loss && !copy.always_runs) failures.fail(copy, source.loss);
  if (source.loss || target.loss) return {};
  std::vector<Transfer> result;
  for (const Box& part : failures.parts_to_copy(copy)) {
    result.push_back(Transfer::between(source.bind(part), target.bind(part), source.element_size));
  }
  return result;
}

}  // namespace plait::detail
