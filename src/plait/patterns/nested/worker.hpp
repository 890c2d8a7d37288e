// The scheduler of nested work: the same code in a GPU block and in a CPU thread.
//
// A worker goes in rounds. In each it runs a small job on every thread, or one chunk of a wide job
// on all. What a round spawns waits in the worker's own deques, newest first, and what it cannot
// soon run itself it offers in the shared queues. Nothing ever waits for a job, so any depth works.
#pragma once

#include <chrono>

#include "plait/patterns/nested/desk.hpp"
#include "plait/patterns/nested/team.hpp"
#include "plait/patterns/nested/tree.hpp"

namespace plait::detail {

class Worker {
 public:
#ifdef __CUDA_ARCH__
  static constexpr bool on_gpu = true;
#else
  static constexpr bool on_gpu = false;
#endif

  PLAIT_HD Worker(const Tree& tree, Desk& desk, int number)
      : tree_(tree),
        desk_(desk),
        number_(number),
        shard_(on_gpu ? number * Team::size() + Team::rank() : number * 16) {}

  PLAIT_HD const Tree& tree() const { return tree_; }
  PLAIT_HD std::uint32_t shard() const { return shard_; }

  /// 0, and the tree has failed, if there are too many.
  PLAIT_HD BlockId new_record() const {
    if (const BlockId spare = desk_.spares.take()) return spare;
    const BlockId id = tree_.records.take(0, tree_.record_units, shard_);
    if (id == 0) tree_.fail(TreeStatus::out_of_jobs);
    return id;
  }

  /// The job may start once this round has ended.
  PLAIT_HD void make_ready(BlockId id, bool is_wide) const {
    Desk::Deque& deque = desk_.deques[is_wide];
    if (const unsigned position = add_on_desk(deque.count, 1); position < Desk::capacity) {
      deque.at(deque.first + position) = id;
    } else {
      tree_.record(id).next = swap_in(deque.overflow, id);
    }
  }

  /// `jobs` has `start()`, which makes the root; `is_for_teams(type)`; and `run(id, items, wide)`,
  /// which returns how many children this thread spawned.
  template <class Jobs>
  PLAIT_HD void run(Jobs&& jobs) {
    const int stocked = tree_.spares_each / 2;
    Team::for_each(stocked, [&](Index i) {
      desk_.spares.stock(
          i, tree_.records.set_aside(number_ * stocked + i, tree_.record_units, shard_));
    });
    if (Team::is_leader()) {
      desk_.spares.start(tree_.spares_each, stocked);
      for (Desk::Deque& deque : desk_.deques) deque.first = deque.count = deque.overflow = 0;
      // Whoever comes first, since no block is promised to run before another has ended.
      if (swap_in(tree_.state->started, 1) == 0) jobs.start(*this);
    }
    for (unsigned round = 0;; ++round) {
      Team::sync();
      if (Team::is_leader()) plan_round(round);
      Team::sync();
      const bool is_wide = desk_.is_wide, stops = desk_.count == 0;
      make_offers();
      const BlockId own = take_job();
      if (stops) return;
      if (is_wide && Team::is_leader()) claim_chunk(own, jobs);
      Team::sync();
      if (is_wide) {
        run_chunk(jobs);
      } else if (own != 0) {
        const int spawned =
            timed(own, [&] { return jobs.run(*this, own, {0, tree_.record(own).items}, false); });
        pass_on(own, spawned);
      }
    }
  }

 private:
  /// Fewer small jobs than a warp's are not worth sharing.
  static constexpr int least_batch = on_gpu ? 32 : 1;
  static constexpr int largest_chunk = on_gpu ? 16384 : 4096;  // items
  static constexpr int largest_team_chunk = 4;

  // The leader's

  PLAIT_HD bool must_stop() const { return peek(tree_.state->status) != TreeStatus::running; }

  PLAIT_HD void plan_round(unsigned round) {
    desk_.count = desk_.taken.count = desk_.offers[0].tickets.count =
        desk_.offers[1].tickets.count = 0;
    desk_.is_wide = false;
    desk_.spares.settle();
    if (round % 16 == 15 && must_stop()) return;
    for (int wide = 0; wide < 2; ++wide) {
      Desk::Deque& deque = desk_.deques[wide];
      deque.count = static_cast<unsigned>(lesser(deque.count, Desk::capacity));
      for (; deque.overflow != 0 && deque.count < Desk::capacity / 4; ++deque.count) {
        deque.at(deque.first + deque.count) = deque.overflow;
        deque.overflow = tree_.record(deque.overflow).next;
      }
      if (deque.count > 0) plan_deque(deque, wide != 0);
    }
    for (int attempt = 0; desk_.count == 0 && !look_in_queues() && !must_stop();)
      back_off(attempt++);
  }

