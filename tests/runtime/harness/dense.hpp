#pragma once

#include <vector>

#include "runtime/harness/jobs.hpp"

namespace plait::test {

using Words = std::vector<Word>;

/// Of `part`, in memory that holds `whole` densely. It shares no code with the runtime's.
inline detail::Binding binding_of(Word* memory, const Box& whole, const Box& part) {
  detail::Binding binding{.box = part};
  Index stride = 1, first = 0;
  for (int axis = 0; axis < max_axes; stride *= whole[axis++].size()) {
    binding.strides[axis] = stride;
    first += (part[axis].begin - whole[axis].begin) * stride;
  }
  if (!part.empty()) binding.data = memory + first;
  return binding;
}

}  // namespace plait::test
