#include "plait/runtime/schedule/scheduler.hpp"

#include "plait/runtime/plan/replica.hpp"

namespace plait::detail {
namespace {

using namespace std::chrono_literals;

/// A lookout looks this often, which lets tiny tasks gather into a batch.
constexpr auto look_interval = 3us;
/// Tasks shorter than this run fastest on one thread: more would only pass cache lines around.
constexpr Clock::duration tiny_task = 1200ns;
/// Reading the clock is much of such a task, so only one in this many is timed.
constexpr int tiny_tasks_per_sample = 13;
/// If no task ends for this long, the one that is running is not tiny.
constexpr auto stall = 20us;
/// Waking a thread takes about as long.
constexpr auto patience = 60us;

thread_local const Scheduler* adopter = nullptr;

template <class Done>
bool spin_until(Done done) {
  for (const auto end = Clock::now() + patience; !done(); linger(look_interval)) {
    if (Clock::now() > end) return false;
  }
  return true;
}

}  // namespace

Scheduler::Scheduler(OperationPool& pool, Threads& threads, int thread_count,
                     std::function<void(Operation&)> run)
    : pool_(pool), threads_(threads), thread_count_(thread_count), run_(std::move(run)) {}

Scheduler::~Scheduler() {
  closing_ = true;
  while (jobs_.load() > 0) std::this_thread::yield();
}

void Scheduler::publish(std::span<Operation* const> operations) {
  bool for_cpu = false, for_gpu = false;
  inbox_lock_.lock();
  for (Operation* operation : operations) {
    inbox_.push_back(operation);
    for_cpu |= operation->place == Place::cpu;
    for_gpu |= operation->place == Place::lane || operation->place == Place::staging;
    if (operation->priority != Priority::normal) urgent_inbox_ = true;
  }
  // Whoever set a flag that is still up has seen to the waking.
  for_cpu = for_cpu && !cpu_inbox_.load();
  if (for_cpu) cpu_inbox_ = true;
  inbox_lock_.unlock();
  if (for_cpu && lookouts_.load() == 0) recruit();
  if (!for_gpu) return;
  // Launching is the slow part, so the issuer is spared all else.
  lock_.lock();
  absorb_inbox();
  unlock_and_wake();
}

void Scheduler::absorb_inbox() {
  inbox_lock_.lock();
  inbox_.swap(absorbed_);
  if (cpu_inbox_.load()) cpu_inbox_ = false;
  if (urgent_inbox_.load()) urgent_inbox_ = false;
  inbox_lock_.unlock();
  constexpr std::size_t ahead = 3;
  for (std::size_t i = 0; i < absorbed_.size() + ahead; ++i) {
    if (i < absorbed_.size()) absorbed_[i]->prefetch();
    if (i >= ahead) graph_.add(*absorbed_[i - ahead]);
  }
  absorbed_.clear();
}

void Scheduler::unlock_and_wake(bool by_issuer) {
  const bool for_cpu = graph_.for_cpu.size() > 0;
  if (cpu_ready_.load() != for_cpu) cpu_ready_ = for_cpu;
  const bool for_gpu = !by_issuer && (graph_.for_gpu.size() > 0 || !graph_.watched.empty());
  bool for_waiters = std::exchange(graph_.caller_was_granted, false);
  if (ended_.load(std::memory_order_relaxed) >= wake_at_) {
    wake_at_ = std::numeric_limits<Index>::max();
    for_waiters = true;
  }
  lock_.unlock();
  if (for_cpu && lookouts_.load() == 0) recruit();
  if (for_gpu) wake_gpu();
  if (for_waiters) wake_waiters();
}

void Scheduler::prepare_end(Operation& operation) {
  operation.drop_body();
  for (Operation*& prerequisite : operation.prerequisites) {
    if (prerequisite != nullptr) pool_.release(*std::exchange(prerequisite, nullptr));
  }
  if (operation.kind == Kind::free) delete operation.uses[0].replica;
}

void Scheduler::mark_ended(Operation& operation) {
  operation.outcome.store(operation.verdict, std::memory_order_release);
  graph_.ended(operation);
  ended_.store(ended_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  pool_.release(operation);
}

void Scheduler::end(Operation& operation) {
  prepare_end(operation);
  lock_.lock();
  mark_ended(operation);
  unlock_and_wake();
}

// Waiting

bool Scheduler::is_own_thread() const { return Threads::current() == &threads_ || adopter == this; }
void Scheduler::adopt_thread() const { adopter = this; }

void Scheduler::wake_waiters() {
  const std::lock_guard lock(sleep_mutex_);
  waiters_.notify_all();
}

void Scheduler::wait_for_ended_count(Index count) {
  if (spin_until([&] { return ended_count() >= count; })) return;
  std::unique_lock sleep_lock(sleep_mutex_);
  waiters_.wait(sleep_lock, [&] {
    const std::lock_guard lock(lock_);
    if (ended_count() >= count) return true;
    wake_at_ = lesser(wake_at_, count);
    return false;
  });
}

bool Scheduler::wait_for_turn(const Operation& operation, std::span<const Operation* const> held) {
  lock_.lock();
  absorb_inbox();
  const bool stuck = !held.empty() && Graph::follows(operation, held);
  unlock_and_wake();
  const auto granted = [&] { return operation.granted.load(std::memory_order_acquire); };
  if (!stuck && !spin_until(granted)) {
    std::unique_lock sleep_lock(sleep_mutex_);
    waiters_.wait(sleep_lock, granted);
  }
  return !stuck;
}

// The issuer

Operation* Scheduler::next_for_gpu(Operation* issued, std::vector<OperationRef>& watched) {
  if (gpu_news_.load()) gpu_news_ = false;
  lock_.lock();
  if (issued != nullptr) graph_.issued(*issued);
  Operation* next = graph_.for_gpu.pop();
  if (next != nullptr) {
    // These arrive while `next` is launched.
    const Operation* likely = graph_.for_gpu.peek();
    for (const Operation* successor : next->successors) {
      prefetch_to_write(successor);
      if (likely == nullptr) likely = successor;
    }
    if (likely != nullptr) likely->prefetch();
  }
  watched.swap(graph_.watched);
  unlock_and_wake(true);
  return next;
}

void Scheduler::wake_gpu() {
  if (gpu_news_.load() || gpu_news_.exchange(true) || !gpu_asleep_.load()) return;
  const std::lock_guard lock(sleep_mutex_);
  issuer_.notify_one();
}

void Scheduler::sleep_for_gpu(std::optional<Clock::duration> time) {
  std::unique_lock lock(sleep_mutex_);
  gpu_asleep_ = true;
  const auto news = [&] { return has_news_for_gpu(); };
  time ? static_cast<void>(issuer_.wait_for(lock, *time, news)) : issuer_.wait(lock, news);
  gpu_asleep_ = false;
}

// CPU workers. While there is work and a free thread, there is a lookout.

void Scheduler::recruit() {
  int count = workers_.load();
  do {
    if (count >= thread_count_) return;
  } while (!workers_.compare_exchange_weak(count, count + 1));
  ++lookouts_;
  ++jobs_;
  threads_.start([this] {
    work();
    --jobs_;
  });
}

void Scheduler::note_task_time(Clock::duration time) {
  typical_time_ += (std::min(time, 16 * tiny_task) - typical_time_) / 8;
  if (const bool tiny = typical_time_ < tiny_task; tiny != tiny_tasks_.load()) tiny_tasks_ = tiny;
}

bool Scheduler::has_enough_workers(int besides) const {
  return tiny_tasks_.load() && workers_.load() - lookouts_.load() > besides;
}

void Scheduler::work() {
  const Threads::Membership membership(&threads_);
  int count = 0;
  Index last_own_end = 0;
  while (Operation* operation = look_out()) {
    while (operation != nullptr) {
      const bool sampled = !tiny_tasks_.load() || ++count % tiny_tasks_per_sample == 0;
      const auto start = sampled ? Clock::now() : Clock::time_point{};
      run_(*operation);
      const auto time = sampled ? Clock::now() - start : Clock::duration{};
      prepare_end(*operation);
      lock_.lock();
      if (sampled) note_task_time(time);
      mark_ended(*operation);
      const bool has_company = ended_on_cpu_.load() != last_own_end;  // and not just a blocked one
      last_own_end = ended_on_cpu_.load() + 1;
      ended_on_cpu_.store(last_own_end, std::memory_order_relaxed);
      if (urgent_inbox_.load()) absorb_inbox();
      operation = has_company && has_enough_workers(1) ? nullptr : graph_.for_cpu.pop();
      if (operation == nullptr) ++lookouts_;
      unlock_and_wake();
    }
  }
  --lookouts_;
  --workers_;
  if (has_cpu_work() && lookouts_.load() == 0) recruit();
}

Operation* Scheduler::look_out() {
  bool watching = false;
  for (auto end = Clock::now() + patience; Clock::now() < end && !closing_.load();) {
    // Beside a worker that races through tiny tasks, a lookout only watches for a stall.
    watching = watching || has_enough_workers(0);
    const Index ended_before = watching ? ended_on_cpu_.load() : 0;
    for (int looks = watching ? stall / look_interval : 1; looks > 0; --looks) {
      linger(look_interval);
      if (!tiny_tasks_.load()) break;
    }
    if (watching && tiny_tasks_.load() && ended_on_cpu_.load() > ended_before) {
      if (lookouts_.load() == 1) end = Clock::now() + patience;
      continue;
    }
    const bool stalled = std::exchange(watching, false);
    if (!has_cpu_work()) continue;
    lock_.lock();
    if (stalled && ended_on_cpu_.load() == ended_before && has_enough_workers(0))
      note_task_time(stall);
    absorb_inbox();
    Operation* operation = has_enough_workers(0) ? nullptr : graph_.for_cpu.pop();
    const Index backlog = graph_.for_cpu.size();
    if (operation != nullptr) --lookouts_;
    unlock_and_wake();
    if (operation == nullptr) continue;
    // A second lookout for a backlog: threads then wake as a tree, not a chain.
    const int wanted = backlog > 1 && !tiny_tasks_.load() ? 2 : cpu_inbox_.load() ? 1 : 0;
    if (lookouts_.load() < wanted) recruit();
    return operation;
  }
  return nullptr;
}

}  // namespace plait::detail
