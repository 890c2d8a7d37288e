#include "plait/runtime/backend/notes.hpp"

#include <cstring>

#include "plait/runtime/context.hpp"

namespace plait::detail {

std::shared_ptr<void> Notes::take() {
  if (gpu_ == nullptr) return std::make_shared<std::uint64_t[]>(note_bytes / sizeof(std::uint64_t));
  constexpr Index notes_per_page = 64;
  std::unique_lock lock(mutex_);
  if (spare_.empty()) {
    const auto& page = pages_.emplace_back(gpu_->allocate_pinned(notes_per_page * note_bytes));
    spare_.reserve(pages_.size() * notes_per_page);  // so that giving one back cannot fail
    for (Index i = 0; i < notes_per_page; ++i) {
      spare_.push_back(static_cast<std::byte*>(page.get()) + i * note_bytes);
    }
  }
  void* note = std::memset(spare_.back(), 0, note_bytes);
  spare_.pop_back();
  lock.unlock();
  return {note, [notes = shared_from_this()](void* spent) {
            const std::lock_guard guard(notes->mutex_);
            notes->spare_.push_back(spent);
          }};
}

}  // namespace plait::detail
