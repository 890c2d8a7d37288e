#include "plait/local/decoding/samples.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <stdexcept>

namespace plait::local {

bool some_run_is_mixed(const Design& design, bool counting_left_out) {
  std::map<int, int> first_class;
  for (std::size_t t = 0; t < design.class_of.size(); ++t) {
    const int own = design.class_of[t];
    if (own < 0 && !counting_left_out) continue;
    if (first_class.try_emplace(design.run_of[t], own).first->second != own) return true;
  }
  return false;
}

void check_z_scores(const Design& design) {
  if (some_run_is_mixed(design, true)) return;
  throw std::invalid_argument(
      "each run has one class alone, so z-scoring within runs would erase what tells them apart; "
      "give --scale none");
}

SamplePlan::SamplePlan(const Design& design, const RowFormat& rows, bool z_scores, Order& order,
                       TableStore& store)
    : format(rows), scales(z_scores) {
  std::vector<int> volumes(design.class_of.size());
  std::iota(volumes.begin(), volumes.end(), 0);
  std::ranges::stable_sort(volumes, {}, [&](int volume) {
    return std::pair(design.run_of[volume], design.block_of[volume]);
  });
  std::vector<Segment> spans;
  std::vector<int> places, blocks_of_samples;
  int chosen = 0;
  for (int end = 0; end < std::ssize(volumes);) {
    const int begin = end, first_block = std::ssize(order.blocks), first_sample = padded;
    for (;
         end < std::ssize(volumes) && design.run_of[volumes[end]] == design.run_of[volumes[begin]];
         ++end) {
      const int volume = volumes[end];
      places.push_back(design.class_of[volume] < 0 ? -1 : padded);
      if (places.back() < 0) continue;
      if (padded == first_sample ||
          design.block_of[volume] != design.block_of[order.volume_of_block.back()]) {
        order.blocks.push_back({padded, padded});
        order.volume_of_block.push_back(volume);
      }
      order.blocks.back().end = ++padded;
      blocks_of_samples.push_back(std::ssize(order.blocks) - 1);
    }
    spans.push_back({begin, end});
    const int size = padded - first_sample;
    if (size == 0) continue;
    chosen += size;
    padded = round_up(padded, RowFormat::granule);
    blocks_of_samples.resize(padded, -1);
    order.folds.push_back(
        {{first_sample, padded}, {first_block, static_cast<int>(order.blocks.size())}, -size});
  }
  for (Fold& fold : order.folds) fold.training_size += chosen;
  std::ranges::replace(blocks_of_samples, -1, static_cast<int>(order.blocks.size()));
  runs = store.add(spans);
  volumes_by_run = store.add(volumes);
  sample_of = store.add(places);
  folds = store.add(order.folds);
  blocks = store.add(order.blocks);
  block_of_sample = store.add(blocks_of_samples);
}

}  // namespace plait::local
