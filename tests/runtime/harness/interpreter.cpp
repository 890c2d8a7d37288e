#include "runtime/harness/interpreter.hpp"

#include <algorithm>

namespace plait::test {
namespace {

using Action = Instruction::Action;

constexpr Index all_elements = array_slots * most_elements;
constexpr Index most_instructions = 128;

ContextOptions options_for(const Setting& setting, BackEnd back_end) {
  return {.threads = setting.threads,
          .device_memory = setting.budget * Index{sizeof(Word)},
          .streams = setting.streams,
          .check = setting.checked && back_end != BackEnd::gpu,  // it takes too long there
          .timeline = setting.traced ? std::optional(Timeline()) : std::nullopt};
}

Mix mix_for(const Instruction& task, Word* digest) {
  Mix mix{.salt = task.salt, .digest = digest};
  for (View<Word>& view : mix.views) view = View<Word>({.box = Extents(0).box});
  for (std::size_t i = 0; i < task.accesses.size(); ++i) mix.modes[i] = task.accesses[i].mode;
  return mix;
}

}  // namespace

Interpreter::Interpreter(BackEnd back_end, const Setting& setting, std::uint64_t seed)
    : rig_(back_end, options_for(setting, back_end), seed),
      pageable_(all_elements),
      pinned_(rig_.pinned(all_elements)),
      on_device_(rig_->has_gpu() ? rig_.on_device(all_elements) : nullptr),
      digests_(rig_.pinned(most_instructions)) {}

void Interpreter::reset(const Program& program) {
  difference_.clear();
  tasks_.clear();
  expected_digests_.clear();
  awaited_.assign(program.size(), false);
  for (const Instruction& instruction : program) {
    if (instruction.action == Action::wait_task) awaited_[instruction.target] = true;
  }
}

std::string Interpreter::run(const Program& program) {
  reset(program);
  for (const Instruction& instruction : program) {
    tasks_.emplace_back();
    carry_out(instruction);
  }
  for (const auto& [number, digest] : expected_digests_) {
    require(digests_[number] == digest, "task " + std::to_string(number) + " read wrong values");
  }
  for (Slot& slot : slots_) {
    require(rig_.values(slot.array.read()) == slot.expected, "an array ends with wrong values");
  }
  return difference_;
}

std::string Interpreter::run_with_failures(const Program& program) {
  reset(program);
  for (const Instruction& instruction : program) {
    const bool is_task = instruction.action == Action::task;
    tasks_.push_back(is_task ? submit(instruction, digests_ + tasks_.size()) : Task{});
    if (!is_task) carry_out(instruction);
  }
  bool threw = false;
  const bool out_of_memory = rig_.ledger().refused_allocation > 0;
  try {
    rig_->wait();
  } catch (const Error&) {
    threw = true;
  }

  Words doubts[array_slots];
  for (int i = 0; i < array_slots; ++i) doubts[i].resize(slots_[i].expected.size());
  for (std::size_t number = 0; number < program.size(); ++number) {
    const Instruction& task = program[number];
    if (task.action != Action::task) continue;
    if (tasks_[number].outcome() == Outcome::succeeded) {
      require(digests_[number] == run_in_order(task) && !task.throws,
              "task " + std::to_string(number) + " should not have succeeded");
      continue;
    }
    require(threw, "a task did not succeed, and the wait said nothing");
    for (const auto& [array, box, mode] : task.accesses) {
      if (mode == Mode::read && !out_of_memory) continue;
      Rig::run(Blend{View<Word>(binding_of(doubts[array].data(), slots_[array].array.box(), box)),
                     0, 1});
    }
  }
  for (int i = 0; i < array_slots; ++i) {
    const Words found = rig_.values(slots_[i].array.read());
    for (std::size_t j = 0; j < found.size(); ++j) {
      require(doubts[i][j] != 0 || found[j] == slots_[i].expected[j], "a sound value was lost");
    }
    slots_[i] = {};
  }
  return difference_;
}

void Interpreter::require(bool holds, const std::string& otherwise) {
  if (holds || !difference_.empty()) return;
  difference_ = "at instruction " + std::to_string(tasks_.size() - 1) + ", " + otherwise;
}

void Interpreter::carry_out(const Instruction& instruction) {
  switch (instruction.action) {
    case Action::create:
      return create(slots_[instruction.target], instruction);
    case Action::task: {
      const std::size_t number = tasks_.size() - 1;
      const Task task = submit(instruction, digests_ + number);
      if (awaited_[number]) tasks_.back() = task;
      expected_digests_.emplace_back(number, run_in_order(instruction));
      return;
    }
    case Action::access:
      return access(instruction);
    case Action::wait_task:
      tasks_[instruction.target].wait();
      for (const auto& [number, digest] : expected_digests_) {
        if (static_cast<int>(number) != instruction.target) continue;
        require(digests_[number] == digest, "the awaited task has not read the right values");
      }
      return;
    case Action::wait_array:
      rig_->wait(slots_[instruction.target].array);
      return take_back(slots_[instruction.target]);
    case Action::wait_all:
      rig_->wait();
      for (Slot& slot : slots_) take_back(slot);
      return;
    case Action::record:
      recording_ = rig_->record([&] {
        for (const Instruction& task : instruction.body) submit(task, nullptr);
      });
      return;
    case Action::replay:
      rig_->replay(recording_);
      for (const Instruction& task : instruction.body) run_in_order(task);
      return;
  }
}

void Interpreter::create(Slot& slot, const Instruction& instruction) {
  recording_ = {};
  slot.array = {};
  take_back(slot);

  const Box& box = instruction.accesses[0].box;
  const Extents extents(box[0].end, box[1].end, box[2].end, box[3].end);
  slot.expected.assign(box.size(), 0);
  slot.storage = instruction.storage;
  if (slot.storage == Storage::adopted && !rig_->has_gpu()) slot.storage = Storage::borrowed;
  if (!is_users(slot.storage)) {
    slot.array = rig_->array<Word>(extents, {.pinned = slot.storage == Storage::owned_pinned});
    return;
  }
  const bool adopted = slot.storage == Storage::adopted;
  Word* const host = slot.storage == Storage::borrowed ? pageable_.data() : pinned_;
  slot.memory = (adopted ? on_device_ : host) + instruction.target * most_elements;
  scribble(slot);
  slot.array = adopted ? rig_->adopt(slot.memory, extents, rig_.stream())
                       : rig_->borrow(slot.memory, extents);
}

/// The memory is the user's again, to read and to change.
void Interpreter::take_back(Slot& slot) {
  if (!is_users(slot.storage) || slot.expected.empty()) return;
  Words found(slot.expected.size());
  if (slot.storage == Storage::adopted) {
    rig_.copy(slot.memory, found.data(), std::ssize(found));
    rig_.synchronize_stream();
  } else {
    std::copy_n(slot.memory, found.size(), found.begin());
  }
  require(found == slot.expected, "the user's memory is not up to date");
  scribble(slot);
}

void Interpreter::scribble(Slot& slot) {
  for (Word& word : slot.expected) word = ++scribbles_;
  if (slot.storage != Storage::adopted) {
    std::ranges::copy(slot.expected, slot.memory);
  } else if (!slot.expected.empty()) {
    rig_.copy(slot.expected.data(), slot.memory, std::ssize(slot.expected));
    rig_.synchronize_stream();
  }
}

Access<Word> Interpreter::declare(const Declared& declared) const {
  const Box& box = declared.box;
  Access<Word> access = slots_[declared.array].array.update(box[0], box[1], box[2], box[3]);
  access.request.mode = declared.mode;
  return access;
}

Task Interpreter::submit(const Instruction& task, Word* digest) {
  // The number of accesses is part of a task's type, so the missing ones are empty.
  Access<Word> accesses[Mix::most_views];
  std::ranges::fill(accesses, slots_[task.accesses[0].array].array.update({0, 0}));
  std::ranges::transform(task.accesses, accesses, [&](const auto& one) { return declare(one); });
  const auto make = [mix = mix_for(task, digest), throws = task.throws](auto... views) {
    if (throws) throw std::range_error("no luck");
    Mix bound = mix;
    std::ranges::copy(std::array{views...}, bound.views);
    return bound;
  };
  const Label label("mix", task.priority);
  const auto& [a, b, c, d] = accesses;
  if (task.on_gpu) return rig_.task(label, make, a, b, c, d);
  return rig_->on_host(label, [make](auto... views) { make(views...)(0); }, a, b, c, d);
}

Word Interpreter::run_in_order(const Instruction& task) {
  Word digest = 0;
  Mix mix = mix_for(task, &digest);
  std::ranges::transform(task.accesses, mix.views, [&](const Declared& one) {
    Slot& slot = slots_[one.array];
    return View<Word>(binding_of(slot.expected.data(), slot.array.box(), one.box));
  });
  mix(0);
  return digest;
}

void Interpreter::access(const Instruction& instruction) {
  const HostAccess<Word> view = rig_->access(declare(instruction.accesses[0]));
  Word digest = 0;
  Mix mix = mix_for(instruction, &digest);
  mix.views[0] = view;
  mix(0);
  require(digest == run_in_order(instruction), "a scoped access sees wrong values");
}

}  // namespace plait::test
