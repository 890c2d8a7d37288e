// Stands in for jobs.cu in a build without CUDA, where every test that would call it is skipped.
#include "runtime/harness/jobs.hpp"

namespace plait::test {

void load_kernels() {}
void launch_kernel(Stream /*stream*/, const Job& /*job*/) {}

}  // namespace plait::test
