#include "plait/runtime/tape.hpp"

#include <algorithm>
#include <set>

namespace plait::detail {
namespace {

template <bool for_gpu>
class SharedBody final : public Body {
 public:
  static constexpr bool on_cpu = !for_gpu;
  static constexpr bool on_gpu = for_gpu;

  explicit SharedBody(std::shared_ptr<Body> body) : body_(std::move(body)) {}

  void run_on_cpu(const Binding* bindings) override { body_->run_on_cpu(bindings); }
  void run_on_gpu(Stream stream, const Binding* bindings) override {
    body_->run_on_gpu(stream, bindings);
  }
  void add_to(GpuGraph& graph, const Binding* bindings, const GraphPlace& place) override {
    body_->add_to(graph, bindings, place);
  }
  void list_alarms(std::vector<const int*>& alarms) const override { body_->list_alarms(alarms); }
  void conclude(std::vector<Phase>& phases) override { body_->conclude(phases); }

 private:
  std::shared_ptr<Body> body_;
};

bool same_memory(const Binding& a, const Binding& b) {
  return a.data == b.data && a.stray == b.stray && std::ranges::equal(a.strides, b.strides);
}

}  // namespace

void Body::add_to(GpuGraph& graph, const Binding* bindings, const GraphPlace& place) {
  graph.add(*this, bindings, place.priority, place.after);
}

void submit_shared(const Submit& submit, const Label& label, std::shared_ptr<Body> body,
                   bool on_gpu, std::span<const Request> requests) {
  const auto pass = [&](auto shared) { submit(label, BodySource(shared), requests); };
  on_gpu ? pass(SharedBody<true>(std::move(body))) : pass(SharedBody<false>(std::move(body)));
}

void GraphBody::run_on_gpu(Stream stream, const Binding* bindings) {
  const std::span now(bindings, requests_.size());
  if (!graph_ || !std::ranges::equal(now, built_for_, same_memory)) {
    graph_ = nullptr;
    std::unique_ptr<GpuGraph> graph = gpu_->create_graph();
    fill(*graph, bindings);
    graph_ = std::move(graph);
    built_for_.assign(now.begin(), now.end());
  }
  graph_->launch(stream);
}

// Stretch

Stretch::Stretch(Gpu* gpu, std::span<RecordedTask> tasks) : GraphBody(gpu), tasks_(tasks) {
  find_accesses();
  if (on_gpu()) find_edges();
}

void Stretch::find_accesses() {
  std::vector<const RecordedTask*> first_users;
  for (const RecordedTask& task : tasks_) {
    priority_ = std::max(priority_, task.priority);
    for (const Request& request : task.requests) {
      if (request.box.empty()) continue;
      const auto [place, is_new] = places_.emplace(request.array, requests_.size());
      if (is_new) {
        requests_.push_back(request);
        element_sizes_.push_back(request.array->host->element_size);
        array_boxes_.push_back(request.array->host->box);
        first_users.push_back(&task);
        continue;
      }
      Request& joint = requests_[place->second];
      const bool only_reads = joint.mode == Mode::read && request.mode == Mode::read;
      const bool reads_beside_write =
          request.mode != Mode::write && &task == first_users[place->second];
      const bool set_first =
          joint.mode == Mode::write && joint.box.contains(request.box) && !reads_beside_write;
      if (!only_reads && !set_first) joint.mode = Mode::update;
      joint.box = hull(joint.box, request.box);
    }
  }
}

void Stretch::find_edges() {
  std::map<const ArrayState*, History> histories;
  std::deque<Operation> nodes;
  for (const RecordedTask& task : tasks_) {
    Operation& node = nodes.emplace_back();
    node.id = nodes.size();
    for (const Request& request : task.requests) {
      if (request.box.empty()) continue;
      History& history =
          histories.try_emplace(request.array, request.array->host->box, false).first->second;
      history.record(node, request.box, request.mode != Mode::read);
    }
    std::vector<int>& after = edges_.emplace_back();
    for (const OperationRef ref : node.after) after.push_back(static_cast<int>(ref.id - 1));
  }
}

Index Stretch::device_bytes() const {
  Index bytes = 0;
  for (std::size_t i = 0; i < requests_.size(); ++i) {
    if (requests_[i].array->origin == Origin::adopted) continue;
    bytes += requests_[i].box.size() * element_sizes_[i];
  }
  return bytes;
}

template <class Function>
void Stretch::each_task(const Binding* bindings, const Function& function) {
  for (std::size_t i = 0; i < tasks_.size(); ++i) {
    Bindings own;
    for (const Request& request : tasks_[i].requests) {
      if (request.box.empty()) {
        own.push_back({.box = request.box});
      } else {
        const std::size_t place = places_.at(request.array);
        own.push_back(
            narrow(bindings[place], request.box, element_sizes_[place], array_boxes_[place]));
      }
    }
    try {
      function(i, own.begin());
    } catch (...) {
      throw TaskError(tasks_[i].name, std::current_exception());
    }
  }
}

void Stretch::run_on_cpu(const Binding* bindings) {
  each_task(bindings, [&](std::size_t i, const Binding* own) { tasks_[i].body->run_on_cpu(own); });
}

void Stretch::fill(GpuGraph& graph, const Binding* bindings) {
  each_task(bindings, [&](std::size_t i, const Binding* own) {
    tasks_[i].body->add_to(graph, own, {tasks_[i].priority, edges_[i]});
  });
}

void Stretch::list_alarms(std::vector<const int*>& alarms) const {
  for (const RecordedTask& task : tasks_) task.body->list_alarms(alarms);
}

void Stretch::conclude(std::vector<Phase>& /*phases*/) { conclude_all(std::array{tasks_}); }

void conclude_all(std::span<const std::span<RecordedTask>> groups) {
  std::vector<Phase> unplaced;  // their tasks' own starts are not known
  std::optional<TaskError> first;
  for (const std::span<RecordedTask> tasks : groups) {
    for (const RecordedTask& task : tasks) {
      try {
        task.body->conclude(unplaced);
      } catch (...) {
        if (!first) first.emplace(task.name, std::current_exception());
      }
    }
  }
  if (first) throw TaskError(*first);
}

// Tape

void Tape::add(const Label& label, const BodySource& body, std::span<const Request> requests) {
  const bool on_gpu = core_->validate(label, body, requests);
  for (const Request& request : requests) {
    // Keeping the user's memory would outlive the user's promise that it is there.
    if (request.array->origin == Origin::owned) {
      owned_arrays_.push_back(request.array->handle.lock());
    } else {
      users_arrays_.push_back(request.array->handle);
    }
  }
  tasks_.push_back({std::string(label.name),
                    label.priority,
                    on_gpu,
                    std::unique_ptr<Body>(body.move_to(body.body, nullptr)),
                    {requests.begin(), requests.end()}});
}

void Tape::seal() {
  const std::set<std::weak_ptr<ArrayState>, std::owner_less<>> distinct(users_arrays_.begin(),
                                                                        users_arrays_.end());
  users_arrays_.assign(distinct.begin(), distinct.end());
  if (std::ranges::any_of(distinct, &std::weak_ptr<ArrayState>::expired)) return;
  for (auto first = tasks_.begin(); first != tasks_.end();) {
    const auto end = std::find_if(first, tasks_.end(), [&](const RecordedTask& task) {
      return task.on_gpu != first->on_gpu;
    });
    stretches_.emplace_back(core_->gpu(), std::span(first, end));
    first = end;
  }
}

std::deque<Stretch>& Tape::stretches() {
  if (std::ranges::any_of(users_arrays_, &std::weak_ptr<ArrayState>::expired)) {
    throw std::logic_error("a borrowed or adopted array of this recording no longer exists");
  }
  return stretches_;
}

void Tape::replay(bool singly, const Submit& submit) {
  const std::shared_ptr<Tape> tape = shared_from_this();
  for (Stretch& stretch : stretches()) {
    if (stretch.on_gpu() && !singly && stretch.device_bytes() <= core_->device_budget()) {
      submit_shared(submit, {"replay", stretch.priority()}, {tape, &stretch}, true,
                    stretch.requests());
      continue;
    }
    for (const RecordedTask& task : stretch.tasks()) {
      submit_shared(submit, {task.name, task.priority}, {tape, task.body.get()}, task.on_gpu,
                    task.requests);
    }
  }
}

}  // namespace plait::detail
