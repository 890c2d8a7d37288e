#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "local/algebra.hpp"
#include "plait/local/cleaning/cleaner.hpp"
#include "plait/local/reho/reho.hpp"
#include "plait/local/residuals/residuals.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

CleaningRun random_run(Index length, int confounds, const std::vector<Index>& censored,
                       unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  CleaningRun run{Mask(length, 1), Rows(confounds, Row(length))};
  for (const Index frame : censored) run.keep[frame] = 0;
  for (Row& column : run.confounds) std::ranges::generate(column, [&] { return normal(random); });
  return run;
}

/// The kept frames of a run that starts at `first`.
Row kept(const Row& row, const CleaningRun& run, Index first = 0) {
  Row result;
  for (Index t = 0; t < std::ssize(run.keep); ++t) {
    if (run.keep[t] != 0) result.push_back(row[first + t]);
  }
  return result;
}

/// Powers of time up to `order`, then the confounds, on the kept frames.
Rows regressors(const CleaningRun& run, int order) {
  const Index length = std::ranges::count(run.keep, 1);
  Rows columns(order + 1, Row(length));
  for (int k = 0; k <= order; ++k) {
    for (Index t = 0; t < length; ++t) columns[k][t] = std::pow(2.0 * t / length - 1, k);
  }
  for (const Row& confound : run.confounds) columns.push_back(kept(confound, run));
  return columns;
}

Row least_squares_residual(Row row, const Rows& columns) {
  Row products;
  for (const Row& column : columns) products.push_back(dot(column, row));
  const Row weights = solve(gram(columns), {products})[0];
  for (std::size_t k = 0; k < columns.size(); ++k) add(row, -weights[k], columns[k]);
  return row;
}

Source source_of(const Stored& stored, const Cleaning& cleaning) {
  Source source(stored.series);
  source.cleaner = std::make_shared<Cleaner>(cleaning);
  return source;
}

class Cleanings : public DeviceTest {
 protected:
  static Rows cleaned(const Volume& volume, const Cleaning& cleaning,
                      const Storage& storage = {io::DataType::float64},
                      Order sink_order = Order::time_slowest) {
    Context ctx = context();
    const Stored stored(volume, storage);
    const Source source = source_of(stored, cleaning);
    Received received(stored, source.analysed().length(), sink_order);
    const Maps maps = residuals(ctx, source, received.sink(), {.mask = stored.mask});
    Rows rows;
    for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
      EXPECT_EQ(maps.count()[stored.place(voxel)], volume.is_usable(voxel) ? 1 : 0) << voxel;
      rows.push_back(received.of(voxel));
    }
    return rows;
  }
};
PLAIT_TEST_ON_EVERY_DEVICE(Cleanings);

TEST_P(Cleanings, LeaveEachRunsLeastSquaresResidualInEitherOrderWithinTheMask) {
  Volume volume = random_volume({9, 4, 3}, 70, 1);
  volume.mask = random_mask(volume.voxels(), 0.7, 2);
  const Cleaning cleaning{.runs = {random_run(41, 9, {0, 7, 8}, 3), random_run(29, 2, {28}, 4)},
                          .detrend = 2};
  for (const Order order : {Order::time_slowest, Order::time_fastest}) {
    for (const Order sink_order : {Order::time_slowest, Order::time_fastest}) {
      const Rows rows = cleaned(volume, cleaning, {io::DataType::int16, order}, sink_order);
      for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
        Row expected;
        Index first = 0;
        for (const CleaningRun& run : cleaning.runs) {
          const Row own = kept(volume.series[voxel], run, first);
          for (const double value : least_squares_residual(own, regressors(run, 2)))
            expected.push_back(volume.is_usable(voxel) ? value : 0);
          first += std::ssize(run.keep);
        }
        ASSERT_LT(distance(rows[voxel], expected), 1e-3) << "voxel " << voxel;
      }
    }
  }
}

