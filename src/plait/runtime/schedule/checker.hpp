#pragma once

#include "plait/runtime/backend/gpu.hpp"
#include "plait/runtime/plan/replica.hpp"

namespace plait::detail {

/// Checking mode: runs a task, with no other running, and throws if it indexed a view outside its
/// box or changed anything in or near its boxes that it did not declare to write. `gpu` is null for
/// a CPU task, whose crash is reported on stderr.
void run_checked(const Operation& task, Bindings& bindings, Gpu* gpu, Stream stream);

}  // namespace plait::detail
