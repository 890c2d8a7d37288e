// From a patch to its matrix, and from the filtered vector to its series, on either device.
#pragma once

#include "plait/local/components/cut.hpp"
#include "plait/local/matrix/householder.hpp"
#include "plait/local/matrix/outer_products.hpp"
#include "plait/local/patch/strip_sums.hpp"

namespace plait::local {

/// What makes each centre's series from its neighbours' rows.
struct Mixtures {
  PLAIT_INLINE Mixtures(Arena& arena, const ComponentPlan& plan, Index centres)
      : weights(arena.take<float>(centres * plan.patch.format.parts * plan.patch.stencil.size())),
        means(arena.take<double>(centres * plan.patch.format.parts)) {}

  float* weights;  // as in StripWeights
  double* means;
};

/// One pack of patches, whose matrices have entries of type E.
template <class E>
class PatchMatrix {
 public:
  using V = RealOf<E>;

  PLAIT_INLINE PatchMatrix(const Slab& slab, const ComponentPlan& plan, const Patches& patches,
                           int first)
      : slab_(slab), plan_(plan), format_(plan.patch.format), patches_(patches), first_(first) {}

  /// `scales` has room for every neighbour.
  template <class Crew>
  PLAIT_INLINE void gather(const Crew& crew, const PairSources<V>& sources, V* scales,
                           E* matrix) const {
    const int size = plan_.size();
    for (int j = crew.rank; j < size; j += Crew::size) scales[j] = scale_of(j);
    sources.find(crew, slab_, patches_, first_);
    crew.sync();
    sources.template gather<E>(
        crew, slab_, plan_.pairs, 0, scales,
        [&](int i, int j, const E& product) { matrix[triangle(i) + j] = product; });
    for (int j = crew.rank; plan_.denoises() && j <= size; j += Crew::size) {
      matrix[triangle(size) + j] = j < size ? mean_of(j) * inverse_unit() : E{};
    }
  }

  /// Sets every `step`th element of neighbour j as a vector of the matrix of time points.
  template <int step>
  PLAIT_INLINE void describe_neighbour(int begin, int j, E* vector) const {
    series_of<step>(begin, scale_of(j), mean_of(j), vector,
                    [&](int lane) { return patches_.rows_of(first_ + lane)[j]; });
  }

  template <class Crew>
  PLAIT_INLINE void multiply(const Crew& crew, const OuterProducts<E>& products, E* matrix) const {
    const auto fill = [&](int j, E* vector) {
      describe_neighbour<Crew::columns>(crew.column, j, vector);
    };
    products.sum(crew, patches_.pitch, fill, matrix);
  }

  /// For PCA: sets the last row, and measures the others.
  template <class Crew>
  PLAIT_INLINE MatrixSums<V> border(const Crew& crew, V* matrix) const {
    constexpr int chains = 4;
    const int size = plan_.size(), entries = triangle(size);
    crew.sync();
    V trace{}, diagonal_squares{}, squares[chains] = {};
    for (int j = crew.rank; j <= size; j += Crew::size) {
      const V own = j < size ? matrix[triangle(j) + j] : V{};
      trace += own, diagonal_squares += own * own;
      matrix[entries + j] = own > 0 ? all_lanes<V>(patternless(j)) : V{};
    }
    for (int first = crew.rank; first < entries; first += chains * Crew::size) {
      PLAIT_UNROLL
      for (int k = 0; k < chains; ++k) {
        if (const int i = first + k * Crew::size; i < entries) squares[k] += matrix[i] * matrix[i];
      }
    }
    return {crew.sum(trace),
            crew.sum(2 * (squares[0] + squares[1] + squares[2] + squares[3]) - diagonal_squares)};
  }

  /// For denoising: sets the vector that is to be filtered, which stands for the centre.
  template <class Crew>
  PLAIT_INLINE void start(const Crew& crew, const E* matrix, E* vector, Strided<V> filtered) const {
    describe_centre(crew, vector);
    reflect(crew, matrix, {0, plan_.side()}, Towards::tridiagonal, vector);
    for (int j = crew.rank; j < plan_.side(); j += Crew::size) {
      for (int part = 0; part < parts_in<E>; ++part) {
        filtered[part * plan_.side() + j] = part_of(vector[j], part);
      }
    }
  }