  /// Keeps the newest for this round, and offers the oldest, whose subtrees are the largest.
  PLAIT_HD void plan_deque(Desk::Deque& deque, bool is_wide) {
    const JobQueue& queue = tree_.queues[is_wide];
    const int count = static_cast<int>(deque.count);
    const int most = desk_.count > 0 ? 0 : is_wide ? 1 : Team::size();
    int keep = static_cast<int>(lesser(most, least_batch));
    if (count > keep && tree_.workers > 1) {
      const int lacking = (tree_.workers - 1) * (is_wide ? 1 : least_batch) - queue.available();
      if (lacking <= 0) keep = most;
      // A CPU thread is quickest on its own jobs, and offers only what the others lack.
      const int offered = on_gpu ? count - keep : static_cast<int>(lesser(count - keep, lacking));
      desk_.offers[is_wide] = {queue.tickets_to_put(offered), deque.first};
      deque.first += desk_.offers[is_wide].tickets.count;
      deque.count -= desk_.offers[is_wide].tickets.count;
    }
    if (most == 0) return;
    desk_.count = static_cast<int>(lesser(most, deque.count));
    desk_.is_wide = is_wide;
    deque.count -= desk_.count;
    desk_.own_first = deque.first + deque.count;
  }

  PLAIT_HD bool look_in_queues() {
    const int available[] = {tree_.queues[0].available(), tree_.queues[1].available()};
    for (int wide = 0; wide < 2 && desk_.count == 0; ++wide) {
      if (available[wide] <= 0) continue;
      const Index share = greater(available[wide] / tree_.workers, least_batch);
      desk_.taken = tree_.queues[wide].tickets_to_take(wide != 0 ? 1 : lesser(share, Team::size()));
      desk_.count = desk_.taken.count;
      desk_.is_wide = wide != 0;
    }
    return desk_.count > 0;
  }

  /// While the others are busy, small chunks would only cost rounds. There are still a few, so that
  /// a slow job can be shared once they have run out of work.
  PLAIT_HD int chunk_shift_for(Index items, bool for_teams, bool others_busy) const {
    const Index chunks = others_busy ? (for_teams ? 1 : 8) : (for_teams ? 2 : 4) * tree_.workers;
    const Index least = for_teams ? 1 : Team::size() * (others_busy ? 8 : 1);
    const Index most = for_teams ? largest_team_chunk : largest_chunk;
    int shift = 0;
    for (Index size = 1; size < least || (size < most && size * chunks < items); size *= 2) ++shift;
    return shift;
  }

  /// Each copy of a wide job's id in a deque or queue is good for one chunk, and holds the job.
  template <class Jobs>
  PLAIT_HD void claim_chunk(BlockId id, const Jobs& jobs) {
    JobRecord& job = tree_.record(id);
    const bool others_busy = 2 * tree_.queues[1].available() >= tree_.workers;
    int invited = peek(job.invited);
    const Index items = job.items;
    Index chunk = 0;
    if (job.chunk_shift < 0) {  // no other worker has it yet
      job.chunk_shift = chunk_shift_for(items, jobs.is_for_teams(job.type), others_busy);
    } else {
      chunk = atomic_add(job.later_chunks_taken, 1) + 1;
    }
    const int shift = job.chunk_shift;
    const Index left = ((items - 1) >> shift) - chunk;
    desk_.wide_job = id;
    desk_.chunk_begin = chunk << shift;
    desk_.chunk_end = lesser((chunk + 1) << shift, items);
    desk_.invitations.count = 0;
    desk_.holds = 0;
    if (left <= 0) return;

    const Index wanted = others_busy && left < 4 ? 0 : lesser(left, tree_.workers - 1) - invited;
    desk_.invitations = tree_.queues[1].tickets_to_put(static_cast<int>(wanted));
    if (const int added = desk_.invitations.count; added > 0) {
      atomic_add(job.pending, added);
      atomic_add(job.invited, added);
      invited += added;
    }
    if (left <= invited) return;
    make_ready(id, true);  // into the place that it was just taken from
    desk_.holds = 1;
  }

  // Every thread's

