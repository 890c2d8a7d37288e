#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "plait/runtime/backend/gpu.hpp"

namespace plait::detail {

/// Small pieces of pinned memory. They are reused, since pinning is slow and unpinning waits for
/// the GPU.
class Notes : public std::enable_shared_from_this<Notes> {
 public:
  /// Without a GPU the memory is ordinary.
  explicit Notes(Gpu* gpu) : gpu_(gpu) {}

  std::shared_ptr<void> take();

 private:
  Gpu* gpu_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<void>> pages_;
  std::vector<void*> spare_;
};

}  // namespace plait::detail
