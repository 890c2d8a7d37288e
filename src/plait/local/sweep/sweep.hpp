// The pipeline that every neighbourhood analysis runs on: read, upload, prepare, analyse, download.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "plait/local/progress.hpp"
#include "plait/local/series.hpp"
#include "plait/local/sweep/slab.hpp"
#include "plait/runtime/context.hpp"

namespace plait {

namespace local {

/// A series in memory or, if `read` is set, in a file. `read` is called from many threads.
struct Source {
  Series series;
  std::function<void(Index byte_offset, std::span<std::byte> out)> read;
};

/// An analysis's two stages. `prepare` turns each voxel's series into a row of the ring, once;
/// `analyse` turns the rows of each centre's neighbours into the maps' values.
class Analysis {
 public:
  virtual ~Analysis() = default;

  virtual int map_count() const = 0;
  virtual Index prepared_element_bytes(Index length) const = 0;
  /// What `prepare` works in: for each CPU thread, and for so many voxels on the GPU.
  virtual Index cpu_scratch_bytes(Index length) const = 0;
  virtual Index gpu_scratch_bytes(io::DataType type, Index length, Index voxels) const = 0;

  virtual void prepare(const Intake& intake) const = 0;
  virtual void prepare(Stream stream, const Intake& intake) const = 0;
  virtual void analyse(const Slab& slab) const = 0;
  virtual void analyse(Stream stream, const Slab& slab) const = 0;
};

struct SweepOptions {
  const Neighbourhood& neighbourhood;
  std::span<const std::uint8_t> mask;
  Index memory = 0;  // host bytes, beyond the series itself; 0 for what is available
  Progress progress;
};

/// Throws std::invalid_argument if the sweep cannot take a series of this shape.
void check_shape(const std::array<Index, 4>& shape);

/// The analysis's maps, one after another, each in the series' order.
std::shared_ptr<const float[]> sweep(Context& ctx, const Source& source, const Analysis& analysis,
                                     const SweepOptions& options);

}  // namespace local
}  // namespace plait
