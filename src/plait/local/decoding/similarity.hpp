// Representational similarity in one pack of patches, on either device.
#pragma once

#include "plait/local/decoding/samples.hpp"
#include "plait/local/matrix/outer_products.hpp"

namespace plait::local {

inline constexpr int rho_map = 1;
inline constexpr int fewest_in_pattern = 3;

struct SimilarityPlan {
  /// Adds the mean of each class.
  template <class W, class Crew>
  PLAIT_INLINE void extend_row(const Crew& crew, const Intake& intake, int row) const {
    samples.take(crew, intake, row);
    const double mean = samples.scales ? 0 : patch.format.scale(intake.ring, row).mean[0];
    for (int k = crew.rank; k < classes.size; k += Crew::size) {
      const Segment own = intake.tables[classes][k];
      double sum = 0, count = 0;
      for (int i = own.begin; i < own.end; ++i) {
        const int b = intake.tables[blocks_by_class][i];
        const Segment block = intake.tables[samples.blocks][b];
        sum += samples.block_sums(intake.ring, row)[b].values, count += block.end - block.begin;
      }
      samples.rest_of(intake.ring, row)[k] = mean + sum / count;
    }
  }

  PatchPlan patch;
  SamplePlan samples;
  Table<Segment> classes;  // of blocks_by_class
  Table<int> blocks_by_class;
  Table<double> model_ranks;  // centred, and of unit length
};

template <class V>
class PatchSimilarity {
 public:
  using Plan = SimilarityPlan;

  PLAIT_INLINE PatchSimilarity(Arena& arena, const Plan& plan)
      : plan_(plan),
        classes_(plan.classes.size),
        pairs_(plan.model_ranks.size),
        products_(arena, classes_, plan.patch.stencil.size()),
        centres_(arena.take<V>(classes_)),
        gram_(arena.take<V>(triangle(classes_))),
        keys_(arena.take<V>(pairs_)),
        ranks_(arena.take<V>(pairs_)) {}

  template <class Crew>
  PLAIT_INLINE void run(const Crew& crew, const Slab& slab, const Patches& patches,
                        int first) const {
    const V count = each_lane<V>([&](int lane) { return patches.centre(first + lane).count; });
    const auto pattern = [&](int j, int k) {
      return of_neighbour<V>(patches, first, j, [&](int row, const Centre&) {
        return plan_.samples.rest_of(slab.ring, row)[k];
      });
    };
    for (int k = crew.rank; k < classes_; k += Crew::size) {
      V sum{};
      for (int j = 0; j < patches.pitch; ++j) sum += pattern(j, k);
      centres_[k] = count > 0 ? sum / count : V{};
    }
    crew.sync();
    const auto fill = [&](int j, V* vector) {
      const V present = of_neighbour<V>(patches, first, j, [](int, const Centre&) { return 1; });
      for (int k = crew.column; k < classes_; k += Crew::columns) {
        vector[k] = pattern(j, k) - present * centres_[k];
      }
    };
    products_.sum(crew, patches.pitch, fill, gram_);

    V flat{};  // patterns with no variance
    for (int k = 0; k < classes_; ++k) flat += gram_[triangle(k) + k] > 0 ? V{} : all_lanes<V>(1);
    const auto defined = count >= fewest_in_pattern && flat == 0;
    share_triangle(crew, classes_ - 1, [&](int below, int j) {
      const int i = below + 1, pair = j * classes_ - triangle(j + 1) + i;
      const V r = gram_[triangle(i) + j] / root(gram_[triangle(i) + i] * gram_[triangle(j) + j]);
      keys_[pair] = defined ? 1 - r : V{};
      ranks_[pair] = all_lanes<V>(slab.tables[plan_.model_ranks][pair]);
      if (slab.out.data == nullptr) return;
      each_centre<V>(patches, first, [&](int lane, const Centre& centre) {
        slab.out.put(slab.out.at(centre.x, centre.y, centre.z) + pair * slab.out.frame_stride, 0,
                     lane_of(keys_[pair], lane));
      });
    });
    const V rho = correlate_ranks(crew);
    each_centre<V>(patches, first, [&](int lane, const Centre& centre) {
      if (crew.rank == 0) slab.output(rho_map, centre.x, centre.y, centre.z) = lane_of(rho, lane);
    });
  }

 private:
  /// Bitonic, in the form whose exchanges all go one way, so that it takes any count.
  template <class Crew>
  PLAIT_INLINE void sort(const Crew& crew) const {
    for (int span = 2; span / 2 < pairs_; span *= 2) {
      for (int gap = span / 2; gap > 0; gap /= 2) {
        crew.sync();
        for (int k = crew.rank;; k += Crew::size) {
          const int i = k + (k & -gap), j = i ^ (gap == span / 2 ? span - 1 : gap);
          if (i >= pairs_) break;
          if (j >= pairs_) continue;
          const V a = keys_[i], b = keys_[j], rank_a = ranks_[i], rank_b = ranks_[j];
          keys_[i] = b < a ? b : a, keys_[j] = b < a ? a : b;
          ranks_[i] = b < a ? rank_b : rank_a, ranks_[j] = b < a ? rank_a : rank_b;
        }
      }
    }
    crew.sync();
  }

  template <class Crew>
  PLAIT_INLINE V correlate_ranks(const Crew& crew) const {
    sort(crew);
    // If all are equal there is nothing to rank, and no need to look for the ends of their tie.
    const auto varies = keys_[0] < keys_[pairs_ - 1];
    V product{}, squares{};
    for (int i = crew.rank; i < pairs_; i += Crew::size) {
      V rank = all_lanes<V>(i - (pairs_ - 1) / 2.0);
      for (int step = -1; step <= 1; step += 2) {
        for (int j = i + step; j >= 0 && j < pairs_; j += step) {
          const auto tied = varies && keys_[j] == keys_[i];
          if (!any_lane(tied)) break;
          rank += tied ? all_lanes<V>(step / 2.0) : V{};
        }
      }
      product += rank * ranks_[i], squares += rank * rank;
    }
    product = crew.sum(product), squares = crew.sum(squares);
    return varies ? product / root(squares) : V{};
  }

  const Plan& plan_;
  const int classes_, pairs_;
  const OuterProducts<V> products_;
  V *centres_, *gram_, *keys_, *ranks_;
};

}  // namespace plait::local
