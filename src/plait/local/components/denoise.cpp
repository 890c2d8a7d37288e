#include "plait/local/components/denoise.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numbers>

#include "plait/local/components/components.hpp"

namespace plait {
namespace {

using local::Keep;

/// The median of Marchenko and Pastur's distribution, for noise of variance 1.
double median_eigenvalue(double aspect) {
  const double b = std::sqrt(aspect);
  // The eigenvalue is 1 + aspect - 2 b cos(angle), and its distribution has a closed form in that.
  double low = 0, high = std::numbers::pi;
  for (int round = 0; round < 40; ++round) {
    const double angle = (low + high) / 2;
    const double turn = std::atan2((1 + b) * std::sin(angle / 2), (1 - b) * std::cos(angle / 2));
    const double below = (1 + aspect) * angle + 2 * b * std::sin(angle) - 2 * (1 - aspect) * turn;
    (below < aspect * std::numbers::pi ? low : high) = angle;
  }
  return 1 + aspect - 2 * b * std::cos(low);
}

void check_level(double level) {
  if (level >= 0 && std::isfinite(level)) return;
  throw std::invalid_argument(fmt::format("a noise level must be 0 or more, not {}", level));
}

Keep keep_for(const Cut& cut) {
  if (std::holds_alternative<KnownNoise>(cut)) return Keep::above_known_noise;
  if (std::holds_alternative<KeepComponents>(cut)) return Keep::fixed_count;
  const auto estimator = std::get<Estimator>(cut);
  return estimator == Estimator::exp1   ? Keep::exp1
         : estimator == Estimator::exp2 ? Keep::exp2
                                        : Keep::median;
}

void describe_cut(const Series& series, const DenoiseOptions& options,
                  local::Components& analysis) {
  local::ComponentPlan& plan = analysis.settings();
  if (const auto* known = std::get_if<KnownNoise>(&options.cut)) {
    plan.noise = known->level;
    plan.noise_map = analysis.tables().add(std::vector(known->map.begin(), known->map.end()));
  } else if (const auto* keep = std::get_if<KeepComponents>(&options.cut)) {
    plan.count = keep->count;
  } else if (plan.keep == Keep::median) {
    std::vector<double> medians{1};
    for (Index n = 1, length = series.length(); n <= plan.patch.stencil.size(); ++n) {
      medians.push_back(median_eigenvalue(1.0 * lesser(n, length) / greater(n, length)));
    }
    plan.medians = analysis.tables().add(medians);
  }
}

}  // namespace

std::array<Index, 3> default_extent(const std::array<Index, 4>& shape) {
  const Index side = shape[3] <= 27 ? 3 : shape[3] <= 125 ? 5 : 7;
  const auto fitted = [&](int axis) { return lesser(side, shape[axis] - 1 + shape[axis] % 2); };
  return {fitted(0), fitted(1), fitted(2)};
}

Neighbourhood denoise_patch(const Series& series, const DenoiseOptions& options) {
  if (options.extent && options.neighbourhood) {
    throw std::invalid_argument("give an extent or a neighbourhood, not both");
  }
  const auto extent = options.extent.value_or(default_extent(series.shape));
  const Neighbourhood patch = options.neighbourhood
                                  ? *options.neighbourhood
                                  : Neighbourhood::box(extent[0], extent[1], extent[2]);
  const std::span grid = std::span(series.shape).first<3>();
  if (!options.neighbourhood && !std::ranges::equal(extent, grid, std::less_equal{})) {
    throw std::invalid_argument(fmt::format("the extent {} does not fit in the volume's {}",
                                            fmt::join(extent, "x"), fmt::join(grid, "x")));
  }
  if (const Index size = local::patch_size(series, patch); size < smallest_patch) {
    throw std::invalid_argument(fmt::format(
        "a patch in this {} volume has {} voxel{}, and denoising needs {}; choose a larger one",
        fmt::join(grid, "x"), size, size > 1 ? "s" : "", smallest_patch));
  }
  return patch;
}

void check_cut(const Series& series, const DenoiseOptions& options) {
  if (const auto* known = std::get_if<KnownNoise>(&options.cut)) {
    check_level(known->level);
    if (!known->map.empty() && std::ssize(known->map) != series.voxels()) {
      throw std::invalid_argument(fmt::format("the noise map has {} voxels but the series has {}",
                                              known->map.size(), series.voxels()));
    }
    for (std::size_t i = 0; i < known->map.size(); ++i) {
      if (options.mask.empty() || options.mask[i] != 0) check_level(known->map[i]);
    }
  } else if (const auto* keep = std::get_if<KeepComponents>(&options.cut)) {
    const Index most =
        lesser(local::patch_size(series, denoise_patch(series, options)), series.length());
    if (keep->count < 1 || keep->count > most) {
      throw std::invalid_argument(
          fmt::format("a patch has 1 to {} components to keep, not {}", most, keep->count));
    }
  }
}

std::vector<std::uint8_t> voxels_read(const Series& series, const DenoiseOptions& options) {
  const auto grid = local::stored_grid(series);
  const auto reach = reach_of(local::stored_runs(series, denoise_patch(series, options)));
  std::vector<std::uint8_t> reached(options.mask.begin(), options.mask.end());
  for (Index axis = 0, stride = 1; axis < 3; stride *= grid[axis++]) {
    std::vector<std::uint8_t> wider(reached.size());
    const Index half = reach[axis], size = grid[axis];
    for (Index voxel = 0; voxel < std::ssize(reached); ++voxel) {
      if (reached[voxel] == 0) continue;
      const Index at = voxel / stride % size;
      const Index middle = options.neighbourhood ? at : std::clamp(at, half, size - 1 - half);
      for (Index i = greater(middle - half, 0); i <= lesser(middle + half, size - 1); ++i) {
        wider[voxel + (i - at) * stride] = 1;
      }
    }
    reached.swap(wider);
  }
  return reached;
}

DenoiseResult denoise(Context& ctx, const Source& source, const Sink& denoised,
                      const DenoiseOptions& options) {
  static_assert(local::noise_map == 1 && local::rank_map == 2 && local::deficient_map == 3);
  const Series& series = source.series;
  Scope scope{.centres = options.mask, .memory = options.memory, .progress = options.progress};
  local::check_input(source, scope, true);
  if (source.cleaner) throw std::invalid_argument(denoise_first);
  scope.neighbourhood = denoise_patch(series, options);
  check_cut(series, options);
  local::Components analysis(ctx, series, scope.neighbourhood, !options.neighbourhood,
                             keep_for(options.cut));
  local::ComponentPlan& plan = analysis.settings();
  plan.fewest_neighbours = smallest_patch;
  plan.rounds_mean = series.type == io::DataType::float32;
  describe_cut(series, options, analysis);
  const std::vector<std::uint8_t> reached = voxels_read(series, options);
  scope.mask = reached;
  return {local::sweep(ctx, source, analysis, scope, denoised).maps, series.voxels(), scope,
          smallest_patch};
}

}  // namespace plait
