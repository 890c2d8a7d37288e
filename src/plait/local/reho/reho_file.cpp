#include "plait/local/reho/reho_file.hpp"

#include <fmt/format.h>

namespace plait {

RunSummary reho_file(const RehoJob& job, const RunOptions& options) {
  if (job.output.empty()) throw std::invalid_argument("the output's name is empty");
  local::Scan scan(job.input, std::array{job.output, job.count_output}, options);
  const Neighbourhood neighbourhood =
      job.shape.radius_mm ? Neighbourhood::sphere(*job.shape.radius_mm, scan.voxel_size_mm())
                          : job.shape.in_voxels;
  if (job.min_neighbours > neighbourhood.size()) {
    throw std::invalid_argument(
        fmt::format("no voxel can have {} neighbours, since the neighbourhood has {}",
                    job.min_neighbours, neighbourhood.size()));
  }
  Context& ctx = scan.start(local::reho_seconds_per_value(neighbourhood, scan.length()));
  const RehoResult result = local::reho(
      ctx, scan.source(),
      {neighbourhood, scan.mask(), job.min_neighbours, scan.working_memory(), options.progress});
  scan.write({{job.output, result.w()}, {job.count_output, result.count()}});
  return {result.voxels(), neighbourhood.size(), scan.device_description()};
}

}  // namespace plait
