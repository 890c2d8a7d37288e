// From the tables and options that users have to a Cleaning.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "plait/local/cleaning/cleaner.hpp"

namespace plait {

struct CleaningFiles {
  static constexpr int automatic = -1;

  /// Whether any of it changes the series.
  bool cleans() const;
  bool needs_confounds() const {
    return !columns.empty() || fd_threshold || dummy_scans == automatic;
  }
  bool needs_repetition() const { return band || min_seconds > 0; }
  std::vector<std::filesystem::path> files() const;

  std::optional<int> detrend;
  std::optional<Band> band;
  std::optional<double> repetition_seconds;      // in place of the header's
  std::vector<std::filesystem::path> confounds;  // one table, or one for each run
  /// Names, numbers from 1, patterns with * and ?, the sets 24P, 36P and aCompCor, or "none".
  std::vector<std::string> columns;
  std::optional<double> fd_threshold;  // mm
  std::filesystem::path keep_frames, drop_frames;
  int dummy_scans = 0;  // at the start of each run, or `automatic`
  double min_seconds = 0;
  std::vector<Index> run_lengths;  // in place of the files' or the labels'
};

/// Throws io::FileError or std::invalid_argument.
Cleaning read_cleaning(const CleaningFiles& files, std::span<const Index> run_lengths,
                       double header_repetition_seconds);

}  // namespace plait