  /// `filtered(i)` gives the filtered vector, which is 0 before row `known`. `vector` and `centre`
  /// are room.
  template <class Crew, class Filtered>
  PLAIT_INLINE void finish(const Crew& crew, const E* matrix, int known, const Filtered& filtered,
                           E* vector, E* centre, const Mixtures& mixtures) const {
    const int side = plan_.side();
    for (int j = crew.rank; j < side; j += Crew::size) {
      const bool is_set = j >= known && (j < plan_.size() || plan_.denoises());
      vector[j] = is_set ? each_part<E>([&](int part) { return filtered(part * side + j); }) : E{};
    }
    reflect(crew, matrix, {known, side}, Towards::original, vector);
    describe_centre(crew, centre);
    V overlap{};
    for (int j = crew.rank; j < plan_.size(); j += Crew::size)
      overlap += part_of(vector[j] * centre[j], 0);
    const V sign = crew.sum(overlap) < 0 ? all_lanes<V>(-1) : all_lanes<V>(1);
    // The notches have left the noise.
    for (int j = crew.rank; j < side; j += Crew::size) {
      vector[j] = plan_.denoises() ? centre[j] - vector[j] : vector[j] * sign;
    }
    crew.sync();
    plan_.by_time ? write_series(crew, vector) : write_mixtures(crew, vector, mixtures);
    each_centre<V>(patches_, first_, [&](int, const Centre& own) {
      if (!plan_.rebuilds(own)) write_unchanged(crew, own);
    });
  }

 private:
  /// The matrix is in this unit, so that its size is about 1 whatever that of the values.
  PLAIT_INLINE V unit() const {
    return of_centres<V>(patches_, first_, [](const Centre& centre) { return centre.unit; });
  }
  PLAIT_INLINE V inverse_unit() const { return unit() > 0 ? 1 / unit() : V{}; }

  PLAIT_INLINE double scale_of(int row, const Centre& centre) const {
    return (plan_.normalises ? 1 : format_.scale(slab_.ring, row).length) /
           plan_.divisor_of(centre);
  }
  PLAIT_INLINE V scale_of(int j) const {
    return of_neighbour<V>(patches_, first_, j,
                           [&](int row, const Centre& centre) { return scale_of(row, centre); });
  }
  PLAIT_INLINE E mean_of(int j) const {
    return each_part<E>([&](int part) {
      return of_neighbour<V>(patches_, first_, j, [&](int row, const Centre&) {
        return format_.scale(slab_.ring, row).mean[part];
      });
    });
  }

  /// A series as a vector of the matrix of time points. `row_in(lane)` may be absent.
  template <int step, class RowIn>
  PLAIT_INLINE void series_of(int begin, V scale, E mean, E* vector, const RowIn& row_in) const {
    const float* rows[lanes_in<V>];
    for (int lane = 0; lane < lanes_in<V>; ++lane) {
      const int row = row_in(lane);
      rows[lane] = slab_.ring.series<float>(
          row == TileGrid::absent ? patches_.centre(first_ + lane).row : row);
    }
    const int length = format_.length, padded = format_.padded;
    for (int t = begin; t < length; t += step) {
      vector[t] = each_part<E>([&](int part) {
        const V value = each_lane<V>([&](int lane) { return rows[lane][part * padded + t]; });
        return scale != 0 ? value * scale : V{};
      });
    }
    if (length % step == begin) {
      vector[length] =
          plan_.denoises() ? mean * (inverse_unit() * root(all_lanes<V>(length))) : E{};
    }
  }

  template <class Crew>
  PLAIT_INLINE void describe_centre(const Crew& crew, E* vector) const {
    if (!plan_.by_time) {
      const V own =
          of_centres<V>(patches_, first_, [](const Centre& centre) { return centre.own; });
      for (int j = crew.rank; j < plan_.side(); j += Crew::size) {
        vector[j] = from_real<E>(own == all_lanes<V>(j) ? all_lanes<V>(1) : V{});
      }
      return;
    }
    const V scale = of_centres<V>(patches_, first_, [&](const Centre& centre) {
      return centre.count > 0 ? scale_of(centre.row, centre) : 0;
    });
    const E mean = each_part<E>([&](int part) {
      return of_centres<V>(patches_, first_, [&](const Centre& centre) {
        return format_.scale(slab_.ring, centre.row).mean[part];
      });
    });
    series_of<Crew::size>(crew.rank, scale, mean, vector, [](int) { return TileGrid::absent; });
  }

  template <class Crew>
  PLAIT_INLINE void write_series(const Crew& crew, const E* vector) const {
    const int length = format_.length;
    const V scale = plan_.denoises() ? unit() : all_lanes<V>(1);
    const E mean = plan_.denoises() ? vector[length] * inverse_root(all_lanes<V>(length)) : E{};
    float* starts[lanes_in<V>] = {};
    each_centre<V>(patches_, first_, [&](int lane, const Centre& centre) {
      if (plan_.rebuilds(centre)) starts[lane] = slab_.out.at(centre.x, centre.y, centre.z);
    });
    for (int t = crew.rank; t < length; t += Crew::size) {
      const E value = (vector[t] + mean) * scale;
      for (int lane = 0; lane < lanes_in<V>; ++lane) {
        for (int part = 0; starts[lane] != nullptr && part < parts_in<E>; ++part) {
          slab_.out.put(starts[lane] + t * slab_.out.frame_stride, part,
                        lane_of(part_of(value, part), lane));
        }
      }
    }
  }

