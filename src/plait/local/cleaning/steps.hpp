// The cleaning of one series, on either device. V holds doubles.
#pragma once

#include "plait/kernel/lanes.hpp"
#include "plait/local/slab/slab.hpp"

namespace plait::local {

/// A filter's factor of the second order.
struct Section {
  double b0, b1, b2, a1, a2;
};

/// A row of the system for a cubic spline's slopes, already factorised. Its right side comes from
/// two rises between knots.
struct Knot {
  double first_rise, second_rise, lower, upper;
};

/// Orthonormal columns, in groups of `width` that lie frame by frame.
template <int width>
struct Basis {
  template <class V>
  PLAIT_INLINE void remove_from(const Tables& tables, Strided<V> series, int length) const {
    for (Index first = 0; first < values.size; first += Index{length} * width) {
      const double* const group = tables[values] + first;
      V parts[width] = {};
      for (int t = 0; t < length; ++t) {
        const V value = series[t];
        PLAIT_UNROLL
        for (int k = 0; k < width; ++k) parts[k] += value * group[t * width + k];
      }
      for (int t = 0; t < length; ++t) {
        V value = series[t];
        PLAIT_UNROLL
        for (int k = 0; k < width; ++k) value -= parts[k] * group[t * width + k];
        series[t] = value;
      }
    }
  }

  Table<double> values;
};

struct RunPlan {
  Table<int> frames;  // those that are kept, in the stored series
  Table<int> places;  // and in the span, which has room for the censored ones if it is filtered
  int span = 0;
  Table<Knot> knots;  // none if there is nothing to interpolate
  Basis<2> trend;
  Basis<8> confounds;
};

struct CleaningPlan {
  static constexpr int most_sections = 5;

  /// The elements that `clean` works in.
  PLAIT_HD Index room() const { return Index{2} * (longest_span + padding); }

  /// All but the regression. The span starts at element `padding` of `work`, and then the kept
  /// frames start at 0.
  template <class V>
  PLAIT_INLINE void smooth(const Tables& tables, const RunPlan& run, Strided<V> work) const {
    const Strided<V> span = work.from(padding);
    if (run.knots.size > 0) interpolate(tables, run, span, span.from(run.span + padding));
    run.trend.remove_from(tables, span, run.span);
    if (section_count == 0) return;
    for (int i = 1, last = run.span - 1; i <= padding; ++i) {
      work[padding - i] = 2 * span[0] - span[i];
      span[last + i] = 2 * span[last] - span[last - i];
    }
    const int length = run.span + 2 * padding;
    filter(work, length);
    filter(Strided<V>{&work[length - 1], -work.stride}, length - padding);
    const int* const places = tables[run.places];
    for (int i = 0; i < run.places.size; ++i) work[i] = span[places[i]];
  }

  /// Calls `write(i, value)` for each kept frame, having called `read(stored frame)`.
  template <class V, class Read, class Write>
  PLAIT_INLINE void clean(const Tables& tables, double slope, double intercept, Strided<V> work,
                          const Read& read, const Write& write) const {
    for (int r = 0, written = 0; r < runs.size; ++r) {
      const RunPlan run = tables[runs][r];
      const int *frames = tables[run.frames], *places = tables[run.places], kept = run.frames.size;
      // Without its first value a constant series is 0, and stays exactly that.
      const V origin = read(frames[0]);
      V before{}, after{};
      for (int i = 0; i < kept; ++i) {
        const V value = work[padding + places[i]] = read(frames[i]) - origin;
        before += value * value;
      }
      smooth(tables, run, work);
      run.confounds.remove_from(tables, work, kept);
      for (int i = 0; i < kept; ++i) after += work[i] * work[i];
      // Rounding errors alone would pass for a signal.
      const V scale = after < 1e-24 * before ? V{} : all_lanes<V>(slope);
      const V mean = keeps_mean ? origin * slope + intercept : origin * 0;
      for (int i = 0; i < kept; ++i) write(written + i, work[i] * scale + mean);
      written += kept;
    }
  }

  Table<RunPlan> runs;
  Section sections[most_sections] = {};
  int section_count = 0;
  int padding = 0;  // frames that the filter runs in on, at each end
  int longest_span = 0;
  bool keeps_mean = true;

 private:
  template <class V>
  PLAIT_INLINE static void interpolate(const Tables& tables, const RunPlan& run, Strided<V> span,
                                       Strided<V> slopes) {
    const int* const places = tables[run.places];
    const Knot* const knots = tables[run.knots];
    const int count = run.places.size;
    V slope{};
    for (int i = 0; i < count; ++i) {
      const int* const at = places + lesser(greater(i - 1, 0), count - 3);
      slopes[i] = slope = knots[i].first_rise * (span[at[1]] - span[at[0]]) +
                          knots[i].second_rise * (span[at[2]] - span[at[1]]) -
                          knots[i].lower * slope;
    }
    for (int i = count - 2; i >= 0; --i) {
      const V right = slope;
      slope = slopes[i] - knots[i].upper * right;
      const int width = places[i + 1] - places[i];
      for (int k = 1; k < width; ++k) {
        const double u = static_cast<double>(k) / width, v = 1 - u;
        span[places[i] + k] = v * v * ((1 + 2 * u) * span[places[i]] + 1.0 * k * slope) +
                              u * u * ((1 + 2 * v) * span[places[i + 1]] - width * v * right);
      }
    }
  }

  /// Starts from the state that an endless run of the first value would leave.
  template <class V>
  PLAIT_INLINE void filter(Strided<V> series, int length) const {
    Section own[most_sections];
    V first[most_sections], second[most_sections];
    V level = series[0];
    PLAIT_UNROLL
    for (int k = 0; k < most_sections; ++k) {
      const Section s = own[k] = k < section_count ? sections[k] : Section{1, 0, 0, 0, 0};
      const V out = level * ((s.b0 + s.b1 + s.b2) / (1 + s.a1 + s.a2));
      first[k] = out - s.b0 * level, second[k] = s.b2 * level - s.a2 * out;
      level = out;
    }
    for (int t = 0; t < length; ++t) {
      V value = series[t];
      PLAIT_UNROLL
      for (int k = 0; k < most_sections; ++k) {
        const V out = own[k].b0 * value + first[k];
        first[k] = own[k].b1 * value + second[k] - own[k].a1 * out;
        second[k] = own[k].b2 * value - own[k].a2 * out;
        value = out;
      }
      series[t] = value;
    }
  }
};

/// Where cleaned series go: time slowest, with a column for each of the intake's slots.
struct Cleaned {
  void* data;
  bool wide;    // doubles, not floats
  Index pitch;  // elements; whole packs
};

template <SimdLevel level>
void clean_packs(const Intake& intake, const CleaningPlan& plan, const Cleaned& out, Range slots,
                 std::byte* memory);

void clean_on_cpu(const Intake& intake, const CleaningPlan& plan, const Cleaned& out);
/// The workspace has `plan.room()` doubles for each column.
void clean_on_gpu(Stream stream, const Intake& intake, const CleaningPlan& plan,
                  const Cleaned& out);

}  // namespace plait::local
