// A job's inputs, on their way to an analysis.
#pragma once

#include <memory>

#include "plait/io/series_reader.hpp"
#include "plait/local/jobs/job.hpp"
#include "plait/local/jobs/series_store.hpp"

namespace plait::local {

class Scan {
 public:
  /// Opens and checks the series and its masks.
  Scan(const ScanFiles& files, RunOptions options, io::Complex complex = io::Complex::refused);

  const RunOptions& options() const { return options_; }
  /// Every file of the series.
  std::vector<std::filesystem::path> files() const;
  std::vector<Index> frames_per_file() const;
  const std::optional<io::Space>& space() const { return space_; }
  /// If not, any space is made up from a voxel size.
  bool has_own_space() const { return header_.space.has_value(); }
  /// Throws if neither the file nor the user gave one.
  std::array<double, 3> voxel_size_mm() const;
  Neighbourhood resolve(const Shape& shape) const;
  /// In the series' order; empty if there is none.
  std::span<const std::uint8_t> mask() const { return mask_; }
  /// An image on the series' grid, in the series' order.
  std::vector<double> read_map(const std::filesystem::path& path) const;

  /// Does nothing if the options ask for nothing.
  void clean(const CleaningFiles& files, std::span<const Index> run_lengths);
  /// As analyses see it.
  Series series() const { return source_.analysed(); }
  /// Has data only after `start`.
  const Source& source() const { return source_; }

  /// Chooses the device and starts it while a compressed file is inflated, past the budget into a
  /// file in `scratch_folder`. Voxels that are not `needed` may then read as 0.
  Context& start(double cpu_seconds_per_voxel, std::span<const std::uint8_t> needed,
                 const std::filesystem::path& scratch_folder);

  // The rest holds after `start`.

  Context& context() const { return *context_; }
  Index memory_left() const;
  void set_aside(Index bytes);
  Scope scope(const Neighbourhood& neighbourhood) const {
    return {neighbourhood, mask_, centres_, working_memory_, options_.progress};
  }
  /// Throws io::FileError if the file was written to while its slabs were read.
  void check_unchanged() const;
  /// All that a summary says of the device and the frames.
  RunSummary summary() const;

 private:
  template <class T>
  std::vector<T> in_series_order(std::vector<T> x_fastest) const;
  void read_masks(const ScanFiles& files);
  bool gpu_would_be_faster(double cpu_seconds_per_voxel) const;

  RunOptions options_;
  std::optional<io::SeriesReader> file_;
  io::Header header_;
  std::optional<io::Space> space_;
  std::optional<std::array<double, 3>> voxel_size_;
  std::vector<std::uint8_t> mask_read_, centres_read_;
  std::span<const std::uint8_t> mask_, centres_;
  Source source_;
  double repetition_seconds_ = 0;
  Index working_memory_ = 0;
  std::optional<SeriesStore> inflated_;
  std::shared_ptr<Context> context_;
};

}  // namespace plait::local
