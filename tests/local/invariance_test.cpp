// No result depends on how the data is stored, cut up or delivered. Each seeded case is compared
// with a plain run: float32 in memory, one thread, no budget and no masks.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <atomic>
#include <cmath>
#include <random>

#include "local/volume.hpp"
#include "plait/local/components/denoise.hpp"
#include "plait/local/components/pca.hpp"
#include "plait/local/correlation/correlation.hpp"
#include "plait/local/decoding/rsa.hpp"
#include "plait/local/decoding/searchlight.hpp"
#include "support/back_ends.hpp"
#include "support/environment.hpp"

namespace plait::test {
namespace {

using io::DataType;

enum class Job { correlation, pca, denoise, searchlight, rsa };

struct Problem {
  Job job;
  unsigned seed;  // also picks the job's options
  Form form;
  Design design;
  Volume volume;
};

struct Manner {
  Storage storage;
  bool reads = false, writes = false;
  Order sink_order = Order::time_slowest;
  Index budget = 0;
  int threads = 1;
  const char* simd = "";
  bool checks = false;
};

struct Outcome {
  Rows values;  // for each voxel: the count, then every result, scaled to be about 1
  std::vector<float> null_maxima;
  bool tiled = false;
};

constexpr int rsa_classes = 4;
const Row rsa_model{1, 2, 2, 5, 3, 0};

Problem random_problem(Job job, unsigned seed, bool non_finite, std::mt19937& random) {
  const auto between = [&](Index least, Index most) -> Index {
    return least + random() % (most - least + 1);
  };
  Problem problem{job, seed};
  Point grid{between(9, 18), between(5, 8), between(3, 4)};
  if (job == Job::denoise && seed % 8 == 5) grid = {36, 24, 4};  // larger than the GPU's matrices
  Point sides{3, 3, 3};
  sides[random() % 2] = between(0, 1) * 2 + 3;
  if (const Index thin = seed % 8; thin < 3) grid[thin] = 1, sides[thin] = 1;
  problem.form =
      seed % 3 == 0 && seed % 8 >= 3 ? Form::sphere(seed % 2 == 0 ? 1.5 : 2) : Form{0, sides};
  if (job == Job::searchlight || job == Job::rsa) {
    problem.design = random_design(job == Job::rsa ? rsa_classes : between(2, 3), 3, 2, 2, seed);
    problem.volume = volume_for(problem.design, grid, seed);
  } else {
    const int parts = job == Job::denoise && seed % 5 == 1 ? 2 : 1;
    problem.volume = random_volume(grid, seed % 7 == 3 ? 2 : between(5, 50), seed, parts);
  }
  Volume& volume = problem.volume;
  volume.spoil(seed, non_finite);
  if (job != Job::denoise && random() % 2 == 0) {
    volume.mask = random_mask(volume.voxels(), 0.75, random());
  }
  if (random() % 2 == 0) volume.centres = random_mask(volume.voxels(), 0.4, random());
  return problem;
}

Manner random_manner(unsigned seed, std::mt19937& random) {
  constexpr Storage storages[] = {{DataType::float32},
                                  {DataType::float64},
                                  {DataType::int16},
                                  {.type = DataType::float32, .slope = -2, .intercept = 64},
                                  {.type = DataType::uint16, .slope = 0.5, .intercept = -3000},
                                  {.type = DataType::int32, .slope = -0.125, .intercept = 500}};
  Manner manner{storages[random() % std::size(storages)]};
  manner.storage.order = static_cast<Order>(random() % 2);
  manner.reads = seed % 4 == 1 || random() % 3 == 0;
  manner.writes = random() % 2 == 0;
  manner.sink_order = static_cast<Order>(random() % 2);
  manner.budget = seed % 4 == 1 ? 4'000 : seed % 4 == 2 ? 250'000 : 0;
  manner.threads = 1 + random() % 4;
  manner.simd = std::array{"baseline", "avx2", "avx512"}[random() % 3];
  manner.checks = random() % 3 == 0;
  return manner;
}

std::string describe(const Problem& problem, const Manner& manner) {
  const Storage& storage = manner.storage;
  return fmt::format(
      "seed {}: {}x{}, radius {}, sides {}, {} * {} + {}, order {}, reads {}, writes {}, sink "
      "order "
      "{}, budget {}, {} threads, {}, checks {}",
      problem.seed, fmt::join(problem.volume.grid, "x"), problem.volume.length(),
      problem.form.radius, fmt::join(problem.form.sides, "x"), io::name_of(storage.type),
      storage.slope, storage.intercept, static_cast<int>(storage.order), manner.reads,
      manner.writes, static_cast<int>(manner.sink_order), manner.budget, manner.threads,
      manner.simd, manner.checks);
}

/// A masked voxel is as good as a constant one.
Problem without_masks(Problem problem) {
  Volume& volume = problem.volume;
  for (Index voxel = 0; voxel < std::ssize(volume.mask); ++voxel) {
    if (volume.mask[voxel] == 0) std::ranges::fill(volume.series[voxel], 1);
  }
  volume.mask.clear();
  volume.centres.clear();
  return problem;
}

DenoiseOptions denoise_options(const Problem& problem, const Scope& scope) {
  const Cut cuts[] = {Estimator::exp2, Estimator::median, KnownNoise{planted_noise}};
  DenoiseOptions options{
      .mask = scope.centres, .cut = cuts[problem.seed / 2 % 3], .memory = scope.memory};
  if (problem.form.radius > 0) options.neighbourhood = scope.neighbourhood;
  if (problem.form.radius == 0) options.extent = problem.form.sides;
  return options;
}

Outcome run(Context& ctx, const Problem& problem, const Manner& manner) {
  const ScopedVariable simd("PLAIT_SIMD", manner.simd);
  const Stored stored(problem.volume, manner.storage);
  Source source(stored.series);
  std::atomic<int> reads = 0;  // of one byte: tiles read their halos again
  if (manner.reads) {
    source.series.data = nullptr;
    source.read = [&](Index offset, std::span<std::byte> out) {
      std::ranges::copy(std::span(stored.bytes).subspan(offset, out.size()), out.begin());
      const Index watched = std::ssize(stored.bytes) / 3;
      if (offset <= watched && watched < offset + std::ssize(out)) ++reads;
    };
  }
  Scope scope = stored.scope(problem.form);
  scope.memory = manner.budget;
  const Job job = problem.job;
  const bool has_series = job != Job::correlation && job != Job::searchlight;
  const Index frames = job == Job::rsa ? std::ssize(rsa_model) : problem.volume.length();
  Received received(stored, has_series ? frames : 0, manner.sink_order);
  const Sink sink = manner.writes ? received.writer() : received.sink();

  Outcome outcome{Rows(problem.volume.voxels())};
  const auto keep = [&](std::span<const float> map, double unit = 1) {
    const Row values = stored.map(map);
    for (std::size_t i = 0; i < values.size(); ++i) outcome.values[i].push_back(values[i] / unit);
  };
  const bool scales = problem.seed % 3 != 1;
  int sweeps = 1;
  if (job == Job::correlation) {
    const auto result = correlation(ctx, source, scope);
    keep(result.count()), keep(result.with_centre()), keep(result.pairwise());
  } else if (job == Job::pca) {
    const auto result = pca(ctx, source, scope, {scales, sink});
    keep(result.count()), keep(result.share());
  } else if (job == Job::denoise) {
    const auto result = denoise(ctx, source, sink, denoise_options(problem, scope));
    keep(result.count()), keep(result.rank()), keep(result.noise(), 10 * planted_noise);
  } else if (job == Job::searchlight) {
    const auto result = searchlight(ctx, source, problem.design, scope,
                                    {.classifier = static_cast<Classifier>(problem.seed / 2 % 3),
                                     .z_score = scales,
                                     .permutations = 2});
    keep(result.count()), keep(result.accuracy());
    outcome.null_maxima = result.null_maxima;
    sweeps = 2;
  } else {
    const auto result = rsa(ctx, source, problem.design, rsa_model, scope, {scales, sink});
    keep(result.count()), keep(result.rho());
  }
  const double unit = job == Job::denoise ? 100 * planted_noise : 1;
  for (Index voxel = 0; voxel < problem.volume.voxels(); ++voxel) {
    for (const double value : received.of(voxel)) outcome.values[voxel].push_back(value / unit);
  }
  outcome.tiled = reads > sweeps;
  return outcome;
}

class Invariance : public DeviceTest {
 protected:
  static Outcome outcome_of(const Problem& problem, const Manner& manner) {
    Context ctx = context(
        {.threads = manner.threads, .device_memory = manner.budget, .check = manner.checks});
    return run(ctx, problem, manner);
  }

