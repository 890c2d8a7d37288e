#include "plait/local/jobs/context_cache.hpp"

namespace plait {

std::shared_ptr<Context> ContextCache::get(const ContextOptions& options) {
  const std::lock_guard lock(mutex_);
  std::optional<Entry>& entry = options.device == Device::cpu ? cpu_ : any_;
  if (!entry || entry->options.threads != options.threads ||
      entry->options.device_memory != options.device_memory ||
      (options.device == Device::gpu && !entry->context->has_gpu())) {
    entry.reset();  // first, so that the new budget has the old context's memory
    entry = Entry{options, std::make_shared<Context>(options)};
  }
  return entry->context;
}

bool ContextCache::has_gpu() const {
  const std::lock_guard lock(mutex_);
  return any_ && any_->context->has_gpu();
}

void ContextCache::clear() {
  const std::lock_guard lock(mutex_);
  cpu_.reset();
  any_.reset();
}

}  // namespace plait
