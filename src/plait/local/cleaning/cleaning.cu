// A thread for each series.
#include "plait/local/cleaning/steps.hpp"

namespace plait::local {
namespace {

constexpr int block_size = 64;

__global__ void __launch_bounds__(block_size)
    clean(const __grid_constant__ Intake intake, const __grid_constant__ CleaningPlan plan,
          Cleaned out) {
  const Index column = Index{blockIdx.x} * block_size + threadIdx.x;
  if (column >= intake.slots.size()) return;
  const Index start = intake.start_of(intake.slots.begin + column);
  plan.clean(
      intake.tables, intake.slope, intake.intercept,
      Strided<double>{reinterpret_cast<double*>(intake.workspace.memory) + column, out.pitch},
      [&](int frame) {
        return io::visit_type(intake.type, [&]<class Stored>(Stored) -> double {
          return __ldg(static_cast<const Stored*>(intake.data) + start +
                       frame * intake.time_stride);
        });
      },
      [&](int frame, double value) {
        const Index at = column + frame * out.pitch;
        if (out.wide) {
          static_cast<double*>(out.data)[at] = value;
        } else {
          static_cast<float*>(out.data)[at] = static_cast<float>(value);
        }
      });
}

}  // namespace

void clean_on_gpu(Stream stream, const Intake& intake, const CleaningPlan& plan,
                  const Cleaned& out) {
  clean<<<ceil_div(intake.slots.size(), block_size), block_size, 0, stream>>>(intake, plan, out);
}

}  // namespace plait::local
