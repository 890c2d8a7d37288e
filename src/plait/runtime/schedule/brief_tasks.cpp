#include "plait/runtime/schedule/brief_tasks.hpp"

#include <typeinfo>

namespace plait::detail {
namespace {

constexpr int seen_before_timing = 32;
/// The events around an empty kernel are about 6 us apart while the GPU waits for each launch.
constexpr double brief_seconds = 15e-6;
/// Kernels may come to take longer or shorter, so all is learnt again after this many.
constexpr int tasks_remembered = 8192;

std::size_t kind_of(const Operation& task, std::size_t likeness) {
  const Body& body = *task.body;
  std::size_t hash = std::hash<std::string>{}(task.name) ^ std::hash<const void*>{}(&typeid(body));
  hash = hash * 1000003 + likeness;
  for (const Use& use : task.uses) hash = hash * 1000003 + use.box.size();
  return hash;
}

}  // namespace

BriefTasks::Advice BriefTasks::consider(const Operation& task) {
  if (task.kind != Kind::task || task.priority != Priority::normal) return Advice::spread;
  if (++considered_ > tasks_remembered) forget();
  const std::optional<std::size_t> likeness = given_up_ ? std::nullopt : task.body->likeness();
  if (!likeness) return Advice::spread;
  const std::size_t kind = kind_of(task, *likeness);
  Record& record = kinds_[kind];
  if (record.brief) return Advice::express;
  // Again at each doubling, in case the first was held up.
  ++record.seen;
  if (record.seen < seen_before_timing || (record.seen & (record.seen - 1)) != 0) {
    return Advice::spread;
  }
  being_timed_[task.id] = kind;
  return Advice::time_it;
}

void BriefTasks::learn(const Operation& task) {
  const auto entry = being_timed_.extract(task.id);
  if (entry && task.verdict == Outcome::succeeded && task.seconds < brief_seconds) {
    kinds_[entry.mapped()].brief = true;
  }
}

void BriefTasks::forget() {
  if (considered_ > 0) *this = {};
}

}  // namespace plait::detail
