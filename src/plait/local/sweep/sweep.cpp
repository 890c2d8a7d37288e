#include "plait/local/sweep/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "plait/local/sweep/feed.hpp"
#include "plait/local/sweep/tiling.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::local {
namespace {

constexpr Index megabyte = 1 << 20;
constexpr Index most_voxels = (Index{1} << 31) - 1;
constexpr Index longest_series = Index{1} << 27;
constexpr int steps_in_flight = 8;

/// Everything that is fixed before the first task.
struct Layout {
  Layout(const Context& ctx, const Source& source, const Analysis& analysis,
         const SweepOptions& options);

  std::vector<Run> runs;
  SweepGeometry geometry;
  Index used_bytes, pitch;  // of a row of the ring
  SweepCosts costs;
  int workers = 0;         // as in Intake
  Index worker_bytes = 0;  // of scratch
};

/// Raw bytes for one step: enough to keep the device busy, and few enough for steps to overlap.
Index step_bytes(const Context& ctx, const Source& source) {
  if (source.series.memory == Memory::device) return 1024 * megabyte;
  if (ctx.has_gpu()) return 32 * megabyte;
  return std::clamp<Index>(ctx.threads(), source.read ? 16 : 4, 64) * megabyte;
}

Layout::Layout(const Context& ctx, const Source& source, const Analysis& analysis,
               const SweepOptions& options) {
  const Series& series = source.series;
  const bool reversed = series.order == Order::time_fastest;
  geometry = {{series.shape[0], series.shape[1], series.shape[2]}, {}, options.mask};
  runs = options.neighbourhood.runs(geometry.grid, reversed);
  if (reversed) std::swap(geometry.grid[0], geometry.grid[2]);
  for (const Run& run : runs) {
    auto& [x, y, z] = geometry.reach;
    x = greater(x, run.half), y = greater(y, run.dy), z = greater(z, run.dz);
  }

  used_bytes =
      round_up(series.length() * analysis.prepared_element_bytes(series.length()), Ring::alignment);
  // On the CPU an odd number of cache lines, so that rows spread over the cache's sets.
  pitch = ctx.has_gpu() ? used_bytes : used_bytes | Ring::alignment;

  const Index series_bytes = series.length() * io::size_of(series.type);
  const Index in_memory = ctx.has_gpu()        ? ctx.device_budget()
                          : options.memory > 0 ? options.memory
                                               : available_memory() / 4 * 3;
  const Index maps_bytes = analysis.map_count() * series.voxels() * Index{sizeof(float)};
  const bool buffered = source.read || (ctx.has_gpu() && series.memory == Memory::host);
  const Index scratch =
      ctx.has_gpu() ? analysis.gpu_scratch_bytes(series.type, series.length(), 1) : 0;
  costs.planes_at_once = ctx.has_gpu() ? 0 : cpu_patch_planes;
  costs.ring_bytes_per_voxel = pitch + Index{sizeof(double)};
  costs.intake_bytes_per_voxel = Feed::depth * ((buffered ? series_bytes : 0) + scratch);
  costs.largest_intake = greater(step_bytes(ctx, source) / series_bytes, 16);
  if (source.read && options.memory > 0) {
    costs.largest_intake = std::clamp<Index>(options.memory / (2 * Feed::depth * series_bytes), 1,
                                             costs.largest_intake);
  }
  const Index scratch_share = in_memory / 4;
  if (!ctx.has_gpu()) {
    worker_bytes = analysis.cpu_scratch_bytes(series.length());
    const Index affordable = greater(scratch_share / worker_bytes, 1);
    if (affordable < ctx.threads()) workers = static_cast<int>(affordable);
  }
  const Index all_scratch = lesser(worker_bytes * ctx.threads(), scratch_share);
  costs.budget = greater(in_memory - maps_bytes - all_scratch, in_memory / 2);
  costs.preferred_bytes = ctx.has_gpu() ? costs.budget
                          : source.read ? greater(series.bytes(), 100 * megabyte)
                                        : 100 * megabyte;
}

/// The rows of a ring that hold `slots`: the second range is what wraps around.
std::array<Range, 2> rows_of(Range slots, Index capacity) {
  const Index begin = slots.begin % capacity, end = begin + slots.size();
  return {Range{begin, lesser(end, capacity)}, Range{0, greater(end - capacity, 0)}};
}

/// The address that a view's array would start at, were all of it stored.
template <class T>
auto* start_of_array(const View<T>& view, int axis) {
  return const_cast<std::remove_const_t<T>*>(view.data()) -
         view.box()[axis].begin * view.stride(axis);
}

template <class T>
T* data_or_null(const View<T>& view) {
  return view.size() > 0 ? view.data() : nullptr;
}

/// Submits the tasks of one tile.
class TileSweep {
 public:
  TileSweep(Context& ctx, const Layout& layout, const Analysis& analysis, const Series& series,
            const TilePlan& plan)
      : ctx_(ctx),
        layout_(layout),
        analysis_(analysis),
        series_(series),
        plan_(plan),
        rows_(ctx.array<std::byte>({layout.pitch, plan.ring_capacity})),
        norms_(ctx.array<double>(plan.ring_capacity)),
        workers_scratch_(ctx.array<std::byte>(layout.workers * layout.worker_bytes)),
        slot_of_voxel_(ctx.borrow(plan.slot_of_voxel)),
        voxel_of_slot_(ctx.borrow(plan.voxel_of_slot)) {}

