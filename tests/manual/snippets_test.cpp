// The manual's C++, in the surroundings that it takes for granted. test_manual.py checks that each
// block of it stands here or in examples/.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <numeric>

#include "plait/io/image_file.hpp"
#include "plait/local/jobs/outputs.hpp"
#include "plait/plait.hpp"
#include "support/files.hpp"

namespace {

using plait::Index;
using plait::View;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::FloatNear;

struct Scale {
  float factor;
  PLAIT_HD void operator()(plait::Index i, plait::View<float> x) const { x[i] *= factor; }
};

TEST(Manual, Tasks) {
  plait::Context ctx({.threads = 8, .device_memory = 2L << 30});
  std::vector<float> numbers{1, 2};
  const auto x = ctx.borrow(numbers);
  const auto rate = ctx.array<float>(1);
  const auto decay = [](Index i, View<float> v, View<const float> by) { v[i] *= *by; };
  plait::Recording steps =
      ctx.record([&] { ctx.for_each("decay", 2, decay, x.update(), rate.read()); });
  ctx.set(rate, 0.5F);
  ctx.replay(steps);
  ctx.for_each("scale", 2, Scale{6}, x.update());
  ctx.wait();
  EXPECT_THAT(numbers, ElementsAre(3, 6));
}

TEST(Manual, Timeline) {
  const plait::test::TempFolder folder;
  const auto before = std::filesystem::current_path();
  std::filesystem::current_path(folder.folder());
  plait::Timeline timeline;
  {
    plait::Context ctx({.timeline = timeline});
    ctx.on_host("work", [] {});
  }
  std::ofstream("run.json") << timeline.json();
  std::ofstream("run.dot") << timeline.dot();
  std::filesystem::current_path(before);
  for (const char* name : {"run.json", "run.dot"}) {
    EXPECT_THAT(plait::test::read_file(folder.path(name)), ::testing::HasSubstr("work"));
  }
}

struct Blur {
  void operator()(Index x, Index y, View<const float> from, View<float> to) const {
    to(x, y) = (from(x, y) + from(plait::greater(x - 1, 0), y)) / 2;
  }
};
using Diffuse = Blur;

TEST(Manual, LoopsAndTiles) {
  plait::Context ctx;
  std::vector<float> before{0, 2, 4, 8}, after(4);
  const auto from = ctx.borrow(before.data(), {2, 2}), to = ctx.borrow(after.data(), {2, 2});
  const plait::Box box = to.box();
  plait::for_each<2>(ctx, "blur", box, Blur{}, from.read(), to.write());
  ctx.wait();
  EXPECT_THAT(after, ElementsAre(0, 1, 4, 6));
  before[0] = 4;
  plait::for_each_tile<2>(ctx, "diffuse", from, to, /*halo=*/{1, 1}, Diffuse{});
  ctx.wait();
  EXPECT_THAT(after, ElementsAre(4, 3, 4, 6));
}

struct Product {
  float operator()(Index i, View<const float> x, View<const float> y) const { return x[i] * y[i]; }
};

TEST(Manual, ReduceAndScan) {
  plait::Context ctx;
  const Index n = 3;
  std::vector<float> xs{1, 2, 3}, ys{4, 5, 6};
  const auto x = ctx.borrow(xs), y = ctx.borrow(ys);
  auto sum = ctx.array<float>(1);
  plait::reduce(ctx, "sum", x.read(), sum.write(), 0, plait::Plus{});
  plait::transform_reduce(ctx, "dot", n, sum.write(), 0, plait::Plus{}, Product{}, x.read(),
                          y.read());
  plait::scan(ctx, "totals", x.read(), y.write(), 0, plait::Plus{}, plait::Scan::exclusive);
  float value = *ctx.access(sum.read());
  ctx.wait();
  EXPECT_EQ(value, 32);
  EXPECT_THAT(ys, ElementsAre(0, 1, 3));
}

int fib(int n) {
  if (n < 2) return n;
  int a = 0, b = 0;
  plait::fork_join([&] { a = fib(n - 1); }, [&] { b = fib(n - 2); });
  return a + b;
}

struct KindOf {
  int operator()(Index i, View<int> /*events*/, View<int> /*totals*/) const { return i % 3; }
};
template <int mark>
struct Branch {
  void operator()(Index i, View<int> events, View<int> /*totals*/) const { events[i] = mark; }
};
using Bounce = Branch<1>;
using Absorb = Branch<10>;
using Split = Branch<100>;
struct Tally {
  void operator()(View<int> events, View<int> totals) const {
    *totals = std::accumulate(events.data(), events.data() + events.size(), 0);
  }
};

TEST(Manual, ForkAndJoin) {
  plait::Context ctx;
  ctx.on_host("fib", [] { EXPECT_EQ(fib(10), 55); });
  const Index n = 5;
  std::vector<int> queue(n);
  const auto events = ctx.borrow(queue), totals = ctx.array<int>(1);
  plait::fork_by_kind(ctx, "events", n, KindOf{}, plait::Branches{Bounce{}, Absorb{}, Split{}},
                      Tally{}, events.update(), totals.write());
  EXPECT_EQ(*ctx.access(totals.read()), 122);
}

TEST(Manual, Pipeline) {
  plait::Context ctx;
  plait::Array<int> buffers[4];
  for (auto& buffer : buffers) buffer = ctx.array<int>(1);
  struct Square {
    void operator()(Index i, View<int> x) const { x[i] *= x[i]; }
  };
  std::vector<int> written;
  const auto write = [&](View<const int> x) { written.push_back(*x); };
  const auto read_into_slot = [&](const plait::Item& item) {
    *ctx.access(buffers[item.slot].write()) = static_cast<int>(item.number);
    return item.number < 5 ? 1 : 0;
  };
  plait::Pipeline pipeline(ctx, /*in_flight=*/4);
  pipeline.parallel("square", [&](const plait::Item& item) {
    return ctx.for_each(item.label, item.size, Square{}, buffers[item.slot].update({0, item.size}));
  });
  pipeline.serial("write", [&](const plait::Item& item) {
    return ctx.on_host(item.label, write, buffers[item.slot].read({0, item.size}));
  });
  plait::PipelineReport report = pipeline.run("read", read_into_slot);
  std::puts(report.slowest().name.c_str());
  EXPECT_THAT(written, ElementsAre(0, 1, 4, 9, 16));
}

struct Report {
  PLAIT_HD void operator()(auto& /*job*/, Index, View<int> counts) const { counts[1] = counts[0]; }
};
struct Grow {
  int levels;
  PLAIT_HD void operator()(auto& job, Index /*item*/, View<int> counts) const {
    plait::atomic_add(counts[0], 1);
    if (levels > 0) job.spawn(Grow{levels - 1}, 4);
    if (job.depth() == 0) job.then(Report{});
  }
};

TEST(Manual, Jobs) {
  plait::Context ctx;
  std::vector<int> numbers(2);
  const auto counts = ctx.borrow(numbers);
  plait::run_jobs<Report>(ctx, "grow", /*limits=*/{}, Grow{5}, /*items=*/1, counts.update());
  ctx.wait();
  EXPECT_THAT(numbers, Each(1 + 4 + 16 + 64 + 256 + 1024));
}

TEST(Manual, Decisions) {
  plait::Context ctx({.device = plait::Device::cpu});
  int rounds = 0, choice = 0;
  const auto step = [&](Index, View<int> flag) { *flag = ++rounds < 3 ? 1 : 0; };
  const auto refine = [&] { ctx.on_host("refine", [&] { choice = 1; }); };
  const auto keep = [&] { ctx.on_host("keep", [&] { choice = 2; }); };
  const auto too_coarse = ctx.array<int>(1);
  ctx.set(too_coarse, 0);
  auto go_on = ctx.array<int>(1);
  ctx.set(go_on, 1);
  ctx.repeat_while("solve", go_on, [&] { ctx.for_each("step", 1, step, go_on.write()); });
  ctx.only_if("refine", too_coarse, refine, keep);
  ctx.wait();
  EXPECT_EQ(rounds, 3);
  EXPECT_EQ(choice, 2);
}

/// Every voxel has the same wave, on a level that rises by 1 along x.
class ManualOnAScan : public plait::test::FolderTest {
 protected:
  ManualOnAScan() {
    for (Index i = 0; i < x * y * z * t; ++i) values.push_back(i % x + i / (x * y * z) * 7 % 11);
  }

