#include "plait/local/maps.hpp"

#include <algorithm>

#include "plait/local/scope.hpp"

namespace plait {
namespace {

Index centres_of(const Scope& scope, Index voxels) {
  if (scope.mask.empty() || scope.centres.empty()) {
    return voxels - std::ranges::count(scope.mask, 0) - std::ranges::count(scope.centres, 0);
  }
  Index found = 0;
  for (Index i = 0; i < voxels; ++i) found += scope.mask[i] != 0 && scope.centres[i] != 0 ? 1 : 0;
  return found;
}

}  // namespace

Maps::Maps(std::shared_ptr<const float[]> values, Index voxels, const Scope& scope,
           int min_neighbours)
    : values_(std::move(values)), size_(voxels), least_count_(std::max(min_neighbours, 1)) {
  const auto with_at_least = [&](int neighbours) {
    int found = 0;  // as wide as a float, so that the loop vectorises
    for (const float n : count()) found += n >= static_cast<float>(neighbours) ? 1 : 0;
    return found;
  };
  const Index usable = with_at_least(1);
  voxels_.used = min_neighbours > 1 ? with_at_least(min_neighbours) : usable;
  voxels_.left_out = usable - voxels_.used;
  voxels_.dropped = centres_of(scope, voxels) - usable;
}

}  // namespace plait
