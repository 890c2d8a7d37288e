// Stands in for gas.cu in a build without CUDA, where no context has a GPU to call it for.
#include <cstdlib>

#include "plait/flow/gas/gas.hpp"

const plait::flow::Scheme* plait::flow::gas_on_gpu(const Gas& /*gas*/) { std::abort(); }
