// Without CUDA, g++ compiles this file.
#include "plait/flow/grid/tasks.hpp"

#include "plait/kernel/lanes.hpp"
#include "plait/patterns/nested/jobs.hpp"

namespace plait::flow {
namespace {

using Nodes = View<Node>;
using Clocks = View<Clock>;

// A regrid. Nothing in the tree changes until it is known that the pool has room.

struct ClearWishes {
  PLAIT_HD void operator()(Index i, Nodes nodes) const {
    Node& node = nodes[i];
    node.wish = node.splits = 0, node.merges = false;
    for (int z = 0; node.exists() && z < grid.zone_count; ++z) {
      const Zone& zone = grid.zones[z];
      bool overlaps = true;
      for (int a = 0; a < grid.axes; ++a) {
        const double width = grid.spacing(a, node.block.level) * block_side(grid.axes);
        const double low = grid.low[a] + node.block.at[a] * width, rounding = 1e-9 * width;
        overlaps &= low + rounding < zone.high[a] && zone.low[a] < low + width - rounding;
      }
      if (overlaps) node.wish = greater(node.wish, lesser(zone.level, grid.levels));
    }
  }

  Grid grid;
};

/// Splits a leaf, and so each coarser one that touches it, and so on.
struct Split {
  PLAIT_HD static void claim(auto& job, int number, const Nodes& nodes, const Clocks& clock) {
    if (detail::swap_in(nodes[number].splits, 1) != 0) return;
    atomic_add((*clock).splits, 1);
    if (nodes[number].parent != nobody) job.spawn(Split{number});
  }

  PLAIT_HD void operator()(auto& job, Index, Nodes nodes, View<const int>, Clocks clock) const {
    for (int way = 0; way < 27; ++way) {
      const int other = covering(nodes.data(), nodes[leaf], way);
      if (other != nobody && nodes[leaf].neighbours[way] == nobody) claim(job, other, nodes, clock);
    }
  }

  int leaf;
};

struct GrantWishes {
  PLAIT_HD void operator()(auto& job, Index i, Nodes nodes, View<const int> leaves,
                           Clocks clock) const {
    if (job.depth() == 0) {
      job.spawn(GrantWishes{}, (*clock).leaves);
    } else if (const Node& leaf = nodes[leaves[i]]; leaf.wish > leaf.block.level) {
      Split::claim(job, leaves[i], nodes, clock);
    }
  }
};

/// Siblings merge if all are calm leaves, and touch nothing that is or will be finer.
struct ChooseMerges {
  PLAIT_HD void operator()(Index i, Nodes nodes, Clocks clock) const {
    if (i == 0 && (*clock).splits > (*clock).spare_families) (*clock).status = Status::needs_room;
    Node& node = nodes[i];
    if (!node.exists() || node.children == nobody || node.wish > node.block.level) return;
    for (int k = 0; k < family; ++k) {
      const Node& child = nodes[node.children + k];
      if (child.wish >= child.block.level) return;
      int finer = 0;  // counted, so that the loads need not wait for each other
      PLAIT_UNROLL
      for (int way = 0; way < 27; ++way) {
        const Node& other = nodes[child.neighbours[child.neighbours[way] == nobody ? 13 : way]];
        finer += (other.children != nobody ? 1 : 0) + other.splits;
      }
      if (finer != 0) return;
    }
    node.merges = true;
  }

  int family;
};

struct AddChildren {
  PLAIT_HD void operator()(Index i, Nodes nodes, View<const int> leaves, View<const int> spare,
                           Clocks clock) const {
    if (i >= (*clock).leaves || (*clock).status != Status::running) return;
    Node& node = nodes[leaves[i]];
    if (node.splits == 0) return;
    node.children = spare[atomic_add((*clock).spare_families, -1) - 1];
    for (int k = 0; k < family; ++k) nodes[node.children + k] = {node.block.child(k), leaves[i]};
  }

  int family;
};

/// The parent already holds their averages.
struct DropChildren {
  PLAIT_HD void operator()(Index i, Nodes nodes, View<int> spare, Clocks clock) const {
    if ((*clock).status != Status::running) return;
    if (i == 0) ++(*clock).now.regrids, (*clock).now.travelled = 0;
    Node& node = nodes[i];
    if (!node.merges) return;
    for (int k = 0; k < family; ++k) nodes[node.children + k].block.level = -1;
    spare[atomic_add((*clock).spare_families, 1)] = node.children;
    node.children = nobody;
  }

  int family;
};

struct ForgetLeaves {
  PLAIT_HD void operator()(Index, Clocks clocks) const {
    Clock& clock = *clocks;
    if (clock.status == Status::running)
      clock.leaves = clock.splits = 0, clock.crossing = clock.fastest = 0;
  }
};

struct ListLeaves {
  PLAIT_HD void operator()(Index item, Nodes nodes, View<int> leaves, Clocks clock) const {
    const int i = item / 27, way = item % 27;
    Node& node = nodes[i];
    if (!node.exists() || (*clock).status != Status::running) return;
    Block there = node.block.towards(way);
    node.neighbours[way] = forest.bring_inside(there) ? forest.find(nodes.data(), there) : nobody;
    if (way == 0 && node.is_leaf()) leaves[atomic_add((*clock).leaves, 1)] = i;
  }