  PLAIT_HD void make_offers() const {
    for (int wide = 0; wide < 2; ++wide) {
      const Desk::Offer offer = desk_.offers[wide];
      for (int i = Team::rank(); i < offer.tickets.count; i += Team::size()) {
        tree_.queues[wide].put(offer.tickets.first + i, desk_.deques[wide].at(offer.first + i));
      }
    }
  }

  PLAIT_HD BlockId take_job() const {
    const int rank = Team::rank();
    if (rank >= desk_.count) return 0;
    return desk_.taken.count > 0 ? tree_.queues[desk_.is_wide].take(desk_.taken.first + rank)
                                 : desk_.deques[desk_.is_wide].at(desk_.own_first + rank);
  }

  template <class Jobs>
  PLAIT_HD void run_chunk(Jobs& jobs) {
    const BlockId id = desk_.wide_job;
    for (int i = Team::rank(); i < desk_.invitations.count; i += Team::size()) {
      tree_.queues[1].put(desk_.invitations.first + i, id);
    }
    const int spawned =
        timed(id, [&] { return jobs.run(*this, id, {desk_.chunk_begin, desk_.chunk_end}, true); });
    if (spawned > 0) add_on_desk(desk_.holds, spawned);
    Team::sync();
    if (Team::is_leader()) pass_on(id, static_cast<int>(desk_.holds));
  }

  /// Turns this worker's hold on a job into so many, which it passes to what it has made ready.
  PLAIT_HD void pass_on(BlockId id, int holds) const {
    if (holds == 0) release(id);
    if (holds > 1) atomic_add(tree_.record(id).pending, holds - 1);
  }

  /// True for the last. That one mostly sees so by looking, which needs no fence.
  static PLAIT_HD bool count_down(int& place) {
    const Atomic<int> count(place);
    return count.load(memory::memory_order_acquire) == 1 ||
           count.fetch_sub(1, memory::memory_order_acq_rel) == 1;
  }

  PLAIT_HD void free_record(BlockId id) const {
    if (!desk_.spares.give(id)) tree_.records.give(id);
  }

  /// Drops one hold on a job. The last starts its continuations or, if it has none, ends it.
  PLAIT_HD void release(BlockId id) const {
    for (; id != 0 && count_down(tree_.record(id).pending);) {
      JobRecord& job = tree_.record(id);
      if (job.continuations != 0) return continue_with(job);
      for (BlockId edge = job.edges; edge != 0;) {
        const BlockId sibling = tree_.record(edge).parent, next = tree_.record(edge).next;
        free_record(edge);
        JobRecord& waiter = tree_.record(sibling);
        if (count_down(waiter.waiting)) make_ready(sibling, waiter.is_wide);
        edge = next;
      }
      const BlockId parent = job.parent;
      free_record(id);
      if (parent == 0) poke(tree_.state->status, TreeStatus::done);
      id = parent;
    }
  }

  PLAIT_HD void continue_with(JobRecord& job) const {
    int count = 0;
    for (BlockId id = job.continuations; id != 0; ++count) {
      const BlockId next = tree_.record(id).next;
      make_ready(id, tree_.record(id).is_wide);
      id = next;
    }
    job.continuations = 0;
    job.pending = count;
  }

  static PLAIT_HD std::uint64_t now() {
#ifdef __CUDA_ARCH__
    std::uint64_t nanoseconds = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
#else
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
#endif
  }

  static PLAIT_HD void raise(std::uint64_t& place, std::uint64_t value) {
#ifdef __CUDA_ARCH__
    Atomic<std::uint64_t>(place).fetch_max(value, memory::memory_order_relaxed);
#else
    for (std::uint64_t old = peek(place); old < value;) {
      if (Atomic<std::uint64_t>(place).compare_exchange_weak(old, value)) break;
    }
#endif
  }

  template <class Work>
  PLAIT_HD int timed(BlockId id, const Work& work) const {
    DepthTimes* times = nullptr;
    // The first thread of each warp speaks for a wide job.
    const bool speaks = tree_.traced && (!tree_.record(id).is_wide || Team::rank() % 32 == 0);
    if (speaks) times = &tree_.state->depths[DepthTimes::row_of(tree_.record(id).depth)];
    if (times != nullptr) raise(times->start_inverted, ~now());
    const int spawned = work();
    if (times != nullptr) raise(times->end, now());
    return spawned;
  }

  const Tree& tree_;
  Desk& desk_;
  int number_;
  std::uint32_t shard_;
};

}  // namespace plait::detail
