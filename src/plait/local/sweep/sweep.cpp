#include "plait/local/sweep/sweep.hpp"

#include <algorithm>
#include <utility>

#include "plait/local/cleaning/cleaner.hpp"
#include "plait/local/sweep/drain.hpp"
#include "plait/local/sweep/feed.hpp"
#include "plait/local/sweep/layout.hpp"

namespace plait::local {
namespace {

constexpr int steps_in_flight = 8;
static_assert(count_map == 0, "where Maps looks for it");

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

/// The arrays that all tiles share.
struct Shared {
  Array<const Run> runs;
  Array<const std::byte> tables, cleaning_tables;
  Array<float> maps, tallies;
  std::atomic<bool> stopping = false;
};

/// Submits the tasks of one tile.
class TileSweep {
 public:
  TileSweep(Context& ctx, const Layout& layout, const Analysis& analysis, const Source& source,
            TilePlan& plan, const Shared& shared)
      : ctx_(ctx),
        layout_(layout),
        analysis_(analysis),
        cleaner_(source.cleaner.get()),
        series_(source.analysed()),
        plan_(plan),
        shared_(shared),
        rows_(ctx.array<std::byte>({layout.pitch, plan.ring_capacity})),
        pairs_(ctx.array<std::byte>({layout.pair_pitch, plan.ring_capacity})),
        norms_(ctx.array<double>(plan.ring_capacity)),
        slot_of_voxel_(ctx.borrow(std::as_const(plan).slot_of_voxel)),
        voxel_of_slot_(ctx.borrow(std::as_const(plan).voxel_of_slot)) {
    if (!layout.on_gpu) get_ready_to_analyse();
    // The largest array first, or smaller ones split the pool's block for it and it is mapped anew.
    const bool is_large = pairs_.size() > greater(rows_.size(), Index{1} << 30);
    if (layout.on_gpu && is_large && pairs_.size() < ctx.device_budget() / 4) {
      ctx.on_stream("make room", [](Stream, const auto&) {}, pairs_.write());
    }
    if (cleaner_ == nullptr) return;
    for (const TilePlan::Step& step : plan.steps) columns_ = greater(columns_, step.slots.size());
    columns_ = round_up(columns_, 16) | 16;  // an odd number of cache lines
    for (int i = 0; i < Feed::depth; ++i) {
      cleaned_[i] = ctx.array<std::byte>(columns_ * series_.length() * series_.element_bytes());
      // A step has too few series to fill a GPU, so several are cleaned at once.
      cleaning_rooms_[i] =
          layout.on_gpu ? ctx.array<std::byte>(columns_ * cleaner_->plan().room() * 8) : workspace_;
    }
  }

  Task clean(const Item& item, const Feed& feed) {
    const TilePlan::Step& step = plan_.steps[item.number];
    if (cleaner_ == nullptr || step.slots.size() == 0) return {};
    const auto clean = [this, &step, &feed](Stream stream, const auto& bytes, const auto& voxels,
                                            const auto& spare, const auto& tables, const auto& to) {
      Intake intake{.slots = step.slots,
                    .voxels = data_or_null(voxels),
                    .workspace = workspace_in(spare),
                    .tables = {tables.data()}};
      feed.locate(bytes, step.voxels, intake);
      const Cleaned out{to.data(), series_.type == io::DataType::float64, columns_};
      layout_.on_gpu ? clean_on_gpu(stream, intake, cleaner_->plan(), out)
                     : clean_on_cpu(intake, cleaner_->plan(), out);
    };
    return on_device(item, clean, feed.bytes_of(item, step.voxels),
                     voxel_of_slot_.read(indexed() ? step.slots : Range{}),
                     cleaning_rooms_[item.number % Feed::depth].write(),
                     shared_.cleaning_tables.read(), cleaned_[item.number % Feed::depth].write());
  }

