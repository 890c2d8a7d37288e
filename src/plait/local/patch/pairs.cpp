#include "plait/local/patch/pairs.hpp"

#include <algorithm>
#include <map>

namespace plait::local {
namespace {

/// The offsets from a neighbour to those no later than it: runs along x, numbered in turn.
class Differences {
 public:
  explicit Differences(const std::vector<Run>& runs) {
    for (const Run& later : runs) {
      for (const Run& earlier : runs) {
        const std::pair line{earlier.dz - later.dz, earlier.dy - later.dy};
        if (line > std::pair{0, 0}) continue;
        int& half = lines_[line].half;
        half = std::max(half, later.half + earlier.half);
      }
    }
    for (auto& [line, run] : lines_) {
      run.middle = count_ + run.half;
      count_ += line == std::pair{0, 0} ? run.half + 1 : 2 * run.half + 1;
    }
  }

  int count() const { return count_; }

  /// -1 if it is not among them.
  int place_of(int x, int y, int z) const {
    const auto found = lines_.find({z, y});
    if (found == lines_.end() || std::abs(x) > found->second.half) return -1;
    return z == 0 && y == 0 && x > 0 ? -1 : found->second.middle + x;
  }

  /// The corners of partner bricks that hold every partner of an own brick.
  std::vector<Offset> cover(BrickShape shape) const {
    std::vector<Offset> corners;
    for (auto begin = lines_.begin(); begin != lines_.end();) {
      const auto [z, first_y] = begin->first;
      const auto end = lines_.lower_bound({z + 1, std::numeric_limits<int>::min()});
      for (int y = first_y; y < std::prev(end)->first.second + shape.lines; y += shape.lines) {
        int half = -1;
        for (auto line = begin; line != end; ++line) {
          if (std::abs(line->first.second - y) < shape.lines)
            half = std::max(half, line->second.half);
        }
        for (int x = -half; half >= 0 && x < half + shape.own; x += shape.partner) {
          corners.push_back({x, y, z});
        }
      }
      begin = end;
    }
    return corners;
  }

 private:
  struct Line {
    int half, middle;
  };
  std::map<std::pair<int, int>, Line> lines_;  // by z and y
  int count_ = 0;
};

}  // namespace

PairPlan::PairPlan(const std::vector<Run>& runs, const std::vector<Segment>& spans,
                   const RowFormat& format, bool in_double, bool on_gpu, TableStore& store)
    : segments(store.add(spans)), parts(format.parts), part_shift(format.padded), wide(in_double) {
  const Differences differences(runs);
  count = differences.count();
  const BrickShape shape = on_gpu ? gpu_bricks : cpu_bricks;
  const std::vector<Offset> corners = differences.cover(shape);
  std::vector<int> places;
  for (const auto [x, y, z] : corners) {
    for (int i = 0; i < shape.own * shape.lines; ++i) {
      for (int j = 0; j < shape.partner * shape.lines; ++j) {
        places.push_back(differences.place_of(x + j % shape.partner - i % shape.own,
                                              y + j / shape.partner - i / shape.own, z));
      }
    }
  }
  bricks = store.add(corners);
  brick_places = store.add(places);

  std::vector<Entry> triangle;
  const std::vector<Offset> offsets = offsets_of(runs);
  for (auto i = offsets.begin(); i != offsets.end(); ++i) {
    for (auto j = offsets.begin(); j <= i; ++j) {
      triangle.push_back({differences.place_of(j->x - i->x, j->y - i->y, j->z - i->z),
                          static_cast<std::int16_t>(i - offsets.begin()),
                          static_cast<std::int16_t>(j - offsets.begin())});
    }
  }
  entries = store.add(triangle);
}

void multiply_pairs_on_cpu(const Slab& slab, const PairPlan& plan, SimdLevel level) {
  constexpr Index width = 32;  // so that a job's own rows stay in the second cache
  const Range zs = slab.planes();
  const Index across = ceil_div(slab.xs.end, width), down = ceil_div(slab.ys.end, cpu_bricks.lines);
  parallel_for({0, across * down * zs.size()}, [&](Range jobs) {
    for (Index job = jobs.begin; job < jobs.end && !slab.workspace.is_stopping(); ++job) {
      const Index z = zs.begin + job % zs.size(), y = job / zs.size() % down * cpu_bricks.lines;
      const Index x = job / zs.size() / down * width;
      with_simd(level, [&](auto chosen) {
        multiply_pairs<chosen()>(slab, plan, {x, lesser(x + width, slab.xs.end)}, y, z);
      });
    }
  });
}

}  // namespace plait::local
