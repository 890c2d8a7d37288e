// ReHo of the reference volume on the GPU.
#include "benchmarks.hpp"
#include "cuda_support.cuh"
#include "measure.hpp"

namespace plait::bench {

void reho_on_gpu() {
  const std::vector<Variant>& variants = reference_variants();
  Context ctx({.device = Device::gpu});
  const auto on_device = device_memory<char>(variants[0].series.bytes());
  const auto upload = [&](const Series& series) {
    check(cudaMemcpy(on_device.get(), series.data, series.bytes(), cudaMemcpyHostToDevice));
  };
  const auto time = [&](const Series& series, double radius) {
    return median_seconds([&] { reho(ctx, series, {Neighbourhood::sphere(radius)}); }, 11);
  };

  print_heading("ReHo of the reference volume, already on the " + ctx.device_name());
  std::vector<std::optional<double>> pytorch;
  pytorch.reserve(radii.size());
  for (const double radius : radii)
    pytorch.push_back(peer_seconds({"pytorch", std::to_string(radius)}));
  for (const Variant& variant : variants) {
    upload(variant.series);
    Series series = variant.series;
    series.data = on_device.get();
    series.memory = Memory::device;
    for (std::size_t i = 0; i < radii.size(); ++i) {
      print_row(case_name(variant, radii[i]), time(series, radii[i]), "PyTorch, float32, no ties",
                pytorch[i]);
    }
  }

  if (const auto seconds = peer_seconds({"plait-reho", "1"})) {
    upload(variants[0].series);
    Series series = variants[0].series;
    series.data = on_device.get();
    series.memory = Memory::device;
    print_row("27 neighbours, a PyTorch tensor from Python", *seconds, "from C++",
              time(series, radii[0]));
  }

  print_heading("The same from pageable host memory");
  for (const Variant& variant : variants) {
    const double plain = median_seconds([&] { upload(variant.series); }, 3);
    for (const double radius : radii) {
      print_row(case_name(variant, radius), time(variant.series, radius), "one plain upload",
                plain);
    }
  }
}

}  // namespace plait::bench
