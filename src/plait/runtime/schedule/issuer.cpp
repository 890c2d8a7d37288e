#include "plait/runtime/schedule/issuer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace plait::detail {
namespace {

using namespace std::chrono_literals;

/// While there is more to issue, one event is polled for this many operations.
constexpr int issues_per_poll = 4;
/// The express lane has fallen behind if the tasks before its last this many have not ended.
constexpr Index express_stretch = 32;
constexpr auto express_patience = 30us;
/// A submitter that is just keeping up should not cost an event for each task.
constexpr auto pause_before_marking = 8us;
constexpr auto spin_when_idle = 100us;
constexpr auto spin_when_in_flight = 5ms;
/// After that, polls are so far apart that they add 1/64 to the wait, and at most this.
constexpr Clock::duration longest_sleep = 1ms;

}  // namespace

Issuer::Issuer(Scheduler& scheduler, const Runner& runner, int streams, int staging_threads)
    : scheduler_(scheduler),
      runner_(runner),
      gpu_(*runner.gpu),
      lanes_(streams),
      stager_(scheduler, runner, staging_threads),
      stopwatch_(gpu_, runner.tracer),
      thread_([this] { run(); }) {}

Issuer::~Issuer() {
  closing_ = true;
  scheduler_.wake_gpu();
  thread_.join();
}

void Issuer::run() {
  gpu_.attach_thread();
  scheduler_.adopt_thread();
  while (!closing_.load()) {
    try {
      for (int issued = 0; issue_next();) {
        if (++issued % issues_per_poll == 0) poll_one_watched();
      }
      for (auto since = Clock::now();
           !scheduler_.has_news_for_gpu() && unparked_.empty() && !closing_.load();) {
        const Clock::duration idle = Clock::now() - since;
        if (idle < pause_before_marking) {
          poll_one_watched();
          continue;
        }
        brief_.forget();  // what comes after a pause may be other work under the same name
        if (poll_all()) {
          since = Clock::now() - pause_before_marking;
        } else {
          rest(idle);
        }
      }
    } catch (const std::exception& error) {
      give_up(error);
    }
  }
}

bool Issuer::issue_next() {
  in_hand_ = scheduler_.next_for_gpu(std::exchange(last_issued_, nullptr), watched_);
  for (const OperationRef ref : watched_) {
    if (!Lanes::on_lane(ref)) continue;
    lanes_.mark_after(*ref.operation);
    watch(ref.operation->lane, ref.operation->position);
  }
  watched_.clear();
  carry_out_steps();
  if (in_hand_ == nullptr && !unparked_.empty()) {
    in_hand_ = unparked_.front();
    unparked_.pop_front();
  }
  if (in_hand_ == nullptr) return false;
  issue(*in_hand_);
  in_hand_ = nullptr;
  return true;
}

void Issuer::issue(Operation& operation) {
  if (fault_) return refuse(operation);
  if (operation.place == Place::staging) return stager_.add(operation);
  // So that a fault has one suspect.
  while (runner_.checking && has_work_in_flight()) poll_all();

  const BriefTasks::Advice advice = brief_.consider(operation);
  const bool brief = advice == BriefTasks::Advice::express;
  const int lane = brief && may_go_express(operation) ? lanes_.express() : lanes_.choose(operation);
  if (lane == std::ssize(states_)) states_.push_back({gpu_.create_stream(operation.priority)});
  if (std::ssize(lanes_.in_flight(lane)) >= Lanes::capacity && !poll(lane)) {
    watch(lane, lanes_.in_flight(lane).back()->position - Lanes::capacity / 2);
    return states_[lane].parked.push_back(&operation);
  }
  lanes_.place(operation, lane);
  in_hand_ = nullptr;
  operation.measured = runner_.is_timed(operation) || advice == BriefTasks::Advice::time_it;
  if (advice == BriefTasks::Advice::time_it) {
    lanes_.mark_end(lane);
    watch(lane, operation.position);
  }
  carry_out_steps();
  last_issued_ = &operation;
  if (lanes_.is_express(lane) && operation.position % express_stretch == 0) check_express_lane();
}

bool Issuer::may_go_express(const Operation& operation) {
  // Every brief task would be held up by what is left there from before, or by a wait there.
  bool clear = !brief_.is_starting() || lanes_.last_express().operation == nullptr ||
               ends_soon(lanes_.last_express());
  for (const OperationRef ref : operation.after) {
    clear =
        clear && (!Lanes::on_lane(ref) || lanes_.is_express(ref.operation->lane) || ends_soon(ref));
  }
  if (!clear) brief_.give_up();
  return clear;
}

bool Issuer::ends_soon(OperationRef ref) {
  mark_every_lane();
  for (const auto end = Clock::now() + express_patience; Lanes::on_lane(ref);) {
    const bool late = Clock::now() > end;
    if (!poll(ref.operation->lane) && late) return false;
  }
  return true;
}

