// Nested work: jobs that spawn jobs, on the GPU with no return to the host, or on CPU threads.
#pragma once

#include "plait/patterns/library_call.hpp"
#include "plait/patterns/nested/job.hpp"

namespace plait {
namespace detail {

/// Runs the users' code for a Worker. `call(job, running, i)` adds the task's views.
template <class Call, class Root, class... Others>
struct Dispatcher {
  using Types = JobTypes<Root, Others...>;

  PLAIT_HD void start(const Worker& worker) const {
    if (const BlockId id = Types::create(worker, root, root_items, 0, 0)) {
      worker.make_ready(id, worker.tree().record(id).is_wide);
    }
  }

  static PLAIT_HD bool is_for_teams(int type) { return Types::is_for_teams(type); }

  PLAIT_HD int run(const Worker& worker, BlockId id, Range items, bool is_wide) {
    const JobRecord& record = worker.tree().record(id);
    int spawned = 0;
    const auto run_as = [&]<class Job>(const Job* stored) {
      if (record.type != Types::template number_of<Job>()) return false;
      const bool shared = is_wide && !is_team_job<Job>;
      // On the GPU a copy, and all that follows from it, would crowd the registers.
      const std::conditional_t<Worker::on_gpu, const Job&, Job> job = *stored;
      PLAIT_ROLLED
      for (Index i = items.begin + (shared ? Team::rank() : 0); i < items.end;
           i += shared ? Team::size() : 1) {
        RunningJob<Types, is_team_job<Job>> running(worker, team, id, record.depth);
        call(job, running, i);
        spawned += running.spawned();
      }
      return true;
    };
    const void* data = &record + 1;
    static_cast<void>(run_as(static_cast<const Root*>(data)) ||
                      (run_as(static_cast<const Others*>(data)) || ...));
    return spawned;
  }

  const Root& root;
  Index root_items;
  Call call;
  Team team;
};

template <class... Jobs>
struct JobList {};

template <class... Others, class Root, class... T>
PLAIT_HD void work_on_tree(JobList<Others...> /*others*/, const Tree& tree, Desk& desk,
                           Team::Scratch* scratch, int number, const Root& root, Index items,
                           const View<T>&... views) {
  const auto call = [&](const auto& job, auto& running, Index i) { job(running, i, views...); };
  Worker(tree, desk, number)
      .run(Dispatcher<decltype(call), Root, Others...>{root, items, call, Team(scratch)});
}

#ifdef __CUDACC__
/// For each multiprocessor. With more, the registers left for a team's sort are too few.
inline constexpr int most_blocks_each = 4;

template <class List, class Root, class... T>
__global__ void __launch_bounds__(Team::gpu_size, most_blocks_each)
    tree_kernel(const __grid_constant__ Tree tree, const __grid_constant__ Root root, Index items,
                View<T>... views) {
  __shared__ Desk desk;
  __shared__ Team::Scratch scratch;
  work_on_tree(List{}, tree, desk, &scratch, blockIdx.x, root, items, views...);
}
#endif

template <class CompiledForGpu, class Root, class List, class... T>
class TreeBody final : public Body {
 public:
  static constexpr bool on_cpu = true;
  static constexpr bool on_gpu = CompiledForGpu::value;

  TreeBody(TreePlan plan, int threads, const Root& root, Index items)
      : plan_(std::move(plan)), threads_(threads), root_(root), items_(items) {}

  // The tree's memory is the last access.

  void run_on_cpu(const Binding* bindings) override {
    void* memory = std::memset(bindings[sizeof...(T)].data, 0, plan_.zeroed_bytes());
    const Tree tree = plan_.place(memory, threads_);
    const auto work = [&](const View<T>&... views) {
      parallel_for({0, threads_}, [&](Range numbers) {
        try {
          Desk desk;
          Team::Scratch scratch;
          work_on_tree(List{}, tree, desk, &scratch, numbers.begin, root_, items_, views...);
        } catch (...) {
          tree.fail(TreeStatus::threw);
          throw;
        }
      });
    };
    call_with_views<T...>(work, bindings);
    if (tree.traced) std::memcpy(tree.note->depths, tree.state->depths, sizeof tree.note->depths);
  }

#ifdef __CUDACC__
  void run_on_gpu(Stream stream, const Binding* bindings) override {
    const auto kernel = tree_kernel<List, Root, T...>;
    int device = 0, multiprocessors = 0, blocks_each = 0;
    check(cudaGetDevice(&device));
    check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, kernel, Team::gpu_size, 0));
    void* memory = bindings[sizeof...(T)].data;
    const Tree tree = plan_.place(memory, multiprocessors * lesser(blocks_each, most_blocks_each));
    check(cudaMemsetAsync(memory, 0, plan_.zeroed_bytes(), stream));
    const auto launch = [&](const View<T>&... views) {
      kernel<<<tree.workers, Team::gpu_size, 0, stream>>>(tree, root_, items_, views...);
    };
    call_with_views<T...>(launch, bindings);
    if (!tree.traced) return;
    check(cudaMemcpyAsync(tree.note->depths, tree.state->depths, sizeof tree.note->depths,
                          cudaMemcpyDefault, stream));
  }
#endif

  void list_alarms(std::vector<const int*>& alarms) const override {
    alarms.push_back(plan_.alarm());
  }
  void conclude(std::vector<Phase>& phases) override { plan_.conclude(phases); }

 private:
  TreePlan plan_;
  int threads_;
  Root root_;
  Index items_;
};

}  // namespace detail

/// One task that runs `root` for each of `items` items, and every job that comes of it. A job is a
/// struct with `PLAIT_HD void operator()(auto& job, Index i, views...) const`; `job` is a
/// RunningJob. `Others` are the types besides the root's that may be spawned.
template <class... Others, class Root, class... T, class Compiler = detail::Compiler>
Task run_jobs(Context& ctx, const Label& label, const JobLimits& limits, const Root& root,
              Index items, const Access<T>&... accesses) {
  detail::TreePlan plan(ctx, limits, std::max({sizeof(Root), sizeof(Others)...}),
                        Compiler::value && ctx.has_gpu());
  const Array<std::byte> memory = ctx.array<std::byte>(plan.bytes());
  detail::TreeBody<Compiler, Root, detail::JobList<Others...>, T...> body(
      std::move(plan), ctx.threads(), root, items);
  return ctx.submit(label, body, accesses..., memory.write());
}

}  // namespace plait
