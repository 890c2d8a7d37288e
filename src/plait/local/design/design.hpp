#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace plait {

/// What each volume of a series shows, and when it was taken.
struct Design {
  std::vector<std::string> classes;  ///< sorted: as numbers if all are numbers, else bytewise
  std::vector<std::string> runs;     ///< sorted likewise; includes runs with no chosen volume
  std::vector<int> class_of;         ///< for each volume; -1 if it is left out
  std::vector<int> run_of;
  std::vector<int> block_of;  ///< numbered from 0; a block lies in one run and has one label
};

/// A text table with a row for each volume. A column is given by name, or by number from 1.
struct DesignTable {
  std::filesystem::path path;
  std::string label_column = "label";
  std::string run_column = "run";
  std::string block_column;          ///< if empty, "block" where there is one
  std::vector<std::string> classes;  ///< if empty, all
};

/// From a label, a run and a block for each volume. Without `runs` all is one run; without `blocks`
/// they are the stretches of equal labels within a run. Volumes labelled `n/a`, nothing, or other
/// than `classes` are left out. Numbers such as 1 and 1.0 are one name, spelled the shortest way.
/// Throws std::invalid_argument, also for fewer than two classes.
Design make_design(std::span<const std::string> labels, std::span<const std::string> runs,
                   std::span<const std::string> classes = {},
                   std::span<const std::string> blocks = {});

/// With no run column, several files of several frames each are the runs. Throws io::FileError.
Design read_design(const DesignTable& table, std::span<const std::int64_t> frames_per_file);

/// Throws std::invalid_argument unless the design is sound, has `length` volumes, and has two or
/// more classes, each with a volume.
void check_design(const Design& design, std::int64_t length);

/// Throws std::invalid_argument unless each run can be left out with every class still trained.
void check_folds(const Design& design);

/// `class_of` after exchanging the labels of whole chosen blocks within each run, uniformly. The
/// result depends on the arguments alone, on every platform. No `number` stands for the identity.
std::vector<int> permuted_classes(const Design& design, std::uint64_t seed, std::int64_t number);

/// From a square table, the dissimilarities of the pairs (0,1), (0,2), ..., (1,2), ... of
/// `classes`. Throws io::FileError.
std::vector<double> read_model(const std::filesystem::path& path,
                               std::span<const std::string> classes);

}  // namespace plait