TEST_P(Cleanings, LeaveWhatIsOrthogonalToTheHighestTrendAndToRedundantConfounds) {
  CleaningRun run = random_run(60, 3, {5, 30}, 1);
  run.confounds.push_back(run.confounds[0]);
  add(run.confounds.back(), 1e6, run.confounds[1]);
  run.confounds.emplace_back(60, 7.0);
  const Cleaning cleaning{.runs = {run}, .detrend = Cleaning::highest_order};
  EXPECT_EQ(Cleaner(cleaning).degrees_of_freedom(), 58 - 21 - 3);
  for (const Row& row : cleaned(random_volume({5, 2, 2}, 60, 2), cleaning)) {
    ASSERT_GT(dot(row, row), planted_noise * planted_noise);
    for (const Row& column : regressors(run, Cleaning::highest_order))
      ASSERT_NEAR(dot(unit(row), unit(column)), 0, 1e-5);
  }
}

TEST_P(Cleanings, ScaleSinusoidsByButterworthsGainAndDoNotShiftThem) {
  constexpr Index length = 800, edge = 300;
  constexpr double seconds = 2, pi = std::numbers::pi;
  const Row frequencies{0.005, 0.03, 0.06, 0.1, 0.12, 0.22};
  Volume volume{{6, 1, 1}, 1, Rows(6, Row(length))};
  for (Index voxel = 0; voxel < 6; ++voxel) {
    for (Index t = 0; t < length; ++t)
      volume.series[voxel][t] = std::sin(2 * pi * frequencies[voxel] * seconds * t + 1);
  }
  const auto warped = [&](double hertz) { return std::tan(pi * hertz * seconds); };
  for (const Band band : {Band{0.03, 0.1}, Band{0, 0.1}, Band{0.03, 0}}) {
    const Rows rows = cleaned(volume, {{random_run(length, 0, {}, 1)}, {}, band, seconds});
    for (Index voxel = 0; voxel < 6; ++voxel) {
      const double w = warped(frequencies[voxel]), low = warped(band.low), high = warped(band.high);
      const double x = high == 0 ? low / w : (w * w - low * high) / (w * (high - low));
      for (Index t = edge; t < length - edge; ++t) {
        ASSERT_NEAR(rows[voxel][t], volume.series[voxel][t] / (1 + std::pow(x, 10)), 1e-5)
            << frequencies[voxel] << " Hz in " << band.low << " to " << band.high;
      }
    }
  }
}

TEST_P(Cleanings, InterpolateACubicExactlyWhateverItsCensoredFramesHold) {
  Volume whole{{7, 1, 1}, 1, Rows(7, Row(50))};
  for (Index voxel = 0; voxel < 7; ++voxel) {
    for (Index t = 0; t < 50; ++t)
      whole.series[voxel][t] = 100 + (t - 3.0 * voxel) * (t - 20) * (t - 45) / 100;
  }
  const std::vector<Index> censored{1, 2, 20, 21, 22, 29, 48};
  const CleaningRun run = random_run(50, 0, censored, 1);
  Volume spiked = whole;
  for (Row& row : spiked.series) {
    for (const Index t : censored) row[t] = 1e6;
  }
  const Band band{0, 0.1};
  const Rows expected = cleaned(whole, {{random_run(50, 0, {}, 1)}, {}, band, 1});
  const Rows rows = cleaned(spiked, {{run}, {}, band, 1});
  for (Index voxel = 0; voxel < 7; ++voxel)
    EXPECT_LT(distance(rows[voxel], kept(expected[voxel], run)), 1e-4) << "voxel " << voxel;
}

TEST_P(Cleanings, KeepALargeMeanInAWideSink) {
  Volume volume = random_volume({5, 3, 2}, 24, 1);
  for (Row& row : volume.series) {
    for (double& value : row) value += 1e9;
  }
  const CleaningRun run = random_run(24, 2, {3}, 2);
  for (const Order order : {Order::time_slowest, Order::time_fastest}) {
    Context ctx = context();
    const Stored stored(volume, {io::DataType::float64, order});
    Row values(volume.voxels() * 23, NAN);
    residuals(ctx, source_of(stored, {.runs = {run}}),
              {.data = reinterpret_cast<float*>(values.data()), .order = order, .wide = true});
    for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
      const Row own = kept(volume.series[voxel], run);
      const Row expected = least_squares_residual(centred(own), regressors(run, 0));
      const Index at = stored.place(voxel);
      for (Index t = 0; t < 23; ++t) {
        const Index i = order == Order::time_fastest ? at * 23 + t : t * volume.voxels() + at;
        ASSERT_NEAR(values[i], mean(own) + expected[t], 1e-3) << "voxel " << voxel;
      }
    }
  }
}

