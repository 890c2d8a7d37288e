// The happens-before checker. It knows nothing of the planner: it reads a log of what was done.
#pragma once

#include <string>
#include <vector>

#include "runtime/harness/jobs.hpp"

namespace plait::test {

struct Touch {
  int array;
  int memory;  // one allocation, on the host or the device
  Box box;
  Mode mode;
};

struct Deed {
  enum class Kind : std::uint8_t { task, copy, allocate, free };

  Kind kind = Kind::task;
  std::vector<Touch> touches;  // of a copy: the source, then the target
  Index budget = 0;            // elements that it takes or gives back
  int awaits_array = -1;       // it must follow every earlier task on this array
  int awaits_deed = -1;
};

struct Entry {
  enum class Action : std::uint8_t {
    plan,     // the host thinks of the deed, knowing of all that have ended
    start,    // the deed is put on `lane`, or starts on the host if that is -1
    end,      // the host takes the deed to have ended
    record,   // `mark` on `lane`
    wait,     // `lane` for `mark`
    observe,  // the host sees that `mark` was reached
  };

  Action action;
  int deed = -1;
  int lane = -1;
  int mark = -1;
  std::vector<int> held_for;  // start: the deeds that it was told to wait for, ended or not
};

struct Log {
  std::vector<Deed> deeds;  // in program order
  std::vector<Entry> entries;
  Index budget = 0;
};

// Each of these describes the first violation, and is empty if there is none.

/// Overlapping accesses of which one writes are ordered, waits wait, and the budget holds.
std::string find_race(const Log& log);
/// In program order, every task reads what the last task before it wrote.
std::string find_stale_read(const Log& log);
/// Tasks are ordered only if a chain of conflicts joins them.
std::string find_needless_order(const Log& log);

}  // namespace plait::test
