#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/terminal.hpp"
#include "plait/io/image_file.hpp"
#include "plait/kernel/level.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::cli {
namespace {

template <class... Values>
void row(std::string_view name, fmt::format_string<Values...> format, Values&&... values) {
  fmt::print("{:<13}{}\n", name, printable(fmt::format(format, std::forward<Values>(values)...)));
}

void print_devices() {
  constexpr double gib = 1 << 30;
  row("cpu", "{} threads, {}, {:.1f} GiB available", available_threads(), name_of(simd_level()),
      available_memory() / gib);
  try {
    for (const GpuInfo& gpu : find_gpus()) {
      row("gpu", "{}, compute capability {}.{}, {} multiprocessors, {:.1f} GiB", gpu.name,
          gpu.major, gpu.minor, gpu.multiprocessors, gpu.memory / gib);
    }
  } catch (const NoGpu& reason) {
    row("gpu", "none: {}", reason.what());
  }
}

void print_header(const io::ImageFile& file) {
  const io::Header& header = file.header();
  row("file", "{}", file.path().string());
  row("format", "{}{}{}", io::name_of(header.format), header.compressed ? ", gzip" : "",
      header.last_axis_fastest ? ", C order" : "");
  row("shape", "{}", io::shape_text(header.shape));
  row("type", "{}, {}-endian", io::name_of(header.type), header.big_endian ? "big" : "little");
  if (header.slope != 1 || header.intercept != 0) {
    row("scaling", "{:.7g} * stored + {:.7g}", header.slope, header.intercept);
  }
  if (!header.space) return;
  const io::Space& space = *header.space;
  row("voxel size", "{:.7g} mm", fmt::join(space.voxel_size_mm, "x"));
  if (header.shape.size() > 3) row("repetition", "{:.7g} s", space.repetition_seconds);
  row("affine", "from {}",
      space.stored.sform_code > 0   ? "the sform"
      : space.stored.qform_code > 0 ? "the qform"
                                    : "the voxel size alone");
  for (const auto& line : space.affine) row("", "{:11.5f}", fmt::join(line, " "));
}

void print_values(io::ImageFile& file) {
  long double sum = 0;
  double least = INFINITY, most = -least;
  Index not_finite = 0;
  std::vector<double> values;
  for (Index left = io::data_bytes(file.header()) / io::size_of(file.header().type); left > 0;
       left -= std::ssize(values)) {
    values.resize(lesser(left, 1 << 16));
    file.read_next_scaled(values);
    for (const double value : values) {
      if (!std::isfinite(value)) {
        ++not_finite;
        continue;
      }
      sum += value;
      least = std::min(least, value);
      most = std::max(most, value);
    }
  }
  file.finish();
  if (least <= most) row("range", "{:.9g} to {:.9g}", least, most);
  row("sum", "{}", static_cast<double>(sum));
  row("not finite", "{}", not_finite);
}

}  // namespace

void add_info(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("info", "Show a file's header, or the devices found");
  const auto path = std::make_shared<std::filesystem::path>();
  CLI::Option* file_option = add_path(command, "FILE", *path, "An image");
  const CLI::Option* values = command.add_flag("--values")
                                  ->description("Read every voxel too, and show the range and sum")
                                  ->needs(file_option);
  command.callback([path, values] {
    if (path->empty()) return print_devices();
    io::ImageFile file(*path);
    print_header(file);
    if (values->count() > 0) print_values(file);
  });
}

}  // namespace plait::cli