  Task prepare(const Item& item, const Feed& feed) {
    const TilePlan::Step& step = plan_.steps[item.number];
    if (step.slots.size() == 0) return {};
    const auto [rows, wrapped] = rows_of(step.slots, plan_.ring_capacity);
    const Array<std::byte> scratch = ctx_.has_gpu()
                                         ? ctx_.array<std::byte>(analysis_.gpu_scratch_bytes(
                                               series_.type, series_.length(), step.slots.size()))
                                         : workers_scratch_;
    const auto intake = [this, &step, &feed](const auto& bytes, const auto& voxels,
                                             const auto& spare, const auto& ring_rows,
                                             const auto& norms, const auto&... /*wrapped*/) {
      Intake result{.slots = step.slots,
                    .voxels = data_or_null(voxels),
                    .scratch = data_or_null(spare),
                    .workers = layout_.workers};
      result.ring = ring(step.slots, ring_rows, norms);
      feed.locate(bytes, step.voxels, result);
      return result;
    };
    return ctx_.on_either(
        item.label, [this, intake](const auto&... views) { analysis_.prepare(intake(views...)); },
        [this, intake](Stream stream, const auto&... views) {
          analysis_.prepare(stream, intake(views...));
        },
        feed.bytes_of(item, step.voxels), voxel_of_slot_.read(indexed() ? step.slots : Range{}),
        scratch.write(), rows_.write(all, rows), norms_.write(rows), rows_.write(all, wrapped),
        norms_.write(wrapped));
  }

  Task analyse(const Item& item, const Array<const Run>& runs, const Array<float>& maps) {
    const TilePlan::Step& step = plan_.steps[item.number];
    if (step.lines.size() == 0) return {};
    const auto [rows, wrapped] = rows_of(step.slots_read, plan_.ring_capacity);
    const Index width = plan_.region[0].size();
    const Range listed{step.lines_read.begin * width, step.lines_read.end * width};
    const Range written = voxels_of(step);
    const auto slab = [this, &step](const auto& shape, const auto& slots, const auto& outputs,
                                    const auto& ring_rows, const auto& norms,
                                    const auto&... /*wrapped*/) {
      return describe(step, shape, slots, outputs, ring(step.slots_read, ring_rows, norms));
    };
    return ctx_.on_either(
        item.label, [this, slab](const auto&... views) { analysis_.analyse(slab(views...)); },
        [this, slab](Stream stream, const auto&... views) {
          analysis_.analyse(stream, slab(views...));
        },
        runs.read(), slot_of_voxel_.read(indexed() ? listed : Range{}),
        plan_.centres.size() == series_.voxels() ? maps.write(written) : maps.update(written),
        rows_.read(all, rows), norms_.read(rows), rows_.read(all, wrapped), norms_.read(wrapped));
  }

  /// Brings a step's part of the maps to the host while later steps run.
  Task collect(const Item& item, const Array<float>& maps) {
    const TilePlan::Step& step = plan_.steps[item.number];
    if (!ctx_.has_gpu() || step.lines.size() == 0) return {};
    return ctx_.on_host(item.label, [](const auto&) {}, maps.read(voxels_of(step)));
  }

 private:
  /// The volume's voxels from a step's first line to its last.
  Range voxels_of(const TilePlan::Step& step) const {
    return {voxel_at(step.lines.begin), voxel_at(step.lines.end - 1) + plan_.region[0].size()};
  }

  bool indexed() const { return !plan_.slot_of_voxel.empty(); }

  /// The volume's voxel at the start of one of the tile's lines.
  Index voxel_at(Index line) const {
    const auto& grid = layout_.geometry.grid;
    const Range ys = plan_.region[1];
    return plan_.region[0].begin +
           grid[0] * (ys.begin + line % ys.size() + grid[1] * (line / ys.size()));
  }

