// Cleaning as a stage of the sweep: interpolate censored frames, detrend, filter, regress, censor.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plait/local/cleaning/steps.hpp"
#include "plait/local/series.hpp"

namespace plait {

/// Frequencies to keep, in Hz.
struct Band {
  double low = 0;   // 0 for no high-pass
  double high = 0;  // 0 or infinite for no low-pass
};

struct CleaningRun {
  std::vector<std::uint8_t> keep;              // for each frame; 0 to censor it
  std::vector<std::vector<double>> confounds;  // columns, with a value for each frame
};

struct Cleaning {
  static constexpr int highest_order = 20;

  std::vector<CleaningRun> runs;  // which follow one another, and are each cleaned on their own
  std::optional<int> detrend;     // the polynomial's order; 0 removes the mean
  std::optional<Band> band;
  double repetition_seconds = 0;  // needed for a band
};

class Cleaner {
 public:
  /// Throws std::invalid_argument, also if a run would have no degrees of freedom left.
  explicit Cleaner(const Cleaning& cleaning);

  Index frames() const { return frames_; }
  const std::vector<int>& kept_frames() const { return kept_; }
  /// The kept frames, times the band's share of all frequencies, less what is regressed out.
  Index degrees_of_freedom() const { return freedom_; }

  const local::CleaningPlan& plan() const { return plan_; }
  std::span<const std::byte> tables() const { return store_.bytes(); }

 private:
  local::RunPlan plan_run(const Cleaning& cleaning, const CleaningRun& run);

  local::TableStore store_;
  local::CleaningPlan plan_;
  std::vector<int> kept_;
  Index frames_ = 0, freedom_ = 0;
  double band_share_ = 1;
};

}  // namespace plait
