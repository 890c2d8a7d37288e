// Branches that differ, and a join.
#pragma once

#include <atomic>

#include "plait/patterns/nested/jobs.hpp"

namespace plait {
namespace detail {

/// Branches that this thread has offered to others and none has begun.
inline thread_local constinit std::atomic<int> branches_on_offer = 0;
/// With this many waiting, no thread lacks work, and a fork is only a cost.
inline constexpr int enough_on_offer = 3;

template <class First, class Second>
[[gnu::noinline]] void offer(const First& first, const Second& second) {
  struct Offer {
    std::atomic<int>& count;
    bool open = true;

    void close() {
      if (std::exchange(open, false)) --count;
    }
    ~Offer() { close(); }
  } second_branch{branches_on_offer};
  ++second_branch.count;
  offer_second(refer_to([&](Range branches) {
    if (branches.contains(0)) first();
    if (!branches.contains(1)) return;
    second_branch.close();
    second();
  }));
}

}  // namespace detail

/// Within a CPU task: calls each function, on other threads too if they are idle, and returns when
/// all have. It is cheap enough for recursion with no cut-off.
template <class First, class... Rest>
void fork_join(const First& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    first();
  } else if (detail::branches_on_offer.load(std::memory_order_relaxed) < detail::enough_on_offer) {
    detail::offer(first, [&] { fork_join(rest...); });
  } else {
    first();
    (rest(), ...);
  }
}

/// A function for each kind of item, from kind 0 on.
template <class First, class... Rest>
struct Branches {
  static constexpr int count = 1 + sizeof...(Rest);

  Branches(First own, Rest... others) : first(own), rest(others...) {}

  template <class... Arguments>
  PLAIT_HD void operator()(int kind, const Arguments&... arguments) const {
    kind == 0 ? first(arguments...) : rest(kind - 1, arguments...);
  }

  First first;
  Branches<Rest...> rest;
};

template <class Last>
struct Branches<Last> {
  static constexpr int count = 1;

  Branches(Last own) : last(own) {}

  template <class... Arguments>
  PLAIT_HD void operator()(int /*kind*/, const Arguments&... arguments) const {
    last(arguments...);
  }

  Last last;
};

namespace detail {

/// Items are grouped by kind a batch at a time, so that the threads of a warp take one branch.
template <class KindOf, class Table, class Join>
struct Fork {
  static constexpr Index batch = 4096;
  using Offset = std::uint16_t;

  struct Branch {
    Table table;
    int kind;
    Index first;
    const Offset* offsets;

    PLAIT_HD void operator()(auto& /*job*/, Index i, const auto&... views) const {
      table(kind, first + offsets[i], views...);
    }
  };

  struct Group {
    static constexpr bool by_team = true;
    KindOf kind_of;
    Table table;
    Index count;

    PLAIT_HD void operator()(auto& job, Index number, const auto&... views) const {
      Team& team = job.team();
      const Index first = number * batch;
      const int size = static_cast<int>(lesser(batch, count - first));
      Offset* const offsets =
          team.broadcast(team.is_leader() ? job.template allocate<Offset>(2 * batch) : nullptr);
      if (offsets == nullptr) return;
      Offset* const kinds = offsets + batch;
      team.for_each(size, [&](Index i) {
        const Index kind = kind_of(first + i, views...);
        kinds[i] = static_cast<Offset>(kind >= 0 && kind < Table::count ? kind : Table::count);
      });
      for (int kind = 0, start = 0, total = 0; kind < Table::count; ++kind, start += total) {
        int own = 0;
        for (int i = team.rank(); i < size; i += team.size()) own += kinds[i] == kind ? 1 : 0;
        int place = start + team.prefix(own, 0, Plus{}, total);
        for (int i = team.rank(); i < size; i += team.size()) {
          if (kinds[i] == kind) offsets[place++] = static_cast<Offset>(i);
        }
        if (team.is_leader() && total > 0)
          job.spawn(Branch{table, kind, first, offsets + start}, total);
      }
    }
  };

  struct Finish {
    Join join;
    PLAIT_HD void operator()(auto& /*job*/, Index, const auto&... views) const { join(views...); }
  };

  struct Start {
    Group group;
    Finish finish;

    PLAIT_HD void operator()(auto& job, Index, const auto&...) const {
      job.spawn(group, ceil_div(group.count, batch));
      job.then(finish);
    }
  };
};

}  // namespace detail

/// One task that calls `branches[kind_of(i, views...)](i, views...)` for each i below `count`, in
/// any order, and then `join(views...)`. An item of a kind that has no branch is skipped.
template <class KindOf, class... Functions, class Join, class... T,
          class Compiler = detail::Compiler>
Task fork_by_kind(Context& ctx, const Label& label, Index count, KindOf kind_of,
                  Branches<Functions...> branches, Join join, const Access<T>&... accesses) {
  using Fork = detail::Fork<KindOf, Branches<Functions...>, Join>;
  const Index batches = ceil_div(greater(count, 0), Fork::batch);
  const JobLimits limits{.jobs = batches * Index{sizeof...(Functions)} + 4,
                         .pool_bytes = batches * (4 * Fork::batch + 16)};
  return run_jobs<typename Fork::Group, typename Fork::Branch, typename Fork::Finish>(
      ctx, label, limits, typename Fork::Start{{kind_of, branches, count}, {join}}, 1, accesses...);
}

}  // namespace plait
