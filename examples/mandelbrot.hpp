// The Mandelbrot set by subdivision: a square whose border has one colour is filled with it.
#pragma once

#include <bit>

#include "plait/patterns/nested/jobs.hpp"

namespace mandelbrot {

using plait::Index;
using Picture = plait::View<int>;

struct Scene {
  int side;  // in pixels, a power of two
  int most_rounds;
  int cut_off;  // a square this small is computed pixel by pixel

  PLAIT_HD int rounds_at(int column, int row) const {
    const float x = -1.5F + 2.F * column / side, y = -1.F + 2.F * row / side;
    int rounds = 0;
    for (float re = x, im = y; rounds < most_rounds && re * re + im * im < 4; ++rounds) {
      const float next = re * re - im * im + x;
      im = 2 * re * im + y;
      re = next;
    }
    return rounds;
  }
};

/// One item for each pixel of a square. A colour below 0 means that each is computed.
struct Paint {
  Scene scene;
  int left, top, shift, colour;  // its side is 1 << shift

  PLAIT_HD void operator()(auto&, Index i, const Picture& picture) const {
    const int column = left + (static_cast<int>(i) & ((1 << shift) - 1));
    const int row = top + (static_cast<int>(i) >> shift);
    picture(column, row) = colour >= 0 ? colour : scene.rounds_at(column, row);
  }
};

/// One item for each of the squares in a grid.
struct Inspect {
  static constexpr bool by_team = true;
  Scene scene;
  int left, top, shift, across;

  PLAIT_HD void operator()(auto& job, Index square, const Picture&) const {
    const int side = 1 << shift;
    const int x = left + static_cast<int>(square) % across * side;
    const int y = top + static_cast<int>(square) / across * side;
    plait::Team& team = job.team();
    int least = scene.most_rounds, most = 0;
    for (int i = team.rank(); i < 4 * side; i += team.size()) {
      const int along = i & (side - 1), edge = (i >> shift) % 2 * (side - 1);
      const bool in_row = i < 2 * side;
      const int rounds = scene.rounds_at(x + (in_row ? along : edge), y + (in_row ? edge : along));
      least = plait::Min{}(least, rounds);
      most = plait::Max{}(most, rounds);
    }
    const bool uniform = team.combine(least, plait::Min{}) == team.combine(most, plait::Max{});
    if (!team.is_leader()) return;
    if (uniform || side <= scene.cut_off) {
      job.spawn(Paint{scene, x, y, shift, uniform ? most : -1}, side * side);
    } else {
      job.spawn(Inspect{scene, x, y, shift - 1, 2}, 4);
    }
  }
};

/// The set is connected, so only a border around all of it could mislead.
inline Inspect whole(const Scene& scene, int across = 16) {
  return {scene, 0, 0, std::countr_zero(static_cast<unsigned>(scene.side / across)), across};
}

inline plait::Task draw(plait::Context& ctx, const Scene& scene, const plait::Array<int>& picture) {
  const Inspect root = whole(scene);
  return plait::run_jobs<Paint>(ctx, "mandelbrot", {}, root, root.across * root.across,
                                picture.write());
}

}  // namespace mandelbrot
