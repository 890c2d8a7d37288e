// What the sweep accepts, and how it sees that.
#pragma once

#include "plait/local/scope.hpp"
#include "plait/local/series.hpp"

namespace plait::local {

/// Throws std::invalid_argument if the sweep cannot take a series of this shape.
void check_shape(const std::array<Index, 4>& shape);
/// The same for all that a caller passes.
void check_input(const Source& source, const Scope& scope, bool may_be_complex = false);

/// The series' grid, and the neighbourhood's runs in it, with x as the axis that varies fastest.
std::array<Index, 3> stored_grid(const Series& series);
std::vector<Run> stored_runs(const Series& series, const Neighbourhood& neighbourhood);

}  // namespace plait::local
