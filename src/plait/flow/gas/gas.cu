#include "plait/flow/gas/euler.hpp"
#include "plait/flow/gas/gas.hpp"
#include "plait/flow/grid/scheme.hpp"

namespace plait::flow {

const Scheme* gas_on_gpu(const Gas& gas) {
  return with_euler(gas.axes, gas.single, gas.gamma,
                    []<class Equation>(const Equation& equation) -> const Scheme* {
                      return new GpuScheme<Equation>(equation);
                    });
}

}  // namespace plait::flow
