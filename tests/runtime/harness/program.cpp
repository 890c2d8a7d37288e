#include "runtime/harness/program.hpp"

#include <cstdlib>
#include <string>

#include "runtime/harness/random.hpp"

namespace plait::test {
namespace {

using Action = Instruction::Action;

class Generator {
 public:
  explicit Generator(Index seed)
      : random_(seed), budget_(Setting(seed).budget), host_odds_(random_.from(2, 8)) {}

  Program generate() {
    for (int slot = 0; slot < array_slots; ++slot) create(slot);
    for (Index left = random_.from(5, 40); left > 0; --left) {
      random_.one_in(5) ? interrupt() : program_.push_back(task());
    }
    program_.push_back({Action::wait_all});
    return program_;
  }

 private:
  int any_slot() { return static_cast<int>(random_.below(array_slots)); }

  void create(int slot) {
    constexpr Storage storages[] = {Storage::owned,           Storage::owned,    Storage::owned,
                                    Storage::owned_pinned,    Storage::borrowed, Storage::borrowed,
                                    Storage::borrowed_pinned, Storage::adopted};
    const Box box = shapes_[slot] = random_.one_in(50) ? Extents(0).box : random_.shape();
    const Storage storage = storages_[slot] = storages[random_.below(std::ssize(storages))];
    program_.push_back({Action::create, {{slot, box, Mode::write}}, slot, storage});
    if (!is_users(storage)) program_.push_back(task_with({{slot, box, Mode::write}}));
    recorded_.clear();
  }

  Declared access() {
    const int slot = any_slot();
    Box box = random_.one_in(6) ? shapes_[slot] : random_.part_of(shapes_[slot]);
    if (random_.one_in(40)) box[0].end = box[0].begin;
    constexpr Mode modes[] = {Mode::read, Mode::read, Mode::write, Mode::update};
    return {slot, box, modes[random_.below(std::ssize(modes))]};
  }

  /// On the device, a task's accesses to one array share a box that holds them all.
  bool fits(const std::vector<Declared>& accesses) const {
    Index needed = 0;
    for (int slot = 0; slot < array_slots; ++slot) {
      Box joint = Extents(0).box;
      for (const Declared& one : accesses) {
        if (one.array != slot || one.box.empty()) continue;
        joint = joint.empty() ? one.box : hull(joint, one.box);
      }
      if (storages_[slot] != Storage::adopted) needed += joint.size();
    }
    return needed <= budget_;
  }

  Instruction task_with(std::vector<Declared> accesses) {
    Instruction made{Action::task, std::move(accesses)};
    made.on_gpu = !random_.one_in(host_odds_) && fits(made.accesses);
    if (random_.one_in(4)) made.priority = static_cast<Priority>(random_.below(priority_count));
    made.salt = static_cast<Word>(random_.below(1 << 30));
    return made;
  }

  Instruction task() {
    std::vector<Declared> accesses(random_.from(1, random_.from(1, Mix::most_views)));
    for (Declared& one : accesses) one = access();
    return task_with(std::move(accesses));
  }

  void interrupt() {
    switch (random_.below(8)) {
      case 0:
        return create(any_slot());
      case 1:
        return program_.push_back({Action::access, {access()}});
      case 2:
        return program_.push_back(
            {Action::wait_task, {}, static_cast<int>(random_.below(std::ssize(program_)))});
      case 3:
        return program_.push_back({Action::wait_array, {}, any_slot()});
      case 4:
        return program_.push_back({Action::wait_all});
      default:
        return replay();
    }
  }

  void replay() {
    if (recorded_.empty()) {
      for (Index left = random_.from(1, 6); left > 0; --left) recorded_.push_back(task());
      program_.push_back({.action = Action::record, .body = recorded_});
    }
    program_.push_back({.action = Action::replay, .body = recorded_});
  }

  Random random_;
  Index budget_;
  Index host_odds_;
  Box shapes_[array_slots];
  Storage storages_[array_slots] = {};
  Program recorded_;
  Program program_;
};

Index number_from(const char* variable, Index otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoll(text) : otherwise;
}

}  // namespace

Setting::Setting(Index seed) {
  constexpr Index budgets[] = {16, 30, 60, 120, 1000};
  constexpr int stream_counts[] = {1, 2, 4, 64};
  // Coprime periods, so that the choices meet in every way.
  const Index number = seed / programs;
  budget = budgets[number % 5];
  streams = stream_counts[number % 4];
  threads = 1 + static_cast<int>(number % 3);
  traced = number % 7 == 6;
  checked = number % 11 == 10;
}

Program random_program(Index seed) { return Generator(seed).generate(); }

Program random_program_without_waits(Index seed) {
  Program program;
  int arrays = 0;
  for (const Instruction& instruction : random_program(seed)) {
    const bool creates = instruction.action == Action::create;
    if (creates && ++arrays > array_slots) break;
    if (creates || instruction.action == Action::task) program.push_back(instruction);
  }
  return program;
}

Range seeds(Index count) {
  const Index first = number_from("PLAIT_TEST_SEED", 0);
  return {first, first + number_from("PLAIT_TEST_PROGRAMS", count)};
}

}  // namespace plait::test