TEST_P(Cleanings, BeforeRehoGiveTheMapOfTheResidualsAndSpoiltVoxelsStayDropped) {
  Volume volume = random_volume({9, 5, 4}, 30, 1);
  volume.spoil(2);
  volume.mask = random_mask(volume.voxels(), 0.8, 3);
  const CleaningRun run = random_run(30, 3, {}, 4);
  Volume by_hand = volume;
  for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
    if (!volume.is_usable(voxel)) continue;
    by_hand.series[voxel] = least_squares_residual(volume.series[voxel], regressors(run, 1));
  }
  Context ctx = context();
  const Stored plain(by_hand);
  const RehoResult expected = reho(ctx, plain.series, {.mask = plain.mask});
  ASSERT_GT(expected.voxels().dropped, 0);
  for (const Order order : {Order::time_slowest, Order::time_fastest}) {
    const Stored stored(volume, {.order = order});
    const RehoResult result =
        reho(ctx, source_of(stored, {.runs = {run}, .detrend = 1}), {.mask = stored.mask});
    EXPECT_EQ(stored.map(result.count()), plain.map(expected.count()));
    EXPECT_LT(distance(stored.map(result.w()), plain.map(expected.w())), 1e-6);
  }
}

TEST(Cleaners, CountTheKeptFramesAndTheDegreesOfFreedom) {
  const Cleaner plain({.runs = {random_run(5, 1, {0}, 1), random_run(4, 0, {2}, 2)}});
  EXPECT_EQ(plain.frames(), 9);
  EXPECT_EQ(plain.kept_frames(), (std::vector{1, 2, 3, 4, 5, 6, 8}));
  EXPECT_EQ(plain.degrees_of_freedom(), (4 - 2) + (3 - 1));
  const CleaningRun run = random_run(101, 4, {50}, 3);
  EXPECT_EQ(Cleaner({{run}, 2, Band{0.05, 0.15}, 2}).degrees_of_freedom(), 40 - 4);
  EXPECT_EQ(Cleaner({{run}, 2, Band{0, 0.15}, 2}).degrees_of_freedom(), 60 - 4 - 3);
}

TEST(Cleaners, RefuseWhatCannotBeCleaned) {
  const CleaningRun run = random_run(34, 1, {}, 1);
  CleaningRun ragged = run, not_finite = run;
  ragged.confounds[0].pop_back();
  not_finite.confounds[0][3] = NAN;
  const Band band{0.01, 0.1};
  EXPECT_NO_THROW(Cleaner({{run}, {}, band, 2}));
  const std::vector<Cleaning> refused{{},
                                      {{run}, -1},
                                      {{run}, Cleaning::highest_order + 1},
                                      {{ragged}},
                                      {{not_finite}},
                                      {{run, random_run(10, 9, {}, 2)}},
                                      {{random_run(2, 0, {0, 1}, 3)}},
                                      {{random_run(34, 1, {0}, 4)}, {}, band, 2},
                                      {{run}, {}, band, 0},
                                      {{run}, {}, band, 5},
                                      {{run}, {}, Band{0.1, 0.01}, 2}};
  for (std::size_t i = 0; i < refused.size(); ++i)
    EXPECT_THROW(Cleaner{refused[i]}, std::invalid_argument) << "case " << i;
}

TEST_P(Cleanings, RefuseASeriesOfAnotherLengthAndAnEmptySink) {
  Context ctx = context();
  const Stored stored(random_volume({3, 2, 2}, 10, 1));
  Received received(stored, 11);
  EXPECT_THROW(residuals(ctx, source_of(stored, {{random_run(11, 0, {}, 1)}}), received.sink()),
               std::invalid_argument);
  EXPECT_THROW(residuals(ctx, stored.series, {}), std::invalid_argument);
}

}  // namespace
}  // namespace plait::test
