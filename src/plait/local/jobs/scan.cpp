#include "plait/local/jobs/scan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "plait/io/mask.hpp"
#include "plait/local/jobs/inflate.hpp"
#include "plait/local/jobs/reverse_axes.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::local {
namespace {

namespace fs = std::filesystem;

// What the choice of device assumes, from an H100 beside 16 Xeon cores.
constexpr double cuda_start_seconds = 0.3;
constexpr double cuda_exit_seconds = 0.08;
constexpr double inflated_bytes_per_second = 0.6e9;
constexpr double staged_bytes_per_thread_second = 3e9;
constexpr double cleaning_seconds_per_value = 4e-9;
constexpr double gpu_call_seconds = 1e-3;
constexpr double bus_bytes_per_second = 20e9;

io::Header header_for(const Series& series, const std::optional<io::Space>& space) {
  io::Header header;
  header.format = space ? io::Format::nifti1 : io::Format::npy;
  header.shape.assign(series.shape.begin(), series.shape.end());
  header.space = space;
  return header;
}

}  // namespace

template <class T>
std::vector<T> Scan::in_series_order(std::vector<T> x_fastest) const {
  const auto [nx, ny, nz, length] = source_.series.shape;
  if (source_.series.order == Order::time_slowest) return x_fastest;
  return reverse_axes<T>(x_fastest, {nx, ny, nz});
}

Scan::Scan(const ScanFiles& files, RunOptions options, io::Complex complex)
    : options_(std::move(options)),
      voxel_size_(files.voxel_size),
      working_memory_(options_.memory) {
  Series& series = source_.series;
  if (const Arrays* arrays = options_.arrays; arrays != nullptr && arrays->series) {
    series = *arrays->series;
    check_input(source_, {}, complex == io::Complex::accepted);
    header_ = header_for(series, arrays->space);
  } else {
    std::vector<fs::path> paths{files.series};
    paths.insert(paths.end(), files.more_series.begin(), files.more_series.end());
    header_ = file_.emplace(paths, complex).header();
    series = {nullptr,
              header_.type,
              io::series_shape(header_, files.series),
              header_.last_axis_fastest ? Order::time_fastest : Order::time_slowest,
              Memory::host,
              header_.parts,
              header_.slope,
              header_.intercept};
    try {
      check_shape(series.shape);
    } catch (const std::invalid_argument& error) {
      throw io::FileError(files.series, error.what(), "split the file");
    }
  }
  space_ = header_.space;
  if (!voxel_size_ && space_) voxel_size_ = space_->voxel_size_mm;
  if (voxel_size_) Neighbourhood::sphere(0, *voxel_size_);  // which checks it
  if (voxel_size_ && !space_) space_ = io::axis_aligned_space(*voxel_size_, 0);
  read_masks(files);
}

void Scan::read_masks(const ScanFiles& files) {
  if (options_.arrays != nullptr)
    mask_ = options_.arrays->mask, centres_ = options_.arrays->centres;
  if (!files.mask.empty()) mask_ = mask_read_ = in_series_order(io::read_mask(files.mask, header_));
  if (files.centres.empty()) return;
  centres_ = centres_read_ = in_series_order(io::read_mask(files.centres, header_));
  for (std::size_t i = 0; i < std::min(mask_.size(), centres_.size()); ++i) {
    centres_read_[i] &= mask_[i] != 0 ? 1 : 0;
  }
  if (std::ranges::count(centres_, 1) == 0) {
    throw io::FileError(files.centres, "has no voxel inside the mask",
                        "check that the two overlap");
  }
}

std::vector<fs::path> Scan::files() const {
  return file_ ? file_->files() : std::vector<fs::path>{};
}

std::vector<Index> Scan::frames_per_file() const {
  return file_ ? file_->frames_per_file() : std::vector{source_.series.length()};
}

std::array<double, 3> Scan::voxel_size_mm() const {
  if (voxel_size_) return *voxel_size_;
  if (!file_) throw std::invalid_argument("an array has no voxel size; give --voxel-size");
  throw io::FileError(file_->path(), "a .npy file has no voxel size",
                      "give --voxel-size, or a radius in voxels");
}

Neighbourhood Scan::resolve(const Shape& shape) const {
  return shape.radius_mm ? Neighbourhood::sphere(*shape.radius_mm, voxel_size_mm())
                         : shape.in_voxels;
}

std::vector<double> Scan::read_map(const fs::path& path) const {
  return in_series_order(io::read_map(path, header_));
}

void Scan::clean(const CleaningFiles& files, std::span<const Index> run_lengths) {
  if (const double given = files.repetition_seconds.value_or(0); space_ && given > 0) {
    space_ = io::with_repetition(*space_, given);
  }
  if (!files.cleans() && files.run_lengths.empty()) return;
  const Cleaning cleaning =
      read_cleaning(files, run_lengths, header_.space ? header_.space->repetition_seconds : 0);
  if (files.cleans()) source_.cleaner = std::make_shared<Cleaner>(cleaning);
  if (files.needs_repetition()) repetition_seconds_ = cleaning.repetition_seconds;
}