void Issuer::check_express_lane() {
  const int lane = lanes_.express();
  poll(lane);
  if (std::ssize(lanes_.in_flight(lane)) > express_stretch) brief_.give_up();
  lanes_.mark_end(lane);
  carry_out_steps();
}

void Issuer::carry_out_steps() {
  for (const Step& step : lanes_.steps()) {
    Stream stream = states_[step.lane].stream;
    switch (step.action) {
      case Step::Action::record:
        if (step.mark == std::ssize(events_)) events_.push_back(gpu_.create_event(false));
        gpu_.record(events_[step.mark], stream);
        break;
      case Step::Action::wait:
        gpu_.wait(stream, events_[step.mark]);
        break;
      case Step::Action::run:
        const bool timed = step.operation->measured;
        if (timed) stopwatch_.start(*step.operation, stream);
        runner_.enqueue(*step.operation, stream);
        if (timed) stopwatch_.stop(*step.operation, stream);
        break;
    }
  }
  lanes_.steps().clear();
}

bool Issuer::poll(int lane) {
  return lanes_.advance(
      lane, [&](int mark) { return gpu_.reached(events_[mark]); },
      [&](Operation& operation) { retire(operation); });
}

void Issuer::retire(Operation& operation) {
  if (&operation == last_issued_) last_issued_ = nullptr;  // its end releases all successors
  // One takes the place that is now free. No more will come free once the lane is empty.
  for (auto& parked = states_[operation.lane].parked; !parked.empty();) {
    unparked_.push_back(parked.front());
    parked.pop_front();
    if (!lanes_.in_flight(operation.lane).empty()) break;
  }
  const std::vector<Phase> phases = runner_.conclude(operation);
  if (operation.measured) {
    stopwatch_.read(operation, phases);
    brief_.learn(operation);
  }
  scheduler_.end(operation);
}

void Issuer::watch(int lane, Index position) {
  Index& through = states_[lane].watched_through;
  if (through == 0) watched_lanes_.push_back(lane);
  through = greater(through, position);
}

void Issuer::poll_one_watched() {
  if (watched_lanes_.empty()) return;
  const int lane = watched_lanes_.front();
  watched_lanes_.pop_front();
  poll(lane);
  const Index through = std::exchange(states_[lane].watched_through, 0);
  const auto& in_flight = lanes_.in_flight(lane);
  if (!in_flight.empty() && in_flight.front()->position <= through) watch(lane, through);
}

void Issuer::mark_every_lane() {
  for (int lane = 0; lane < lanes_.count(); ++lane) lanes_.mark_end(lane);
  carry_out_steps();
}

bool Issuer::poll_all() {
  mark_every_lane();
  bool advanced = false;
  for (int lane = 0; lane < lanes_.count(); ++lane) {
    if (!lanes_.in_flight(lane).empty()) advanced |= poll(lane);
  }
  return advanced;
}

bool Issuer::has_work_in_flight() const {
  for (int lane = 0; lane < lanes_.count(); ++lane) {
    if (!lanes_.in_flight(lane).empty()) return true;
  }
  return false;
}

void Issuer::rest(Clock::duration idle) {
  const bool in_flight = has_work_in_flight();
  if (idle < (in_flight ? spin_when_in_flight : spin_when_idle)) {
    linger(1us);
  } else {
    scheduler_.sleep_for_gpu(in_flight ? std::optional(std::min(idle / 64, longest_sleep))
                                       : std::nullopt);
  }
}

void Issuer::give_up(const std::exception& cause) {
  std::vector<Operation*> lost = lanes_.abandon();
  std::ranges::sort(lost, {}, &Operation::id);
  std::vector<std::string> names;
  Index unnamed = 0;
  for (const Operation* operation : lost) {
    if (operation->kind != Kind::task) continue;
    constexpr std::size_t most_names = 16;
    const std::string name = fmt::format("'{}'", operation->name);
    if (std::ranges::count(names, name) > 0) continue;
    names.size() < most_names ? names.push_back(name) : static_cast<void>(++unnamed);
  }
  fault_ = std::make_exception_ptr(
      GpuFault(fmt::format("the GPU failed: {}; tasks in flight: {}{}", cause.what(),
                           names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")),
                           unnamed > 0 ? fmt::format(" and {} more", unnamed) : "")));

  last_issued_ = nullptr;
  watched_lanes_.clear();
  if (in_hand_ != nullptr) lost.push_back(std::exchange(in_hand_, nullptr));
  for (LaneState& state : states_) {
    gpu_.let_finish(state.stream);  // after a lesser error than a fault, its work still runs
    unparked_.insert(unparked_.end(), state.parked.begin(), state.parked.end());
    state.parked.clear();
  }
  for (Operation* operation : lost) refuse(*operation);
}

void Issuer::refuse(Operation& operation) {
  if (operation.kind != Kind::free) runner_.failures.fail(operation, fault_, true);
  scheduler_.end(operation);
}

}  // namespace plait::detail
