#include "plait/runtime/plan/operation.hpp"

namespace plait::detail {

void Operation::take_body(const BodySource& source) {
  body_is_inline = source.bytes <= sizeof body_storage && source.alignment <= 16;
  body = source.move_to(source.body, body_is_inline ? body_storage : nullptr);
}

void Operation::drop_body() {
  if (body == nullptr) return;
  if (body_is_inline) {
    body->~Body();
  } else {
    delete body;
  }
  body = nullptr;
}

void Operation::prefetch() const {
  for (std::size_t offset = 0; offset < sizeof(Operation); offset += 64) {
    prefetch_to_write(reinterpret_cast<const char*>(this) + offset);
  }
}

Operation& OperationPool::acquire(Kind kind, Place place, const Label& label) {
  constexpr auto relaxed = std::memory_order_relaxed;
  if (spare_ == nullptr) spare_ = returned_.exchange(nullptr, std::memory_order_acquire);
  Operation& operation = spare_ != nullptr ? *spare_ : operations_.emplace_back();
  if (spare_ != nullptr) spare_ = spare_->next;
  if (spare_ != nullptr) spare_->prefetch();

  operation.id = 0;
  operation.kind = kind;
  operation.place = place;
  operation.priority = label.priority;
  operation.timed = label.is_timed;
  operation.always_runs = false;
  operation.name.assign(label.name);
  operation.after.clear();
  operation.uses.clear();
  operation.interest.store(0, relaxed);
  operation.holders.store(1, relaxed);
  operation.cancel_requested.store(false, relaxed);
  operation.granted.store(false, relaxed);
  operation.outcome.store(Outcome::pending, relaxed);
  operation.verdict = Outcome::succeeded;
  operation.seconds = 0;
  return operation;
}

void OperationPool::release(Operation& operation) {
  if (operation.holders.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (operation.error) operation.error = nullptr;
  operation.next = returned_.load(std::memory_order_relaxed);
  while (!returned_.compare_exchange_weak(operation.next, &operation, std::memory_order_release,
                                          std::memory_order_relaxed)) {
  }
}

}  // namespace plait::detail
