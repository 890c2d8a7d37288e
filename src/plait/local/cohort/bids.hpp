// Finding a cohort's scans, and what belongs to each.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace plait {

/// Empty members match anything.
struct ScanFilter {
  std::vector<std::string> participants;  // with or without "sub-"
  std::string task;
  std::string space;  // such as "T1w" or "MNI152NLin6Asym:res-2"; "func" for the scan's own
};

struct CohortScan {
  std::filesystem::path series;
  /// Where these would be; they may not exist. Empty if the series' name does not tell.
  std::filesystem::path mask, confounds, sidecar;
  bool needs_mask = false;
  std::filesystem::path stem;  // of its outputs, such as sub-01/func/sub-01_task-rest_space-T1w
  std::string space;           // such as "space-T1w_res-2", or empty
};

/// The scans of a BIDS derivatives folder, of a .txt with one on each line, or of a table with the
/// columns `series` and perhaps `mask` and `confounds`. Sorted, and never none. Throws
/// io::FileError, also if a scan is there in several forms.
std::vector<CohortScan> find_scans(const std::filesystem::path& input,
                                   const ScanFilter& filter = {});

}  // namespace plait
