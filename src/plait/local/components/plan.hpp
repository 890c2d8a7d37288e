// What PCA and denoising share. Each patch gets a Gram matrix, of its voxels or of its time points,
// whichever is less work. That is made tridiagonal, where one vector is filtered; reflected back,
// the vector is the result or the weights of the rows that add up to it.
//
// Rows have no mean. Denoising adds it as the matrix's last row, which the reduction keeps apart,
// so that a large mean takes no digits from the rest. For PCA the last row is where the reduction
// starts, as in Lanczos's method, so that it can often stop early.
#pragma once

#include "plait/local/patch/pairs.hpp"

namespace plait::local {

enum class Keep : std::uint8_t { largest, exp1, exp2, median, above_known_noise, fixed_count };

inline constexpr int share_map = 1;
inline constexpr int noise_map = 1, rank_map = 2, deficient_map = 3;

struct ComponentPlan {
  PLAIT_HD bool denoises() const { return keep != Keep::largest; }
  /// Rows of the matrix, before the last.
  PLAIT_HD int size() const { return by_time ? patch.format.length : patch.stencil.size(); }
  PLAIT_HD int side() const { return size() + 1; }
  PLAIT_HD bool rebuilds(const Centre& centre) const { return centre.count >= fewest_neighbours; }
  /// Of a patch's rows, which keeps its matrix's entries near 1.
  PLAIT_HD double divisor_of(const Centre& centre) const {
    return normalises ? centre.count : centre.unit;
  }

  PatchPlan patch;
  PairPlan pairs;
  bool by_time = false;
  Keep keep = Keep::largest;
  bool normalises = false;
  int fewest_neighbours = 1;
  int count = 0;             // of components to keep
  double noise = 0;          // the known level,
  Table<float> noise_map;    // unless there is one for each voxel
  Table<double> medians;     // of pure noise's eigenvalues, for each count of neighbours
  bool rounds_mean = false;  // the stored values have no more digits than float
};

/// Calls `function(E{})` with the type of the matrices' entries, made of `Narrow` or `Wide` lanes.
template <class Narrow, class Wide, class Function>
void with_entry_type(const ComponentPlan& plan, const Function& function) {
  if (!plan.denoises()) return function(Narrow{});
  plan.patch.format.parts == 1 ? function(Wide{}) : function(Complex<Wide>{});
}

template <SimdLevel level>
void find_components(const Slab& slab, const ComponentPlan& plan, const Patches& patches,
                     Arena& arena);
template <SimdLevel level>
Index component_thread_bytes(const ComponentPlan& plan);

void find_components_on_gpu(Stream stream, const Slab& slab, const ComponentPlan& plan,
                            const Patches& patches, Arena& arena);
Index component_centre_bytes(const ComponentPlan& plan);

}  // namespace plait::local
