#include "plait/local/design/design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "plait/io/text_file.hpp"
#include "plait/local/design/labels.hpp"

namespace plait {
namespace {

using io::in_quotes;
using local::VolumeError;
using Names = std::vector<std::string>;

void check_count(const char* what, std::size_t count, std::size_t labels) {
  if (count == 0 || count == labels) return;
  throw std::invalid_argument(
      fmt::format("there are {} labels but {} {}; give one for each volume", labels, count, what));
}

Names choose_classes(const Names& labels, std::span<const std::string> wanted) {
  const Names present = local::sorted_names(labels);
  for (const std::string& name : wanted) {
    if (std::ranges::find(present, local::canonical(name)) != present.end()) continue;
    throw std::invalid_argument(fmt::format("no volume has the label {}; choose among {}",
                                            in_quotes(name), io::list_text(present)));
  }
  Names classes = wanted.empty() ? present : local::sorted_names(local::canonical(wanted));
  if (classes.size() < 2) {
    throw std::invalid_argument(fmt::format(
        "there are too few classes to compare ({}); give two or more", io::list_text(classes)));
  }
  return classes;
}

/// Where each of `values` is in `names`, or -1.
std::vector<int> indices_in(const Names& names, const Names& values) {
  std::map<std::string_view, int> index;
  for (int i = 0; i < std::ssize(names); ++i) index[names[i]] = i;
  std::vector<int> indices;
  for (const std::string& value : values) {
    const auto found = index.find(value);
    indices.push_back(found == index.end() ? -1 : found->second);
  }
  return indices;
}

/// `names` may be empty. A volume with no label never joins a named block, so that one can be
/// censored from the middle of a block without splitting it.
std::vector<int> find_blocks(const Design& design, const Names& labels, const Names& names) {
  std::vector<int> block_of(labels.size());
  int count = 0;
  std::map<std::pair<int, std::string_view>, std::size_t> first_of_named;
  std::vector<int> stretch_end(design.runs.size(), -1);  // a run's last volume, if in a stretch
  for (std::size_t volume = 0; volume < labels.size(); ++volume) {
    const int run = design.run_of[volume];
    const std::string& label = labels[volume];
    const int previous = std::exchange(stretch_end[run], -1);
    if (!names.empty() && !names[volume].empty() && !label.empty()) {
      const std::size_t first =
          first_of_named.try_emplace({run, names[volume]}, volume).first->second;
      if (labels[first] != label) {
        throw VolumeError(
            volume, VolumeError::Field::block,
            fmt::format("block {} of run {} has the labels {} and {}", in_quotes(names[volume]),
                        in_quotes(design.runs[run]), in_quotes(labels[first]), in_quotes(label)),
            "give each label a block of its own, or drop the blocks");
      }
      block_of[volume] = first == volume ? count++ : block_of[first];
    } else if (!names.empty() && design.class_of[volume] >= 0) {
      throw VolumeError(volume, VolumeError::Field::block, "the block is missing",
                        "give every chosen volume a block");
    } else {
      block_of[volume] = previous >= 0 && labels[previous] == label ? block_of[previous] : count++;
      stretch_end[run] = static_cast<int>(volume);
    }
  }
  return block_of;
}

}  // namespace

Design make_design(std::span<const std::string> labels, std::span<const std::string> runs,
                   std::span<const std::string> classes, std::span<const std::string> blocks) {
  check_count("runs", runs.size(), labels.size());
  check_count("blocks", blocks.size(), labels.size());
  const Names label_names = local::canonical(labels);
  const Names run_names = runs.empty() ? Names(labels.size(), "1") : local::canonical(runs);
  if (const auto gap = std::ranges::find(run_names, ""); gap != run_names.end()) {
    throw VolumeError(gap - run_names.begin(), VolumeError::Field::run, "the run is missing",
                      "give every volume a run, even one that is left out");
  }
  Design design;
  design.classes = choose_classes(label_names, classes);
  design.runs = local::sorted_names(run_names);
  design.class_of = indices_in(design.classes, label_names);
  design.run_of = indices_in(design.runs, run_names);
  design.block_of = find_blocks(design, label_names, local::canonical(blocks));
  return design;
}

}  // namespace plait
