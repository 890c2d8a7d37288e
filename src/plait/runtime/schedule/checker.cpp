#include "plait/runtime/schedule/checker.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "plait/runtime/errors.hpp"

namespace plait::detail {
namespace {

/// Writes through raw pointers are caught this far from a declared box.
constexpr Index margins[max_axes] = {1024, 2, 2, 2};

/// While it lives, a fatal signal names the task before it ends the process.
class CrashNotice {
 public:
  explicit CrashNotice(const std::string& task) {
    const std::lock_guard lock(mutex);
    std::snprintf(text, sizeof text, "plait: task '%.900s' crashed\n", task.c_str());
    if (users++ > 0) return;
    struct sigaction action{};
    action.sa_handler = announce;
    for (int i = 0; i < 3; ++i) sigaction(signals[i], &action, &previous[i]);
  }
  CrashNotice(const CrashNotice&) = delete;
  CrashNotice& operator=(const CrashNotice&) = delete;
  ~CrashNotice() {
    const std::lock_guard lock(mutex);
    if (--users == 0) restore();
  }

 private:
  static void restore() {
    for (int i = 0; i < 3; ++i) sigaction(signals[i], &previous[i], nullptr);
  }
  static void announce(int signal) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, text, std::strlen(text));
    restore();
    raise(signal);
  }

  static constexpr int signals[3] = {SIGSEGV, SIGBUS, SIGFPE};
  static inline struct sigaction previous[3];
  static inline char text[1024];
  static inline std::mutex mutex;
  static inline int users = 0;
};

/// A part of a replica that the task must leave as it is.
struct Guarded {
  const Replica* replica;
  Box box;
  int access;
  std::vector<std::byte> before;
};

std::vector<Guarded> guarded_parts(const Operation& task) {
  std::vector<Guarded> parts;
  for (int i = 0; i < task.uses.size(); ++i) {
    const Use& use = task.uses[i];
    if (use.replica == nullptr) continue;
    Box around = use.box;
    for (int axis = 0; axis < max_axes; ++axis) {
      around[axis] = {around[axis].begin - margins[axis], around[axis].end + margins[axis]};
    }
    BoxMap<bool> writable(intersection(around, use.replica->box));
    for (const Use& other : task.uses) {
      if (other.replica == use.replica && other.writes()) {
        writable.assign(intersection(other.box, writable.bounds()), true);
      }
    }
    writable.visit(writable.bounds(), [&](const Box& cell, bool may_change) {
      if (!may_change) parts.push_back({use.replica, cell, i});
    });
  }
  return parts;
}

bool is_one_stretch(const Box& part, const Box& array) {
  return Transfer::between(narrow(dense_binding(nullptr, array), part, 0, array),
                           dense_binding(nullptr, part), 1)
             .width == part.size();
}

void finish_stream(Gpu* gpu, Stream stream) {
  if (gpu == nullptr) return;
  gpu->check_launch();
  const Event event = gpu->create_event(false);
  gpu->record(event, stream);
  gpu->synchronize(event);
}

std::vector<std::byte> contents(const Guarded& part, Gpu* gpu, Stream stream) {
  const Index element_size = part.replica->element_size;
  std::vector<std::byte> bytes(part.box.size() * element_size);
  const auto transfer = Transfer::between(part.replica->bind(part.box),
                                          dense_binding(bytes.data(), part.box), element_size);
  gpu != nullptr ? gpu->copy(transfer, stream) : transfer.copy_on_host();
  finish_stream(gpu, stream);
  return bytes;
}

/// Such as "(3, 4)", with as many axes as the array has.
std::string index_text(const Index* at, const Box& box) {
  int axes = max_axes;
  while (axes > 1 && at[axes - 1] == 0 && box[axes - 1] == Range{0, 1}) --axes;
  return fmt::format("({})", fmt::join(at, at + axes, ", "));
}

void compare(const Operation& task, const Guarded& part, const std::vector<std::byte>& after) {
  const auto difference = std::ranges::mismatch(part.before, after).in2;
  if (difference == after.end()) return;
  Index element = (difference - after.begin()) / part.replica->element_size;
  Index at[max_axes];
  Box point;
  for (int axis = 0; axis < max_axes; element /= part.box[axis++].size()) {
    at[axis] = part.box[axis].begin + element % part.box[axis].size();
    point[axis] = {at[axis], at[axis] + 1};
  }
  const Box& declared = task.uses[part.access].box;
  throw Error(fmt::format("it wrote element {} of the array in access {}, {}",
                          index_text(at, declared), part.access + 1,
                          declared.contains(point) ? "which it declared only to read"
                                                   : "outside its range " + to_string(declared)));
}

}  // namespace

void run_checked(const Operation& task, Bindings& bindings, Gpu* gpu, Stream stream) {
  // An empty box has no element to send a stray index to, so it gets some room here.
  constexpr Index spare_bytes = 4096;
  const Index bytes = spare_bytes + bindings.size() * Index{sizeof(StrayIndex)};
  const std::shared_ptr<void> notes =
      gpu != nullptr ? gpu->allocate_pinned(bytes) : std::make_shared<std::byte[]>(bytes);
  std::memset(notes.get(), 0, bytes);
  auto* strays = reinterpret_cast<StrayIndex*>(static_cast<std::byte*>(notes.get()) + spare_bytes);
  for (int i = 0; i < bindings.size(); ++i) {
    bindings[i].stray = strays + i;
    if (const Replica* replica = task.uses[i].replica;
        replica != nullptr && !is_one_stretch(bindings[i].box, replica->array_box)) {
      bindings[i].first = -all.end / 2;  // so that v[i] is always outside
    }
    if (bindings[i].data == nullptr) bindings[i].data = notes.get();
  }

  std::vector<Guarded> parts = guarded_parts(task);
  for (Guarded& part : parts) part.before = contents(part, gpu, stream);
  if (gpu != nullptr) {
    task.body->run_on_gpu(stream, bindings.begin());
    finish_stream(gpu, stream);
  } else {
    const CrashNotice notice(task.name);
    task.body->run_on_cpu(bindings.begin());
  }

  for (int i = 0; i < bindings.size(); ++i) {
    if (strays[i].seen == 0) continue;
    throw Error(fmt::format("it used index {} of access {}, outside its range {}",
                            index_text(strays[i].at, bindings[i].box), i + 1,
                            to_string(bindings[i].box)));
  }
  for (const Guarded& part : parts) compare(task, part, contents(part, gpu, stream));
}

}  // namespace plait::detail