  Forest forest;
};

// A step

struct BeginStep {
  PLAIT_HD void operator()(Index, Clocks clocks) const {
    Clock& clock = *clocks;
    if (clock.status == Status::running && clock.faults != 0) clock.status = Status::not_physical;
    if (clock.status != Status::running) return;
    const double left = clock.until - clock.now.time;
    clock.step = clock.crossing * left > courant ? courant / clock.crossing : left;
    clock.now.travelled += clock.step * clock.fastest;
    clock.crossing = clock.fastest = 0;
  }

  double courant;
};

struct LookAhead {
  PLAIT_HD void operator()(Index, Clocks clocks, View<int> goes_on, View<int> is_due) const {
    Clock& clock = *clocks;
    Moment& now = clock.now;
    if (!after_step) {
      clock.until = until;
    } else if (clock.status == Status::running) {
      const double before = now.time;
      now.time = clock.step == clock.until - before ? clock.until : before + clock.step;
      if (now.time == before) clock.status = Status::stalled;
      ++now.steps;
      now.cell_updates += Index{clock.leaves} * cells;
      detail::poke(mailbox->time, now.time);
    }
    if (clock.faults != 0) clock.status = Status::not_physical;
    *goes_on = clock.status == Status::running && now.time < clock.until &&
               detail::peek(mailbox->stop) == 0;
    *is_due =
        clock.crossing > 0 && now.travelled + courant * clock.fastest / clock.crossing > margin;
  }

  bool after_step;
  double until, courant;
  int margin, cells;
  Mailbox* mailbox;
};

struct CopyWords {
  PLAIT_HD void operator()(Index i, View<const std::byte> from, View<std::byte> to) const {
    reinterpret_cast<Index*>(to.data())[i] = reinterpret_cast<const Index*>(from.data())[i];
  }
};

void submit_look_ahead(const Tasks& tasks, bool after_step, double until) {
  const Grid& grid = tasks.grid;
  tasks.ctx.for_each("look ahead", 1,
                     LookAhead{after_step, until, grid.courant, grid.margin_cells(),
                               block_cells(grid.axes), tasks.mailbox},
                     tasks.arrays.clock.update(), tasks.arrays.goes_on.write(),
                     tasks.arrays.is_due.write());
}

}  // namespace

void Tasks::run(const char* name, Stage stage) const {
  const auto call = [stage, own = grid, &code = scheme](Stream stream, const auto&... views) {
    code.run(stage, own, Pool{views.data()...}, stream);
  };
  ctx.on_either(name, std::bind_front(call, nullptr), call, arrays.clock.update(),
                arrays.nodes.update(), arrays.leaves.update(), arrays.values.update(),
                arrays.stepped.update(), arrays.fluxes.update(), arrays.workspace.write());
}

void Tasks::step() const {
  ctx.for_each("time step", 1, BeginStep{grid.courant}, arrays.clock.update());
  run("advance", Stage::advance);
  run("reflux", Stage::reflux);
  submit_look_ahead(*this, true, 0);
}

void Tasks::choose_splits() const {
  const Index capacity = arrays.nodes.size();
  ctx.for_each("clear wishes", capacity, ClearWishes{grid}, arrays.nodes.update());
  run("flag", Stage::flag);
  run_jobs<Split>(ctx, "balance", {.jobs = 2 * capacity + 4096, .pool_bytes = 1024}, GrantWishes{},
                  1, arrays.nodes.update(), arrays.leaves.read(), arrays.clock.update());
}

void Tasks::regrid() const {
  const Index capacity = arrays.nodes.size();
  const int family = 1 << grid.axes;
  choose_splits();
  ctx.for_each("choose merges", capacity, ChooseMerges{family}, arrays.nodes.update(),
               arrays.clock.update());
  ctx.for_each("split", capacity, AddChildren{family}, arrays.nodes.update(), arrays.leaves.read(),
               arrays.spare_families.read(), arrays.clock.update());
  run("prolong", Stage::prolong);
  ctx.for_each("merge", capacity, DropChildren{family}, arrays.nodes.update(),
               arrays.spare_families.update(), arrays.clock.update());
  take_stock();
}

void Tasks::take_stock() const {
  ctx.for_each("forget leaves", 1, ForgetLeaves{}, arrays.clock.update());
  ctx.for_each("list leaves", 27 * arrays.nodes.size(), ListLeaves{Forest(grid)},
               arrays.nodes.update(), arrays.leaves.update(), arrays.clock.update());
  run("survey", Stage::survey);
}

void Tasks::look_ahead(double until) const { submit_look_ahead(*this, false, until); }

void Tasks::copy_values(const Array<std::byte>& from) const {
  ctx.for_each("grow", from.size() / Index{sizeof(Index)}, CopyWords{}, from.read(),
               arrays.values.write());
}

}  // namespace plait::flow
