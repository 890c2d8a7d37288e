// Correlation, PCA, denoising, the searchlight and RSA: their cases, and their times on the CPU.
#include "analyses.hpp"

#include <fmt/format.h>

#include <numbers>

#include "benchmarks.hpp"
#include "measure.hpp"
#include "plait/local/cleaning/cleaner.hpp"
#include "plait/local/components/denoise.hpp"
#include "plait/local/components/pca.hpp"
#include "plait/local/correlation/correlation.hpp"
#include "plait/local/decoding/rsa.hpp"
#include "plait/local/decoding/searchlight.hpp"
#include "plait/local/residuals/residuals.hpp"

namespace plait::bench {
namespace {

std::string named(const std::string& analysis, double radius) {
  return fmt::format("{}, {}", analysis, Neighbourhood::sphere(radius).size());
}

std::vector<std::string> words_for(const std::string& analysis, double radius) {
  return {analysis, "--radius", fmt::format("{}", radius)};
}

Design block_design(Index length, int classes) {
  const Labels table(length, classes);
  return make_design(table.labels, table.runs);
}

/// For each voxel, so that a slow peer may get a smaller volume.
void compare_denoising(const ScratchFolder& folder, const std::array<Index, 4>& shape,
                       const std::array<Index, 4>& peer_shape, const std::string& extent) {
  const std::string in = folder / "in.nii", out = folder / "out.nii";
  const auto seconds = [&](const std::array<Index, 4>& size,
                           const std::vector<std::string>& words) -> std::optional<double> {
    Context ctx({.device = Device::cpu});
    std::filesystem::remove(in);
    write_phantom(ctx, in, {size, Pattern::mixed}, false);
    std::filesystem::remove(out);
    const auto cost = measure_process(words, 0);
    return cost ? std::optional(cost->seconds / (size[0] * size[1] * size[2])) : std::nullopt;
  };
  const auto own = seconds(shape, {built_file("plait"), "denoise", in, out, "--extent", extent,
                                   "--device", "cpu", "--threads", "1", "--quiet"});
  if (!own) throw std::runtime_error("plait denoise failed");
  print_row(
      fmt::format("extent {}, {} time points", extent, shape[3]), *own, "dwidenoise",
      seconds(peer_shape, {"dwidenoise", in, out, "-extent", extent, "-nthreads", "0", "-quiet"}));
}

}  // namespace

Labels::Labels(Index length, int classes) {
  const Index block = std::clamp<Index>(length / (Index{10} * classes), 1, 10);
  for (Index t = 0; t < length; ++t) {
    labels.push_back(std::to_string(t / block % classes));
    runs.push_back(std::to_string(t * 10 / length));
  }
}

std::vector<std::uint8_t> mask_of_a_fifth(const std::array<Index, 4>& shape) {
  const double radius = std::cbrt(0.2 * 3 / (4 * std::numbers::pi));
  std::vector<std::uint8_t> mask(shape[0] * shape[1] * shape[2]);
  const auto from_middle = [](Index i, Index side) { return (i % side + 0.5) / side - 0.5; };
  for (Index i = 0; i < std::ssize(mask); ++i) {
    mask[i] = std::hypot(from_middle(i, shape[0]), from_middle(i / shape[0], shape[1]),
                         from_middle(i / shape[0] / shape[1], shape[2])) < radius;
  }
  return mask;
}

AnalysisCase reho_case(double radius) {
  return {named("reho", radius), words_for("reho", radius),
          [=](Context& ctx, const Series& series, const Sink&, Mask mask) {
            reho(ctx, series, {Neighbourhood::sphere(radius), mask});
          }};
}

AnalysisCase correlation_case(double radius) {
  return {named("correlation", radius), words_for("correlation", radius),
          [=](Context& ctx, const Series& series, const Sink&, Mask mask) {
            correlation(ctx, series, {Neighbourhood::sphere(radius), mask});
          }};
}

AnalysisCase pca_case(double radius) {
  return {named("pca", radius), words_for("pca", radius),
          [=](Context& ctx, const Series& series, const Sink& sink, Mask mask) {
            pca(ctx, series, {Neighbourhood::sphere(radius), mask}, {.component = sink});
          }};
}

AnalysisCase denoise_case(double radius, Index extent) {
  DenoiseOptions options;
  AnalysisCase result{named("denoise", radius), words_for("denoise", radius)};
  if (extent > 0) {
    options.extent = {extent, extent, extent};
    result = {fmt::format("denoise, {}", extent * extent * extent),
              {"denoise", "--extent", std::to_string(extent)}};
  } else {
    options.neighbourhood = Neighbourhood::sphere(radius);
  }
  result.run = [=](Context& ctx, const Series& series, const Sink& sink, Mask mask) mutable {
    options.mask = mask;
    denoise(ctx, series, sink, options);
  };
  return result;
}

AnalysisCase searchlight_case(double radius, int permutations) {
  return {named(permutations > 0 ? fmt::format("{} permutations", permutations) : "searchlight",
                radius),
          words_for("searchlight", radius),
          [=](Context& ctx, const Series& series, const Sink&, Mask mask) {
            searchlight(ctx, series, block_design(series.length(), 2),
                        {Neighbourhood::sphere(radius), mask}, {.permutations = permutations});
          }};
}

AnalysisCase rsa_case(double radius) {
  std::vector<double> model;
  for (int row = 0; row < 8; ++row) {
    for (int column = row + 1; column < 8; ++column) model.push_back(column - row);
  }
  return {named("rsa", radius), words_for("rsa", radius),
          [=](Context& ctx, const Series& series, const Sink&, Mask mask) {
            rsa(ctx, series, block_design(series.length(), 8), model,
                {Neighbourhood::sphere(radius), mask});
          }};
}

AnalysisCase clean_case(bool filters) {
  std::vector<std::string> words{"clean", "--detrend", "1"};
  if (filters) words.insert(words.end(), {"--band", "0.01,0.2", "--tr", "2"});
  const auto band = filters ? std::optional(Band{0.01, 0.2}) : std::nullopt;
  return {"clean", words, [=](Context& ctx, const Series& series, const Sink& sink, Mask mask) {
            const CleaningRun run{std::vector<std::uint8_t>(series.length(), 1)};
            Source source(series);
            source.cleaner = std::make_shared<Cleaner>(Cleaning{{run}, 1, band, 2});
            residuals(ctx, source, sink, {.mask = mask});
          }};
}

void analyses_on_cpu() {
  Context one({.device = Device::cpu, .threads = 1});
  const Series& series = reference_variants()[0].series;
  std::vector<float> results(series.voxels() * series.length());
  const auto each_voxel = [&](const AnalysisCase& analysis, Mask mask = {}) {
    return seconds_of([&] { analysis.run(one, series, {results.data()}, mask); }) / series.voxels();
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
  print_row("denoise in a fifth, 81", each_voxel(denoise_case(2.5), mask_of_a_fifth(series.shape)),
            "no mask", each_voxel(denoise_case(2.5)));
  row(searchlight_case(2.5), "nilearn", peer_seconds({"nilearn"}));
  row(rsa_case(2.5), "ReHo", reho_seconds);
}

void denoise_commands() {
  const ScratchFolder folder;
  print_heading("plait denoise on one CPU thread, for each voxel");
  compare_denoising(folder, {61, 61, 61, 1000}, {30, 30, 30, 1000}, "3");
  compare_denoising(folder, {61, 61, 20, 1000}, {16, 16, 16, 1000}, "5");
  compare_denoising(folder, {16, 16, 16, 1000}, {8, 8, 8, 1000}, "7");
  compare_denoising(folder, {96, 96, 15, 100}, {20, 20, 20, 100}, "5");
}

}  // namespace plait::bench
