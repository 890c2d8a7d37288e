// Options that several commands share.
#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "plait/local/jobs/analyses.hpp"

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

/// An option that takes one of some words, each of which stands for a value.
template <class T>
CLI::Option* add_choice(CLI::App& command, const std::string& name, T& value,
                        const std::vector<std::pair<std::string, std::type_identity_t<T>>>& choices,
                        const std::string& help) {
  std::string words;
  for (const auto& choice : choices) words += (words.empty() ? "" : "|") + choice.first;
  return add_parsed(command, name, words, help, [&value, choices, words](const std::string& text) {
    for (const auto& [word, meaning] : choices) {
      if (word != text) continue;
      value = meaning;
      return;
    }
    throw std::invalid_argument("'" + text + "' is not one of " + words);
  });
}

template <class T>
CLI::Option* add_number(CLI::App& command, const std::string& name, const std::string& value_name,
                        T& number, const std::string& help) {
  return add_parsed(command, name, value_name, help, [&number](const std::string& text) {
    if constexpr (std::is_assignable_v<T&, std::nullopt_t>) {
      number = parse_number<typename T::value_type>(text);
    } else {
      number = parse_number<std::conditional_t<std::is_unsigned_v<T>, Index, T>>(text);
    }
  });
}

/// Words, separated by commas. The option may be repeated.
CLI::Option* add_words(CLI::App& command, const std::string& name, const std::string& value_name,
                       std::vector<std::string>& words, const std::string& help);

void allow_one_of(const std::vector<CLI::Option*>& options);

/// --threads, --force, --quiet and --trace.
class Run {
 public:
  void add_options(CLI::App& command);
  /// Also --device and --memory.
  void add_analysis_options(CLI::App& command);

  /// Runs `job` with progress, then writes the trace and prints what `job` returned, with the time.
  /// The job must check that RunOptions::trace_file is none of its files.
  void perform(const std::function<std::string(const RunOptions&)>& job);
  bool quiet() const { return quiet_; }

 private:
  RunOptions options_;
  bool quiet_ = false;
};

/// --neighbours, --radius, --radius-mm and, if wanted, --box.
std::vector<CLI::Option*> add_shape_options(CLI::App& command, Shape& shape, bool with_box = true);

}  // namespace plait::cli