  template <class Byte, class Norm>
  Ring ring(Range slots, const View<Byte>& rows, const View<Norm>& norms) const {
    const Index capacity = plan_.ring_capacity;
    return {start_of_array(rows, 1),
            start_of_array(norms, 0),
            layout_.pitch,
            static_cast<int>(layout_.used_bytes),
            static_cast<int>(capacity),
            static_cast<int>(slots.begin / capacity * capacity)};
  }

  Slab describe(const TilePlan::Step& step, const View<const Run>& runs,
                const View<const std::int32_t>& slots, const View<float>& maps,
                const Ring& prepared) const {
    const auto& grid = layout_.geometry.grid;
    const auto within_tile = [&](int axis) {
      const Index start = plan_.region[axis].begin;
      return Range{plan_.centres[axis].begin - start, plan_.centres[axis].end - start};
    };
    Slab slab{.grid = {.slots = data_or_null(slots),
                       .first_listed = static_cast<int>(slots.box()[0].begin)},
              .xs = within_tile(0),
              .ys = within_tile(1),
              .lines = step.lines,
              .ring = prepared,
              .length = static_cast<int>(series_.length()),
              .runs = runs.data(),
              .run_count = static_cast<int>(runs.size()),
              .widest_half = static_cast<int>(layout_.geometry.reach[0]),
              .maps = maps.data(),
              .map_stride = maps.stride(1),
              .origin = voxel_at(0) - maps.box()[0].begin,
              .volume_strides = {grid[0], grid[0] * grid[1]}};
    for (int axis = 0; axis < 3; ++axis) slab.grid.size[axis] = plan_.region[axis].size();
    return slab;
  }

  Context& ctx_;
  const Layout& layout_;
  const Analysis& analysis_;
  const Series& series_;
  const TilePlan& plan_;
  Array<std::byte> rows_;
  Array<double> norms_;
  Array<std::byte> workers_scratch_;
  Array<const std::int32_t> slot_of_voxel_, voxel_of_slot_;
};

}  // namespace

void check_shape(const std::array<Index, 4>& shape) {
  const auto refuse = [&](const std::string& rule) {
    throw std::invalid_argument(fmt::format("the series is {}; {}", fmt::join(shape, "x"), rule));
  };
  if (std::ranges::min(shape) < 1) refuse("no axis may be empty");
  if (shape[3] < 2 || shape[3] > longest_series) {
    refuse(fmt::format("it must have 2 to {} time points", longest_series));
  }
  if (static_cast<double>(shape[0]) * shape[1] * shape[2] > most_voxels) {
    refuse(fmt::format("it may have at most {} voxels", most_voxels));
  }
}

std::shared_ptr<const float[]> sweep(Context& ctx, const Source& source, const Analysis& analysis,
                                     const SweepOptions& options) {
  const Series& series = source.series;
  check_shape(series.shape);
  if (!options.mask.empty() && std::ssize(options.mask) != series.voxels()) {
    throw std::invalid_argument(fmt::format("the mask has {} voxels but the series has {}",
                                            options.mask.size(), series.voxels()));
  }
  if (series.data == nullptr && !source.read) {
    throw std::invalid_argument("the series' pointer is null");
  }
  if (options.memory < 0) {
    throw std::invalid_argument(
        fmt::format("the memory budget is {} bytes; give 0 for what is available", options.memory));
  }
  const Layout layout(ctx, source, analysis, options);
  const Tiling tiling(layout.geometry, layout.costs);
  const std::vector<Tile> tiles = tiling.tiles(layout.geometry);

  std::shared_ptr<float[]> values(new float[analysis.map_count() * series.voxels()]);
  const Array<float> maps = ctx.borrow(values.get(), {series.voxels(), analysis.map_count()});
  const Array<const Run> runs = ctx.borrow(layout.runs);
  Feed feed(ctx, source, tiling.intake);
  for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
    const TilePlan plan(layout.geometry, tiles[tile], tiling);
    TileSweep tasks(ctx, layout, analysis, series, plan);
    Pipeline pipeline(ctx, steps_in_flight);
    pipeline
        .parallel(
            "read",
            [&](const Item& item) { return feed.fetch(item, plan.steps[item.number].voxels); })
        .parallel("prepare", [&](const Item& item) { return tasks.prepare(item, feed); })
        .parallel("analyse", [&](const Item& item) { return tasks.analyse(item, runs, maps); })
        .parallel("collect", [&](const Item& item) { return tasks.collect(item, maps); });
    run_items(pipeline, std::ssize(plan.steps), [&](Index step) {
      const double share = (tile + static_cast<double>(step) / plan.steps.size()) / tiles.size();
      if (options.progress) options.progress("analysing", share);
    });
  }
  ctx.wait(maps);
  return values;
}

}  // namespace plait::local
