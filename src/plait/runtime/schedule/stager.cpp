#include "plait/runtime/schedule/stager.hpp"

#include <algorithm>

#include "plait/runtime/errors.hpp"
#include "plait/runtime/plan/replica.hpp"

namespace plait::detail {
namespace {

/// On an H100, 908 MB went up in 44, 27 and 23 ms through buffers of 0.5, 1 and 2 MiB.
constexpr Index buffer_bytes = 2 << 20;

/// A small copy is cut finer, to be shared among threads, unless there are others to keep them
/// busy.
Index piece_bytes_for(const Use& use, int other_copies) {
  if (other_copies > 0) return buffer_bytes;
  return std::clamp<Index>(use.box.size() * use.replica->element_size / 8, 256 << 10, buffer_bytes);
}

/// A pageable buffer is slower, but a copy that failed would lose data.
std::shared_ptr<void> allocate_buffer(Gpu& gpu) {
  try {
    return gpu.allocate_pinned(buffer_bytes);
  } catch (const OutOfMemory&) {
    return std::make_shared<std::byte[]>(buffer_bytes);
  }
}

}  // namespace

struct Stager::Job {
  Operation& copy;
  bool is_upload;
  Index piece_bytes;
  std::vector<Transfer> transfers;  // pieces are taken from the last
  Index next_piece = 0;
  Index unfinished = 0;
  Clock::time_point start;
  std::exception_ptr error;
};

struct Stager::Slot {
  std::byte* bytes() const { return static_cast<std::byte*>(buffer.get()); }

  std::shared_ptr<void> buffer;
  Event arrived;
  std::shared_ptr<Job> job;  // null while the slot is free
  Transfer piece;
  std::exception_ptr error;
};

Stager::Stager(Scheduler& scheduler, const Runner& runner, int most_threads)
    : scheduler_(scheduler), runner_(runner), most_threads_(most_threads) {}

Stager::~Stager() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Stager::add(Operation& copy) {
  const auto job = std::make_shared<Job>(Job{copy, copy.uses[1].replica->on_device,
                                             piece_bytes_for(copy.uses[0], copies_++),
                                             runner_.transfers(copy), 0, 0, Clock::now()});
  for (const Transfer& transfer : job->transfers) {
    job->unfinished += transfer.piece_count(job->piece_bytes);
  }
  Index helpers = lesser(job->unfinished, most_threads_);
  if (helpers == 0) return end(*job);
  {
    const std::lock_guard lock(mutex_);
    // Pinning a thread's buffers takes as long as copying several, so threads start on demand.
    const Index demand = greater(job->unfinished / 2, copies_.load());
    while (std::ssize(threads_) < lesser(demand, most_threads_)) {
      threads_.emplace_back([this] { work(); });
    }
    auto& queue = queues_[job->is_upload];
    auto place = queue.end();
    while (place != queue.begin() && place[-1]->copy.priority < copy.priority) --place;
    queue.insert(place, job);
  }
  while (helpers-- > 0) wake_.notify_one();
}

void Stager::work() {
  runner_.gpu->attach_thread();
  Stream stream = nullptr;
  Slot slots[2];
  for (int turn = 0;; turn ^= 1) {
    Slot& slot = slots[turn];
    Slot& other = slots[turn ^ 1];
    if (take_piece(slot, turn == 0, other.job == nullptr)) {
      start_piece(slot, stream);
    } else if (other.job == nullptr) {
      return;
    }
    if (other.job != nullptr) finish_piece(other);
  }
}

bool Stager::take_piece(Slot& slot, bool prefer_upload, bool may_sleep) {
  std::unique_lock lock(mutex_);
  const auto has_work = [&] { return !queues_[0].empty() || !queues_[1].empty(); };
  if (may_sleep) wake_.wait(lock, [&] { return has_work() || closing_; });
  if (!has_work()) return false;
  // Taking turns keeps both directions of the bus busy.
  auto& queue = queues_[queues_[prefer_upload].empty() ? !prefer_upload : prefer_upload];
  slot.job = queue.front();
  Job& job = *slot.job;
  if (job.next_piece == 0) job.start = Clock::now();
  const Transfer& transfer = job.transfers.back();
  slot.piece = transfer.piece(job.next_piece++, job.piece_bytes);
  if (job.next_piece == transfer.piece_count(job.piece_bytes)) {
    job.next_piece = 0;
    job.transfers.pop_back();
    if (job.transfers.empty()) queue.pop_front();
  }
  return true;
}

void Stager::start_piece(Slot& slot, Stream& stream) {
  Gpu& gpu = *runner_.gpu;
  try {
    if (stream == nullptr) stream = gpu.create_stream(Priority::normal);
    if (!slot.buffer) slot.buffer = allocate_buffer(gpu);
    if (!slot.arrived) slot.arrived = gpu.create_event(false);
    const Transfer packed = slot.piece.packed_into(slot.bytes());
    if (slot.job->is_upload) packed.copy_on_host();
    gpu.copy(slot.job->is_upload ? slot.piece.unpacked_from(slot.bytes()) : packed, stream);
    gpu.record(slot.arrived, stream);
  } catch (...) {
    slot.error = std::current_exception();
  }
}

void Stager::finish_piece(Slot& slot) {
  const std::shared_ptr<Job> job = std::move(slot.job);
  try {
    if (slot.error) std::rethrow_exception(std::exchange(slot.error, nullptr));
    runner_.gpu->synchronize(slot.arrived);
    if (!job->is_upload) slot.piece.unpacked_from(slot.bytes()).copy_on_host();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    job->error = std::current_exception();
  }
  std::unique_lock lock(mutex_);
  if (--job->unfinished > 0) return;
  lock.unlock();
  end(*job);
}

void Stager::end(Job& job) {
  --copies_;
  if (job.error) runner_.failures.fail(job.copy, job.error);
  if (Tracer* tracer = runner_.tracer) {
    tracer->add(tracer->describe(job.copy), job.copy, job.start, Clock::now());
  }
  scheduler_.end(job.copy);
}

}  // namespace plait::detail
