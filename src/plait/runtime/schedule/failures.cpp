#include "plait/runtime/schedule/failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "plait/runtime/errors.hpp"
#include "plait/runtime/plan/replica.hpp"

namespace plait::detail {
namespace {

constexpr std::size_t errors_kept = 64;

bool precedes(OperationId id, const Operation& operation) { return id != 0 && id < operation.id; }

bool is_cancellation(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Cancelled&) {
    return true;
  } catch (...) {
    return false;
  }
}

void keep_first(OperationId& first, OperationId id) {
  if (first == 0 || id < first) first = id;
}

}  // namespace

bool Failures::admit_in_trouble(Operation& task, bool has_run) {
  if (task.always_runs) return true;
  const std::lock_guard lock(mutex_);
  const std::exception_ptr reason = reason_to_drop(task, has_run);
  if (reason) spoil(task, Outcome::cancelled, reason);
  return !reason;
}

std::exception_ptr Failures::reason_to_drop(const Operation& task, bool has_run) const {
  std::exception_ptr reason;
  for (const Operation* prerequisite : task.prerequisites) {
    if (prerequisite != nullptr && !reason) reason = prerequisite->error;
  }
  for (const Use& use : task.uses) {
    const auto spoils = spoils_.find(use.array_id);
    if (spoils == spoils_.end()) continue;
    spoils->second.visit(use.box, [&](const Box&, const Spoil& spoil) {
      const bool conflicts =
          precedes(spoil.written_by, task) || (use.writes() && precedes(spoil.read_by, task));
      if (conflicts && !reason) reason = spoil.error;
    });
  }
  if (reason || has_run || task.place == Place::caller) return reason;
  if (task.id <= cancelled_through_) return cancellation_;
  if (task.cancel_requested.load(std::memory_order_relaxed)) {
    return std::make_exception_ptr(Cancelled(fmt::format("task '{}' was cancelled", task.name)));
  }
  return nullptr;
}

std::vector<Box> Failures::parts_to_copy(Operation& copy) {
  const Use& source = copy.uses[0];
  if (!troubled_.load(std::memory_order_acquire)) return {source.box};
  const std::lock_guard lock(mutex_);
  const auto spoils = spoils_.find(source.array_id);
  if (spoils == spoils_.end()) return {source.box};
  std::vector<Box> parts;
  spoils->second.visit(source.box, [&](const Box& cell, const Spoil& spoil) {
    if (!precedes(spoil.left_unset_by, copy)) parts.push_back(cell);
  });
  return parts;
}

void Failures::fail(Operation& operation, const std::exception_ptr& error, bool fault) {
  const std::lock_guard lock(mutex_);
  if (fault && (unreported_.empty() || unreported_.front() != error)) {
    std::erase(unreported_, error);
    unreported_.insert(unreported_.begin(), error);
  }
  spoil(operation, Outcome::failed, error);
}

void Failures::spoil(Operation& operation, Outcome verdict, const std::exception_ptr& error) {
  operation.verdict = verdict;
  operation.error = error;
  if (operation.place == Place::caller) return;  // its caller throws, and touches nothing
  troubled_.store(true, std::memory_order_release);
  const bool reported = std::ranges::any_of(reports_, [&](const Report& report) {
    return report.error == error && operation.id <= report.through;
  });
  if (!reported && unreported_.size() < (verdict == Outcome::failed ? 2 : 1) * errors_kept &&
      std::ranges::count(unreported_, error) == 0) {
    unreported_.push_back(error);
  }
  if (operation.kind != Kind::task && operation.kind != Kind::copy) return;
  for (const Use& use : operation.uses) {
    if (use.box.empty()) continue;
    auto& spoils = spoils_.try_emplace(use.array_id, Box{{all, all, all, all}}).first->second;
    spoils.update(use.box, [&](const Box&, Spoil& spoil) {
      keep_first(use.writes() ? spoil.written_by : spoil.read_by, operation.id);
      if (use.mode == Mode::write) keep_first(spoil.left_unset_by, operation.id);
      if (!spoil.error) spoil.error = error;
    });
  }
}

void Failures::cancel_through(OperationId id) {
  const std::lock_guard lock(mutex_);
  cancelled_through_ = id;
  cancellation_ = std::make_exception_ptr(Cancelled("the context's tasks were cancelled"));
  troubled_.store(true, std::memory_order_release);
}

void Failures::rethrow(const Operation& operation, OperationId last) {
  if (!operation.error) return;
  {
    const std::lock_guard lock(mutex_);
    std::erase(unreported_, operation.error);
    if (reports_.size() == errors_kept) reports_.erase(reports_.begin());
    reports_.push_back({operation.error, last});
  }
  std::rethrow_exception(operation.error);
}

std::exception_ptr Failures::take_error() {
  if (!troubled_.load(std::memory_order_acquire)) return nullptr;
  const std::lock_guard lock(mutex_);
  // What the user cancelled must not hide what failed.
  std::ranges::stable_partition(unreported_, std::not_fn(is_cancellation));
  std::exception_ptr error = unreported_.empty() ? nullptr : unreported_.front();
  unreported_.clear();
  reports_.clear();
  spoils_.clear();
  troubled_ = false;
  return error;
}

}  // namespace plait::detail