Index Scan::memory_left() const {
  return working_memory_ > 0 ? working_memory_ : available_memory() / 4 * 3;
}

void Scan::set_aside(Index bytes) {
  if (bytes > 0) working_memory_ = memory_left() - bytes;
}

bool Scan::gpu_would_be_faster(double cpu_seconds_per_voxel) const {
  const Series& series = source_.series;
  const int all =
      options_.threads > 0 ? std::min(options_.threads, available_threads()) : available_threads();
  const int threads = options_.gpu_start_is_shared ? 1 : all;  // other jobs use the rest
  const double voxels =
      series.voxels() - std::ranges::count(centres_.empty() ? mask_ : centres_, 0);
  const double cleaning = source_.cleaner ? cleaning_seconds_per_value * series.length() : 0;
  const double bytes = series.bytes();
  const double hidden = header_.compressed ? bytes / inflated_bytes_per_second : 0;
  const double starting =
      options_.gpu_start_is_shared || (options_.contexts != nullptr && options_.contexts->has_gpu())
          ? gpu_call_seconds
          : std::max(cuda_start_seconds - hidden, 0.0) + cuda_exit_seconds;
  const double upload_rate =
      std::min(threads * staged_bytes_per_thread_second, bus_bytes_per_second);
  return starting + bytes / upload_rate < voxels * (cpu_seconds_per_voxel + cleaning) / threads;
}

Context& Scan::start(double cpu_seconds_per_voxel, std::span<const std::uint8_t> needed,
                     const fs::path& scratch_folder) {
  ContextOptions options{.device = options_.device, .threads = options_.threads};
  options.timeline = options_.timeline;
  if (source_.series.memory == Memory::device) {
    if (options.device == Device::cpu) {
      throw std::invalid_argument("the series is on the GPU; copy it to the host to use the CPU");
    }
    options.device = Device::gpu;
  } else if (options.device == Device::automatic && !gpu_would_be_faster(cpu_seconds_per_voxel)) {
    options.device = Device::cpu;
  }
  // Jobs that run side by side share one context, so none sets its budget.
  options.device_memory = options_.buffer == nullptr ? options_.memory : 0;
  const auto open = [&] {
    context_ = options_.contexts != nullptr ? options_.contexts->get(options)
                                            : std::make_shared<Context>(options);
  };
  if (!header_.compressed) {
    if (file_) source_.read = std::bind_front(&io::SeriesReader::read_at, &*file_);
    open();
    return *context_;
  }
  // Every slab needs the last frame, so all is inflated first.
  Series& series = source_.series;
  SeriesStore& store = inflated_.emplace(
      SeriesBoxes{series.order, series.length(), series.element_bytes()}, series.voxels(), needed,
      SeriesStore::Room{memory_left() / 4 * 3, scratch_folder, options_.buffer});
  set_aside(store.bytes_held());
  series.data = store.whole();
  if (series.data == nullptr) source_.read = std::bind_front(&SeriesStore::read, &store);

  io::SeriesReader& file = file_.value();  // NOLINT(bugprone-unchecked-optional-access)
  const auto report = [&](double share) {
    if (options_.progress) options_.progress("reading", share);
  };
  const bool one_of_many = options_.buffer != nullptr;  // other jobs keep the other threads busy
  if (options.device == Device::cpu ||
      (options_.contexts != nullptr && options_.contexts->has_gpu())) {
    open();
    inflate(file, store, one_of_many ? nullptr : context_.get(), report);
  } else {
    Context starter({.device = Device::cpu, .threads = 1, .timeline = options.timeline});
    std::optional<Context> reader;
    if (!one_of_many) {
      reader.emplace(ContextOptions{
          .device = Device::cpu, .threads = options.threads, .timeline = options.timeline});
    }
    const Task started = starter.on_host("start the GPU", open);
    const auto check_start = [&] { with_own_errors([&] { started.wait(); }); };
    inflate(file, store, reader ? &*reader : nullptr, [&](double share) {
      report(share);
      if (started.done()) check_start();
    });
    check_start();
  }
  if (one_of_many && series.data != nullptr) options_.buffer->pin(*context_);
  return *context_;
}

void Scan::check_unchanged() const {
  if (file_ && !header_.compressed) file_->check_unchanged();
}

RunSummary Scan::summary() const {
  RunSummary summary;
  const int threads = context_->threads();
  summary.device = context_->has_gpu() ? context_->device_name()
                                       : fmt::format("{} CPU thread{} ({})", threads,
                                                     threads > 1 ? "s" : "", name_of(simd_level()));
  summary.frames = source_.series.length();
  summary.frames_kept = series().length();
  summary.repetition_seconds = repetition_seconds_;
  if (!source_.cleaner) return summary;
  const Index freedom = summary.degrees_of_freedom.emplace(source_.cleaner->degrees_of_freedom());
  summary.notes.push_back(fmt::format(
      "{} of {} frames kept; {} degrees of freedom left{}", summary.frames_kept, summary.frames,
      freedom,
      repetition_seconds_ > 0 ? fmt::format("; repetition time {:.4g} s", repetition_seconds_)
                              : ""));
  return summary;
}

}  // namespace plait::local
