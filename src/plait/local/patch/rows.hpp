// Preparing series as rows of floats, without their mean and of unit length. Both are kept beside
// the row in double, so a row loses no precision to a large mean.
#pragma once

#include "plait/kernel/crew.hpp"
#include "plait/local/slab/slab.hpp"

namespace plait::local {

/// A value is mean + length * the row's.
struct RowScale {
  double length;
  double mean[2];  // real and imaginary
};

/// A complex row holds its real parts, its imaginary parts, then its real parts negated. From the
/// second of these on, it is therefore the series times -i.
struct RowFormat {
  static constexpr int granule = 16;

  RowFormat(Index time_points, int part_count, bool as_stored = false)
      : length(time_points),
        padded(round_up(time_points, granule)),
        parts(part_count),
        raw(as_stored) {}

  PLAIT_HD Index floats() const { return Index{padded} * (2 * parts - 1); }
  PLAIT_HD Index bytes() const { return floats() * Index{sizeof(float)} + Ring::alignment; }
  PLAIT_HD RowScale& scale(const Ring& ring, int row) const {
    return *reinterpret_cast<RowScale*>(ring.series<float>(row) + floats());
  }

  int length;
  int padded;  // with zeros
  int parts;
  bool raw;  // rows hold the values themselves, as those with a non-finite one always do
};

/// Sums over one part of a series, of each value's distance from `origin`.
struct Moments {
  double origin, sum, squares;
};

/// How a row comes from its stored values: (value - mean) * factor.
struct Standardiser {
  double mean[2];
  double factor;
  bool copies;  // then it comes from `copy_row` instead
};

/// Decides whether a voxel is dropped, and writes its scale.
PLAIT_HD inline Standardiser settle_row(const Intake& intake, const RowFormat& format, int row,
                                        const Moments* moments) {
  Standardiser result{};
  RowScale scale{};
  double squares = 0;
  for (int part = 0; part < format.parts; ++part) {
    const double shift = moments[part].sum / format.length;
    squares += moments[part].squares - shift * moments[part].sum;
    result.mean[part] = moments[part].origin + shift;
    scale.mean[part] = intake.slope * result.mean[part] + intake.intercept;
  }
  const bool finite = squares < 1e300, usable = finite && squares > 0;
  const double length = usable ? std::sqrt(squares) : 0;
  scale.length = length * std::abs(intake.slope);
  result.factor = usable ? (intake.slope < 0 ? -1 : 1) / length : 0;
  result.copies = format.raw || !finite;
  format.scale(intake.ring, row) = result.copies ? RowScale{1, {}} : scale;
  intake.ring.norms[row] = usable ? 1 : 0;
  return result;
}

template <class Stored, class Crew>
PLAIT_INLINE void copy_row(const Crew& crew, const Intake& intake, const RowFormat& format,
                           Index slot) {
  const Stored* stored = static_cast<const Stored*>(intake.data) + intake.start_of(slot);
  float* row = intake.ring.series<float>(intake.ring.row_of(slot));
  for (int part = 0; part < format.parts; ++part, row += format.padded) {
    for (int t = crew.rank; t < format.padded; t += Crew::size) {
      row[t] = t < format.length
                   ? intake.slope * stored[t * intake.time_stride + part] + intake.intercept
                   : 0;
    }
  }
}

template <SimdLevel level>
void prepare_rows(const Intake& intake, const RowFormat& format, Range slots, std::byte* memory);
/// What `prepare_rows` works in: a pack for each value.
inline Index row_thread_bytes(const RowFormat& format) {
  return Index{64} * format.padded * format.parts;
}

void prepare_rows_on_gpu(Stream stream, const Intake& intake, const RowFormat& format);

}  // namespace plait::local
