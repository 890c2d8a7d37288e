#pragma once

#include <string>

#include "runtime/harness/program.hpp"
#include "runtime/harness/rig.hpp"

namespace plait::test {

/// Runs programs on a context, and beside that one instruction after another on plain memory.
class Interpreter {
 public:
  Interpreter(BackEnd back_end, const Setting& setting, std::uint64_t seed);

  /// Where the two first differ; empty if they never do.
  std::string run(const Program& program);
  /// For a program with no waits, in which tasks may fail. Those that succeed must have read the
  /// right values, and all that the others did not declare to write must be right. If memory ran
  /// out, what they declared to read is in doubt too.
  std::string run_with_failures(const Program& program);
  Rig& rig() { return rig_; }

 private:
  struct Slot {
    Array<Word> array;
    Storage storage = Storage::owned;
    Word* memory = nullptr;  // the user's
    Words expected;
  };

  void reset(const Program& program);
  void carry_out(const Instruction& instruction);
  void create(Slot& slot, const Instruction& instruction);
  Task submit(const Instruction& task, Word* digest);
  Word run_in_order(const Instruction& task);
  void access(const Instruction& instruction);
  void take_back(Slot& slot);
  void scribble(Slot& slot);
  Access<Word> declare(const Declared& declared) const;
  void require(bool holds, const std::string& otherwise);

  Rig rig_;
  Words pageable_;
  Word* pinned_;
  Word* on_device_;
  Word* digests_;
  Slot slots_[array_slots];
  Recording recording_;
  std::vector<Task> tasks_;  // for each instruction so far; most handles are not kept
  std::vector<std::pair<std::size_t, Word>> expected_digests_;
  std::vector<bool> awaited_;
  Word scribbles_ = 0;
  std::string difference_;
};

}  // namespace plait::test
