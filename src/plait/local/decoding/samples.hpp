// The volumes that a design chooses, as a further part of each row: scaled, and sorted by run and
// by block. A fold is a run with chosen volumes.
#pragma once

#include "plait/local/design/design.hpp"
#include "plait/local/patch/pairs.hpp"

namespace plait::local {

/// Whether some run has volumes of two classes or, if those count, also volumes of none.
bool some_run_is_mixed(const Design& design, bool counting_left_out);
/// Throws std::invalid_argument if z-scores within runs would erase all that tells classes apart.
void check_z_scores(const Design& design);

struct Fold {
  Segment samples;  // the last few may be padding
  Segment blocks;
  int training_size;  // the samples of all others
};

struct SamplePlan {
  /// Its tables, and what only the host needs.
  struct Order {
    std::vector<Fold> folds;
    std::vector<Segment> blocks;
    std::vector<int> volume_of_block;  // the first
  };

  SamplePlan(const Design& design, const RowFormat& rows, bool z_scores, Order& order,
             TableStore& store);

  /// Bytes of a row, after which an analysis may put more.
  PLAIT_HD Index bytes() const {
    return sums_at() + round_up(blocks.size * Index{sizeof(Sums)}, Ring::alignment);
  }
  PLAIT_HD Index sums_at() const { return format.bytes() + padded * Index{sizeof(float)}; }

  struct Sums {
    double values, squares;
  };
  PLAIT_HD float* samples(const Ring& ring, int row) const {
    return reinterpret_cast<float*>(ring.series<std::byte>(row) + format.bytes());
  }
  PLAIT_HD Sums* block_sums(const Ring& ring, int row) const {
    return reinterpret_cast<Sums*>(ring.series<std::byte>(row) + sums_at());
  }
  PLAIT_HD double* rest_of(const Ring& ring, int row) const {
    return reinterpret_cast<double*>(ring.series<std::byte>(row) + bytes());
  }

  /// Fills in a row's samples and block sums. It drops the voxel if the samples are all equal.
  /// Samples that are not z-scored still lack the series' mean.
  template <class Crew>
  PLAIT_INLINE void take(const Crew& crew, const Intake& intake, int row) const {
    const Ring& ring = intake.ring;
    const float* values = ring.series<float>(row);
    float* const taken = samples(ring, row);
    const bool usable = ring.norms[row] > 0;
    for (int i = crew.rank; i < padded; i += Crew::size) taken[i] = 0;
    crew.sync();
    const int *volumes = intake.tables[volumes_by_run], *places = intake.tables[sample_of];
    for (int r = 0; usable && r < runs.size; ++r) {
      const Segment run = intake.tables[runs][r];
      double mean = 0, factor = format.scale(ring, row).length;
      if (scales) {
        const double origin = values[volumes[run.begin]];
        double sum = 0, squares = 0;
        for (int i = run.begin + crew.rank; i < run.end; i += Crew::size) {
          const double distance = values[volumes[i]] - origin;
          sum += distance, squares += distance * distance;
        }
        const double shift = crew.sum(sum) / (run.end - run.begin);
        const double variance = crew.sum(squares) / (run.end - run.begin) - shift * shift;
        mean = origin + shift, factor = variance > 0 ? 1 / std::sqrt(variance) : 0;
      }
      for (int i = run.begin + crew.rank; i < run.end; i += Crew::size) {
        if (places[i] >= 0) taken[places[i]] = (values[volumes[i]] - mean) * factor;
      }
    }
    crew.sync();
    int different = 0;
    for (int b = crew.rank; b < blocks.size; b += Crew::size) {
      const Segment block = intake.tables[blocks][b];
      Sums sums{};
      for (int i = block.begin; i < block.end; ++i) {
        sums.values += taken[i], sums.squares += squared<double>(taken[i]);
        different |= taken[i] != taken[0] ? 1 : 0;
      }
      block_sums(ring, row)[b] = sums;
    }
    if (crew.sum(different) == 0 && crew.rank == 0) ring.norms[row] = 0;
    crew.sync();
  }

  RowFormat format;
  bool scales;
  int padded = 0;
  Table<Segment> runs;  // of volumes_by_run
  Table<int> volumes_by_run;
  Table<int> sample_of;  // each of those, or -1
  Table<Fold> folds;
  Table<Segment> blocks;
  Table<int> block_of_sample;  // padding is in a block after the last
};

}  // namespace plait::local
