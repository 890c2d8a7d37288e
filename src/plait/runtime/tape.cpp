#include "plait/runtime/tape.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace plait::detail {
namespace {

/// A body that passes on its bindings as they are.
template <bool for_gpu, class Function>
class Forwarder final : public Body {
 public:
  static constexpr bool on_cpu = !for_gpu;
  static constexpr bool on_gpu = for_gpu;

  explicit Forwarder(Function function) : function_(std::move(function)) {}
  void run_on_cpu(const Binding* bindings) override { function_(nullptr, bindings); }
  void run_on_gpu(Stream stream, const Binding* bindings) override { function_(stream, bindings); }

 private:
  Function function_;
};

template <bool for_gpu, class Function>
void forward(const Tape::Submit& submit, const Label& label, std::span<const Request> requests,
             Function function) {
  Forwarder<for_gpu, Function> body(std::move(function));
  submit(label, BodySource(body), requests);
}

bool same_memory(const Binding& a, const Binding& b) {
  return a.data == b.data && std::ranges::equal(a.strides, b.strides);
}

std::map<const ArrayState*, int> positions(const std::vector<Request>& requests) {
  std::map<const ArrayState*, int> result;
  for (const Request& request : requests) result.emplace(request.array, result.size());
  return result;
}

}  // namespace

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
  entries_.push_back({std::string(label.name),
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
  for (auto first = entries_.begin(); first != entries_.end();) {
    const auto end = std::find_if(
        first, entries_.end(), [&](const Entry& entry) { return entry.on_gpu != first->on_gpu; });
    Stretch& stretch = stretches_.emplace_back(Stretch{{first, end}});
    if (first->on_gpu) {
      find_accesses(stretch);
      find_edges(stretch);
    }
    first = end;
  }
}

void Tape::find_accesses(Stretch& stretch) {
  std::map<const ArrayState*, std::size_t> places;
  std::vector<const Entry*> first_users;
  for (const Entry& entry : stretch.entries) {
    stretch.priority = std::max(stretch.priority, entry.priority);
    for (const Request& request : entry.requests) {
      if (request.box.empty()) continue;
      const auto [place, is_new] = places.emplace(request.array, stretch.requests.size());
      if (is_new) {
        stretch.requests.push_back(request);
        first_users.push_back(&entry);
        continue;
      }
      Request& joint = stretch.requests[place->second];
      const bool only_reads = joint.mode == Mode::read && request.mode == Mode::read;
      const bool reads_beside_write =
          request.mode != Mode::write && &entry == first_users[place->second];
      const bool set_first =
          joint.mode == Mode::write && joint.box.contains(request.box) && !reads_beside_write;
      if (!only_reads && !set_first) joint.mode = Mode::update;
      joint.box = hull(joint.box, request.box);
    }
  }
  for (const Request& request : stretch.requests) {
    stretch.element_sizes.push_back(request.array->host->element_size);
    if (request.array->origin == Origin::adopted) continue;
    stretch.bytes += request.box.size() * stretch.element_sizes.back();
  }
}

void Tape::find_edges(Stretch& stretch) {
  std::map<const ArrayState*, History> histories;
  std::deque<Operation> nodes;
  for (Entry& entry : stretch.entries) {
    Operation& node = nodes.emplace_back();
    node.id = nodes.size();
    for (const Request& request : entry.requests) {
      if (request.box.empty()) continue;
      History& history =
          histories.try_emplace(request.array, request.array->host->box, false).first->second;
      history.record(node, request.box, request.mode != Mode::read);
    }
    for (const OperationRef ref : node.after) entry.after.push_back(static_cast<int>(ref.id - 1));
  }
}

void Tape::replay(bool singly, const Submit& submit) {
  if (std::ranges::any_of(users_arrays_, &std::weak_ptr<ArrayState>::expired)) {
    throw std::logic_error("a borrowed or adopted array of this recording no longer exists");
  }
  const std::shared_ptr<Tape> tape = shared_from_this();
  for (Stretch& stretch : stretches_) {
    if (stretch.entries[0].on_gpu && !singly && stretch.bytes <= core_->device_budget()) {
      forward<true>(submit, {"replay", stretch.priority}, stretch.requests,
                    [tape, &stretch](Stream stream, const Binding* bindings) {
                      tape->launch(stretch, stream, bindings);
                    });
      continue;
    }
    for (const Entry& entry : stretch.entries) {
      const auto run = [tape, &entry](Stream stream, const Binding* bindings) {
        entry.on_gpu ? entry.body->run_on_gpu(stream, bindings) : entry.body->run_on_cpu(bindings);
      };
      const Label label(entry.name, entry.priority);
      entry.on_gpu ? forward<true>(submit, label, entry.requests, run)
                   : forward<false>(submit, label, entry.requests, run);
    }
  }
}

void Tape::launch(Stretch& stretch, Stream stream, const Binding* bindings) const {
  const std::span now(bindings, stretch.requests.size());
  // An array that was evicted comes back at another address.
  if (!stretch.graph || !std::ranges::equal(now, stretch.bindings, same_memory)) {
    stretch.graph = nullptr;
    std::unique_ptr<GpuGraph> graph = core_->gpu()->create_graph();
    const auto places = positions(stretch.requests);
    for (const Entry& entry : stretch.entries) {
      Bindings own;
      for (const Request& request : entry.requests) {
        const int place = request.box.empty() ? -1 : places.at(request.array);
        own.push_back(place < 0 ? Binding{.box = request.box}
                                : narrow(now[place], request.box, stretch.element_sizes[place]));
      }
      try {
        graph->add(*entry.body, own.begin(), entry.priority, entry.after);
      } catch (...) {
        throw TaskError(entry.name, std::current_exception());
      }
    }
    stretch.graph = std::move(graph);
    stretch.bindings.assign(now.begin(), now.end());
  }
  stretch.graph->launch(stream);
}

}  // namespace plait::detail
