#include "plait/patterns/pipeline.hpp"

#include <algorithm>
#include <chrono>
#include <deque>

namespace plait {
namespace {

/// The tasks of the items in flight, oldest first. None outlives it.
class Window {
 public:
  Window(PipelineReport& report, const std::function<void(Index)>& while_waiting)
      : report_(report), while_waiting_(while_waiting) {}
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;

  ~Window() {
    for (const Entry& entry : entries_) entry.task.cancel();
    for (const Entry& entry : entries_) {
      try {
        entry.task.wait();
      } catch (...) {  // NOLINT(bugprone-empty-catch): another exception is already on its way
      }
    }
  }

  void add(Index item, std::size_t stage, int at_once, const Task& task) {
    entries_.push_back({item, stage, at_once, task});
  }

  void finish_through(Index item) {
    for (; !entries_.empty() && entries_.front().item <= item; entries_.pop_front()) {
      const Entry& entry = entries_.front();
      if (while_waiting_ && !entry.task.on_gpu())
        entry.task.wait([&] { while_waiting_(entry.item); });
      report_.stages[entry.stage].seconds += entry.task.seconds() / entry.at_once;
    }
  }

 private:
  struct Entry {
    Index item;
    std::size_t stage;
    int at_once;
    Task task;
  };

  PipelineReport& report_;
  const std::function<void(Index)>& while_waiting_;
  std::deque<Entry> entries_;
};

}  // namespace

const PipelineReport::Stage& PipelineReport::slowest() const {
  return *std::ranges::max_element(stages, {}, &Stage::seconds);
}

Pipeline::Pipeline(Context& ctx, int in_flight) : ctx_(ctx), in_flight_(in_flight) {
  if (in_flight < 1) throw std::invalid_argument("a pipeline needs 1 or more items in flight");
}

Pipeline& Pipeline::serial(std::string name, Stage stage) {
  steps_.push_back({std::move(name), std::move(stage), true});
  return *this;
}

Pipeline& Pipeline::parallel(std::string name, Stage stage) {
  steps_.push_back({std::move(name), std::move(stage), false});
  return *this;
}

Pipeline& Pipeline::while_waiting(std::function<void(Index)> call) {
  while_waiting_ = std::move(call);
  return *this;
}

PipelineReport Pipeline::run(const std::string& source_name, const Source& source) {
  using Clock = std::chrono::steady_clock;
  if (ctx_.is_recording()) throw std::logic_error("a pipeline cannot be recorded; only tasks can");
  PipelineReport report{.stages = {{source_name}}};
  for (const Step& step : steps_) report.stages.push_back({step.name});
  Window window(report, while_waiting_);
  std::vector<Task> latest(steps_.size());  // of each serial stage
  for (Item item;; ++item.number) {
    window.finish_through(item.number - in_flight_);
    item = {item.number, 0, item.number % in_flight_, source_name};
    const auto start = Clock::now();
    item.size = source(item);
    report.stages[0].seconds += std::chrono::duration<double>(Clock::now() - start).count();
    if (item.size <= 0) break;
    ++report.items;
    Task previous;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      item.label = Label(steps_[i].name).timed().after(previous, latest[i]);
      const Task task = steps_[i].submit(item);
      if (!task) continue;
      if (!task.is_timed()) {
        task.wait();
        throw std::logic_error("stage '" + steps_[i].name + "' must give its task item.label");
      }
      // Kernels that overlap share one GPU, so only CPU tasks are taken to gain by it.
      const bool spreads = !steps_[i].is_serial && !task.on_gpu();
      window.add(item.number, i + 1, spreads ? std::min(in_flight_, ctx_.threads()) : 1, task);
      previous = task;
      if (steps_[i].is_serial) latest[i] = task;
    }
  }
  window.finish_through(report.items);
  return report;
}

}  // namespace plait
