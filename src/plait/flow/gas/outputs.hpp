// The files of a run. Each appears whole or not at all, and replaces any that has its name.
#pragma once

#include <filesystem>

#include "plait/flow/gas/case.hpp"
#include "plait/io/atomic_file.hpp"

namespace plait::flow {

/// An AMReX plot file, which is a folder. It uses the calling task's threads.
void write_plot_file(const std::filesystem::path& path, const Case& problem,
                     const Snapshot& snapshot);

/// A PNG of density with the blocks outlined; in 3D, of the plane through the middle of z.
void write_picture(const std::filesystem::path& path, const Grid& grid, const Snapshot& snapshot);

inline constexpr int most_outputs = 99'999;  // their numbers have five digits

struct Checkpoint {
  Snapshot snapshot;
  Index outputs = 0;  // written so far
};

/// It is on the disk, and appears on `commit`.
io::AtomicFile stage_checkpoint(const std::filesystem::path& path, const Case& problem,
                                const Checkpoint& checkpoint);
/// Throws io::FileError if it is damaged, or another case's.
Checkpoint read_checkpoint(const std::filesystem::path& path, const Case& problem);

}  // namespace plait::flow