  template <class Crew>
  PLAIT_INLINE void write_mixtures(const Crew& crew, const E* vector,
                                   const Mixtures& mixtures) const {
    const int size = plan_.size();
    const V scale = plan_.denoises() ? unit() : all_lanes<V>(1);
    const auto write = [&](auto* to, Index pitch, const E& value) {
      each_centre<V>(patches_, first_, [&](int lane, const Centre&) {
        for (int part = 0; part < parts_in<E>; ++part) {
          to[((first_ + lane) * parts_in<E> + part) * pitch] = lane_of(part_of(value, part), lane);
        }
      });
    };
    E mean{};
    for (int j = crew.rank; j < size; j += Crew::size) {
      const E share = conjugate(vector[j]);
      write(mixtures.weights + j, size, share * (scale_of(j) * scale));
      if (plan_.denoises()) mean = mean + share * mean_of(j);
    }
    mean = crew.sum(mean);
    if (crew.rank == 0) write(mixtures.means, 1, mean);
  }

  template <class Crew>
  PLAIT_INLINE void write_unchanged(const Crew& crew, const Centre& centre) const {
    const RowScale scale = format_.scale(slab_.ring, centre.row);
    const float* row = slab_.ring.series<float>(centre.row);
    float* const start = slab_.out.at(centre.x, centre.y, centre.z);
    for (int part = 0; part < parts_in<E>; ++part, row += format_.padded) {
      for (int t = crew.rank; t < format_.length; t += Crew::size) {
        slab_.out.put(start + t * slab_.out.frame_stride, part,
                      plan_.denoises() ? scale.mean[part] + scale.length * row[t] : 0);
      }
    }
  }

  const Slab& slab_;
  const ComponentPlan& plan_;
  const RowFormat& format_;
  const Patches& patches_;
  const int first_;
};

/// Where a strip's sums go.
struct StripTarget {
  PLAIT_INLINE void aim(const Slab& slab, const ComponentPlan& plan, const Patches& patches,
                        const Mixtures& mixtures, const Strip& strip) {
    const int parts = plan.patch.format.parts;
    start = slab.out.at(strip.x, strip.y, strip.z);
    written = 0;
    for (int place = 0, number = strip.first - patches.first_number; place < Strip::width;
         ++place) {
      if (!strip.has(place)) continue;
      written |= plan.rebuilds(patches.centres[number]) ? 1U << place : 0;
      for (int part = 0; part < parts; ++part) {
        means[part][place] = mixtures.means[number * parts + part];
      }
      ++number;
    }
  }

  /// Asks for the memory that `write` will need, which with time slowest no processor foresees.
  void prefetch(const SeriesOut& out, const RowFormat& format, int first, int count) const {
    for (int t = first; t < lesser(first + count, format.length); ++t) {
      __builtin_prefetch(start + t * out.frame_stride, 1, 2);
      __builtin_prefetch(start + t * out.frame_stride + (Strip::width - 1) * out.floats, 1, 2);
    }
  }

  /// Writes `count` floats of each sum, from `first`. They are `pitch` apart in the tile.
  template <class Crew>
  PLAIT_INLINE void write(const Crew& crew, const SeriesOut& out, const RowFormat& format,
                          int first, int count, const float* tile, int pitch) const {
    const Index voxel_stride = out.strides[0], frame_stride = out.frame_stride;
    for (int part = 0; part < format.parts; ++part) {
      const int shift = first - part * format.padded;
      const int begin = greater(-shift, 0), end = lesser(format.length - shift, count);
      const auto put = [&, to = start, bits = written, own = out](int place, int i) {
        if ((bits >> place & 1) == 0) return;
        own.put(to + place * voxel_stride + (shift + i) * frame_stride, part,
                means[part][place] + tile[place * pitch + i]);
      };
      if (voxel_stride > frame_stride) {
        for (int place = 0; place < Strip::width; ++place) {
          for (int i = begin + crew.rank; i < end; i += Crew::size) put(place, i);
        }
        continue;
      }
      constexpr int across = lesser(Crew::size, Strip::width);
      for (int i = begin + crew.rank / across; i < end; i += Crew::size / across) {
        PLAIT_UNROLL
        for (int k = 0; k < Strip::width; k += across) put(k + crew.rank % across, i);
      }
    }
  }

  float* start;
  unsigned written;  // a bit for each place
  double means[2][Strip::width];
};

}  // namespace plait::local