  Task prepare(const Item& item, const Feed& feed) {
    const TilePlan::Step& step = plan_.steps[item.number];
    if (step.slots.size() == 0) return {};
    const auto [rows, wrapped] = rows_of(step.slots, plan_.ring_capacity);
    const Array<std::byte> workspace =
        layout_.on_gpu ? ctx_.array<std::byte>(analysis_.gpu_intake_bytes(step.slots.size()))
                       : workspace_;
    const auto intake = [this, &step, &feed](const auto& bytes, const auto& voxels,
                                             const auto& spare, const auto& tables,
                                             const auto& ring_rows, const auto& norms,
                                             const auto&... /*wrapped*/) {
      Intake result{.slots = step.slots,
                    .voxels = data_or_null(voxels),
                    .ring = ring(step.slots, ring_rows, norms),
                    .workspace = workspace_in(spare),
                    .tables = {tables.data()}};
      cleaner_ != nullptr ? locate_cleaned(bytes, result) : feed.locate(bytes, step.voxels, result);
      return result;
    };
    return submit<Intake>(item, &Analysis::prepare, &Analysis::prepare, intake,
                          cleaner_ != nullptr ? cleaned_[item.number % Feed::depth].read()
                                              : feed.bytes_of(item, step.voxels),
                          voxel_of_slot_.read(indexed() ? step.slots : Range{}), workspace.write(),
                          shared_.tables.read(), rows_.write(all, rows), norms_.write(rows),
                          rows_.write(all, wrapped), norms_.write(wrapped));
  }

  Task relate(const Item& item) {
    const TilePlan::Step& step = plan_.steps[item.number];
    if (layout_.pair_pitch == 0 || step.slots_related.size() == 0) return {};
    const auto [own, own_wrapped] = rows_of(step.slots_related, plan_.ring_capacity);
    const auto slab = [this, &step](const auto& pairs, const auto& /*wrapped*/,
                                    const auto&... read) {
      Slab result = describe(step, read...);
      result.lines = step.lines_related;
      result.workspace.stopping = &shared_.stopping;
      result.xs = {0, result.grid.size[0]};
      result.ys = {0, result.grid.size[1]};
      result.ring.pairs = start_of_array(pairs, 1);
      return result;
    };
    return submit_reader(item, &Analysis::relate, &Analysis::relate, slab, pairs_.write(all, own),
                         pairs_.write(all, own_wrapped));
  }

  Task analyse(const Item& item, const Drain& drain) {
    const TilePlan::Step& step = plan_.steps[item.number];
    if (step.lines.size() == 0) return {};
    get_ready_to_analyse();
    const auto [rows, wrapped] = rows_of(step.slots_read, plan_.ring_capacity);
    const Range written = plan_.voxels_of(step.lines);
    const auto slab = [this, &step, &drain](const auto& maps, const auto& room, const auto& tallies,
                                            const auto& strips, const auto& spare,
                                            const auto& pairs, const auto& /*wrapped*/,
                                            const auto&... read) {
      Slab result = describe(step, read...);
      if (pairs.size() > 0) result.ring.pairs = start_of_array(pairs, 1);
      result.strips = strips.data();
      result.strips_on_host = plan_.strips.data() + step.strips.begin;
      result.strip_count = static_cast<int>(step.strips.size());
      result.has_gaps = !layout_.geometry.mask.empty() || !layout_.geometry.centres.empty();
      result.workspace = workspace_in(spare);
      result.maps = maps.data();
      result.map_count = layout_.needs.maps;
      result.map_stride = maps.stride(1);
      result.first_mapped = maps.box()[0].begin;
      result.out = drain.locate(room, step);
      result.tallies = data_or_null(tallies);
      return result;
    };
    return submit_reader(
        item, &Analysis::analyse, &Analysis::analyse, slab,
        plan_.is_whole() ? shared_.maps.write(written) : shared_.maps.update(written),
        drain.room_for(item), shared_.tallies.update(), strips_.read(step.strips),
        workspace_.write(), pairs_.read(all, rows), pairs_.read(all, wrapped));
  }

  /// Brings a step's part of the maps to the host while later steps run.
  Task collect(const Item& item) {
    const TilePlan::Step& step = plan_.steps[item.number];
    if (!layout_.on_gpu || step.lines.size() == 0) return {};
    return ctx_.on_host(
        item.label, [](const auto&) {}, shared_.maps.read(plan_.voxels_of(step.lines)));
  }

