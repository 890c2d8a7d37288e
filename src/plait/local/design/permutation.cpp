#include <utility>

#include "plait/local/design/design.hpp"

namespace plait {
namespace {

/// SplitMix64. The standard library's shuffle and distributions differ between platforms.
class Random {
 public:
  /// Hashed twice, so that neighbouring seeds and numbers share no stream.
  Random(std::uint64_t seed, std::uint64_t number) : state_(seed) {
    state_ = next() ^ number;
    state_ = next();
  }

  std::uint64_t below(std::uint64_t bound) {
    const std::uint64_t surplus = -bound % bound;  // 2^64 mod bound: these would favour low values
    std::uint64_t value = next();
    while (value < surplus) value = next();
    return value % bound;
  }

 private:
  std::uint64_t next() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_;
};

}  // namespace

std::vector<int> permuted_classes(const Design& design, std::uint64_t seed, std::int64_t number) {
  const std::size_t length = design.class_of.size();
  std::vector<int> class_of_block(length, -1);
  std::vector<std::vector<int>> blocks_of_run(design.runs.size());
  for (std::size_t volume = 0; volume < length; ++volume) {
    const int block = design.block_of.at(volume);
    if (design.class_of[volume] < 0 || class_of_block.at(block) >= 0) continue;
    class_of_block[block] = design.class_of[volume];
    blocks_of_run.at(design.run_of.at(volume)).push_back(block);
  }
  Random random(seed, number);
  for (const std::vector<int>& blocks : blocks_of_run) {
    for (std::size_t left = blocks.size(); left > 1; --left) {  // Fisher and Yates
      std::swap(class_of_block[blocks[left - 1]], class_of_block[blocks[random.below(left)]]);
    }
  }
  std::vector<int> classes = design.class_of;
  for (std::size_t volume = 0; volume < length; ++volume) {
    if (classes[volume] >= 0) classes[volume] = class_of_block[design.block_of[volume]];
  }
  return classes;
}

}  // namespace plait
