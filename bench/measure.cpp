#include "measure.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iterator>

namespace plait::bench {
namespace {

/// The process's peak memory, if it succeeds.
std::optional<double> run_process(const std::vector<std::string>& words, const char* output) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (const std::string& word : words) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output, O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  rusage usage{};
  if (error != 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) return {};
  return usage.ru_maxrss * 1024.0;
}

std::vector<double> numbers_from(std::vector<std::string> words,
                                 const std::vector<std::string>& more) {
  const ScratchFolder folder;
  words.insert(words.end(), more.begin(), more.end());
  if (!run_process(words, (folder / "answer").c_str())) return {};
  std::ifstream answer(folder / "answer");
  return {std::istream_iterator<double>(answer), {}};
}

std::string time_text(double seconds) {
  return seconds < 1e-3 ? fmt::format("{:.4g} us", seconds * 1e6)
                        : fmt::format("{:.{}f} ms", seconds * 1e3, seconds < 0.1 ? 2 : 0);
}

}  // namespace

double median(std::span<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

double median_of(const std::function<double()>& sample, int repeats) {
  const double first = sample();
  if (repeats == 0) return first;
  std::vector<double> samples(repeats);
  std::ranges::generate(samples, sample);
  return median(samples);
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_seconds(const std::function<void()>& work, int repeats) {
  return median_of([&] { return seconds_of(work); }, repeats);
}

int measure_and_print(const std::vector<std::string>& words) {
  std::optional<double> peak = 0;
  const std::vector command(words.begin() + 1, words.end());
  const double seconds = median_seconds(
      [&] { peak = peak ? run_process(command, "/dev/null") : peak; }, std::stoi(words[0]));
  if (peak) fmt::print("{} {}\n", seconds, *peak);
  return peak ? 0 : 1;
}

std::optional<ProcessCost> measure_process(const std::vector<std::string>& words, int repeats) {
  const auto numbers =
      numbers_from({built_file("plait_bench"), measure_flag, std::to_string(repeats)}, words);
  return numbers.empty() ? std::nullopt : std::optional<ProcessCost>({numbers[0], numbers[1]});
}

std::vector<double> peer_numbers(const std::vector<std::string>& arguments) {
  return numbers_from({"python3", built_file("plait_peers.py")}, arguments);
}

std::optional<double> peer_seconds(const std::vector<std::string>& arguments) {
  const std::vector<double> numbers = peer_numbers(arguments);
  return numbers.empty() ? std::nullopt : std::optional(numbers[0]);
}

ScratchFolder::ScratchFolder() {
  std::string name = std::filesystem::temp_directory_path() / "plait-bench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path built_file(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

void print_heading(const std::string& title) { fmt::print("\n{}\n", title); }

void print_row(const std::string& name, double seconds, const std::string& baseline,
               std::optional<double> baseline_seconds) {
  fmt::print("  {:<46}{:>11}", name, time_text(seconds));
  if (baseline_seconds) {
    fmt::print("  {:<30}{:>11} {:7.2f}x", baseline, time_text(*baseline_seconds),
               *baseline_seconds / seconds);
  } else if (!baseline.empty()) {
    fmt::print("  {} did not run", baseline);
  }
  fmt::print("\n");
  std::fflush(stdout);
}

}  // namespace plait::bench