 private:
  template <class Part>
  using CpuStage = void (Analysis::*)(const Part&) const;
  template <class Part>
  using GpuStage = void (Analysis::*)(Stream, const Part&) const;

  /// A GPU need not wait for this: it prepares the first rows meanwhile.
  void get_ready_to_analyse() {
    if (std::exchange(is_ready_, true)) return;
    if (layout_.needs.strips) plan_.list_strips(layout_.geometry);
    strips_ = ctx_.borrow(std::as_const(plan_.strips));
    workspace_ = ctx_.array<std::byte>(layout_.workspace_bytes(plan_));
  }

  /// Calls `body(stream, views...)` on the sweep's device. On the CPU the stream is null.
  template <class Body, class... T>
  Task on_device(const Item& item, const Body& body, const Access<T>&... accesses) {
    if (layout_.on_gpu) return ctx_.on_stream(item.label, body, accesses...);
    return ctx_.on_host(item.label, std::bind_front(body, nullptr), accesses...);
  }

  void locate_cleaned(const View<const std::byte>& bytes, Intake& intake) const {
    intake.data = bytes.data();
    intake.type = series_.type;
    intake.voxels = nullptr;
    intake.first_voxel = intake.slots.begin;
    intake.voxel_stride = 1;
    intake.time_stride = columns_;
    intake.length = static_cast<int>(series_.length());
  }

  /// A task that hands a stage the part of the sweep that `describe` makes of its views.
  template <class Part, class Describe, class... T>
  Task submit(const Item& item, CpuStage<Part> cpu, GpuStage<Part> gpu, const Describe& part,
              const Access<T>&... accesses) {
    const auto call = [this, cpu, gpu, part](Stream stream, const auto&... views) {
      layout_.on_gpu ? (analysis_.*gpu)(stream, part(views...)) : (analysis_.*cpu)(part(views...));
    };
    return on_device(item, call, accesses...);
  }

  /// The same for a stage that reads the step's rows. The views that `describe` takes come last.
  template <class Describe, class... T>
  Task submit_reader(const Item& item, CpuStage<Slab> cpu, GpuStage<Slab> gpu, const Describe& slab,
                     const Access<T>&... accesses) {
    const TilePlan::Step& step = plan_.steps[item.number];
    const auto [rows, wrapped] = rows_of(step.slots_read, plan_.ring_capacity);
    const Index width = plan_.region[0].size();
    const Range listed{step.lines_read.begin * width, step.lines_read.end * width};
    return submit<Slab>(item, cpu, gpu, slab, accesses..., shared_.runs.read(),
                        shared_.tables.read(), slot_of_voxel_.read(indexed() ? listed : Range{}),
                        rows_.read(all, rows), norms_.read(rows), rows_.read(all, wrapped),
                        norms_.read(wrapped));
  }

  bool indexed() const { return !plan_.slot_of_voxel.empty(); }

  Workspace workspace_in(const View<std::byte>& spare) const {
    return {data_or_null(spare), layout_.on_gpu ? spare.size() : layout_.thread_bytes,
            layout_.threads, &shared_.stopping};
  }

  template <class Byte, class Norm>
  Ring ring(Range slots, const View<Byte>& rows, const View<Norm>& norms) const {
    const Index capacity = plan_.ring_capacity;
    return {start_of_array(rows, 1),
            start_of_array(norms, 0),
            layout_.pitch,
            static_cast<int>(layout_.used_bytes),
            static_cast<int>(capacity),
            static_cast<int>(slots.begin / capacity * capacity),
            nullptr,
            layout_.pair_pitch};
  }

