// The pipeline that every neighbourhood analysis runs on: read, upload, prepare, analyse, download.
#pragma once

#include <memory>
#include <span>

#include "plait/local/maps.hpp"
#include "plait/local/slab/slab.hpp"
#include "plait/local/sweep/input.hpp"
#include "plait/runtime/context.hpp"

namespace plait::local {

/// What the sweep must provide for an analysis.
struct Needs {
  int maps = 0;
  Index frames = 0;  // of the series that it writes, if it is given a sink
  int tallies = 0;
  Index row_bytes = 0;     // for each voxel: what `prepare` writes
  Index pair_bytes = 0;    // and what `relate` does
  Index thread_bytes = 0;  // that each CPU thread works in, at any stage
  Index centre_bytes = 0;  // that the GPU works in, for each centre that it analyses at once
  std::span<const std::byte> tables;
  bool strips = false;
  bool slides = false;  // the shape, a box, moves inward at the volume's edges
  bool has_gpu_code = true;
};

/// `prepare` turns each voxel's series into a row of the ring, once. `relate`, if there are pair
/// bytes, keeps what two rows have in common with the later of them. `analyse` turns the rows of
/// each centre's neighbours into results.
class Analysis {
 public:
  virtual ~Analysis() = default;

  virtual Needs needs() const = 0;
  /// What `prepare` works in on the GPU.
  virtual Index gpu_intake_bytes(Index /*voxels*/) const { return 0; }

  virtual void prepare(const Intake& intake) const = 0;
  virtual void prepare(Stream stream, const Intake& intake) const = 0;
  virtual void relate(const Slab& /*slab*/) const {}
  virtual void relate(Stream /*stream*/, const Slab& /*slab*/) const {}
  virtual void analyse(const Slab& slab) const = 0;
  virtual void analyse(Stream stream, const Slab& slab) const = 0;
};

struct Swept {
  std::shared_ptr<const float[]> maps;  // one after another, each in the series' order
  std::vector<float> tallies;           // which start from 0
};

/// Takes input that has been checked.
Swept sweep(Context& ctx, const Source& source, const Analysis& analysis, const Scope& scope,
            const Sink& sink = {});

}  // namespace plait::local
