#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "plait/runtime/context.hpp"

namespace plait {

/// Contexts that are opened when first needed and then kept. Any thread may use it.
class ContextCache {
 public:
  /// Jobs that ask for the same device, threads and budget share a context.
  std::shared_ptr<Context> get(const ContextOptions& options);
  /// Whether CUDA's start has been paid for.
  bool has_gpu() const;
  /// A context ends, and gives back its memory, once no job uses it.
  void clear();

 private:
  struct Entry {
    ContextOptions options;
    std::shared_ptr<Context> context;
  };

  mutable std::mutex mutex_;
  std::optional<Entry> cpu_, any_;
};

}  // namespace plait
