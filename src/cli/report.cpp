#include "plait/report/report.hpp"

#include <fmt/format.h>

#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "cli/terminal.hpp"

namespace plait::cli {

void add_report(CLI::App& app) {
  CLI::App& command = *app.add_subcommand("report", "Draw a timeline and name its bottleneck");
  struct Arguments {
    std::filesystem::path trace, page;
    bool force = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  add_path(command, "TRACE", arguments->trace, "Written by --trace or PLAIT_TRACE")->required();
  add_path(command, "OUT", arguments->page, "One self-contained HTML page")->required();
  command.add_flag("--force", arguments->force, "Replace the page if it exists");
  command.callback([arguments] {
    const auto& [trace, page, force] = *arguments;
    fmt::print("{}\n", printable(report::write_report(trace, page, force)));
  });
}

}  // namespace plait::cli
