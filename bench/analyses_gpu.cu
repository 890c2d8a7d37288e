// Correlation, PCA, denoising, the searchlight and RSA, with input and output on the GPU.
#include "analyses.hpp"
#include "benchmarks.hpp"
#include "cuda_support.cuh"
#include "measure.hpp"

namespace plait::bench {

std::shared_ptr<void> gpu_memory(Index bytes, const void* from) {
  const auto memory = device_memory<char>(bytes);
  if (from != nullptr) check(cudaMemcpy(memory.get(), from, bytes, cudaMemcpyHostToDevice));
  return memory;
}

void analyses_on_gpu() {
  const std::vector<Variant>& variants = reference_variants();
  Context ctx({.device = Device::gpu});
  std::shared_ptr<void> input;
  const auto output = device_memory<float>(variants[0].series.bytes() / sizeof(float));
  Series series;
  const auto upload = [&](const Series& from) {
    input = gpu_memory(from.bytes(), from.data);
    series = from;
    series.data = input.get();
    series.memory = Memory::device;
  };
  std::vector<std::uint8_t> mask;
  const auto row = [&](const AnalysisCase& analysis, int repeats, const char* peer = "",
                       const std::vector<std::string>& arguments = {}) {
    const auto run = [&] {
      analysis.run(ctx, series, {output.get(), series.order, Memory::device}, mask);
    };
    print_row(analysis.name, repeats > 0 ? median_seconds(run, repeats) : seconds_of(run), peer,
              arguments.empty() ? std::nullopt : peer_seconds(arguments));
  };

  print_heading("The reference volume on the " + ctx.device_name() + ", time slowest");
  upload(variants[0].series);
  row(correlation_case(2.5), 11);
  row(pca_case(2.5), 5, "PyTorch's Gram matrices alone", {"gram"});
  for (const double radius : {1.8, 2.3, 2.5}) row(denoise_case(radius), 3);
  row(denoise_case(0, 5), 3);
  row(denoise_case(0, 7), 0);
  row(searchlight_case(2.5), 3);
  row(searchlight_case(2.5, 1000), 0);
  row(rsa_case(2.5), 3);

  print_heading("In a mask of a fifth");
  mask = mask_of_a_fifth(series.shape);
  row(denoise_case(0, 5), 3);
  mask.clear();

  print_heading("With no mask, time fastest");
  upload(variants[1].series);
  row(correlation_case(2.5), 11);
  row(pca_case(2.5), 5);
  row(denoise_case(2.5), 3);

  print_heading("A diffusion scan's size, 96x96x60x100");
  const PhantomOptions diffusion{{96, 96, 60, 100}, Pattern::mixed};
  upload(Series::of(make_phantom(ctx, diffusion).data(), diffusion.shape));
  row(denoise_case(0, 5), 3);
}

}  // namespace plait::bench
