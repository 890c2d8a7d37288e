// ReHo of the reference volume on the CPU, and as a whole command.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "benchmarks.hpp"
#include "measure.hpp"

namespace plait::bench {
namespace {

namespace fs = std::filesystem;

template <class T>
void add_variants(const std::vector<float>& phantom, std::vector<Variant>& variants) {
  static std::vector<T> time_slowest, time_fastest;
  const auto [nx, ny, nz, length] = reference_volume.shape;
  const Index voxels = nx * ny * nz;
  time_slowest.assign(phantom.begin(), phantom.end());
  // The shape is a cube and every neighbourhood a sphere, so x and z need no swap.
  time_fastest.resize(phantom.size());
  for (Index voxel = 0; voxel < voxels; ++voxel) {
    for (Index t = 0; t < length; ++t)
      time_fastest[voxel * length + t] = time_slowest[t * voxels + voxel];
  }
  const std::string type = io::name_of(io::data_type_of<T>());
  variants.push_back(
      {type + ", time slowest", Series::of(time_slowest.data(), reference_volume.shape)});
  variants.push_back(
      {type + ", time fastest",
       Series::of(time_fastest.data(), reference_volume.shape, Order::time_fastest)});
}

double time_reho(Context& ctx, const Variant& variant, double radius) {
  return median_seconds([&] { reho(ctx, variant.series, {Neighbourhood::sphere(radius)}); },
                        ctx.threads() > 2 ? 7 : 3);
}

}  // namespace

const std::vector<Variant>& reference_variants() {
  static const std::vector<Variant> variants = [] {
    Context ctx({.device = Device::cpu});
    const std::vector<float> phantom = make_phantom(ctx, reference_volume);
    std::vector<Variant> result;
    add_variants<float>(phantom, result);
    add_variants<std::int16_t>(phantom, result);
    return result;
  }();
  return variants;
}

std::string case_name(const Variant& variant, double radius) {
  return fmt::format("{} neighbours, {}", Neighbourhood::sphere(radius).size(), variant.name);
}

void reho_on_cpu() {
  Context one({.device = Device::cpu, .threads = 1}), every({.device = Device::cpu});
  const std::optional<double> scipy = peer_seconds({"scipy"});
  std::vector<double> alone;
  print_heading("ReHo of the reference volume in memory, one CPU thread");
  for (const Variant& variant : reference_variants()) {
    for (const double radius : radii) {
      alone.push_back(time_reho(one, variant, radius));
      print_row(case_name(variant, radius), alone.back(), "SciPy, float32, 27", scipy);
    }
  }
  print_heading(fmt::format("The same on {} threads", every.threads()));
  auto baseline = alone.begin();
  for (const Variant& variant : reference_variants()) {
    for (const double radius : radii) {
      print_row(case_name(variant, radius), time_reho(every, variant, radius), "one thread",
                *baseline++);
    }
  }
}

void reho_commands() {
  const ScratchFolder folder;
  const std::string plait = built_file("plait");
  const std::string plain = folder / "reference.nii", zipped = folder / "reference.nii.gz";
  for (const std::string& path : {plain, zipped}) {
    measure_process({plait, "phantom", path, "--shape", "61,61,61,1000", "--pattern", "mixed",
                     "--quiet", "--force"},
                    0);
  }
  sync();
  const auto floor_of = [](const std::vector<std::string>& words) -> std::optional<double> {
    if (const auto cost = measure_process(words)) return cost->seconds;
    return {};
  };
  const auto time = [&](const std::string& input, const std::vector<std::string>& options,
                        const char* floor_name, std::optional<double> floor) {
    std::vector<std::string> words{plait,     "reho",   input, folder / "map.nii.gz",
                                   "--force", "--quiet"};
    words.insert(words.end(), options.begin(), options.end());
    if (const auto cost = measure_process(words)) {
      print_row(fmt::format("{} ({:.0f} MB)", fmt::join(options, " "), cost->peak_bytes / 1e6),
                cost->seconds, floor_name, floor);
    }
  };
  const auto group = [&](const std::string& input, const char* floor_name,
                         std::optional<double> floor) {
    print_heading(fmt::format("plait reho {}, in the page cache (and peak memory)",
                              fs::path(input).filename().string()));
    for (const char* radius : {"1.8", "2.5"}) {
      for (const char* device : {"auto", "cpu", "gpu"}) {
        time(input, {"--radius", radius, "--device", device}, floor_name, floor);
      }
    }
    time(input, {"--device", "cpu", "--memory", "256M"}, floor_name, floor);
  };
  group(plain, "cat", floor_of({"cat", plain}));
  group(zipped, "igzip -d", floor_of({"igzip", "-dc", zipped}));
}

}  // namespace plait::bench
