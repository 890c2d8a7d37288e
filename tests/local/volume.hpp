// Seeded volumes, and the forms in which the library takes and returns them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "plait/local/design/design.hpp"
#include "plait/local/sweep/sweep.hpp"

namespace plait::test {

using Row = std::vector<double>;
using Rows = std::vector<Row>;
using Point = std::array<Index, 3>;
using Mask = std::vector<std::uint8_t>;

/// A sphere or, if the radius is 0, a box.
struct Form {
  static Form box(Index x, Index y, Index z) { return {0, {x, y, z}}; }
  static Form sphere(double radius);

  Neighbourhood neighbourhood() const;

  double radius;
  Point sides;
};

/// Voxels are numbered with x fastest.
struct Volume {
  Index voxels() const { return std::ssize(series); }
  Index length() const { return std::ssize(series[0]) / parts; }
  Point point(Index voxel) const;
  Index voxel(const Point& at) const { return at[0] + grid[0] * (at[1] + grid[1] * at[2]); }
  Index middle() const { return voxel({grid[0] / 2, grid[1] / 2, grid[2] / 2}); }
  bool is_usable(Index voxel) const;
  bool is_centre(Index voxel) const { return centres.empty() || centres[voxel] != 0; }

  /// The usable voxels around a centre, itself first. Empty if it gets no result.
  std::vector<Index> neighbours(Index centre, const Form& form, bool slides = false) const;
  /// Their series.
  Rows patch(Index centre, const Form& form, bool slides = false) const;

  void choose_centres(const std::vector<Index>& chosen);
  /// Makes about one voxel in 20 constant or, with `non_finite`, gives some of those such a value.
  void spoil(unsigned seed, bool non_finite = true);

  Point grid;
  int parts = 1;  // 2: real and imaginary values in turn
  Rows series;
  Mask mask, centres;  // or empty
};

inline constexpr double planted_noise = 20;

/// Whole numbers near 1,000: a strong component in every voxel, two weaker ones, and noise.
Volume random_volume(const Point& grid, Index length, unsigned seed, int parts = 1);
Mask random_mask(Index voxels, double share, unsigned seed);

/// Each run has one left-out volume and then `rounds` blocks of each class, of 1 to `longest`.
Design random_design(int classes, int runs, int rounds, int longest, unsigned seed);
/// A random volume in which each class has a weak pattern, and each run its own level.
Volume volume_for(const Design& design, const Point& grid, unsigned seed);

struct Storage {
  io::DataType type = io::DataType::float32;
  Order order = Order::time_slowest;
  double slope = 1, intercept = 0;
};

/// A volume as the library takes it.
class Stored {
 public:
  explicit Stored(const Volume& volume, const Storage& storage = {});
  Stored(const Stored&) = delete;
  Stored& operator=(const Stored&) = delete;

  Scope scope(const Form& form) const { return {form.neighbourhood(), mask, centres}; }
  /// The library's number for one of the volume's voxels.
  Index place(Index voxel) const;
  /// A map, in the volume's numbering.
  Row map(std::span<const float> values) const;

  Series series;
  std::vector<std::byte> bytes;
  Mask mask, centres;
};

/// Room for a series of results. What is never set stays NaN.
class Received {
 public:
  Received(const Stored& input, Index frames, Order order = Order::time_slowest);

  Sink sink() { return {values_.data(), order_}; }
  Sink writer();
  Row of(Index voxel) const;

 private:
  const Stored& input_;
  Index frames_;
  Order order_;
  std::vector<float> values_;
};

/// The largest difference. It is infinite if only one side has a NaN.
double distance(const Row& a, const Row& b);

}  // namespace plait::test
