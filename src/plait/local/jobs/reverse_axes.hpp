#pragma once

#include <array>
#include <span>
#include <vector>

#include "plait/runtime/portable.hpp"

namespace plait::local {

/// Swaps the first and last axes of a grid, whose first is its fastest and whose elements have
/// `parts` values.
template <class T>
std::vector<T> reverse_axes(std::span<const T> values, const std::array<Index, 3>& grid,
                            int parts = 1) {
  std::vector<T> result;
  result.reserve(values.size());
  for (Index i = 0; i < grid[0]; ++i) {
    for (Index j = 0; j < grid[1]; ++j) {
      for (Index k = 0; k < grid[2]; ++k) {
        const T* element = &values[(i + grid[0] * (j + grid[1] * k)) * parts];
        result.insert(result.end(), element, element + parts);
      }
    }
  }
  return result;
}

}  // namespace plait::local
