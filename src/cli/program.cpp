#include "cli/program.hpp"

#include <csignal>
#include <cstdio>
#include <new>
#include <stdexcept>

#include "cli/analysis_command.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace {

constexpr int failure = 1;
constexpr int bad_usage = 2;

constexpr const char* out_of_memory =
    "plait: out of memory; try a smaller volume or, for an analysis, a lower --memory\n";

/// The runtime's own threads cannot go on without memory. No output has its name by then.
void say_why_if_memory_ends_the_process() {
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const std::bad_alloc&) {
      std::fputs(out_of_memory, stderr);
      std::_Exit(failure);
    } catch (...) {
      usual();
    }
    usual();
  });
}

int run(int argc, char** argv) {
  using namespace plait::cli;
  CLI::App app("Neighbourhood analyses of 4D volumes, and gas flow, on the GPU or on CPU threads.",
               "plait");
  app.set_version_flag("--version", std::string("plait ") + plait::version());
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  add_reho(app);
  add_correlation(app);
  add_pca(app);
  add_denoise(app);
  add_searchlight(app);
  add_rsa(app);
  add_clean(app);
  add_cohort(app);
  add_flow(app);
  add_info(app);
  add_phantom(app);
  add_report(app);
  set_arguments({argv + 1, argv + argc});
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto commands = app.get_subcommands();
    const std::string command = commands.empty() ? "" : commands.front()->get_name() + " ";
    say(std::string(error.what()) + "; see 'plait " + command + "--help'");
    return bad_usage;
  }
  if (!app.get_subcommands().empty()) return 0;
  std::cerr << app.help();
  return bad_usage;
}

}  // namespace

int plait::cli::run_program(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit then fails the write, like a full disk
  say_why_if_memory_ends_the_process();
  try {
    const int status = run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw std::runtime_error("the standard output could not be written");
    }
    return status;
  } catch (const plait::cli::Interrupted& interruption) {
    plait::cli::say("stopped; nothing unfinished was written");
    // A shell tells by the manner of death that it should stop its script too.
    std::signal(interruption.signal, SIG_DFL);
    std::raise(interruption.signal);
  } catch (const std::bad_alloc&) {
    std::fputs(out_of_memory, stderr);
  } catch (const std::exception& error) {
    plait::cli::say(error.what());
  }
  return failure;
}
