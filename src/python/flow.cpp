#include "python/flow.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>

#include "plait/flow/gas/run.hpp"

namespace plait::python {
namespace {

template <class T>
nb::object as_array(std::vector<T> values) {
  auto* const owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned,
                          [](void* it) noexcept { delete static_cast<std::vector<T>*>(it); });
  return nb::cast(nb::ndarray<nb::numpy, T>(owned->data(), {owned->size()}, owner));
}

flow::Case take_case(Keywords& keywords) {
  flow::Case problem = flow::read_case(keywords.get<std::filesystem::path>("case").value_or(""));
  if (const auto cells = keywords.get<Index>("cells")) problem.set_cells(*cells);
  keywords.take("levels", problem.grid.levels);
  keywords.take("until", problem.until);
  keywords.take("every", problem.every);
  keywords.take("float32", problem.gas.single);
  if (nb::ndarray<const double, nb::c_contig, nb::device::cpu> state;
      keywords.take("initial", state)) {
    std::vector<Index> shape(state.shape_ptr() + 1, state.shape_ptr() + state.ndim());
    std::ranges::reverse(shape);
    problem.set_state(shape, {state.data(), state.data() + state.size()});
  }
  return problem;
}

}  // namespace

nb::dict solve_flow(Keywords& keywords, const RunOptions& run) {
  const flow::Case problem = take_case(keywords);
  flow::FlowOptions options{.force = run.force, .memory = run.memory, .progress = run.progress};
  keywords.take("folder", options.folder);
  keywords.take("resume", options.resume);
  keywords.finish("flow");
  flow::Snapshot end;
  {
    const nb::gil_scoped_release unlock;
    const Device device =
        run.contexts->has_gpu() ? run.device : flow::device_for(problem, run.device);
    end = flow::run_flow(*run.contexts->get({.device = device, .threads = run.threads}), problem,
                         options);
    for (std::size_t leaf = 0; leaf < end.leaves.size(); ++leaf)
      problem.gas.make_primitive(end.of(leaf));
  }
  const flow::Grid& grid = problem.grid;
  std::vector<int> places;
  for (const flow::Block& leaf : end.leaves)
    places.insert(places.end(), {leaf.level, leaf.at[0], leaf.at[1], leaf.at[2]});
  nb::dict result;
  result["time"] = end.moment.time;
  result["steps"] = end.moment.steps;
  result["levels"] = grid.levels;
  result["side"] = flow::block_side(grid.axes);
  result["roots"] = std::vector(grid.roots.at, grid.roots.at + grid.axes);
  result["low"] = std::vector(grid.low.at, grid.low.at + grid.axes);
  result["high"] = std::vector(grid.high.at, grid.high.at + grid.axes);
  result["places"] = as_array(std::move(places));
  result["values"] = as_array(std::move(end.values));
  return result;
}

}  // namespace plait::python
