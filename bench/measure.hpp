// Timing, and the table that the benchmarks print.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace plait::bench {

double median(std::span<double> samples);
/// The median of `repeats` calls of a function that returns seconds, after one that is not counted.
double median_of(const std::function<double()>& sample, int repeats);
double seconds_of(const std::function<void()>& work);
double median_seconds(const std::function<void()>& work, int repeats = 7);

struct ProcessCost {
  double seconds;
  double peak_bytes;
};
/// Runs a program with its output discarded. Empty if it is missing or fails.
std::optional<ProcessCost> measure_process(const std::vector<std::string>& words, int repeats = 3);

/// What `measure_process` starts this program again for, since a child's peak memory starts from
/// that of its parent. The words are the repeats and a command.
inline constexpr const char* measure_flag = "--measure";
int measure_and_print(const std::vector<std::string>& words);

/// The numbers that peers.py prints, or none.
std::vector<double> peer_numbers(const std::vector<std::string>& arguments);
/// The seconds that peers.py reports. Empty if Python or the peer's package is missing.
std::optional<double> peer_seconds(const std::vector<std::string>& arguments);

/// A file that was built beside this program.
std::filesystem::path built_file(const std::string& name);

/// A folder in the system's temporary one, which goes with all that is in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

void print_heading(const std::string& title);
/// One row, with the baseline's time over plait's.
void print_row(const std::string& name, double seconds, const std::string& baseline = "",
               std::optional<double> baseline_seconds = {});

}  // namespace plait::bench
