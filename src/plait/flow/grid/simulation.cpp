#include "plait/flow/grid/simulation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "plait/flow/grid/tasks.hpp"
#include "plait/flow/grid/tree.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::flow {
namespace {

constexpr double growth = 1.4;  // so that a pool never takes 200 bytes for a leaf's cell

/// Calls `function(Real{})`.
void with_real(const Scheme& scheme, const auto& function) {
  scheme.value_bytes == sizeof(float) ? function(float{}) : function(double{});
}

}  // namespace

struct Simulation::Parts {
  Parts(Context& context, const Grid& given, std::shared_ptr<const Scheme> code,
        const SimulationOptions& chosen)
      : ctx(context), grid(given), scheme(std::move(code)), options(chosen), note(ctx.note()) {
    const Index available = ctx.has_gpu() ? ctx.device_budget() / 4 * 3 : available_memory() / 2;
    if (options.memory <= 0 || ctx.has_gpu()) {
      options.memory = options.memory > 0 ? lesser(options.memory, available) : available;
    }
    arrays.clock = ctx.array<Clock>(1);
    arrays.goes_on = ctx.array<int>(1);
    arrays.is_due = ctx.array<int>(1);
    arrays.workspace = ctx.array<std::byte>(scheme->workspace_bytes);
  }

  Tasks tasks() const { return {ctx, grid, *scheme, arrays, static_cast<Mailbox*>(note.get())}; }
  Clock clock() const { return *ctx.access(arrays.clock.read()); }
  int family() const { return 1 << grid.axes; }
  Index leaf_size() const { return Index{scheme->fields} * block_cells(grid.axes); }
  Index block_bytes() const { return leaf_size() * scheme->value_bytes; }
  Index flux_bytes() const { return block_bytes() / block_side(grid.axes) * 2 * grid.axes; }
  Index node_bytes() const { return 2 * block_bytes() + flux_bytes() + Index{sizeof(Node)} + 256; }

  /// Throws OutOfMemory if the budget is too small for so many nodes.
  Index capacity_for(Index needed) const {
    const Index most = lesser(options.memory / node_bytes(), Index{1} << 26);
    if (needed > most) {
      throw OutOfMemory(
          fmt::format("the grid needs {} blocks, which take {} MB, and {} MB are allowed", needed,
                      ceil_div(needed * node_bytes(), 1 << 20), options.memory >> 20));
    }
    const Index wanted =
        grid.levels > 0 ? greater(std::lround(growth * needed), options.first_capacity) : needed;
    return needed + (lesser(wanted, most) - needed) / family() * family();
  }

  /// With room for these nodes and some more. The values are not set.
  void make_pool(std::vector<Node> nodes, Index capacity, const Moment& moment) {
    nodes.resize(capacity);
    arrays.stepped = ctx.array<std::byte>(capacity * block_bytes());
    arrays.fluxes = ctx.array<std::byte>(capacity * flux_bytes());
    arrays.values = ctx.array<std::byte>(capacity * block_bytes());
    arrays.nodes = ctx.array<Node>(capacity);
    arrays.leaves = ctx.array<int>(capacity);
    arrays.spare_families = ctx.array<int>(capacity);
    std::ranges::copy(nodes, ctx.access(arrays.nodes.write()).data());
    // Scratch, which would otherwise be copied to the device before its first use.
    const auto nothing = [](const auto&...) {};
    ctx.on_either("reserve", nothing, nothing, arrays.stepped.write(), arrays.fluxes.write(),
                  arrays.leaves.write());
    Clock fresh{.now = moment};
    const auto spare = ctx.access(arrays.spare_families.write());
    for (Index first = capacity - family(); first >= root_count(grid); first -= family()) {
      if (!nodes[first].exists()) spare[fresh.spare_families++] = static_cast<int>(first);
    }
    ctx.set(arrays.clock, fresh);
  }

  std::vector<Node> nodes() const {
    const auto view = ctx.access(arrays.nodes.read());
    return {view.data(), view.data() + view.size()};
  }