  Slab describe(const TilePlan::Step& step, const View<const Run>& runs,
                const View<const std::byte>& tables, const View<const std::int32_t>& slots,
                const View<const std::byte>& rows, const View<const double>& norms,
                const auto&... /*wrapped*/) const {
    const auto& grid = plan_.grid;
    const auto within_tile = [&](int axis) {
      const Index start = plan_.region[axis].begin;
      return Range{plan_.centres[axis].begin - start, plan_.centres[axis].end - start};
    };
    Slab slab{.grid = {.slots = data_or_null(slots),
                       .first_listed = static_cast<int>(slots.box()[0].begin)},
              .xs = within_tile(0),
              .ys = within_tile(1),
              .lines = step.lines,
              .lines_read = step.lines_read,
              .ring = ring(step.slots_read, rows, norms),
              .length = static_cast<int>(series_.length()),
              .runs = runs.data(),
              .run_count = static_cast<int>(runs.size()),
              .widest_half = static_cast<int>(layout_.geometry.reach[0]),
              .tables = {tables.data()},
              .origin = plan_.voxel_at(0),
              .volume_strides = {grid[0], grid[0] * grid[1]}};
    for (int axis = 0; axis < 3; ++axis) slab.grid.size[axis] = plan_.region[axis].size();
    return slab;
  }

  Context& ctx_;
  const Layout& layout_;
  const Analysis& analysis_;
  const Cleaner* cleaner_;
  const Series series_;
  TilePlan& plan_;
  const Shared& shared_;
  Array<std::byte> rows_, pairs_;
  Array<double> norms_;
  Array<std::byte> workspace_;
  Array<const std::int32_t> slot_of_voxel_, voxel_of_slot_;
  Array<const Strip> strips_;
  bool is_ready_ = false;
  Index columns_ = 0;  // of the cleaned series
  Array<std::byte> cleaned_[Feed::depth], cleaning_rooms_[Feed::depth];
};

}  // namespace

Swept sweep(Context& ctx, const Source& source, const Analysis& analysis, const Scope& scope,
            const Sink& sink) {
  const Series& series = source.series;
  const Layout layout(ctx, source, analysis, scope, sink);
  const Needs& needs = layout.needs;
  const Tiling tiling(layout.geometry, layout.costs);
  const std::vector<Tile> tiles = tiling.tiles(layout.geometry);

  std::shared_ptr<float[]> values(new float[needs.maps * series.voxels()]);
  std::vector<float> tallies(needs.tallies);
  const auto cleaning_tables =
      source.cleaner ? source.cleaner->tables() : std::span<const std::byte>{};
  Shared shared{ctx.borrow(layout.runs), ctx.borrow(needs.tables), ctx.borrow(cleaning_tables),
                ctx.borrow(values.get(), {series.voxels(), needs.maps}), ctx.borrow(tallies)};
  Feed feed(ctx, source, tiling.intake);
  for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
    TilePlan plan(layout.geometry, tiles[tile], tiling);
    const Drain drain(ctx, sink, needs.frames, series.parts, series.voxels(), layout.on_gpu, plan);
    TileSweep tasks(ctx, layout, analysis, source, plan, shared);
    Pipeline pipeline(ctx, steps_in_flight);
    pipeline
        .parallel(
            "read",
            [&](const Item& item) { return feed.fetch(item, plan.steps[item.number].voxels); })
        .parallel("clean", [&](const Item& item) { return tasks.clean(item, feed); })
        .parallel("prepare", [&](const Item& item) { return tasks.prepare(item, feed); })
        .parallel("relate", [&](const Item& item) { return tasks.relate(item); })
        .parallel("analyse", [&](const Item& item) { return tasks.analyse(item, drain); })
        .parallel("collect", [&](const Item& item) { return tasks.collect(item); })
        .parallel("deliver", [&](const Item& item) { return drain.deliver(item); });
    const auto report = [&](Index steps_done) {
      const double share = (tile + 1.0 * steps_done / plan.steps.size()) / tiles.size();
      try {
        if (scope.progress) scope.progress("analysing", share);
      } catch (...) {
        shared.stopping = true;
        throw;
      }
    };
    if (scope.progress) pipeline.while_waiting(report);
    run_items(pipeline, std::ssize(plan.steps),
              [&](Index step) { report(greater(step - steps_in_flight + 1, 0)); });
  }
  ctx.wait(shared.maps);
  ctx.wait(shared.tallies);
  return {values, tallies};
}

}  // namespace plait::local
