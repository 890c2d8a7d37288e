#include "plait/runtime/context.hpp"

#include <future>
#include <vector>

#include "plait/runtime/core.hpp"
#include "plait/runtime/region.hpp"

namespace plait {
namespace {

using namespace detail;

thread_local Tape* running_tape = nullptr;

Tape* tape_for(const Core& core) {
  return running_tape != nullptr && running_tape->core() == &core ? running_tape : nullptr;
}

void refuse_while_recording(const Core& core, const char* call) {
  if (tape_for(core) != nullptr) {
    throw std::logic_error(std::string(call) + " cannot be recorded; only tasks can");
  }
}

Executors executors_for(Device device) {
  try {
    if (device != Device::cpu) return {open_gpu()};
  } catch (const NoGpu&) {
    if (device == Device::gpu) throw;
  }
  return {};
}

/// A task that orders a user's stream against all of an adopted array.
template <class Function>
Task order_stream(Core& core, const char* name, ArrayState* array, bool always_runs,
                  Function function) {
  refuse_while_recording(core, name);
  FunctionBody<NoBody, Function> body({}, std::move(function));
  const Request request{array, array->host->box, Mode::update};
  return core.submit({name, BodySource(body), {&request, 1}, nullptr, always_runs});
}

Gpu& gpu_of_adopted(const ArrayState* array) {
  if (array == nullptr || array->origin != Origin::adopted) {
    throw std::invalid_argument("only an adopted array can be ordered against a stream");
  }
  return *array->core->gpu();
}

}  // namespace

Context::Context(const ContextOptions& options) : Context(options, executors_for(options.device)) {}
Context::Context(const ContextOptions& options, Executors executors)
    : core_(std::make_shared<Core>(options, std::move(executors))) {}
Context::~Context() { core_->shut_down(); }

bool Context::has_gpu() const { return core_->gpu() != nullptr; }
std::string Context::device_name() const { return has_gpu() ? core_->gpu()->name() : "CPU"; }
int Context::threads() const { return core_->threads(); }
Index Context::device_budget() const { return core_->device_budget(); }
bool Context::idle() const { return core_->idle(); }
std::shared_ptr<void> Context::note() { return core_->take_note(); }
bool Context::is_traced() const { return core_->tracing(); }
bool Context::is_recording() const { return tape_for(*core_) != nullptr; }
bool Context::is_checking() const { return core_->checking(); }
void Context::cancel() { core_->cancel(); }

void Context::wait() {
  refuse_while_recording(*core_, "wait");
  core_->wait_for_all();
}

void Context::wait_for_array(ArrayState* array) {
  refuse_while_recording(*core_, "wait");
  core_->wait_for(array);
}

std::shared_ptr<void> Context::pin(const void* memory, Index bytes) {
  return has_gpu() && bytes > 0 ? core_->gpu()->pin(const_cast<void*>(memory), bytes) : nullptr;
}

std::shared_ptr<ArrayState> Context::create_array(void* memory, const Box& box, Index element_size,
                                                  Origin origin, bool read_only, bool pinned) {
  return core_->create_array(memory, box, element_size, origin, read_only, pinned);
}

Task Context::submit_body(const Label& label, const BodySource& body,
                          std::span<const Request> requests) {
  Tape* tape = tape_for(*core_);
  if (tape == nullptr) return core_->submit({label, body, requests});
  if (label.prerequisites[0] != nullptr) refuse_while_recording(*core_, "Label::after");
  tape->add(label, body, requests);
  Task recorded;
  recorded.recorded_ = true;
  return recorded;
}

Task Context::submit_callback(const Task& after, const BodySource& body) {
  refuse_while_recording(*core_, "then");
  return core_->submit({{"callback", Priority::high}, body, {}, &after, true});
}

Task Context::submit_region(const Label& label, const Request& flag, bool repeats,
                            std::span<const Recording> branches) {
  if (flag.box.size() != 1) throw std::invalid_argument("a flag is an array of one element");
  std::vector<std::shared_ptr<Tape>> tapes;
  for (const Recording& branch : branches) tapes.push_back(branch.tape_);
  const auto region = std::make_shared<Region>(label.name, flag, repeats, std::move(tapes));
  Task task;
  const auto submit = [&](const auto&... parts) { task = submit_body(parts...); };
  submit_shared(submit, label, region, region->on_gpu(), region->requests());
  return task;
}

Task Context::set_bytes(const Request& request, std::span<const std::byte> value) {
  if (request.box.size() != 1) throw std::invalid_argument("set needs an array of one element");
  // A loop on the device can copy only from pinned memory.
  const Index size = std::ssize(value);
  const std::shared_ptr<void> memory = tape_for(*core_) != nullptr && size <= note_bytes
                                           ? note()
                                           : std::make_shared<std::byte[]>(size);
  const auto* bytes = static_cast<const std::byte*>(std::memcpy(memory.get(), value.data(), size));
  auto on_cpu = [memory, bytes, size](View<std::byte> to) { std::memcpy(to.data(), bytes, size); };
  auto on_gpu = [memory, bytes, size, gpu = core_->gpu()](Stream stream, View<std::byte> to) {
    gpu->copy({bytes, to.data(), size}, stream);
  };
  return on_either("set", on_cpu, on_gpu, Access<std::byte>{request});
}

void Context::follow_stream(Stream stream, ArrayState* array) {
  Gpu& gpu = gpu_of_adopted(array);
  const auto visit = gpu.visit();
  const Event event = gpu.create_event(false);
  gpu.record(event, stream);
  order_stream(*core_, "follow", array, true,
               [&gpu, event](Stream lane) { gpu.wait(lane, event); });
}

void Context::lead_stream(Stream stream, ArrayState* array) {
  Gpu& gpu = gpu_of_adopted(array);
  const auto visit = gpu.visit();
  const Request whole{array, array->host->box, Mode::update};
  core_->check_may_wait(&whole);
  const Event event = gpu.create_event(false);
  std::promise<void> promise;
  std::future<void> recorded = promise.get_future();
  const Task task = order_stream(*core_, "hand over", array, false,
                                 [&gpu, event, promise = std::move(promise)](Stream lane) mutable {
                                   gpu.record(event, lane);
                                   promise.set_value();
                                 });
  try {
    recorded.get();
  } catch (const std::future_error&) {
    task.wait();  // it was dropped, and this throws the reason
  }
  gpu.wait(stream, event);
}

Recording Context::record_call(const void* function, void (*call)(const void*)) {
  Recording recording;
  recording.tape_ = std::make_shared<Tape>(core_);
  Tape* const outer = std::exchange(running_tape, recording.tape_.get());
  try {
    call(function);
  } catch (...) {
    running_tape = outer;
    throw;
  }
  running_tape = outer;
  recording.tape_->seal();
  return recording;
}

void Context::replay(const Recording& recording) {
  if (!recording.tape_ || recording.tape_->core() != core_.get()) {
    throw std::invalid_argument("this recording was not made by this context");
  }
  // A graph hides its tasks from checking mode, and cannot be captured into another.
  const bool singly = core_->checking() || tape_for(*core_) != nullptr;
  recording.tape_->replay(singly, [this](const auto&... task) { submit_body(task...); });
}

Loan::~Loan() {
  // If only this handle is left, its end waits anyway.
  if (array_ && array_.use_count() > 2) array_->core->settle(*array_);
}

Turn::Turn(std::shared_ptr<Core> core, const Request& request) : core_(std::move(core)) {
  refuse_while_recording(*core_, "access");
  operation_ = &core_->open(request);
  array_ = request.array->handle.lock();
}

Turn::~Turn() { core_->close(*operation_); }

Binding Turn::binding() const { return bind(operation_->uses[0]); }

}  // namespace plait
