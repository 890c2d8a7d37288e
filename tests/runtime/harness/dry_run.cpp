#include "runtime/harness/dry_run.hpp"

#include <map>
#include <stdexcept>

#include "plait/runtime/plan/lanes.hpp"
#include "plait/runtime/plan/planner.hpp"
#include "plait/runtime/schedule/graph.hpp"
#include "runtime/harness/random.hpp"

namespace plait::test {
namespace {

using namespace detail;
using Action = Instruction::Action;
using Logged = Entry::Action;

class DryRun {
 public:
  DryRun(const DryRunOptions& options, Index seed)
      : options_(options),
        random_(seed),
        planner_(pool_,
                 {options.budget * options.element_size, options.serial, options.keeps_history,
                  [](Index, bool) { return std::make_shared<int>(); }}),
        lanes_(options.lanes) {
    log_.budget = options.budget;
  }

  Log run(const Program& program) {
    for (const Instruction& instruction : program) {
      tasks_.emplace_back();
      carry_out(instruction);
      for (Index steps = options_.eager ? random_.below(12) : 0; steps > 0; --steps) step();
    }
    for (auto& array : arrays_) planner_.destroy(std::move(array));
    run_planned();
    return std::move(log_);
  }

 private:
  // The user's thread

  void carry_out(const Instruction& instruction) {
    switch (instruction.action) {
      case Action::create:
        return create(arrays_[instruction.target], instruction);
      case Action::task:
        tasks_.back() = submit(instruction, instruction.on_gpu ? Place::lane : Place::cpu);
        return;
      case Action::access:
        submit(instruction, Place::caller);
        return run_until_turn_ends();
      case Action::wait_task:
        return wait_for(tasks_[instruction.target]);
      case Action::wait_array:
        return wait_for(*arrays_[instruction.target]);
      case Action::wait_all:
        planner_.hand_back_all();
        run_planned();
        for (const auto& array : arrays_) use_own_memory(*array, Mode::update);
        return;
      case Action::record:
        return;
      case Action::replay:
        for (const Instruction& task : instruction.body) carry_out(task);
        return;
    }
  }

  void create(std::unique_ptr<ArrayState>& array, const Instruction& instruction) {
    if (array && array->origin != Origin::owned) wait_for(*array);
    if (array) planner_.destroy(std::move(array));
    publish();
    const Storage storage = instruction.storage;
    const Origin origin = !is_users(storage)            ? Origin::owned
                          : storage == Storage::adopted ? Origin::adopted
                                                        : Origin::borrowed;
    array = planner_.create_array(
        instruction.accesses[0].box, options_.element_size, origin, this,
        storage == Storage::owned_pinned || storage == Storage::borrowed_pinned);
    use_own_memory(*array, Mode::write);
  }

  OperationRef submit(const Instruction& instruction, Place place) {
    std::vector<Request> requests;
    requests.reserve(instruction.accesses.size());
    for (const Declared& one : instruction.accesses) {
      requests.push_back({arrays_[one.array].get(), one.box, one.mode});
    }
    Operation& task = pool_.acquire(Kind::task, place, {"task", instruction.priority});
    planner_.plan(task, place == Place::lane, requests);
    // What the program declared, not what the planner made of it.
    std::vector<Touch> touches;
    for (int i = 0; i < std::ssize(requests); ++i) {
      if (requests[i].box.empty()) continue;
      touches.push_back(touch(*task.uses[i].replica, requests[i].box, requests[i].mode));
    }
    publish();
    log_.deeds.back().touches = touches;
    return task.ref();
  }

  void wait_for(OperationRef task) {
    if (task.operation == nullptr) return;
    planner_.plan(pool_.acquire(Kind::task, Place::caller, "wait"), false, {}, task);
    publish();
    log_.deeds.back().awaits_deed = deeds_.at(task.id);
    run_until_turn_ends();
  }

  void wait_for(ArrayState& array) {
    planner_.plan_wait(pool_.acquire(Kind::task, Place::caller, "wait"), array);
    publish();
    log_.deeds.back().awaits_array = static_cast<int>(array.host->array_id);
    log_.deeds.back().touches = own_memory(array, Mode::update);
    run_until_turn_ends();
  }

  std::vector<Touch> own_memory(const ArrayState& array, Mode mode) {
    if (array.home() == nullptr || array.home()->box.empty()) return {};
    return {touch(*array.home(), array.home()->box, mode)};
  }

  void use_own_memory(const ArrayState& array, Mode mode) {
    const int deed = add({.touches = own_memory(array, mode)});
    log_.entries.push_back({Logged::end, deed});
  }

  // The log

  Touch touch(const Replica& replica, const Box& box, Mode mode) {
    if (!replica.box.contains(box)) throw std::logic_error("a use lies outside its replica");
    const int memory = memories_.try_emplace(&replica, memories_.size()).first->second;
    return {static_cast<int>(replica.array_id), memory, box, mode};
  }

  int add(Deed deed) {
    log_.deeds.push_back(std::move(deed));
    const int number = static_cast<int>(log_.deeds.size()) - 1;
    log_.entries.push_back({Logged::plan, number});
    return number;
  }