  /// Raises a budget until it is no longer refused.
  static Outcome within_least_budget(const Problem& problem, Manner& manner) {
    for (;; manner.budget += manner.budget / (problem.job == Job::denoise ? 8 : 2)) {
      try {
        return outcome_of(problem, manner);
      } catch (const OutOfMemory&) {
        if (manner.budget == 0 || manner.budget > 8'000'000) throw;
      }
    }
  }

  static void compare(const Problem& problem, const Outcome& found, const Outcome& plain) {
    const Volume& volume = problem.volume;
    for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
      const Row& row = plain.values[voxel];
      const Row expected = volume.is_centre(voxel) ? row : Row(row.size());
      ASSERT_LT(distance(found.values[voxel], expected), 1e-4)
          << fmt::format("voxel {}: {} against {}", fmt::join(volume.point(voxel), ","),
                         fmt::join(found.values[voxel], " "), fmt::join(expected, " "));
      for (std::size_t i = 0; volume.is_usable(voxel) && i < row.size(); ++i) {
        ASSERT_FALSE(std::isnan(row[i])) << "result " << i << " of voxel " << voxel;
      }
    }
    for (std::size_t i = 0; volume.centres.empty() && i < plain.null_maxima.size(); ++i) {
      ASSERT_NEAR(found.null_maxima[i], plain.null_maxima[i], 1e-6);
    }
  }

