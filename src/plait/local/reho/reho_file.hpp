#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "plait/local/reho/reho.hpp"
#include "plait/local/scan.hpp"

namespace plait {

/// A neighbourhood, or a radius in millimetres that becomes one once the voxel size is known.
struct Shape {
  Neighbourhood in_voxels = Neighbourhood::touching(27);
  std::optional<double> radius_mm;
};

struct RehoJob {
  ScanFiles input;
  std::filesystem::path output;
  std::filesystem::path count_output;  // or empty
  Shape shape;
  int min_neighbours = 1;
};

struct RunSummary {
  VoxelCounts voxels;
  Index neighbours = 0;
  std::string device;
};

/// ReHo from file to file. Whatever it throws, no output has changed.
RunSummary reho_file(const RehoJob& job, const RunOptions& options = {});

}  // namespace plait
