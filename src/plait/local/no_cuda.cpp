// Stands in for the .cu files in a build without CUDA, where no context has a GPU to call them for.
#include <cstdlib>

#include "plait/local/ranks/ranks.hpp"
#include "plait/local/reho/kernels.hpp"

namespace plait::local {

Index rank_scratch_bytes(io::DataType /*type*/, Index /*length*/, Index /*voxels*/) {
  std::abort();
}
void rank_on_gpu(Stream /*stream*/, const Intake& /*intake*/) { std::abort(); }
void concordance_on_gpu(Stream /*stream*/, const Slab& /*slab*/, int /*min_neighbours*/) {
  std::abort();
}

}  // namespace plait::local
