#include <memory>

#include "cli/commands.hpp"
#include "cli/options.hpp"

namespace plait::cli {

void add_reho(CLI::App& app) {
  CLI::App& command = *app.add_subcommand(
      "reho", "Regional homogeneity: Kendall's W of each voxel's neighbours, corrected for ties");
  command.footer("Method: Zang, Jiang, Lu, He and Tian (2004), NeuroImage 22:394.");
  const auto job = std::make_shared<RehoJob>();
  const auto run = std::make_shared<Run>();
  add_scan_options(command, job->input);
  add_path(command, "OUT", job->output, "The map, in the format that its name asks for")
      ->required();
  add_shape_options(command, job->shape);
  add_path(command, "--count", job->count_output, "Write each voxel's number of neighbours");
  add_parsed(command, "--min-neighbours,--min-neighbors", "N",
             "Give 0 to voxels with fewer neighbours, which inflate W",
             [job](const std::string& text) {
               job->min_neighbours = parse_number<int>(text);
               if (job->min_neighbours < 0) throw std::invalid_argument("it cannot be negative");
             });
  run->add_analysis_options(command);
  command.callback([job, run] {
    run->perform({job->input.series, job->input.mask}, {job->output, job->count_output},
                 [&](const RunOptions& options) { return describe(reho_file(*job, options)); });
  });
}

}  // namespace plait::cli