  Deed describe(const Operation& operation) {
    if (operation.kind == Kind::task) return {};
    const Replica& first = *operation.uses[0].replica;
    if (operation.kind == Kind::copy) {
      const Box& box = operation.uses[0].box;
      return {Deed::Kind::copy,
              {touch(first, box, Mode::read), touch(*operation.uses[1].replica, box, Mode::write)}};
    }
    const Index budget = operation.place == Place::lane ? first.box.size() : 0;
    const bool allocates = operation.kind == Kind::allocate;
    return {allocates ? Deed::Kind::allocate : Deed::Kind::free,
            {touch(first, first.box, Mode::write)},
            allocates ? budget : -budget};
  }

  void log_start(const Operation& operation, int lane) {
    Entry entry{Logged::start, deeds_.at(operation.id), lane};
    for (const OperationRef ref : operation.after) entry.held_for.push_back(deeds_.at(ref.id));
    log_.entries.push_back(std::move(entry));
  }

  // The scheduler and the executors

  void publish() {
    for (Operation* operation : std::exchange(planner_.planned(), {})) {
      deeds_[operation->id] = add(describe(*operation));
      if (operation->place == Place::caller) turn_ = operation;
      graph_.add(*operation);
      ++unfinished_;
    }
  }

  void run_until(const std::function<bool()>& done) {
    for (int steps = 0; !done(); ++steps) {
      if (steps == 1'000'000) throw std::logic_error("the plan is stuck");
      step();
    }
  }

  void run_planned() {
    publish();
    run_until([&] { return unfinished_ == 0; });
  }

  void run_until_turn_ends() {
    run_until([&] { return turn_->granted.load(); });
    log_start(*turn_, -1);
    end(*turn_);
  }

  void step() {
    for (const OperationRef ref : std::exchange(graph_.watched, {})) {
      if (Lanes::on_lane(ref)) lanes_.mark_after(*ref.operation);
    }
    log_steps();
    const Index choice = random_.below(8);
    if (choice < 5) {
      if (Operation* ready = (choice == 0 ? graph_.for_cpu : graph_.for_gpu).pop()) start(*ready);
    } else if (choice == 5 && !on_host_.empty()) {
      std::swap(on_host_.back(), on_host_[random_.below(std::ssize(on_host_))]);
      end(*on_host_.back());
      on_host_.pop_back();
    } else if (lanes_.count() > 0) {
      poll(static_cast<int>(random_.below(lanes_.count())));
    }
  }

  void start(Operation& operation) {
    if (operation.place != Place::lane) {
      log_start(operation, -1);
      return on_host_.push_back(&operation);
    }
    lanes_.place(operation, lanes_.choose(operation));
    log_steps();
    graph_.issued(operation);
  }

  void log_steps() {
    for (const Step& step : std::exchange(lanes_.steps(), {})) {
      if (step.action == Step::Action::run) {
        log_start(*step.operation, step.lane);
        continue;
      }
      const bool records = step.action == Step::Action::record;
      if (records) recorded_at_[step.mark] = std::ssize(log_.entries);
      log_.entries.push_back({records ? Logged::record : Logged::wait, -1, step.lane, step.mark});
    }
  }

  void poll(int lane) {
    if (graph_.for_gpu.size() == 0 && random_.one_in(2)) lanes_.mark_end(lane);
    log_steps();
    device_time_ = random_.from(device_time_, std::ssize(log_.entries));
    const auto reached = [&](int mark) {
      if (recorded_at_.at(mark) >= device_time_) return false;
      log_.entries.push_back({Logged::observe, -1, -1, mark});
      return true;
    };
    lanes_.advance(lane, reached, [&](Operation& operation) { end(operation); });
  }

  void end(Operation& operation) {
    log_.entries.push_back({Logged::end, deeds_.at(operation.id)});
    if (operation.kind == Kind::free) freed_.emplace_back(operation.uses[0].replica);
    operation.outcome = Outcome::succeeded;
    graph_.ended(operation);
    pool_.release(operation);
    --unfinished_;
  }

  const DryRunOptions options_;
  Random random_;
  OperationPool pool_;
  Planner planner_;
  Graph graph_;
  Lanes lanes_;
  Log log_;
  std::unique_ptr<ArrayState> arrays_[array_slots];
  std::vector<OperationRef> tasks_;  // for each instruction so far
  std::map<OperationId, int> deeds_;
  std::map<const Replica*, int> memories_;
  std::vector<std::unique_ptr<Replica>> freed_;  // kept, so that no address comes twice
  std::vector<Operation*> on_host_;
  Operation* turn_ = nullptr;
  Index unfinished_ = 0;
  std::map<int, Index> recorded_at_;  // for each mark, its place in the log
  Index device_time_ = 0;             // the device has done all that was logged before this
};

}  // namespace

Log dry_run(const Program& program, const DryRunOptions& options, Index seed) {
  return DryRun(options, seed).run(program);
}

}  // namespace plait::test
