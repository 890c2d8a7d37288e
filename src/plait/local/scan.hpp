// A series in a file, on its way through an analysis to maps in files.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plait/io/image_file.hpp"
#include "plait/io/scratch_file.hpp"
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
};

namespace local {

class Scan {
 public:
  /// Opens and checks the inputs, and checks that `outputs` may be written. Empty paths are
  /// skipped.
  Scan(const ScanFiles& files, std::span<const std::filesystem::path> outputs, RunOptions options);

  Index length() const { return source_.series.length(); }
  /// Throws if neither the file nor the user gave one.
  std::array<double, 3> voxel_size_mm() const;
  /// In the series' order; empty if there is none.
  std::span<const std::uint8_t> mask() const { return mask_; }

  /// Chooses the device and starts it while a compressed file is inflated.
  Context& start(double cpu_seconds_per_value);
  /// These two hold after `start`.
  const Source& source() const { return source_; }
  Index working_memory() const { return working_memory_; }
  /// Such as "NVIDIA H100" or "16 CPU threads (avx512)".
  std::string device_description() const;

  struct Map {
    const std::filesystem::path& path;  // skipped if empty
    std::span<const float> values;      // in the series' order
  };
  /// Writes every map before it lets any appear.
  void write(std::initializer_list<Map> maps) const;

 private:
  bool gpu_would_be_faster(double cpu_seconds_per_value) const;
  void inflate(Context& ctx, const std::function<void()>& now_and_then);

  RunOptions options_;
  io::ImageFile file_;
  std::optional<io::Space> space_;
  std::optional<std::array<double, 3>> voxel_size_;
  std::filesystem::path scratch_folder_;
  std::vector<std::uint8_t> mask_;
  Source source_;
  Index working_memory_ = 0;
  HostBuffer inflated_;
  std::optional<io::ScratchFile> spilled_;
  std::unique_ptr<Context> context_;
};

}  // namespace local
}  // namespace plait
