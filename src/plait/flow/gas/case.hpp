// A problem for the gas solver.
#pragma once

#include <filesystem>
#include <limits>
#include <string>
#include <vector>

#include "plait/flow/gas/gas.hpp"
#include "plait/flow/grid/simulation.hpp"

namespace plait::flow {

/// The cells whose centres lie in a box, a ball and a half-space, each of which may be boundless.
struct GasRegion {
  static constexpr double far = std::numeric_limits<double>::infinity();

  GasState state{};
  Point low{-far, -far, -far}, high{far, far, far};
  Point centre{};
  double radius = far;
  Point normal{};
  double offset = far;  // normal . x is less
};

/// Adds amplitude * sin(2 pi cycles . x) to the state.
struct Wave {
  GasState amplitude{};
  Point cycles{};
};

/// Energy, shared among the finest cells within 3.5 of them of a point.
struct Heat {
  Point centre{};
  double energy = 0;
};

struct Case {
  /// Of the root grid. The other axes keep their proportion, as nearly as whole blocks allow.
  void set_cells(Index along_x);
  /// The root grid becomes one of this shape, and starts with these primitive fields, x fastest.
  void set_state(std::span<const Index> shape, std::vector<double> fields);
  void start(Simulation& simulation) const;
  /// A checksum of everything but `until` and `every`. Checkpoints hold it, so it must not change.
  std::uint32_t identity() const;

  Gas gas;
  Grid grid;
  double until = 0;
  double every = 0;                // between outputs; 0 for the start and the end alone
  std::vector<GasRegion> regions;  // later ones lie on top; the first should be boundless
  std::vector<Wave> waves;
  std::vector<Heat> heats;
  std::vector<double> root_state;  // in place of those three, from `set_state`
};

/// A built-in case's name, or else a TOML file. Throws io::FileError, with the line and key.
Case read_case(const std::filesystem::path& name);
std::vector<std::string> built_in_cases();

}  // namespace plait::flow
