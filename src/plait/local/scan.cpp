#include "plait/local/scan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "plait/io/image_writer.hpp"
#include "plait/io/mask.hpp"
#include "plait/io/output.hpp"
#include "plait/local/simd/level.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::local {
namespace {

namespace fs = std::filesystem;

constexpr Index inflated_piece = 8 << 20;

// What the choice of device assumes, from an H100 beside 16 Xeon cores.
constexpr double cuda_start_seconds = 0.3;
constexpr double cuda_exit_seconds = 0.08;
constexpr double inflated_bytes_per_second = 0.6e9;
constexpr double staged_bytes_per_thread_second = 3e9;
constexpr double bus_bytes_per_second = 20e9;

Scan::Paths series_paths(const ScanFiles& files) {
  Scan::Paths paths{files.series};
  paths.insert(paths.end(), files.more_series.begin(), files.more_series.end());
  return paths;
}

void check_outputs(std::span<const fs::path> outputs, std::span<const fs::path> inputs,
                   bool force) {
  if (outputs.front().empty()) throw std::invalid_argument("the output's name is empty");
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (output->empty()) continue;
    io::check_output(*output, inputs, force);
    for (auto other = outputs.begin(); other != output; ++other)
      io::check_distinct(*other, *output);
  }
}

}  // namespace

template <class T>
std::vector<T> Scan::in_series_order(std::vector<T> x_fastest) const {
  const auto [nx, ny, nz, length] = series().shape;
  if (series().order == Order::time_slowest) return x_fastest;
  return reverse_axes<T>(x_fastest, {nx, ny, nz});
}

Scan::Scan(const ScanFiles& files, const Paths& outputs, RunOptions options,
           const Paths& other_inputs, io::Complex complex)
    : options_(std::move(options)),
      file_(series_paths(files), complex),
      space_(file_.header().space),
      voxel_size_(files.voxel_size) {
  const io::Header& header = file_.header();
  Series& series = source_.series;
  series.type = header.type;
  series.parts = header.parts;
  series.slope = header.slope;
  series.intercept = header.intercept;
  series.shape = io::series_shape(header, files.series);
  series.order = header.last_axis_fastest ? Order::time_fastest : Order::time_slowest;
  try {
    check_shape(series.shape);
  } catch (const std::invalid_argument& error) {
    throw io::FileError(files.series, error.what(), "split the file");
  }
  if (!voxel_size_ && space_) voxel_size_ = space_->voxel_size_mm;
  if (voxel_size_ && !space_) space_ = io::axis_aligned_space(*voxel_size_, 0);

  std::vector<fs::path> inputs = file_.files();
  inputs.insert(inputs.end(), {files.mask, files.centres});
  inputs.insert(inputs.end(), other_inputs.begin(), other_inputs.end());
  std::erase(inputs, fs::path());
  check_outputs(outputs, inputs, options_.force);
  // Not /tmp, which is often memory.
  const char* temporary = std::getenv("TMPDIR");
  scratch_folder_ = temporary != nullptr && *temporary != '\0'
                        ? fs::path(temporary)
                        : fs::absolute(outputs.front()).parent_path();

  if (!files.mask.empty()) mask_ = in_series_order(io::read_mask(files.mask, header));
  if (files.centres.empty()) return;
  centres_ = in_series_order(io::read_mask(files.centres, header));
  for (std::size_t i = 0; i < mask_.size(); ++i) centres_[i] &= mask_[i];
  if (std::ranges::count(centres_, 1) == 0) {
    throw io::FileError(files.centres, "has no voxel inside the mask",
                        "check that the two overlap");
  }
}

std::vector<float> Scan::read_map(const fs::path& path) const {
  const std::vector<double> values = io::read_map(path, file_.header());
  return in_series_order(std::vector<float>(values.begin(), values.end()));
}

Index Scan::memory_left() const {
  return working_memory_ > 0 ? working_memory_ : available_memory() / 4 * 3;
}

Sink Scan::sink_for(const fs::path& path, Index frames) {
  if (path.empty()) return {};
  const auto [nx, ny, nz, length] = series().shape;
  const Index budget = memory_left();
  pending_.emplace(
      io::ImageWriter(path, {nx, ny, nz, frames}, space_, options_.force, series().parts), series(),
      frames, budget / 2, scratch_folder_);
  if (pending_->bytes_held() > 0) working_memory_ = budget - pending_->bytes_held();
  return pending_->sink();
}

std::array<double, 3> Scan::voxel_size_mm() const {
  if (!voxel_size_) {
    throw io::FileError(file_.path(), "a .npy file has no voxel size",
                        "give --voxel-size, or a radius in voxels");
  }
  return *voxel_size_;
}

