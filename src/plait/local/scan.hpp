// A series in a file, on its way through an analysis to maps in files.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plait/io/scratch_file.hpp"
#include "plait/io/series_reader.hpp"
#include "plait/local/pending_series.hpp"
#include "plait/local/sweep/sweep.hpp"
#include "plait/runtime/host_buffer.hpp"

namespace plait {

/// What every analysis of files takes.
struct RunOptions {
  /// `automatic` takes the CPU, without starting CUDA, if that would finish first.
  Device device = Device::automatic;
  int threads = 0;
  Index memory = 0;  // bytes, on the host and on the GPU; by default, what is available
  bool force = false;
  std::optional<Timeline> timeline;
  Progress progress;
};

struct ScanFiles {
  std::filesystem::path series;
  std::filesystem::path mask;                       // or empty
  std::optional<std::array<double, 3>> voxel_size;  // mm; replaces the header's
  std::filesystem::path centres;  // a mask of the voxels that get results, or empty
  std::vector<std::filesystem::path> more_series;  // which follow `series` in time
};

namespace local {

class Scan {
 public:
  using Paths = std::vector<std::filesystem::path>;

  /// Opens and checks the inputs, and checks that `outputs` may be written and are none of them or
  /// of `other_inputs`. Empty paths are skipped, but for the first output.
  Scan(const ScanFiles& files, const Paths& outputs, RunOptions options,
       const Paths& other_inputs = {}, io::Complex complex = io::Complex::refused);

  const Series& series() const { return source_.series; }
  std::vector<Index> frames_per_file() const { return file_.frames_per_file(); }
  Index length() const { return source_.series.length(); }
  /// Throws if neither the file nor the user gave one.
  std::array<double, 3> voxel_size_mm() const;
  /// In the series' order; empty if there is none.
  std::span<const std::uint8_t> mask() const { return mask_; }
  /// An image on the series' grid, in the series' order.
  std::vector<float> read_map(const std::filesystem::path& path) const;

  /// Chooses the device and starts it while a compressed file is inflated.
  Context& start(double cpu_seconds_per_voxel);
  /// The rest holds after `start`.
  const Source& source() const { return source_; }
  /// Room for the one series that `write` will put in `path`; none if that is empty.
  Sink sink_for(const std::filesystem::path& path, Index frames);
  /// With the memory that the source and any sink have left.
  Scope scope(const Neighbourhood& neighbourhood) const {
    return {neighbourhood, mask_, centres_, working_memory_, options_.progress};
  }
  /// Such as "NVIDIA H100" or "16 CPU threads (avx512)".
  std::string device_description() const;

  struct Map {
    const std::filesystem::path& path;  // skipped if empty
    std::span<const float> values;      // in the series' order
  };
  /// Writes every map, and the series, before it lets any appear.
  void write(std::initializer_list<Map> maps);

 private:
  template <class T>
  std::vector<T> in_series_order(std::vector<T> x_fastest) const;
  Index memory_left() const;
  bool gpu_would_be_faster(double cpu_seconds_per_voxel) const;
  void inflate(Context& ctx, const std::function<void()>& now_and_then);

  RunOptions options_;
  io::SeriesReader file_;
  std::optional<io::Space> space_;
  std::optional<std::array<double, 3>> voxel_size_;
  std::filesystem::path scratch_folder_;
  std::vector<std::uint8_t> mask_, centres_;
  Source source_;
  Index working_memory_ = 0;
  HostBuffer inflated_;
  std::optional<io::ScratchFile> spilled_;
  std::optional<PendingSeries> pending_;
  std::unique_ptr<Context> context_;
};

}  // namespace local
}  // namespace plait
