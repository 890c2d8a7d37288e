#include "plait/local/phantom.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "plait/io/header.hpp"
#include "plait/io/output.hpp"

namespace plait::cli {

void add_phantom(CLI::App& app) {
  CLI::App& command =
      *app.add_subcommand("phantom", "Write a synthetic scan with a planted pattern");
  const auto path = std::make_shared<std::filesystem::path>();
  const auto phantom = std::make_shared<PhantomOptions>();
  const auto run = std::make_shared<Run>();
  add_path(command, "OUT", *path, "The series, in the format that its name asks for")->required();
  add_parsed(command, "--shape", "X,Y,Z,T", "Voxels and time points (default: 48,48,32,200)",
             [phantom](const std::string& text) {
               std::ranges::copy(parse_numbers<Index>(text, 4), phantom->shape.begin());
               local::check_shape(phantom->shape);
             });
  add_parsed(command, "--pattern", "balls|mixed",
             "Eight balls of shared signal (default), or a mix in every voxel",
             [phantom](const std::string& text) {
               if (text != "balls" && text != "mixed") {
                 throw std::invalid_argument(fmt::format("'{}' is not balls or mixed", text));
               }
               phantom->pattern = text == "balls" ? Pattern::balls : Pattern::mixed;
             });
  add_parsed(command, "--seed", "N", "Of the random numbers (default: 1)",
             [phantom](const std::string& text) { phantom->seed = parse_number<Index>(text); });
  run->add_options(command);
  command.callback([path, phantom, run] {
    run->perform([&](const RunOptions& options) {
      io::check_distinct(*path, options.trace_file);
      if (!options.trace_file.empty()) io::check_file_output(options.trace_file, {}, options.force);
      Context ctx(
          {.device = Device::cpu, .threads = options.threads, .timeline = options.timeline});
      write_phantom(ctx, *path, *phantom, options.force, options.progress);
      return fmt::format("wrote {} ({})", path->string(), io::shape_text(phantom->shape));
    });
  });
}

}  // namespace plait::cli