  static void check(Job job) {
    int tiled = 0;
    for (unsigned seed = 0; seed < 16 && !HasFailure(); ++seed) {
      std::mt19937 random(seed + 1000 * static_cast<unsigned>(job));
      Manner manner = random_manner(seed, random);
      const DataType type = manner.storage.type;
      const Problem problem =
          random_problem(job, seed, type == DataType::float32 || type == DataType::float64, random);
      if (problem.volume.parts == 2)
        manner.storage.intercept = 0, manner.storage.type = DataType::float64;
      SCOPED_TRACE(describe(problem, manner));
      const Outcome found = within_least_budget(problem, manner);
      compare(problem, found, outcome_of(without_masks(problem), {}));
      tiled += found.tiled ? 1 : 0;
      if (seed % 4 != 2) continue;
      const Outcome again = outcome_of(problem, manner);
      EXPECT_EQ(again.null_maxima, found.null_maxima);
      for (Index voxel = 0; voxel < problem.volume.voxels(); ++voxel) {
        ASSERT_EQ(distance(again.values[voxel], found.values[voxel]), 0) << "repeated: " << voxel;
      }
    }
    EXPECT_GT(tiled, 0) << "no budget was tight enough to test tiles";
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Invariance);

TEST_P(Invariance, HoldsForCorrelation) { check(Job::correlation); }
TEST_P(Invariance, HoldsForPca) { check(Job::pca); }
TEST_P(Invariance, HoldsForDenoising) { check(Job::denoise); }
TEST_P(Invariance, HoldsForTheSearchlight) { check(Job::searchlight); }
TEST_P(Invariance, HoldsForRsa) { check(Job::rsa); }

}  // namespace
}  // namespace plait::test
