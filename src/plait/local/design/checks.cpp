#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "plait/io/text_file.hpp"
#include "plait/local/design/design.hpp"

namespace plait {
namespace {

void check_values(const char* name, const std::vector<int>& values, std::int64_t length, int least,
                  std::int64_t end) {
  if (std::ssize(values) != length) {
    throw std::invalid_argument(
        fmt::format("Design::{} has {} values but the series has {} volumes; give one for each",
                    name, values.size(), length));
  }
  for (std::int64_t volume = 0; volume < length; ++volume) {
    if (values[volume] >= least && values[volume] < end) continue;
    throw std::invalid_argument(fmt::format("Design::{}[{}] is {}; it must be from {} to {}", name,
                                            volume, values[volume], least, end - 1));
  }
}

void check_blocks(const Design& design) {
  std::vector<int> first_of(design.block_of.size(), -1);
  for (int volume = 0; volume < std::ssize(design.block_of); ++volume) {
    if (design.class_of[volume] < 0) continue;
    int& first = first_of[design.block_of[volume]];
    if (first < 0) first = volume;
    if (design.class_of[first] != design.class_of[volume] ||
        design.run_of[first] != design.run_of[volume]) {
      throw std::invalid_argument(fmt::format(
          "volumes {} and {} share block {} but differ in class or run; split the block", first,
          volume, design.block_of[volume]));
    }
  }
}

}  // namespace

void check_design(const Design& design, std::int64_t length) {
  if (design.classes.size() < 2) {
    throw std::invalid_argument(fmt::format(
        "the design has too few classes to compare ({}); give two or more", design.classes.size()));
  }
  check_values("class_of", design.class_of, length, -1, std::ssize(design.classes));
  check_values("run_of", design.run_of, length, 0, std::ssize(design.runs));
  check_values("block_of", design.block_of, length, 0, length);
  for (int c = 0; c < std::ssize(design.classes); ++c) {
    if (std::ranges::find(design.class_of, c) != design.class_of.end()) continue;
    throw std::invalid_argument(fmt::format("no volume has the class {}; drop it from the design",
                                            io::in_quotes(design.classes[c])));
  }
  check_blocks(design);
}

void check_folds(const Design& design) {
  check_design(design, std::ssize(design.class_of));
  std::set<int> used;
  std::vector<std::set<int>> runs_of_class(design.classes.size());
  for (std::size_t volume = 0; volume < design.class_of.size(); ++volume) {
    if (design.class_of[volume] < 0) continue;
    used.insert(design.run_of[volume]);
    runs_of_class[design.class_of[volume]].insert(design.run_of[volume]);
  }
  if (used.size() < 2) {
    throw std::invalid_argument(
        "the chosen volumes lie in a single run, so leaving one run out leaves nothing to train "
        "on; "
        "give two or more runs, in a run column or as a file for each");
  }
  for (std::size_t c = 0; c < runs_of_class.size(); ++c) {
    if (runs_of_class[c].size() > 1) continue;
    throw std::invalid_argument(fmt::format(
        "class {} is only in run {}, so it is missing from the training set when that run is left "
        "out; choose classes that are in two or more runs",
        io::in_quotes(design.classes[c]), io::in_quotes(design.runs[*runs_of_class[c].begin()])));
  }
}

}  // namespace plait
