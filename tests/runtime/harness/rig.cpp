#include "runtime/harness/rig.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <thread>

#include "support/back_ends.hpp"

namespace plait::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr int flag_count = 256;

char last_words[256];

void report_hang(int /*signal*/) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, last_words, std::strlen(last_words));
  _exit(EXIT_FAILURE);
}

/// Makes a job a command, which never blocks.
struct Polled {
  SimulatedGpu::Command operator()(const auto& work) const {
    return [work] {
      for (Index i = 0, count = work.count(); i < count; ++i) work(i);
      return true;
    };
  }
  SimulatedGpu::Command operator()(const Meet& meet) const {
    return [meet, limit = Clock::now() + 10s] {
      std::atomic_ref(*meet.raise) = 1;
      if (std::atomic_ref(*meet.await) != 0) return true;
      if (Clock::now() > limit) std::atomic_ref(*meet.late) = 1;
      return std::atomic_ref(*meet.late) != 0;
    };
  }
  SimulatedGpu::Command operator()(Fault /*job*/) const { throw std::logic_error("GPUs only"); }
  SimulatedGpu::Command operator()(BadLaunch /*job*/) const { return (*this)(Fault{}); }
};

}  // namespace

void restart_watchdog(const std::string& what) {
  alarm(0);
  std::snprintf(last_words, sizeof last_words, "%s hangs\n", what.c_str());
  std::signal(SIGALRM, report_hang);
  alarm(60);
}

void Flag::raise() const { std::atomic_ref(*this->value_).store(1); }
bool Flag::raised() const { return std::atomic_ref(*value_) != 0; }
void Flag::await() const {
  int unused = 0;
  Rig::run(Meet{&unused, value_, late_});
}

Rig::Rig(BackEnd back_end, ContextOptions options, std::uint64_t seed) {
  restart_watchdog("the test");
  if (options.threads == 0) options.threads = 4;
  std::unique_ptr<detail::Gpu> device;
  if (back_end == BackEnd::gpu) {
    device = detail::open_gpu();
    load_kernels();
  } else if (back_end == BackEnd::simulated) {
    auto simulation = std::make_unique<SimulatedGpu>(seed, ledger_);
    simulated_ = simulation.get();
    device = std::move(simulation);
  }
  gpu_ = device.get();
  context_.reset(new Context(make_context(options, std::move(device))));
  flags_ = reinterpret_cast<int*>(pinned(flag_count));
}

