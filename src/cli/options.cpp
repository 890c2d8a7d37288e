#include "cli/options.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <ranges>

#include "cli/terminal.hpp"
#include "plait/io/atomic_file.hpp"
#include "plait/io/text.hpp"
#include "plait/io/text_file.hpp"

namespace plait::cli {
namespace {

Index parse_bytes(const std::string& text) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string unit = io::lower_case(std::string(io::trimmed(rest)));
  const std::size_t power = unit.empty() ? 0 : std::string_view("bkmgt").find(unit[0]);
  const std::string tail = unit.empty() ? "" : unit.substr(1);
  if (error != std::errc{} || power == std::string::npos ||
      !(tail.empty() || tail == "b" || tail == "ib")) {
    throw std::invalid_argument(fmt::format("'{}' is not a size such as 256M or 1.5G", text));
  }
  const double bytes = std::ldexp(number, 10 * static_cast<int>(power));
  if (!(bytes >= 1 << 20 && bytes < 0x1p60)) {
    throw std::invalid_argument(fmt::format("'{}' is not a usable size; give 1M or more", text));
  }
  return static_cast<Index>(bytes);
}

}  // namespace

CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& value_name,
                        const std::string& help, std::function<void(const std::string&)> parse) {
  const auto call = [name, parse = std::move(parse)](const std::string& text) {
    try {
      parse(text);
    } catch (const std::invalid_argument& error) {
      throw CLI::ValidationError(name, error.what());
    }
  };
  return command.add_option_function<std::string>(name, call, help)->type_name(value_name);
}

CLI::Option* add_path(CLI::App& command, const std::string& name, std::filesystem::path& path,
                      const std::string& help) {
  // An unset shell variable must not read as "no mask".
  return add_parsed(command, name, "FILE", help, [&path](const std::string& text) {
    if (text.empty()) throw std::invalid_argument("the file's name is empty");
    path = text;
  });
}

template <class T>
std::vector<T> parse_numbers(const std::string& text, int count, bool may_repeat) {
  std::vector<T> numbers;
  for (const auto part : std::views::split(text, ',')) {
    const std::string word(io::trimmed({part.begin(), part.end()}));
    const char* end = word.data() + word.size();
    const auto [rest, error] = std::from_chars(word.data(), end, numbers.emplace_back());
    if (error != std::errc{} || rest != end) {
      throw std::invalid_argument(
          error == std::errc::result_out_of_range
              ? fmt::format("{} is out of range", word)
              : fmt::format("'{}' is not a {}number", word, std::is_integral_v<T> ? "whole " : ""));
    }
  }
  if (may_repeat && numbers.size() == 1) numbers.resize(count, T{numbers[0]});
  if (std::ssize(numbers) != count) {
    throw std::invalid_argument(fmt::format("'{}' has {} numbers, not {}{}", text, numbers.size(),
                                            may_repeat ? "1 or " : "", count));
  }
  return numbers;
}

template std::vector<int> parse_numbers(const std::string&, int, bool);
template std::vector<Index> parse_numbers(const std::string&, int, bool);
template std::vector<double> parse_numbers(const std::string&, int, bool);

void Run::add_options(CLI::App& command) {
  add_parsed(command, "--threads", "N", "CPU threads (default: all that the process may use)",
             [this](const std::string& text) {
               options_.threads = parse_number<int>(text);
               if (options_.threads < 1 || options_.threads > ContextOptions::most_threads) {
                 throw std::invalid_argument(
                     fmt::format("give 1 to {}, not {}", ContextOptions::most_threads, text));
               }
             });
  command.add_flag("--force", options_.force, "Replace outputs that exist");
  command.add_flag("--quiet", quiet_, "Print nothing but errors");
  add_path(command, "--trace", options_.trace_file,
           "Write a timeline, for Perfetto or 'plait report'");
}

void Run::add_analysis_options(CLI::App& command) {
  add_choice(command, "--device", options_.device,
             {{"auto", Device::automatic}, {"cpu", Device::cpu}, {"gpu", Device::gpu}},
             "Where to compute (default: whichever ends first)");
  add_parsed(command, "--memory", "SIZE", "Memory to use at most, such as 256M",
             [this](const std::string& text) { options_.memory = parse_bytes(text); });
  add_options(command);
  for (const char* name : {"--device", "--memory", "--threads", "--force", "--quiet", "--trace"}) {
    command.get_option(name)->group("Running");
  }
}

void Run::perform(const std::function<std::string(const RunOptions&)>& job) {
  const auto start = std::chrono::steady_clock::now();
  if (!options_.trace_file.empty()) {
    const io::AtomicFile trial(options_.trace_file, true);  // now, since it is written last
    options_.timeline.emplace();
  }
  std::string outcome;
  {
    ProgressLine line(quiet_);
    RunOptions options = options_;
    options.progress = [&](const char* stage, double share) { line.report(stage, share); };
    outcome = job(options);
  }
  if (options_.timeline)
    io::write_file(options_.trace_file, options_.timeline->json(), options_.force);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  if (!quiet_) say(fmt::format("{}; {:.2f} s", outcome, time.count()));
}

CLI::Option* add_words(CLI::App& command, const std::string& name, const std::string& value_name,
                       std::vector<std::string>& words, const std::string& help) {
  return command.add_option(name, words, help)
      ->type_name(value_name)
      ->delimiter(',')
      ->allow_extra_args(false);
}

void allow_one_of(const std::vector<CLI::Option*>& options) {
  for (std::size_t i = 0; i < options.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) options[i]->excludes(options[j]);
  }
}

std::vector<CLI::Option*> add_shape_options(CLI::App& command, Shape& shape, bool with_box) {
  std::vector options{
      add_parsed(command, "--neighbours,--neighbors", "7|19|27",
                 std::string("Voxels that share a face, an edge or a corner") +
                     (with_box ? " (default: 27)" : ""),
                 [&shape](const std::string& text) {
                   shape.in_voxels = Neighbourhood::touching(parse_number<int>(text));
                 }),
      add_parsed(command, "--radius", "VOXELS", "A sphere: 2 has 33 voxels, 2.3 has 57, 2.5 has 81",
                 [&shape](const std::string& text) {
                   shape.in_voxels = Neighbourhood::sphere(parse_number<double>(text));
                 }),
      add_parsed(command, "--radius-mm", "MM", "A sphere in millimetres",
                 [&shape](const std::string& text) {
                   shape.radius_mm = parse_number<double>(text);
                   Neighbourhood::check_radius(*shape.radius_mm);
                 })};
  if (with_box) {
    options.push_back(add_parsed(command, "--box", "N[,N,N]", "A box with these odd side lengths",
                                 [&shape](const std::string& text) {
                                   const auto sides = parse_numbers<Index>(text, 3, true);
                                   shape.in_voxels =
                                       Neighbourhood::box(sides[0], sides[1], sides[2]);
                                 }));
  }
  for (CLI::Option* option : options) option->group("Neighbourhood");
  allow_one_of(options);
  return options;
}

}  // namespace plait::cli
