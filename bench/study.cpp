// Cleaning, cohorts, and what calling from Python adds.
#include <fmt/format.h>

#include <fstream>

#include "benchmarks.hpp"
#include "measure.hpp"

namespace plait::bench {
namespace {

namespace fs = std::filesystem;

void time_cohort() {
  const ScratchFolder folder;
  const int threads = available_threads(), scans = 4 * threads;
  {
    Context ctx({.device = Device::cpu});
    write_phantom(ctx, folder / "scan.nii.gz", {{61, 61, 61, 400}, Pattern::mixed}, true);
    std::ofstream list(folder / "scans.txt");
    for (int i = 0; i < scans; ++i) {
      fs::create_hard_link(folder / "scan.nii.gz", folder / fmt::format("scan{}.nii.gz", i));
      list << fmt::format("scan{}.nii.gz\n", i);
    }
  }
  const auto floor =
      measure_process({"sh", "-c", R"(cd "$0" && xargs -P "$1" -n 1 igzip -dc < scans.txt)",
                       folder / "", std::to_string(threads)},
                      1);
  print_heading(fmt::format("plait cohort reho, {} scans of 363 MB, gzipped", scans));
  for (const char* band : {"", "--band=0.01,0.08"}) {
    std::vector<std::string> words{built_file("plait"), "cohort",  "reho",   folder / "scans.txt",
                                   folder / "maps",     "--force", "--quiet"};
    if (*band != '\0') words.emplace_back(band);
    const auto cost = measure_process(words, 1);
    if (!cost) throw std::runtime_error("plait cohort failed");
    print_row(*band != '\0' ? "with a band-pass" : "as they are", cost->seconds,
              "igzip -d on every core", floor ? std::optional(floor->seconds) : std::nullopt);
  }
}

}  // namespace

void study() {
  time_cohort();
  const auto from_python = [](const std::string& name, const std::vector<std::string>& arguments,
                              const char* baseline, std::optional<double> seconds) {
    if (const auto own = peer_seconds(arguments)) return print_row(name, *own, baseline, seconds);
    fmt::print("  {} skipped: the Python package is not built\n", name);
  };
  print_heading("Cleaning an image of 40x40x40x1000 in Python: trend and 36 confounds");
  from_python("with a band-pass", {"plait-clean", "1"}, "clean_img",
              peer_seconds({"clean-img", "1"}));
  from_python("without", {"plait-clean", "0"}, "clean_img", peer_seconds({"clean-img", "0"}));

  print_heading("ReHo of the reference volume in host memory, on the CPU");
  Context ctx({.device = Device::cpu});
  const std::vector<float> values = make_phantom(ctx, reference_volume);
  from_python("from Python", {"plait-reho", "0"}, "from C++", median_seconds([&] {
                reho(ctx, Series::of(values.data(), reference_volume.shape));
              }));
}

}  // namespace plait::bench
