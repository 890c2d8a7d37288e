#include "plait/runtime/region.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace plait::detail {

Region::Region(std::string_view name, const Request& flag, bool repeats,
               std::vector<std::shared_ptr<Tape>> tapes)
    : GraphBody(tapes[0]->core()->gpu()), repeats_(repeats), tapes_(std::move(tapes)) {
  requests_.push_back(flag);
  const RecordedTask* cpu_task = nullptr;
  for (const auto& tape : tapes_) {
    Branch& branch = branches_.emplace_back(Branch{nullptr, requests_.size()});
    for (Stretch& stretch : tape->stretches()) {
      branch.stretch = &stretch;
      stretch.list_alarms(alarms_);
      on_gpu_ |= stretch.on_gpu();
      if (!stretch.on_gpu() && cpu_task == nullptr) cpu_task = stretch.tasks().data();
      for (Request request : stretch.requests()) {
        if (request.mode == Mode::write) request.mode = Mode::update;  // it may never run
        requests_.push_back(request);
      }
    }
  }
  if (on_gpu_ && cpu_task != nullptr) {
    throw std::invalid_argument(
        fmt::format("task '{}' runs on the CPU, so it cannot be inside '{}', which the GPU decides",
                    cpu_task->name, name));
  }
  if (repeats && alarms_.size() > Condition::most_alarms) {
    throw std::invalid_argument(fmt::format("'{}' holds {} trees of jobs, and a loop may hold {}",
                                            name, alarms_.size(), Condition::most_alarms));
  }
  const auto sets_flag = [&](const Request& request) {
    return request.array == flag.array && request.mode != Mode::read;
  };
  if (repeats && std::ranges::none_of(requests_, sets_flag)) {
    throw std::invalid_argument(
        fmt::format("no task inside '{}' writes its flag, so it could never end", name));
  }
}

void Region::run_on_cpu(const Binding* bindings) {
  const auto flag = [&] { return *static_cast<const int*>(bindings->data) != 0; };
  const auto run = [&](const Branch& branch) {
    if (branch.stretch != nullptr) branch.stretch->run_on_cpu(bindings + branch.first_access);
  };
  if (repeats_) {
    while (flag() && std::ranges::none_of(alarms_, [](const int* alarm) { return *alarm != 0; }))
      run(branches_[0]);
  } else if (flag()) {
    run(branches_[0]);
  } else if (branches_.size() > 1) {
    run(branches_[1]);
  }
}

void Region::add_to(GpuGraph& graph, const Binding* bindings, const GraphPlace& place) {
  std::vector<std::function<void(GpuGraph&)>> fills;
  fills.reserve(branches_.size());
  for (const Branch& branch : branches_) {
    fills.emplace_back([&](GpuGraph& inner) {
      if (branch.stretch != nullptr) branch.stretch->fill(inner, bindings + branch.first_access);
    });
  }
  Condition condition{static_cast<const int*>(bindings->data)};
  if (repeats_) std::ranges::copy(alarms_, condition.alarms);
  graph.add_conditional(condition, repeats_, fills, place.after);
}

void Region::list_alarms(std::vector<const int*>& alarms) const {
  alarms.insert(alarms.end(), alarms_.begin(), alarms_.end());
}

void Region::conclude(std::vector<Phase>& /*phases*/) {
  std::vector<std::span<RecordedTask>> groups;
  for (const Branch& branch : branches_) {
    if (branch.stretch != nullptr) groups.push_back(branch.stretch->tasks());
  }
  conclude_all(groups);
}

}  // namespace plait::detail
