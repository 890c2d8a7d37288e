#pragma once

#include <optional>
#include <variant>

#include "plait/local/sweep/sweep.hpp"

namespace plait {

/// How the noise level is found. MRtrix's developers state that US patent 10698065 restricts
/// commercial use of exp1 and exp2.
enum class Estimator : std::uint8_t {
  exp1,    // Veraart et al. 2016
  exp2,    // Cordero-Grande et al. 2019
  median,  // Gavish and Donoho 2014
};

/// The noise's standard deviation: one level, or one for each voxel in the series' order.
struct KnownNoise {
  double level = 0;
  std::span<const float> map;
};

struct KeepComponents {
  int count = 0;
};

using Cut = std::variant<Estimator, KnownNoise, KeepComponents>;

struct DenoiseOptions {
  /// A box that slides inward at the volume's edges. By default, `default_extent`.
  std::optional<std::array<Index, 3>> extent;
  /// In its place, a shape that is cut at the edges.
  std::optional<Neighbourhood> neighbourhood;
  /// As in Scope, but it only picks the voxels to rebuild: others still fill their patches.
  std::span<const std::uint8_t> mask;
  Cut cut = Estimator::exp2;
  Index memory = 0;
  Progress progress;
};

/// A voxel that is dropped, or whose patch has fewer voxels than this, keeps its series.
inline constexpr int smallest_patch = 7;

inline constexpr const char* denoise_first =
    "denoising takes no cleaning, which would leave no noise floor to find; denoise, then clean";

struct DenoiseResult : Maps {
  using Maps::Maps;

  /// The noise's standard deviation.
  std::span<const float> noise() const { return map(1); }
  /// The number of components kept.
  std::span<const float> rank() const { return map(2); }
  /// 1 where the patch is rank-deficient, as filtered data is. It then has no noise floor to find.
  std::span<const float> deficient() const { return map(3); }
};

/// The smallest odd cube with at least as many voxels as time points, from 3 to 7 wide, cut to fit.
std::array<Index, 3> default_extent(const std::array<Index, 4>& shape);

/// The shape that `denoise` would use. Throws std::invalid_argument if it cannot.
Neighbourhood denoise_patch(const Series& series, const DenoiseOptions& options);
/// Throws std::invalid_argument if `denoise` would refuse the cut.
void check_cut(const Series& series, const DenoiseOptions& options);
/// A mask of the voxels that some centre's patch may hold; empty if `options.mask` is.
std::vector<std::uint8_t> voxels_read(const Series& series, const DenoiseOptions& options);

/// MP-PCA: rebuilds each voxel's series from the components of its patch that stand out of the
/// noise. The series may be complex, and `denoised` then gets real and imaginary parts in turn.
DenoiseResult denoise(Context& ctx, const Source& source, const Sink& denoised,
                      const DenoiseOptions& options = {});

}  // namespace plait
