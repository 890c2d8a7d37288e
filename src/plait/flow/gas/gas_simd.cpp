#include "plait/flow/gas/euler.hpp"
#include "plait/flow/gas/gas.hpp"
#include "plait/flow/grid/scheme.hpp"
#include "plait/kernel/pack.hpp"

namespace plait::flow {
namespace {

/// A type of this file's, so that no code for it is shared with another level's.
struct LevelCrew : Solo {};

}  // namespace

template <>
const Scheme* gas_on_cpu<this_level>(const Gas& gas) {
  return with_euler(gas.axes, gas.single, gas.gamma,
                    []<class Equation>(const Equation& equation) -> const Scheme* {
                      using Real = typename Equation::Real;
                      using V =
                          Pack<Real, lesser(pack_bytes / sizeof(Real), block_side(Equation::axes))>;
                      return new CpuScheme<Equation, V, LevelCrew>(equation);
                    });
}

}  // namespace plait::flow
