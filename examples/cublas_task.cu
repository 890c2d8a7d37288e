// A task with a body for each device. The GPU's is handed a stream, here for cuBLAS.
#include <cublas_v2.h>

#include <cstdio>
#include <stdexcept>
#include <vector>

#include "plait/runtime/context.hpp"

using Input = plait::View<const float>;
using Output = plait::View<float>;

constexpr int n = 256;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

void multiply_on_cpu(Input a, Input b, Output c) {
  for (int column = 0; column < n; ++column) {
    for (int row = 0; row < n; ++row) {
      c(row, column) = 0;
      for (int k = 0; k < n; ++k) c(row, column) += a(row, k) * b(k, column);
    }
  }
}

int main() {
  std::vector<float> twos(n * n, 2), threes(n * n, 3), product(n * n);
  plait::Context ctx;
  cublasHandle_t blas = nullptr;
  if (ctx.has_gpu()) check(cublasCreate(&blas));

  // One thread calls all GPU bodies, so they can share a handle.
  const auto multiply_on_gpu = [blas](cudaStream_t stream, Input a, Input b, Output c) {
    const float one = 1, zero = 0;
    check(cublasSetStream(blas, stream));
    check(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a.data(), a.stride(1),
                      b.data(), b.stride(1), &zero, c.data(), c.stride(1)));
  };
  auto a = ctx.borrow(twos.data(), {n, n}), b = ctx.borrow(threes.data(), {n, n});
  auto c = ctx.borrow(product.data(), {n, n});
  ctx.on_either("multiply", multiply_on_cpu, multiply_on_gpu, a.read(), b.read(), c.write());
  ctx.wait();

  std::printf("256 * 2 * 3 = %g\n", product.back());
  if (blas != nullptr) check(cublasDestroy(blas));
}
