// A series and its results that both stay on the GPU.
#include <cuda_runtime.h>

#include "local/volume.hpp"
#include "plait/local/components/denoise.hpp"
#include "support/back_ends.hpp"

namespace plait::test {
namespace {

using DeviceFloats = std::unique_ptr<float, decltype(&cudaFree)>;

DeviceFloats upload(const void* values, Index bytes) {
  float* memory = nullptr;
  EXPECT_EQ(cudaMalloc(&memory, bytes), cudaSuccess);
  EXPECT_EQ(cudaMemcpy(memory, values, bytes, cudaMemcpyHostToDevice), cudaSuccess);
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  return {memory, cudaFree};
}

TEST(DenoiseInDeviceMemory, EqualsThatInHostMemory_gpu) {
  if (!why_no_gpu().empty()) GTEST_SKIP() << why_no_gpu();
  Volume volume = random_volume({13, 7, 5}, 20, 1);
  volume.spoil(2, false);
  volume.centres = random_mask(volume.voxels(), 0.7, 3);
  for (const Order order : {Order::time_slowest, Order::time_fastest}) {
    Context ctx({.device = Device::gpu});
    const Stored stored(volume, {.order = order});
    const Index bytes = stored.series.bytes();
    Received expected(stored, volume.length(), order), found(stored, volume.length(), order);
    denoise(ctx, stored.series, expected.sink(), {.mask = stored.centres});

    const DeviceFloats in = upload(stored.series.data, bytes),
                       out = upload(found.sink().data, bytes);
    denoise(ctx, Series::of(in.get(), stored.series.shape, order, Memory::device),
            {out.get(), order, Memory::device}, {.mask = stored.centres});
    ASSERT_EQ(cudaMemcpy(found.sink().data, out.get(), bytes, cudaMemcpyDeviceToHost), cudaSuccess);
    for (Index voxel = 0; voxel < volume.voxels(); ++voxel) {
      ASSERT_LT(distance(found.of(voxel), expected.of(voxel)), 1e-3) << "voxel " << voxel;
    }
  }
}

}  // namespace
}  // namespace plait::test