bool Scan::gpu_would_be_faster(double cpu_seconds_per_voxel) const {
  const Series& series = source_.series;
  const int threads =
      std::min(options_.threads > 0 ? options_.threads : INT_MAX, available_threads());
  const double voxels =
      series.voxels() - std::ranges::count(centres_.empty() ? mask_ : centres_, 0);
  const double bytes = series.bytes();
  const double hidden = file_.header().compressed ? bytes / inflated_bytes_per_second : 0;
  const double upload_rate =
      std::min(threads * staged_bytes_per_thread_second, bus_bytes_per_second);
  return std::max(cuda_start_seconds - hidden, 0.0) + bytes / upload_rate + cuda_exit_seconds <
         voxels * cpu_seconds_per_voxel / threads;
}

Context& Scan::start(double cpu_seconds_per_voxel) {
  ContextOptions options{.device = options_.device, .threads = options_.threads};
  options.timeline = options_.timeline;
  if (options.device == Device::automatic && !gpu_would_be_faster(cpu_seconds_per_voxel)) {
    options.device = Device::cpu;
  }
  options.device_memory = options_.memory;
  working_memory_ = options_.memory;
  const auto open = [&] { context_ = std::make_unique<Context>(options); };
  if (!file_.header().compressed) {
    source_.read = [this](Index offset, std::span<std::byte> out) { file_.read_at(offset, out); };
    open();
  } else if (options.device == Device::cpu) {
    open();
    inflate(*context_, [] {});
  } else {
    Context starter({.device = Device::cpu, .threads = 1, .timeline = options.timeline});
    Context reader(
        {.device = Device::cpu, .threads = options.threads, .timeline = options.timeline});
    const Task started = starter.on_host("start the GPU", open);
    const auto check_start = [&] { with_own_errors([&] { started.wait(); }); };
    inflate(reader, [&] {
      if (started.done()) check_start();
    });
    check_start();
  }
  return *context_;
}

void Scan::inflate(Context& ctx, const std::function<void()>& now_and_then) {
  const Index bytes = source_.series.bytes();
  const Index budget = memory_left();
  const bool fits = bytes <= budget / 4 * 3;
  // Every slab needs the last frame, so all is inflated first: into memory, or else into a file.
  const Index capacity = fits ? bytes : 2 * inflated_piece;
  inflated_ = HostBuffer(capacity);
  if (fits) {
    source_.series.data = inflated_.data();
    working_memory_ = budget - bytes;
  } else {
    spilled_.emplace(scratch_folder_);
    source_.read = [this](Index offset, std::span<std::byte> out) {
      spilled_->read_at(offset, out);
    };
  }

  const Array<std::byte> buffer = ctx.borrow(inflated_.data(), capacity);
  const auto span_of = [](auto view) { return std::span(view.data(), view.size()); };
  const auto piece = [&](Index number) {
    const Index offset = number * inflated_piece;
    return Range{offset % capacity, offset % capacity + lesser(inflated_piece, bytes - offset)};
  };
  const Index pieces = ceil_div(bytes, inflated_piece);
  Pipeline pipeline(ctx, 4);
  pipeline.serial("inflate", [&](const Item& item) {
    return ctx.on_host(
        item.label, [&](auto to) { file_.read_next(span_of(to)); },
        buffer.write(piece(item.number)));
  });
  if (!fits) {
    pipeline.serial("spill", [&](const Item& item) {
      return ctx.on_host(
          item.label, [&](auto from) { spilled_->append(span_of(from)); },
          buffer.read(piece(item.number)));
    });
  } else if (ctx.threads() > 1) {
    // Another thread takes the page faults, just ahead of the data that has really arrived.
    pipeline.parallel("touch", [&](const Item& item) {
      const auto touch = [](auto to) {
        for (Index i = 0; i < to.size(); i += 4096) to.data()[i] = {};
      };
      const Index ahead = item.number + 2;
      return ahead < pieces ? ctx.on_host(item.label, touch, buffer.write(piece(ahead))) : Task{};
    });
  }
  run_items(pipeline, pieces, [&](Index number) {
    now_and_then();
    if (options_.progress) options_.progress("reading", static_cast<double>(number) / pieces);
  });
  file_.finish();
  if (!fits) inflated_ = {};
}

std::string Scan::device_description() const {
  if (context_->has_gpu()) return context_->device_name();
  const int threads = context_->threads();
  return fmt::format("{} CPU thread{} ({})", threads, threads > 1 ? "s" : "",
                     name_of(simd_level()));
}

void Scan::write(std::initializer_list<Map> maps) {
  const auto [nx, ny, nz, length] = source_.series.shape;
  std::vector<io::ImageWriter> writers;
  for (const Map& map : maps) {
    if (map.path.empty()) continue;
    auto& writer = writers.emplace_back(map.path, std::vector{nx, ny, nz}, space_, options_.force);
    if (source_.series.order == Order::time_slowest) {
      writer.append(map.values);
    } else {
      writer.append(reverse_axes(map.values, {nz, ny, nx}));
    }
  }
  if (pending_) writers.push_back(pending_->finish(*context_, options_.progress));
  if (options_.progress) options_.progress("writing", 1);  // the last chance to stop
  for (io::ImageWriter& writer : writers) writer.commit();
}

}  // namespace plait::local
