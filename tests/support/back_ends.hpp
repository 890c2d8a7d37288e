// One test body for the CPU and the GPU:
//
//   class Sums : public test::DeviceTest {};
//   PLAIT_TEST_ON_EVERY_DEVICE(Sums);
//   TEST_P(Sums, AreExact) { Context ctx = context(); ... }
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "plait/runtime/core.hpp"
#include "plait/runtime/machine.hpp"

namespace plait::test {

#ifdef __SANITIZE_THREAD__
inline constexpr bool under_thread_sanitizer = true;
#else
inline constexpr bool under_thread_sanitizer = false;
#endif

/// Empty if there is a GPU.
inline std::string why_no_gpu() {
  try {
    find_gpus();
    return "";
  } catch (const NoGpu& error) {
    return error.what();
  }
}

/// A context on `gpu`, or on the CPU if that is null, whose threads suit the sanitizer in use.
inline Context make_context(const ContextOptions& options, std::unique_ptr<detail::Gpu> gpu) {
  detail::Executors executors{std::move(gpu), nullptr};
  if (under_thread_sanitizer) {
    executors.threads =
        detail::create_plain_threads(options.threads > 0 ? options.threads : available_threads());
  }
  return {options, std::move(executors)};
}

/// Its tests' names end in "/cpu" and "/gpu". The latter are skipped where there is no GPU.
class DeviceTest : public ::testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (GetParam() == Device::gpu && !why_no_gpu().empty()) GTEST_SKIP() << why_no_gpu();
  }

  /// On the test's device, whatever `options` say.
  static Context context(const ContextOptions& options = {}) {
    return make_context(options, GetParam() == Device::gpu ? detail::open_gpu() : nullptr);
  }
};

inline std::string device_suffix(const ::testing::TestParamInfo<Device>& info) {
  return info.param == Device::gpu ? "gpu" : "cpu";
}

}  // namespace plait::test

#define PLAIT_TEST_ON_EVERY_DEVICE(suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(::plait::Device::cpu, ::plait::Device::gpu), \
                           ::plait::test::device_suffix)