  const Index x = 5, y = 5, z = 5, t = 60, voxel = 62;
  std::vector<float> values;
  const std::vector<std::uint8_t> mask = std::vector<std::uint8_t>(125, 1);
};

TEST_F(ManualOnAScan, Reho) {
  plait::Context ctx;
  auto result = plait::reho(ctx, plait::Series::of(values.data(), {x, y, z, t}));
  float w = result.w()[voxel];
  EXPECT_FLOAT_EQ(w, 1);
}

TEST_F(ManualOnAScan, Analyses) {
  plait::Context ctx;
  plait::Series series = plait::Series::of(values.data(), {x, y, z, t});
  auto r = plait::correlation(ctx, series,
                              {.neighbourhood = plait::Neighbourhood::sphere(2.5), .mask = mask});

  std::vector<float> denoised(values.size());
  auto maps = plait::denoise(ctx, series, {denoised.data()});
  EXPECT_THAT(r.with_centre(), Each(FloatNear(1, 1e-5)));
  EXPECT_THAT(denoised, ::testing::Pointwise(FloatNear(1e-3), values));

  plait::RehoResult result = plait::reho(
      ctx, series,
      {.neighbourhood = plait::Neighbourhood::sphere(2.5), .mask = mask, .min_neighbours = 10});
  EXPECT_EQ(result.count()[voxel], 81);

  const std::vector<std::uint8_t> keep(t, 1);
  const std::vector<std::vector<double>> confounds;
  plait::Source source(series);
  source.cleaner = std::make_shared<plait::Cleaner>(plait::Cleaning{
      .runs = {{keep, confounds}}, .detrend = 1, .band = {{0.01, 0.08}}, .repetition_seconds = 2});
  auto w = plait::reho(ctx, source);
  EXPECT_NEAR(w.w()[voxel], 1, 1e-3);
}

struct Rise {
  PLAIT_HD void operator()(const plait::Neighbours& near, plait::Outputs out) const {
    for (int n = 1; n < near.size(); ++n) out[0] = fmaxf(out[0], near(n, 0) - near(0, 0));
  }
};

plait::RunSummary rise_file(const plait::Job& job, const plait::RunOptions& options) {
  plait::local::Scan scan(job.input, options);
  plait::local::JobOutputs outputs(job, scan);
  scan.clean(job.cleaning, scan.frames_per_file());
  plait::Context& ctx = outputs.start(/*cpu_seconds_per_voxel=*/1e-6, /*needed=*/scan.mask());
  const auto shape = plait::Neighbourhood::touching(27);
  const auto maps = plait::for_each_neighbourhood(ctx, scan.source(), 1, Rise{}, scan.scope(shape));
  return outputs.finish({"The steepest rise", {job.output, maps.output(0)}, maps, shape.size()});
}

TEST_F(ManualOnAScan, AnAnalysisOfOnesOwn) {
  plait::Context ctx;
  const plait::Series series = plait::Series::of(values.data(), {x, y, z, t});
  auto maps = plait::for_each_neighbourhood(ctx, series, 1, Rise{}, {.mask = mask});
  float value = maps.output(0)[voxel];
  EXPECT_EQ(value, 1);

  const plait::PhantomOptions phantom{{x, y, z, t}};
  plait::write_phantom(ctx, path("in.nii.gz"), phantom, false);
  EXPECT_EQ(rise_file({{path("in.nii.gz")}, path("rise.nii")}, {}).voxels.used, 125);
  const std::vector<float> scan = plait::make_phantom(ctx, phantom);
  float expected = 0;
  for (int i = 0; i < 27; ++i) {
    expected = std::max(expected, scan[31 + i % 3 + i / 3 % 3 * 5 + i / 9 * 25] - scan[voxel]);
  }
  EXPECT_EQ(plait::io::ImageFile(path("rise.nii")).read_scaled()[voxel], expected);
}

}  // namespace
