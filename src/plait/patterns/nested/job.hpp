// What a running job can do.
#pragma once

#include <cstring>
#include <initializer_list>
#include <type_traits>

#include "plait/patterns/nested/worker.hpp"

namespace plait {

/// Names a child to its later siblings, within the call that spawned it.
struct Child {
  detail::BlockId id = 0;
};

namespace detail {

template <class Job>
inline constexpr bool is_team_job = false;
template <class Job>
  requires requires { Job::by_team; }
inline constexpr bool is_team_job<Job> = Job::by_team;

template <class... Jobs>
struct JobTypes {
  static_assert((std::is_trivially_copyable_v<Jobs> && ...), "jobs are copied as bytes");
  static_assert(((alignof(Jobs) <= Heap::unit) && ...));

  template <class Job>
  static constexpr PLAIT_HD int number_of() {
    static_assert((std::is_same_v<Job, Jobs> || ...), "list this type of job in run_jobs<...>");
    int number = 0;
    static_cast<void>(((std::is_same_v<Job, Jobs> || (++number, false)) || ...));
    return number;
  }

  static PLAIT_HD bool is_for_teams(int type) {
    return ((type == number_of<Jobs>() && is_team_job<Jobs>) || ...);
  }

  /// A record that is in no list yet, or 0.
  template <class Job>
  static PLAIT_HD BlockId create(const Worker& worker, const Job& job, Index items, BlockId parent,
                                 int depth) {
    const BlockId id = worker.new_record();
    if (id == 0) return 0;
    JobRecord& record = worker.tree().record(id);
    record = JobRecord{.pending = 1,
                       .parent = parent,
                       .depth = depth,
                       .items = greater(items, 0),
                       .chunk_shift = -1,
                       .type = number_of<Job>()};
    record.is_wide = items > (is_team_job<Job> ? 0 : 1);
    new (&record + 1) Job(job);
    return id;
  }
};

}  // namespace detail

/// The first argument of a job's call. Children start only after that call has returned.
template <class Types, bool by_team>
class RunningJob {
 public:
  PLAIT_HD RunningJob(const detail::Worker& worker, Team& team, detail::BlockId id, int depth)
      : worker_(worker), team_(team), id_(id), depth_(depth) {}

  /// A child that is called for each of `items` items, in any order with its siblings.
  template <class Job>
  PLAIT_HD Child spawn(const Job& job, Index items = 1) {
    return spawn_after({}, job, items);
  }

  /// The same, once these siblings and all their descendants have ended.
  template <class Job>
  PLAIT_HD Child spawn_after(std::initializer_list<Child> siblings, const Job& job,
                             Index items = 1) {
    const detail::BlockId id = Types::create(worker_, job, items, id_, depth_ + 1);
    if (id == 0) return {};
    ++spawned_;
    detail::JobRecord& child = record(id);
    for (const Child sibling : siblings) {
      if (sibling.id == 0) continue;
      ++child.waiting;
      const detail::BlockId edge = worker_.new_record();
      if (edge == 0) break;
      record(edge).parent = id;
      record(edge).next = record(sibling.id).edges;
      record(sibling.id).edges = edge;
    }
    if (child.waiting == 0) worker_.make_ready(id, child.is_wide);
    return {id};
  }

  /// The same, after the last child that this call spawned in sequence.
  template <class Job>
  PLAIT_HD Child spawn_in_sequence(const Job& job, Index items = 1) {
    return last_in_sequence_ = spawn_after({last_in_sequence_}, job, items);
  }

  /// A continuation: it runs when all this job's items and descendants have ended, and sees what
  /// they wrote. This job ends only after it.
  template <class Job>
  PLAIT_HD void then(const Job& job, Index items = 1) {
    if (const detail::BlockId id = Types::create(worker_, job, items, id_, depth_)) {
      record(id).next = detail::swap_in(record(id_).continuations, id);
    }
  }

  /// Uninitialised memory that any job of the tree may use and free. If the pool is spent this
  /// gives null, and the task fails: return at once.
  template <class T>
  PLAIT_HD T* allocate(Index count) {
    static_assert(alignof(T) <= detail::Heap::unit);
    const detail::Heap& pool = worker_.tree().pool;
    int size_class = 0;
    while (size_class < pool.classes &&
           (detail::Heap::unit << size_class) / Index{sizeof(T)} < count) {
      ++size_class;
    }
    const detail::BlockId id = size_class < pool.classes
                                   ? pool.take(size_class, Index{1} << size_class, worker_.shard())
                                   : 0;
    if (id != 0) return static_cast<T*>(pool.address(id));
    worker_.tree().fail(detail::TreeStatus::out_of_pool);
    return nullptr;
  }

  /// What is not freed goes when the tree ends.
  PLAIT_HD void free(const void* memory) {
    if (memory != nullptr) worker_.tree().pool.give(worker_.tree().pool.id_of(memory));
  }

  /// The root's is 0. A continuation has its job's.
  PLAIT_HD int depth() const { return depth_; }

  PLAIT_HD Team& team() const {
    static_assert(by_team, "only a job with `static constexpr bool by_team = true` has a team");
    return team_;
  }

  /// Children of this call so far.
  PLAIT_HD int spawned() const { return spawned_; }

 private:
  PLAIT_HD detail::JobRecord& record(detail::BlockId id) const { return worker_.tree().record(id); }

  const detail::Worker& worker_;
  Team& team_;
  detail::BlockId id_;
  int depth_;
  int spawned_ = 0;
  Child last_in_sequence_;
};

}  // namespace plait