  void grow(const Clock& short_of) {
    const Index needed =
        arrays.nodes.size() + Index{short_of.splits - short_of.spare_families} * family();
    try {
      const Index capacity = capacity_for(needed);
      const Array<std::byte> old = arrays.values;
      make_pool(nodes(), capacity, short_of.now);
      tasks().copy_values(old);
    } catch (const OutOfMemory&) {
      ctx.set(arrays.clock, {.now = short_of.now, .spare_families = short_of.spare_families});
      tasks().take_stock();
      throw;
    }
    tasks().take_stock();
  }

  /// `set(leaf's number, its values)` is called from many threads.
  void load(std::span<const Block> leaves, const Moment& moment,
            const std::function<void(std::size_t, std::span<double>)>& set) {
    const Index capacity = capacity_for(root_count(grid) + (std::ssize(leaves) - root_count(grid)) /
                                                               (family() - 1) * family());
    const Tree tree(grid, leaves);
    make_pool(tree.nodes, capacity, moment);
    const auto fill = [&](const View<std::byte>& values) {
      parallel_for({0, std::ssize(leaves)}, [&](Range some) {
        std::vector<double> own(leaf_size());
        for (Index i = some.begin; i < some.end; ++i) {
          set(i, own);
          with_real(*scheme, [&]<class Real>(Real) {
            std::ranges::copy(
                own, reinterpret_cast<Real*>(values.data()) + tree.node_of_leaf[i] * leaf_size());
          });
        }
      });
    };
    with_own_errors([&] { ctx.on_host("set the state", fill, arrays.values.write()).wait(); });
    tasks().take_stock();
  }

  void check(const Clock& now) const {
    if (now.faults != 0) {
      throw NotPhysical(fmt::format(
          "the state is not physical at time {:.6g}, step {}, at ({:.6g})", now.now.time,
          now.now.steps, fmt::join(now.fault.at, now.fault.at + grid.axes, ", ")));
    }
    if (now.status == Status::stalled) {
      throw NotPhysical(fmt::format("the time step has shrunk to nothing at time {:.6g}, step {}",
                                    now.now.time, now.now.steps));
    }
  }

  void run_loop(const std::function<void()>& now_and_then) const {
    const Tasks submit = tasks();
    if (options.host_decides) {
      while (*ctx.access(arrays.goes_on.read()) != 0) {
        if (grid.levels > 0 && *ctx.access(arrays.is_due.read()) != 0) submit.regrid();
        submit.step();
        now_and_then();
      }
      return;
    }
    ctx.repeat_while("steps", arrays.goes_on, [&] {
      if (grid.levels > 0) ctx.only_if("regrid", arrays.is_due, [&] { submit.regrid(); });
      submit.step();
    });
    ctx.on_host("wait", [](const auto&) {}, arrays.clock.read()).wait(now_and_then);
  }

  Context& ctx;
  Grid grid;
  std::shared_ptr<const Scheme> scheme;
  SimulationOptions options;
  std::shared_ptr<void> note;
  PoolArrays arrays;
};

Simulation::Simulation(Context& ctx, const Grid& grid, std::shared_ptr<const Scheme> scheme,
                       const SimulationOptions& options) {
  check_grid(grid);
  if (scheme->axes != grid.axes) {
    throw std::invalid_argument(
        fmt::format("the equation has {} axes but the grid has {}", scheme->axes, grid.axes));
  }
  if (scheme->on_gpu != ctx.has_gpu()) {
    throw std::invalid_argument(
        "the equation is not compiled for the context's device; use nvcc, or a CPU context");
  }
  parts_ = std::make_unique<Parts>(ctx, grid, std::move(scheme), options);
}

Simulation::~Simulation() {
  try {
    parts_->clock();                 // every task uses it, and the scheme
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): they have ended even so
  }
}

