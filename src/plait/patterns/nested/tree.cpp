#include "plait/patterns/nested/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "plait/patterns/nested/desk.hpp"

namespace plait::detail {
namespace {

static_assert(sizeof(TreeNote) <= note_bytes);

constexpr Index line = 128;
/// A thread's lists of free records and blocks have cache lines of their own on the CPU.
constexpr Index cpu_shards_per_thread = 16;
/// At most. If there are more, each keeps fewer spare records.
constexpr Index usual_gpu_workers = 1024;

std::string depth_name(int row) {
  if (row < DepthTimes::exact) return fmt::format("depth {}", row);
  const Index first = Index{DepthTimes::exact} << (row - DepthTimes::exact);
  return fmt::format("depths {} to {}", first, 2 * first - 1);
}

}  // namespace

TreePlan::TreePlan(Context& ctx, const JobLimits& limits, Index job_bytes, bool on_gpu)
    : limits_(limits), note_(ctx.note()) {
  shape_.record_units = ceil_div(Index{sizeof(JobRecord)} + job_bytes, Heap::unit);
  const Index units_per_job = shape_.record_units + 1;
  const Index share = on_gpu ? ctx.device_budget() / 8 : Index{1} << 30;
  if (limits.jobs == 0)
    limits_.jobs = std::clamp<Index>(share / Heap::unit / units_per_job, 1, 1 << 22);
  if (limits.pool_bytes == 0) limits_.pool_bytes = lesser(share, 256 << 20);
  if (limits.queue_slots == 0) limits_.queue_slots = on_gpu ? lesser(limits_.jobs, 1 << 16) : 1024;
  if (limits_.jobs < 0 || limits_.jobs > Heap::most_units / units_per_job ||
      limits_.pool_bytes < 0 || limits_.pool_bytes / Heap::unit > Heap::most_units ||
      limits_.queue_slots < 0 || limits_.queue_slots > 1 << 28) {
    throw std::invalid_argument(fmt::format(
        "JobLimits cannot be negative, or above {} jobs, 64 GiB of pool or 2^28 queue slots",
        Heap::most_units / units_per_job));
  }

  // Few enough that searching them all, once nothing new is left, is quick.
  const auto shards = [&](Index blocks, Index most) {
    return std::clamp<Index>(blocks / 16, 1, on_gpu ? most : ctx.threads() * cpu_shards_per_thread);
  };
  // What workers keep for themselves comes on top, so that the limit is never met early.
  spare_records_ =
      std::min({limits_.jobs / 16, Heap::most_units / units_per_job - limits_.jobs,
                Index{SpareRecords::capacity} * (on_gpu ? usual_gpu_workers : ctx.threads())});
  shape_.records.units = (limits_.jobs + spare_records_) * units_per_job;
  shape_.records.shards = shards(limits_.jobs, 1 << 16);
  shape_.pool.units = limits_.pool_bytes / Heap::unit;
  shape_.pool.classes = std::bit_width(shape_.pool.units | 1);
  shape_.pool.shards = shards(static_cast<Index>(shape_.pool.units / 64), 1 << 12);
  for (JobQueue& queue : shape_.queues) queue.capacity = limits_.queue_slots;
  shape_.note = static_cast<TreeNote*>(note_.get());
  shape_.traced = ctx.is_traced();
  lay_out(0, &zeroed_bytes_, &bytes_);
}

Tree TreePlan::lay_out(std::uintptr_t address, Index* zeroed_bytes, Index* bytes) const {
  Tree tree = shape_;
  Index offset = -address % line;
  const auto take = [&]<class T>(T*& pointer, Index count) {
    pointer = reinterpret_cast<T*>(address + offset);  // NOLINT(performance-no-int-to-ptr)
    offset += round_up(count * Index{sizeof(T)}, line);
  };
  take(tree.state, 1);
  for (JobQueue& queue : tree.queues) take(queue.slots, queue.capacity);
  for (Heap* heap : {&tree.records, &tree.pool})
    take(heap->lists, Index{heap->shards} * heap->classes);
  *zeroed_bytes = offset + line;
  for (Heap* heap : {&tree.records, &tree.pool}) take(heap->start, heap->units * Heap::unit);
  *bytes = offset + line;
  return tree;
}

Tree TreePlan::place(void* memory, int workers) const {
  Index ignored = 0;
  Tree tree = lay_out(reinterpret_cast<std::uintptr_t>(memory), &ignored, &ignored);
  tree.records.used = &tree.state->records_used;
  tree.pool.used = &tree.state->pool_used;
  for (int i = 0; i < 2; ++i) tree.queues[i].counters = &tree.state->counters[i];
  tree.workers = workers;
  tree.spares_each = static_cast<int>(lesser(spare_records_ / workers, SpareRecords::capacity));
  tree.records.units -= Index{workers} * (tree.spares_each / 2) * (tree.record_units + 1);
  return tree;
}

void TreePlan::conclude(std::vector<Phase>& phases) const {
  TreeNote& note = *shape_.note;
  const std::uint64_t origin = ~note.depths[0].start_inverted;
  for (int row = 0; shape_.traced && row < DepthTimes::rows; ++row) {
    const DepthTimes& times = note.depths[row];
    if (times.end == 0) continue;
    phases.push_back({depth_name(row), row,
                      static_cast<double>(~times.start_inverted - origin) * 1e-9,
                      static_cast<double>(times.end - origin) * 1e-9});
  }
  const auto failure = static_cast<TreeStatus>(swap_in(note.failure, 0));
  if (failure == TreeStatus::out_of_jobs) {
    throw OutOfMemory(
        fmt::format("more than {} jobs were alive at once; raise JobLimits::jobs", limits_.jobs));
  }
  if (failure == TreeStatus::out_of_pool) {
    throw OutOfMemory(
        fmt::format("jobs asked for more than the pool's {} bytes; raise "
                    "JobLimits::pool_bytes",
                    limits_.pool_bytes));
  }
}

}  // namespace plait::detail
