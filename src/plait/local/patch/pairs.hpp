// Products of pairs of rows. An entry of a neighbourhood's Gram matrix depends only on a voxel and
// an offset, so each is computed once, and kept with the later voxel.
//
// A brick of voxels in one plane is multiplied with bricks that cover all its partners.
#pragma once

#include "plait/local/patch/patches.hpp"

namespace plait::local {

/// Bricks' widths along x, and their depth along y.
struct BrickShape {
  int own, partner, lines;
};
inline constexpr BrickShape cpu_bricks{2, 3, 2}, gpu_bricks{4, 2, 4};

/// Floats of a row, in multiples of RowFormat::granule.
struct Segment {
  int begin, end;
};

struct PairPlan {
  struct alignas(8) Entry {
    int place;  // among the products that are kept with neighbour i
    std::int16_t i, j;
  };

  PairPlan() = default;
  /// With several segments, the product for each is over all the others.
  PairPlan(const std::vector<Run>& runs, const std::vector<Segment>& spans, const RowFormat& format,
           bool in_double, bool on_gpu, TableStore& store);

  /// A row's products come segment by segment, and within one the real parts first.
  Index bytes() const { return Index{count} * layers() * (wide ? 8 : 4); }
  PLAIT_HD int layers() const { return segments.size * parts; }

  Table<Segment> segments;
  Table<Offset> bricks;     // where the partners' lie, from the own brick
  Table<int> brick_places;  // for each pair of each, where its product goes, or -1
  Table<Entry> entries;     // of a Gram matrix's triangle
  int count = 0;
  int parts = 1;
  int part_shift = 0;  // floats, from a row to the series times -i
  bool wide = false;
};

/// The row of a brick's voxel `k`, which is absent unless it lies in `lines`.
PLAIT_INLINE int brick_row(const Slab& slab, Range lines, Offset corner, int width, int k) {
  const int y = corner.y + k / width;
  return lines.contains(y + Index{slab.grid.size[1]} * corner.z)
             ? slab.row_at(corner.x + k % width, y, corner.z)
             : TileGrid::absent;
}

/// Keeps one voxel's products with a brick of partners.
template <class Real, int partners>
class PairKeeper {
 public:
  PairKeeper() = default;
  PLAIT_INLINE PairKeeper(const Slab& slab, int row, const int* places)
      : products_(row == TileGrid::absent ? nullptr : slab.ring.pairs_of<Real>(row)),
        places_(places) {}

  template <class Sum>
  PLAIT_INLINE void keep(const PairPlan& plan, int layer, const Sum* products) const {
    each([&](int k, Real* place) { place[Index{layer} * plan.count] = products[k]; });
  }

  /// Once every layer is kept.
  PLAIT_INLINE void finish(const PairPlan& plan) const {
    if (plan.segments.size == 1) return;
    each([&](int, Real* place) {
      constexpr int held = 12;  // products that are loaded at once
      const int layers = plan.segments.size;
      Real first[held], total = 0;
      PLAIT_UNROLL
      for (int i = 0; i < held; ++i) total += first[i] = i < layers ? place[i * plan.count] : 0;
      for (Index i = held; i < layers; ++i) total += place[i * plan.count];
      PLAIT_UNROLL
      for (int i = 0; i < held; ++i) {
        if (i < layers) place[i * plan.count] = total - first[i];
      }
      for (Index i = held; i < layers; ++i) place[i * plan.count] = total - place[i * plan.count];
    });
  }

 private:
  template <class Function>
  PLAIT_INLINE void each(const Function& function) const {
    if (products_ == nullptr) return;
    PLAIT_UNROLL
    for (int k = 0; k < partners; ++k) {
      if (places_[k] >= 0) function(k, products_ + places_[k]);
    }
  }

  Real* products_ = nullptr;
  const int* places_ = nullptr;
};

/// Where the products of each neighbour lie, for a pack of patches.
template <class V>
class PairSources {
 public:
  PLAIT_INLINE PairSources(Arena& arena, int neighbours)
      : size_(neighbours), products_(arena.take<Source>(neighbours)) {}

  /// The crew must wait for each other before `gather`.
  template <class Crew>
  PLAIT_INLINE void find(const Crew& crew, const Slab& slab, const Patches& patches,
                         int first) const {
    for (int lane = 0; lane < lanes_in<V>; ++lane) {
      const int *rows = patches.rows_of(first + lane), own = patches.centre(first + lane).row;
      for (int i = crew.rank; i < size_; i += Crew::size) {
        products_[i].in[lane] =
            slab.ring.pairs_of<Real>(rows[i] == TileGrid::absent ? own : rows[i]);
      }
    }
  }

  /// Calls `function(i, j, product)` for the triangle of the Gram matrix in one segment. The
  /// product is of row j with the conjugate of row i, times `scales` i and j. Those must be 0 for
  /// neighbours that are not usable.
  template <class E, class Crew, class Function>
  PLAIT_INLINE void gather(const Crew& crew, const Slab& slab, const PairPlan& plan, int segment,
                           const V* scales, const Function& function) const {
    const PairPlan::Entry* const entries = slab.tables[plan.entries];
    const int count = plan.count, size = triangle(size_);
    const auto product = [&](const Source& source, PairPlan::Entry entry, V scale) {
      const int place = entry.place + segment * count;
      return each_part<E>([&](int part) {
        const V value =
            each_lane<V>([&](int lane) { return source.in[lane][place + part * count]; });
        return scale != 0 ? value * scale : V{};
      });
    };
    if constexpr (Crew::size == 1) {
      for (int i = 0; i < size_; ++i) {
        const Source source = products_[i];
        for (int j = 0; j <= i; ++j)
          function(i, j, product(source, entries[triangle(i) + j], scales[i] * scales[j]));
      }
    } else {
      constexpr int ahead = 4;  // loads in flight
      for (int first = crew.rank; first < size; first += ahead * Crew::size) {
        PairPlan::Entry at[ahead];
        E found[ahead];
        PLAIT_UNROLL
        for (int k = 0; k < ahead; ++k) {
          at[k] = entries[least(first + k * Crew::size, size - 1)];
          found[k] = product(products_[at[k].i], at[k], scales[at[k].i] * scales[at[k].j]);
        }
        PLAIT_UNROLL
        for (int k = 0; k < ahead; ++k) {
          if (first + k * Crew::size < size) function(at[k].i, at[k].j, found[k]);
        }
      }
    }
  }

 private:
  using Real = NumberOf<V>;
  struct Source {
    const Real* in[lanes_in<V>];
  };

  int size_;
  Source* products_;
};

/// For the bricks of one line pair that start within `xs`.
template <SimdLevel level>
void multiply_pairs(const Slab& slab, const PairPlan& plan, Range xs, int y, int z);

void multiply_pairs_on_cpu(const Slab& slab, const PairPlan& plan, SimdLevel level);
void multiply_pairs_on_gpu(Stream stream, const Slab& slab, const PairPlan& plan);

}  // namespace plait::local
