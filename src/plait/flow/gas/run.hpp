#pragma once

#include "plait/flow/gas/case.hpp"

namespace plait::flow {

struct FlowOptions {
  std::filesystem::path folder;  // for plot files, pictures and the checkpoint; or none
  bool resume = false;           // from the folder's checkpoint
  bool force = false;            // removes an earlier run's files
  Index memory = 0;              // bytes for the pool of blocks
  /// Called on the calling thread. If it throws, a checkpoint is written and the exception goes on.
  std::function<void(const char* stage, double share)> progress;
};

/// The state at `problem.until`. Steps end on each output's time, with or without a folder.
Snapshot run_flow(Context& ctx, const Case& problem, const FlowOptions& options = {});

/// `automatic` becomes the CPU for a case that would end before CUDA had started.
Device device_for(const Case& problem, Device wanted);

}  // namespace plait::flow
