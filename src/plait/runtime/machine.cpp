#include "plait/runtime/machine.hpp"

#include <sys/resource.h>
#include <tbb/info.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

namespace plait {
namespace {

namespace fs = std::filesystem;

/// The n-th word of a file as a number; 0 for "max" and for what is missing.
double number_in(const fs::path& file, int word = 0) {
  std::ifstream in(file);
  std::string text;
  for (int i = 0; i <= word; ++i) in >> text;
  return in ? std::strtod(text.c_str(), nullptr) : 0;
}

template <class T>
void tighten(T& limit, T candidate) {
  if (candidate > 0 && (limit == 0 || candidate < limit)) limit = candidate;
}

void tighten_by_group(detail::GroupLimits& limits, const fs::path& group) {
  // Version 2 names first, then version 1.
  const auto quota = [&](double runtime, double period) {
    if (period > 0) tighten(limits.cpus, runtime / period);
  };
  quota(number_in(group / "cpu.max"), number_in(group / "cpu.max", 1));
  quota(number_in(group / "cpu.cfs_quota_us"), number_in(group / "cpu.cfs_period_us"));
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    constexpr double unlimited = 0x1p62;
    const double bytes = number_in(group / name);
    if (bytes < unlimited) tighten(limits.memory, static_cast<Index>(bytes));
  }
}

const detail::GroupLimits& own_limits() {
  static const detail::GroupLimits limits = detail::read_group_limits();
  return limits;
}

}  // namespace

detail::GroupLimits detail::read_group_limits(const std::string& root) {
  GroupLimits limits;
  std::ifstream groups(fs::path(root) / "proc/self/cgroup");
  std::string id, controllers, path;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, path)) {
    fs::path group = fs::path(root) / "sys/fs/cgroup" / controllers;
    tighten_by_group(limits, group);
    for (const fs::path& part : fs::path(path).relative_path()) {
      tighten_by_group(limits, group /= part);
    }
  }
  return limits;
}

Index detail::spare_address_space() {
  Index bytes = Index{1} << 62;
  for (const auto& [resource, field] : {std::pair{RLIMIT_AS, 0}, std::pair{RLIMIT_DATA, 5}}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur < rlim_t{1} << 62) {
      const auto pages_used = static_cast<Index>(number_in("/proc/self/statm", field));
      bytes =
          lesser(bytes, static_cast<Index>(limit.rlim_cur) - pages_used * sysconf(_SC_PAGESIZE));
    }
  }
  return bytes;
}

int available_threads() {
  int threads = tbb::info::default_concurrency();  // follows the affinity mask
  tighten(threads, static_cast<int>(std::ceil(own_limits().cpus)));
  return threads;
}

Index available_memory() {
  Index bytes = Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    if (Index kib = 0; word == "MemAvailable:" && info >> kib) tighten(bytes, kib * 1024);
  }
  tighten(bytes, own_limits().memory);
  tighten(bytes, greater(detail::spare_address_space() / 2, 1));  // the rest is for threads
  return bytes;
}

}  // namespace plait
