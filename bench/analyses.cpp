// Correlation, PCA, denoising, the searchlight and RSA: their cases, and their times on the CPU.
#include "analyses.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <numbers>
#include <numeric>

#include "benchmarks.hpp"
#include "measure.hpp"
#include "plait/local/components/denoise.hpp"
#include "plait/local/components/pca.hpp"
#include "plait/local/correlation/correlation.hpp"
#include "plait/local/decoding/rsa.hpp"
#include "plait/local/decoding/searchlight.hpp"

namespace plait::bench {
namespace {

namespace fs = std::filesystem;

std::string named(const std::string& analysis, double radius) {
  return fmt::format("{}, {}", analysis, Neighbourhood::sphere(radius).size());
}

Design block_design(Index length, int classes) {
  std::vector<std::string> labels, runs;
  for (Index t = 0; t < length; ++t) {
    labels.push_back(std::to_string(t / 10 % classes));
    runs.push_back(std::to_string(t * 10 / length));
  }
  return make_design(labels, runs);
}

std::vector<std::uint8_t> ball_of_a_fifth(Index side) {
  const double radius = side * std::cbrt(0.2 * 3 / (4 * std::numbers::pi));
  std::vector<std::uint8_t> mask(side * side * side);
  const auto from_middle = [&](Index i) { return i % side - (side - 1) / 2.0; };
  for (Index i = 0; i < std::ssize(mask); ++i) {
    mask[i] =
        std::hypot(from_middle(i), from_middle(i / side), from_middle(i / side / side)) < radius;
  }
  return mask;
}

/// For each voxel, so that a slow peer may get a smaller volume.
void compare_denoising(const fs::path& folder, const std::array<Index, 4>& shape,
                       const std::array<Index, 4>& peer_shape, const std::string& extent) {
  const std::string in = folder / "in.nii", out = folder / "out.nii";
  const auto seconds = [&](const std::array<Index, 4>& size,
                           const std::vector<std::string>& words) -> std::optional<double> {
    Context ctx({.device = Device::cpu});
    write_phantom(ctx, in, {size, Pattern::mixed}, true);
    const auto cost = measure_process(words, 1);
    return cost ? std::optional(cost->seconds / (size[0] * size[1] * size[2])) : std::nullopt;
  };
  const auto own = seconds(shape, {built_file("plait"), "denoise", in, out, "--extent", extent,
                                   "--device", "cpu", "--threads", "1", "--force", "--quiet"});
  if (!own) throw std::runtime_error("plait denoise failed");
  print_row(fmt::format("extent {}, {} time points", extent, shape[3]), *own, "dwidenoise",
            seconds(peer_shape, {"dwidenoise", in, out, "-extent", extent, "-nthreads", "0",
                                 "-force", "-quiet"}));
}

}  // namespace

AnalysisCase correlation_case(double radius) {
  return {named("correlation", radius), [=](Context& ctx, const Series& series, const Sink&) {
            correlation(ctx, series, {Neighbourhood::sphere(radius)});
          }};
}

AnalysisCase pca_case(double radius) {
  return {named("pca with component", radius),
          [=](Context& ctx, const Series& series, const Sink& sink) {
            pca(ctx, series, {Neighbourhood::sphere(radius)}, {.component = sink});
          }};
}

AnalysisCase denoise_case(double radius, Index extent, bool masked) {
  DenoiseOptions options;
  if (extent > 0) {
    options.extent = {extent, extent, extent};
  } else {
    options.neighbourhood = Neighbourhood::sphere(radius);
  }
  const auto mask =
      masked ? ball_of_a_fifth(reference_volume.shape[0]) : std::vector<std::uint8_t>{};
  const std::string name = masked ? "denoise in a fifth" : "denoise";
  return {extent > 0 ? fmt::format("{}, {}", name, extent * extent * extent) : named(name, radius),
          [=](Context& ctx, const Series& series, const Sink& sink) mutable {
            options.mask = mask;
            denoise(ctx, series, sink, options);
          }};
}

AnalysisCase searchlight_case(double radius, int permutations) {
  return {named(permutations > 0 ? fmt::format("{} permutations", permutations) : "searchlight",
                radius),
          [=](Context& ctx, const Series& series, const Sink&) {
            searchlight(ctx, series, block_design(series.length(), 2),
                        {Neighbourhood::sphere(radius)}, {.permutations = permutations});
          }};
}

AnalysisCase rsa_case(double radius) {
  return {named("rsa of 8 classes", radius), [=](Context& ctx, const Series& series, const Sink&) {
            std::vector<double> model(28);
            std::iota(model.begin(), model.end(), 0);
            rsa(ctx, series, block_design(series.length(), 8), model,
                {Neighbourhood::sphere(radius)});
          }};
}

void analyses_on_cpu() {
  Context one({.device = Device::cpu, .threads = 1});
  const Series& series = reference_variants()[0].series;
  std::vector<float> results(series.voxels() * series.length());
  const auto each_voxel = [&](const AnalysisCase& analysis) {
    return seconds_of([&] { analysis.run(one, series, {results.data()}); }) / series.voxels();
  };
  print_heading("Each voxel of the reference volume in memory, one CPU thread");
  const double reho_seconds =
      median_seconds([&] { reho(one, series, {Neighbourhood::sphere(2.5)}); }, 3) / series.voxels();
  const auto row = [&](const AnalysisCase& analysis, const char* peer,
                       std::optional<double> theirs) {
    print_row(analysis.name, each_voxel(analysis), peer, theirs);
  };
  row(correlation_case(2.5), "ReHo", reho_seconds);
  row(pca_case(2.5), "NumPy and LAPACK", peer_seconds({"top-eigenpair"}));
  row(denoise_case(2.5, 0, true), "no mask", each_voxel(denoise_case(2.5)));
  row(searchlight_case(2.5), "nilearn", peer_seconds({"nilearn"}));
  row(rsa_case(2.5), "ReHo", reho_seconds);
}

void denoise_commands() {
  const fs::path folder = fs::temp_directory_path() / fmt::format("plait-bench-{}", getpid());
  fs::create_directory(folder);
  print_heading("plait denoise on one CPU thread, for each voxel");
  compare_denoising(folder, {61, 61, 61, 1000}, {30, 30, 30, 1000}, "3");
  compare_denoising(folder, {61, 61, 20, 1000}, {16, 16, 16, 1000}, "5");
  compare_denoising(folder, {16, 16, 16, 1000}, {8, 8, 8, 1000}, "7");
  compare_denoising(folder, {96, 96, 15, 100}, {20, 20, 20, 100}, "5");
  fs::remove_all(folder);
}

}  // namespace plait::bench
