// Options that several commands share.
#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "plait/local/reho/reho_file.hpp"

namespace plait::cli {

/// An option of one value, which `parse` takes or refuses by throwing std::invalid_argument.
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& value_name,
                        const std::string& help, std::function<void(const std::string&)> parse);

CLI::Option* add_path(CLI::App& command, const std::string& name, std::filesystem::path& path,
                      const std::string& help);

/// Comma-separated numbers: `count` of them or, if `may_repeat`, one that stands for all.
template <class T>
std::vector<T> parse_numbers(const std::string& text, int count, bool may_repeat = false);

template <class T>
T parse_number(const std::string& text) {
  return parse_numbers<T>(text, 1)[0];
}

/// --threads, --force, --quiet and --trace.
class Run {
 public:
  using Paths = std::vector<std::filesystem::path>;

  void add_options(CLI::App& command);
  /// Also --device and --memory.
  void add_analysis_options(CLI::App& command);

  /// Runs `job` with progress, then writes the trace and prints what `job` returned, with the time.
  /// The trace may be none of the job's files; empty paths are skipped.
  void perform(const Paths& inputs, const Paths& outputs,
               const std::function<std::string(const RunOptions&)>& job);

 private:
  RunOptions options_;
  bool quiet_ = false;
  std::filesystem::path trace_;
};

/// IN, --mask and --voxel-size.
void add_scan_options(CLI::App& command, ScanFiles& files);
/// --neighbours, --radius, --radius-mm and --box.
void add_shape_options(CLI::App& command, Shape& shape);

std::string describe(const RunSummary& summary);

}  // namespace plait::cli