void Simulation::start(const Initial& initial, std::span<const Zone> seeds) {
  Parts& parts = *parts_;
  Grid seeded = parts.grid;
  for (const Zone& seed : seeds) {
    if (seeded.zone_count == Grid::most_zones) {
      throw std::invalid_argument(
          fmt::format("there may be {} zones and seeds at most", Grid::most_zones));
    }
    seeded.zones[seeded.zone_count++] = seed;
  }
  parts.capacity_for(root_count(seeded));
  const int cells = block_cells(seeded.axes);
  std::vector<Block> leaves = root_blocks(seeded);
  for (;;) {
    parts.load(leaves, {}, [&](std::size_t leaf, std::span<double> values) {
      for (int cell = 0; cell < cells; ++cell) {
        double fields[most_fields] = {};
        initial(leaves[leaf].level, leaves[leaf].cell(seeded.axes, cell), fields);
        for (int k = 0; k < parts.scheme->fields; ++k) values[k * cells + cell] = fields[k];
      }
    });
    parts.check(parts.clock());
    if (seeded.levels == 0) return;
    Tasks{parts.ctx, seeded, *parts.scheme, parts.arrays, nullptr}.choose_splits();
    if (parts.clock().splits == 0) return;
    leaves.clear();
    for (const Node& node : parts.nodes()) {
      if (node.is_leaf() && node.splits == 0) leaves.push_back(node.block);
      for (int k = 0; node.splits != 0 && k < parts.family(); ++k)
        leaves.push_back(node.block.child(k));
    }
  }
}

void Simulation::restore(const Snapshot& snapshot) {
  if (snapshot.leaves.empty() ||
      std::ssize(snapshot.values) != std::ssize(snapshot.leaves) * parts_->leaf_size()) {
    throw std::invalid_argument("the snapshot's values are not those of its leaves");
  }
  parts_->load(snapshot.leaves, snapshot.moment, [&](std::size_t leaf, std::span<double> values) {
    std::ranges::copy(snapshot.of(leaf), values.begin());
  });
  parts_->check(parts_->clock());
}

bool Simulation::advance(double until, const std::function<bool(double)>& go_on) {
  Parts& parts = *parts_;
  if (parts.arrays.nodes.size() == 0)
    throw std::logic_error("start or restore a simulation before it advances");
  if (!std::isfinite(until))
    throw std::invalid_argument(fmt::format("a run cannot last until {}", until));
  Mailbox& mailbox = *parts.tasks().mailbox;
  mailbox = {moment().time, 0};
  const std::atomic_ref stop(mailbox.stop);
  const auto ask = [&] {
    if (!go_on || stop != 0) return;
    try {
      stop = go_on(std::atomic_ref(mailbox.time)) ? 0 : 1;
    } catch (...) {
      stop = 1;
      parts.clock();
      throw;
    }
  };
  for (;;) {
    parts.tasks().look_ahead(until);
    with_own_errors([&] { parts.run_loop(ask); });
    const Clock clock = parts.clock();
    parts.check(clock);
    if (clock.status != Status::needs_room) return clock.now.time >= until;
    parts.grow(clock);
  }
}

Snapshot Simulation::snapshot() const {
  const Parts& parts = *parts_;
  std::vector<std::pair<Block, Index>> leaves;
  const std::vector<Node> nodes = parts.nodes();
  for (Index i = 0; i < std::ssize(nodes); ++i) {
    if (nodes[i].is_leaf()) leaves.emplace_back(nodes[i].block, i);
  }
  std::sort(leaves.begin(), leaves.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  Snapshot result{moment()};
  for (const auto& [block, node] : leaves) result.leaves.push_back(block);
  result.values.resize(leaves.size() * parts.leaf_size());
  const auto gather = [&](const View<const std::byte>& values) {
    parallel_for({0, std::ssize(leaves)}, [&](Range some) {
      with_real(*parts.scheme, [&]<class Real>(Real) {
        for (Index i = some.begin; i < some.end; ++i) {
          std::copy_n(
              reinterpret_cast<const Real*>(values.data()) + leaves[i].second * parts.leaf_size(),
              parts.leaf_size(), result.of(i).begin());
        }
      });
    });
  };
  parts.ctx.on_host("snapshot", gather, parts.arrays.values.read()).wait();
  return result;
}

Moment Simulation::moment() const { return parts_->clock().now; }
Index Simulation::leaf_count() const { return parts_->clock().leaves; }
Index Simulation::pool_bytes() const { return parts_->arrays.nodes.size() * parts_->node_bytes(); }

}  // namespace plait::flow
