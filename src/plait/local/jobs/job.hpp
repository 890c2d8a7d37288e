// What every analysis of files takes and gives.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "plait/io/atomic_file.hpp"
#include "plait/io/space.hpp"
#include "plait/local/cleaning/confounds.hpp"
#include "plait/local/jobs/context_cache.hpp"
#include "plait/local/sweep/sweep.hpp"
#include "plait/runtime/host_buffer.hpp"

namespace plait {

/// Memory in place of a job's files, as far as it is set.
struct Arrays {
  std::optional<Series> series;
  std::optional<io::Space> space;               // of that series
  std::span<const std::uint8_t> mask, centres;  // in the series' order
  /// These take the results under their outputs' names, in the order of the series that they are
  /// given. Only a report is still written.
  std::function<Sink(const std::string& name, const Series& series, Index frames)> sink;
  std::function<void(const std::string& name, const Series& series, std::span<const float>)>
      take_map;
  std::function<void(const std::string& name, const std::string& text)> take_text;
};

struct RunOptions {
  /// `automatic` takes the CPU, without starting CUDA, if that would finish first.
  Device device = Device::automatic;
  int threads = 0;
  Index memory = 0;  // bytes, on the host and on the GPU; by default, what is available
  bool force = false;
  std::optional<Timeline> timeline;
  Progress progress;
  /// For many jobs: contexts that they share, and memory that each in turn inflates into.
  ContextCache* contexts = nullptr;
  GrowingBuffer* buffer = nullptr;
  bool gpu_start_is_shared = false;  // by so much work that `automatic` need not count it
  io::Flush flush = io::Flush::if_replacing;
  const Arrays* arrays = nullptr;
  std::filesystem::path trace_file;  // that the caller will write; it is checked as an output
};

struct ScanFiles {
  std::filesystem::path series;
  std::filesystem::path mask;                       // or empty
  std::optional<std::array<double, 3>> voxel_size;  // mm; replaces the header's
  std::filesystem::path centres;                    // a mask of the voxels that get results
  std::vector<std::filesystem::path> more_series;   // which follow `series` in time
};

/// A neighbourhood, or a radius in millimetres that becomes one once the voxel size is known.
struct Shape {
  Neighbourhood in_voxels = Neighbourhood::touching(27);
  std::optional<double> radius_mm;
};

/// What is done with a job's main map, and what is written beside it. Empty paths are skipped.
struct ResultOptions {
  bool z_score = false;
  double smooth_mm = 0;                // the full width at half the maximum
  std::filesystem::path raw_output;    // the map before those two
  std::filesystem::path count_output;  // each voxel's number of neighbours
  std::filesystem::path atlas;
  std::filesystem::path regions_output;  // by default, the output's name with _regions.tsv
  std::filesystem::path report;
  bool sidecar = false;  // the output's name with .json
  /// For the report and the sidecar.
  std::string command;
  std::vector<std::pair<std::string, std::string>> options;
};

struct Job {
  ScanFiles input;
  std::filesystem::path output;
  CleaningFiles cleaning;
  ResultOptions results;

  /// All but those of the particular analysis.
  std::vector<std::filesystem::path> inputs() const;
  std::vector<std::filesystem::path> image_outputs() const;
  std::filesystem::path regions_path() const;
  std::filesystem::path sidecar_path() const;
};

struct RunSummary {
  VoxelCounts voxels;
  Index neighbours = 0;  // 0 if the job has no neighbourhood
  std::string device;
  Index frames = 0, frames_kept = 0;
  std::optional<Index> degrees_of_freedom;  // if it was cleaned
  double repetition_seconds = 0;            // if that was needed
  double mean = 0;                          // of the raw map's analysed voxels
  std::vector<float> null_maxima;
  int least_count = 1;  // of a voxel that has a result
  std::vector<std::string> warnings;
  std::vector<std::string> notes;  // what the user should know, a sentence each
};

/// Such as "530 voxels used, 0 dropped; 27 neighbours; 2 CPU threads (avx2)".
std::string describe(const RunSummary& summary);

/// What a job's sidecar holds.
std::string sidecar_json(const Job& job, const RunSummary& summary);

const char* version();

}  // namespace plait
