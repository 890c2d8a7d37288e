// What this process may use of the machine.
#pragma once

#include <string>
#include <vector>

#include "plait/runtime/portable.hpp"

namespace plait {

/// CPUs that the process may run on, cut to its container's quota.
int available_threads();

/// Bytes of host memory that are free for the process, within its own and its container's limits.
Index available_memory();

struct GpuInfo {
  std::string name;
  int major = 0;  // compute capability
  int minor = 0;
  int multiprocessors = 0;
  Index memory = 0;
};

/// The visible GPUs; a context uses the calling thread's current one. Throws NoGpu if there is
/// none.
std::vector<GpuInfo> find_gpus();

namespace detail {

/// The tightest limits of a process's control groups and their parents. Zero means none.
struct GroupLimits {
  double cpus = 0;
  Index memory = 0;
};

/// Bytes left under `ulimit -v` and `-d`, by which some schedulers limit memory.
Index spare_address_space();

/// Reads /proc/self/cgroup and /sys/fs/cgroup below `root`.
GroupLimits read_group_limits(const std::string& root = "/");

}  // namespace detail
}  // namespace plait