Rig::~Rig() {
  try {
    for (void* memory : on_device_) gpu_->free(memory, stream());
    if (stream_ != nullptr) synchronize_stream();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  const Index budget = context_->device_budget();
  context_ = nullptr;
  EXPECT_EQ(flags_[0], 0) << "a flag was awaited in vain";
  pinned_.clear();
  EXPECT_LE(ledger_->peak_bytes, budget + bytes_on_device_);
  EXPECT_EQ(ledger_->stray_uses, 0);
  EXPECT_EQ(ledger_->live_allocations, 0);
  EXPECT_EQ(ledger_->live_events, 0);
  EXPECT_EQ(ledger_->live_pinned, 0);
  alarm(0);
}

Flag Rig::flag() {
  if (flags_used_ == flag_count) throw std::length_error("too many flags");
  return {flags_ + flags_used_++, flags_};
}

Word* Rig::pinned(Index count) {
  pinned_.push_back(gpu_ != nullptr ? gpu_->allocate_pinned(count * Index{sizeof(Word)})
                                    : std::make_shared<Word[]>(count));
  auto* memory = static_cast<Word*>(pinned_.back().get());
  std::fill_n(memory, count, 0);
  return memory;
}

Word* Rig::on_device(Index count) {
  const Index bytes = count * Index{sizeof(Word)};
  on_device_.push_back(gpu_->allocate(bytes, stream()));
  bytes_on_device_ += bytes;
  synchronize_stream();
  return static_cast<Word*>(on_device_.back());
}

Stream Rig::stream() {
  if (stream_ == nullptr) stream_ = gpu_->create_stream(Priority::normal);
  return stream_;
}

void Rig::synchronize_stream() {
  const detail::Event event = gpu_->create_event(false);
  gpu_->record(event, stream());
  gpu_->synchronize(event);
}

void Rig::copy(const Word* from, Word* to, Index count) {
  gpu_->copy({reinterpret_cast<const std::byte*>(from), reinterpret_cast<std::byte*>(to),
              count * Index{sizeof(Word)}},
             stream());
}

void Rig::launch(Stream stream, const Job& job) {
  if (simulated_ == nullptr) {
    launch_kernel(stream, job);
  } else if (std::holds_alternative<Fault>(job)) {
    simulated_->launch_faulting_kernel(stream);
  } else if (std::holds_alternative<BadLaunch>(job)) {
    simulated_->refuse_launch();
  } else {
    simulated_->launch(stream, std::visit(Polled{}, job));
  }
}

void Rig::run(const Job& job) {
  for (const auto command = std::visit(Polled{}, job); !command();) {
    std::this_thread::sleep_for(50us);
  }
}

Task Rig::fill(const Access<Word>& to, Word value, const Label& label) {
  return task(label, [=](View<Word> view) { return Blend{view, 0, value}; }, to);
}

Task Rig::append(const Access<Word>& to, Word digit, const Label& label) {
  return task(label, [=](View<Word> view) { return Blend{view, 10, digit}; }, to);
}

Task Rig::add(const Access<Word>& to, const Access<const Word>& from, const Label& label) {
  return task(label, [](View<Word> a, View<const Word> b) { return Blend{a, 1, 0, b}; }, to, from);
}

Task Rig::assign(const Access<Word>& to, const Access<const Word>& from) {
  return task(
      "assign", [](View<Word> a, View<const Word> b) { return Blend{a, 0, 0, b}; }, to, from);
}

Task Rig::fail(const Access<Word>& access, const Label& label) {
  return task(label, [](View<Word>) -> Job { throw std::range_error("no luck"); }, access);
}

Task Rig::meet(Flag raise, Flag await, const Access<Word>& access, const Label& label) {
  return task(label, [job = meeting(raise, await)](View<Word>) { return job; }, access);
}

Task Rig::meet_on_host(Flag raise, Flag await, const Access<Word>& access) {
  return context_->on_host("meet", [job = meeting(raise, await)](View<Word>) { run(job); }, access);
}

Flag Rig::hold(const Access<Word>& access) {
  const Flag started = flag(), release = flag();
  meet_on_host(started, release, access);
  started.await();
  return release;
}

Words Rig::values(const Access<const Word>& access) {
  const HostAccess<const Word> view = context_->access(access);
  Words result(view.size());
  for (Index i = 0; i < view.size(); ++i) result[i] = Point(view.box(), i).in(view);
  return result;
}

Array<Word> Rig::scalar() {
  // Pinned, and on the host too, so that no later use of it allocates or needs a staging thread.
  Array<Word> array = context_->array<Word>(1, {.pinned = true});
  *context_->access(array.write()) = 0;
  append(array.update(), 0).wait();
  return array;
}

void BackEndTest::SetUp() {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // CUDA does not survive a fork
  if (GetParam() == BackEnd::gpu && !why_no_gpu().empty()) GTEST_SKIP() << why_no_gpu();
}

void BackEndTest::in_isolation(const std::function<void()>& test) {
  if (GetParam() != BackEnd::gpu) return test();
  const auto test_and_exit = [&] {
    test();
    const auto& result = *::testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) {
      std::fprintf(stderr, "%s\n", result.GetTestPartResult(i).message());
    }
    _exit(result.Failed() ? EXIT_FAILURE : EXIT_SUCCESS);
  };
  EXPECT_EXIT(test_and_exit(), ::testing::ExitedWithCode(EXIT_SUCCESS), "");
}

std::string back_end_suffix(const ::testing::TestParamInfo<BackEnd>& info) {
  constexpr const char* names[] = {"cpu", "simulated", "gpu"};
  return names[static_cast<int>(info.param)];
}

}  // namespace plait::test
