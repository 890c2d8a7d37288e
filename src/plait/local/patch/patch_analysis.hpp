#pragma once

#include <optional>

#include "plait/local/patch/pairs.hpp"
#include "plait/local/sweep/sweep.hpp"

namespace plait::local {

inline constexpr int most_patch_voxels = 1331;

/// The shape's voxels, less those that cannot lie inside the volume. Throws std::invalid_argument
/// if they are too many.
Index patch_size(const Series& series, const Neighbourhood& neighbourhood);

/// An analysis of rows of floats, strip by strip. It leaves 0 wherever there is no centre.
class PatchAnalysis : public Analysis {
 public:
  Needs needs() const final;
  void prepare(const Intake& intake) const final;
  void prepare(Stream stream, const Intake& intake) const final;
  void relate(const Slab& slab) const final;
  void relate(Stream stream, const Slab& slab) const final;
  void analyse(const Slab& slab) const final;
  void analyse(Stream stream, const Slab& slab) const final;

 protected:
  /// Throws std::invalid_argument if the shape is too large.
  PatchAnalysis(const Series& series, const Neighbourhood& neighbourhood, bool slides = false,
                bool raw = false);

  /// Adds what the analysis needs, beyond rows, pairs and lists of patches.
  virtual void add_needs(Needs& needs) const = 0;
  /// Adds to rows that have just been prepared.
  virtual void extend_rows(const Intake& /*intake*/, Range /*slots*/) const {}
  virtual void extend_rows(Stream /*stream*/, const Intake& /*intake*/) const {}
  /// By default these list the strips' patches and pass them on.
  virtual void analyse_strips(const Slab& slab, Range strips, Arena& arena) const;
  virtual void analyse_strips(Stream stream, const Slab& slab) const;
  virtual void analyse_patches(const Slab& /*slab*/, const Patches& /*patches*/,
                               Arena& /*arena*/) const {}
  virtual void analyse_patches(Stream /*stream*/, const Slab& /*slab*/, const Patches& /*patches*/,
                               Arena& /*arena*/) const {}

  const SimdLevel level = simd_level();
  const std::vector<Run> runs;
  TableStore store;
  const PatchPlan plan;
  std::optional<PairPlan> pairs;
};

/// About how long one CPU thread takes for this many multiplications and additions of doubles.
double cpu_seconds_for(double operations);

}  // namespace plait::local
