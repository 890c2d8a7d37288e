// A job's results, on their way to files. None appears until all are written.
#pragma once

#include "plait/local/jobs/pending_series.hpp"
#include "plait/local/jobs/scan.hpp"

namespace plait::local {

class JobOutputs {
 public:
  using Paths = std::vector<std::filesystem::path>;

  /// Checks that the job's outputs and `more` may be written, and are none of its inputs or of
  /// `more_inputs`. Empty paths are skipped.
  JobOutputs(const Job& job, Scan& scan, const Paths& more = {}, const Paths& more_inputs = {});

  /// Starts the scan. If a mask of the voxels `needed` is given, the others may read as 0.
  Context& start(double cpu_seconds_per_voxel, std::span<const std::uint8_t> needed = {});
  /// Room for the job's one series of results; none if the path is empty.
  Sink sink_for(const std::filesystem::path& path, Index frames);

  struct Map {
    const std::filesystem::path& path;  // skipped if empty
    std::span<const float> values;      // in the series' order
  };
  struct Results {
    std::string title;  // of the main map
    Map main;           // with no values, the mean image
    const Maps& maps;
    Index neighbours = 0;
    std::vector<Map> others;
    std::vector<std::string> notes, warnings;
  };
  RunSummary finish(const Results& results);

 private:
  const Arrays* arrays() const;
  void write(const std::vector<Map>& maps,
             const std::vector<std::pair<std::filesystem::path, std::string>>& texts);
  std::string report(const std::string& title, std::span<const float> map, const Maps& maps,
                     std::span<const std::uint8_t> analysed, const RunSummary& summary) const;

  const Job& job_;
  Scan& scan_;
  std::filesystem::path scratch_folder_;
  std::vector<std::int64_t> atlas_;
  std::optional<PendingSeries> pending_;
};

}  // namespace plait::local
