#include "plait/flow/gas/gas.hpp"

#include <algorithm>

#include "plait/flow/gas/euler.hpp"
#include "plait/flow/grid/scheme.hpp"

namespace plait::flow {
namespace {

GasState converted(const Gas& gas, const GasState& state, bool to_conserved) {
  return with_euler<double>(gas.axes, gas.gamma, [&]<class Equation>(const Equation& equation) {
    const auto given = State<double, Equation::fields>::each([&](int k) { return state[k]; });
    GasState result{};
    std::ranges::copy((to_conserved ? equation.conserved(given) : equation.primitive(given)).fields,
                      result.begin());
    return result;
  });
}

}  // namespace

GasState Gas::conserved(const GasState& state) const { return converted(*this, state, true); }
GasState Gas::primitive(const GasState& state) const { return converted(*this, state, false); }

void Gas::make_primitive(std::span<double> values) const {
  const int cells = block_cells(axes);
  with_euler<double>(axes, gamma, [&]<class Equation>(const Equation& equation) {
    for (int cell = 0; cell < cells; ++cell) {
      const auto state = equation.primitive(
          State<double, Equation::fields>::each([&](int k) { return values[k * cells + cell]; }));
      for (int k = 0; k < Equation::fields; ++k) values[k * cells + cell] = state[k];
    }
  });
}

std::shared_ptr<const Scheme> Gas::scheme(const Context& ctx, bool in_packs) const {
  if (ctx.has_gpu()) return std::shared_ptr<const Scheme>(gas_on_gpu(*this));
  if (!in_packs) {
    return with_euler(axes, single, gamma,
                      [&](const auto& equation) { return scheme_for(ctx, equation); });
  }
  std::shared_ptr<const Scheme> result;
  with_simd(simd_level(), [&](auto is) { result.reset(gas_on_cpu<is()>(*this)); });
  return result;
}

}  // namespace plait::flow
