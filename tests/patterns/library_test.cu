// CUDA's libraries and calls inside a loop that the GPU decides.
#include <cublas_v2.h>
#include <gmock/gmock.h>

#include "support/back_ends.hpp"

namespace plait::test {
namespace {

class GpuLoop : public testing::Test {
 protected:
  void SetUp() override {
    if (!why_no_gpu().empty()) GTEST_SKIP() << why_no_gpu();
  }
};

struct IsBelow {
  float limit;
  PLAIT_HD void operator()(Index, View<const float> x, View<int> flag) const { *flag = *x < limit; }
};

TEST_F(GpuLoop, CallsCublas_gpu) {
  constexpr int n = 64;
  Context ctx({.device = Device::gpu});
  cublasHandle_t blas = nullptr;
  ASSERT_EQ(cublasCreate(&blas), CUBLAS_STATUS_SUCCESS);
  const std::vector<float> factors(n * n, 1.F / 32);  // so that a product doubles
  std::vector<float> values(n * n, 1);
  const auto a = ctx.borrow(factors.data(), {n, n});
  const auto x = ctx.borrow(values.data(), {n, n}), y = ctx.array<float>({n, n});
  const auto workspace = ctx.array<std::byte>(32 << 20);
  const auto multiply = [blas](Stream stream, auto left, auto right, auto product, auto scratch) {
    const float one = 1, zero = 0;
    EXPECT_EQ(cublasSetStream(blas, stream), CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(cublasSetWorkspace(blas, scratch.data(), scratch.size()), CUBLAS_STATUS_SUCCESS);
    EXPECT_EQ(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, left.data(), n,
                          right.data(), n, &zero, product.data(), n),
              CUBLAS_STATUS_SUCCESS);
  };
  const auto go_on = ctx.array<int>(1);
  ctx.set(go_on, 1);
  ctx.repeat_while("powers", go_on, [&] {
    ctx.on_stream("there", multiply, a.read(), x.read(), y.write(), workspace.write());
    ctx.on_stream("back", multiply, a.read(), y.read(), x.write(), workspace.write());
    ctx.for_each("test", 1, IsBelow{1000}, x.read(), go_on.write());
  });
  ctx.wait();
  EXPECT_THAT(values, testing::Each(1024));
  EXPECT_EQ(cublasDestroy(blas), CUBLAS_STATUS_SUCCESS);
}

TEST_F(GpuLoop, RefusesAHostFunctionByItsTasksName_gpu) {
  Context ctx({.device = Device::gpu});
  const auto go_on = ctx.array<int>(1);
  ctx.set(go_on, 1);
  ctx.repeat_while("loop", go_on, [&] {
    ctx.set(go_on, 0);
    ctx.on_stream("call home",
                  [](Stream stream) { cudaLaunchHostFunc(stream, [](void*) {}, nullptr); });
  });
  EXPECT_THAT([&] { ctx.wait(); },
              testing::ThrowsMessage<TaskError>(testing::HasSubstr("'call home'")));
}

}  // namespace
}  // namespace plait::test
