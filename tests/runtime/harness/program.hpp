// Seeded random task programs.
#pragma once

#include <vector>

#include "plait/runtime/task.hpp"
#include "runtime/harness/jobs.hpp"

namespace plait::test {

enum class Storage : std::uint8_t { owned, owned_pinned, borrowed, borrowed_pinned, adopted };

inline bool is_users(Storage storage) { return storage >= Storage::borrowed; }

struct Declared {
  int array;
  Box box;
  Mode mode;
};

struct Instruction {
  enum class Action : std::uint8_t {
    create,      // drops the array in the slot, if any, and makes one of the box `accesses[0]`
    task,        //
    access,      // a scoped access
    wait_task,   // for the instruction numbered `target`
    wait_array,  // in slot `target`. After these two, the user changes the memory that is theirs.
    wait_all,    //
    record,      // the tasks in `body`
    replay,      // the last recording, whose tasks are in `body`
  };

  Action action;
  std::vector<Declared> accesses;
  int target = 0;
  Storage storage = Storage::owned;
  bool on_gpu = false;
  Priority priority = Priority::normal;
  Word salt = 0;
  bool throws = false;
  std::vector<Instruction> body;
};

using Program = std::vector<Instruction>;

inline constexpr int array_slots = 4;
inline constexpr Index most_elements = 81;  // of one array

/// What many programs in a row share, so that one context serves them.
struct Setting {
  static constexpr Index programs = 40;
  explicit Setting(Index seed);

  Index budget;  // elements
  int streams;
  int threads;
  bool traced;
  bool checked;
};

/// No task in it needs more than its setting's budget, or reads what was never written.
Program random_program(Index seed);

/// The same, but of tasks alone once its arrays are made.
Program random_program_without_waits(Index seed);

/// The seeds to try: `count` from 0, or PLAIT_TEST_PROGRAMS from PLAIT_TEST_SEED.
Range seeds(Index count);

}  // namespace plait::test
