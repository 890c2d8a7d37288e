#include "local/volume.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <stdexcept>

namespace plait::test {

Form Form::sphere(double radius) {
  const Index side = 2 * static_cast<Index>(radius) + 1;
  return {radius, {side, side, side}};
}

Neighbourhood Form::neighbourhood() const {
  return radius > 0 ? Neighbourhood::sphere(radius)
                    : Neighbourhood::box(sides[0], sides[1], sides[2]);
}

Point Volume::point(Index voxel) const {
  return {voxel % grid[0], voxel / grid[0] % grid[1], voxel / grid[0] / grid[1]};
}

bool Volume::is_usable(Index voxel) const {
  const Row& row = series[voxel];
  return (mask.empty() || mask[voxel] != 0) &&
         std::ranges::all_of(row, [](double value) { return std::isfinite(value); }) &&
         !std::equal(row.begin() + parts, row.end(), row.begin());
}

std::vector<Index> Volume::neighbours(Index centre, const Form& form, bool slides) const {
  if (!is_centre(centre) || !is_usable(centre)) return {};
  Point at = point(centre);
  for (int axis = 0; slides && axis < 3; ++axis) {
    at[axis] = std::clamp(at[axis], form.sides[axis] / 2, grid[axis] - 1 - form.sides[axis] / 2);
  }
  std::vector<Index> found{centre};
  for (Index other = 0; other < voxels(); ++other) {
    const Point there = point(other);
    bool inside = other != centre;
    double squares = 0;
    for (int axis = 0; inside && axis < 3; ++axis) {
      const Index step = there[axis] - at[axis];
      inside = 2 * std::abs(step) < form.sides[axis];
      squares += step * step;
    }
    if (form.radius > 0 && squares > form.radius * form.radius) continue;
    if (inside && is_usable(other)) found.push_back(other);
  }
  return found;
}

Rows Volume::patch(Index centre, const Form& form, bool slides) const {
  Rows rows;
  for (const Index voxel : neighbours(centre, form, slides)) rows.push_back(series[voxel]);
  return rows;
}

void Volume::choose_centres(const std::vector<Index>& chosen) {
  centres.assign(voxels(), 0);
  for (const Index voxel : chosen) centres[voxel] = 1;
}

void Volume::spoil(unsigned seed, bool non_finite) {
  std::mt19937 random(seed);
  for (Row& row : series) {
    const auto flaw = random() % 80;
    if (flaw < 2 || (flaw < 4 && !non_finite)) {
      std::ranges::fill(row, flaw == 0 ? 0 : 750);
    } else if (flaw < 4) {
      row[random() % row.size()] = flaw == 2 ? NAN : -INFINITY;
    }
  }
}

Volume random_volume(const Point& grid, Index length, unsigned seed, int parts) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  Rows courses(3, Row(length * parts));
  for (Row& course : courses) std::ranges::generate(course, [&] { return normal(random); });
  Volume volume{grid, parts, Rows(grid[0] * grid[1] * grid[2], Row(length * parts))};
  for (Row& row : volume.series) {
    const double mean = 1000 + 50 * normal(random), strong = 60 + random() % 40;
    const double second = 25 * normal(random), third = 15 * normal(random);
    for (std::size_t t = 0; t < row.size(); ++t) {
      row[t] = std::round(mean + strong * courses[0][t] + second * courses[1][t] +
                          third * courses[2][t] + planted_noise * normal(random));
    }
    if (parts == 1) continue;
    const std::complex<double> phase = std::polar(1.0, normal(random));
    for (std::size_t t = 0; t < row.size(); t += 2) {
      const std::complex<double> value = phase * std::complex(row[t], row[t + 1]);
      row[t] = std::round(value.real()), row[t + 1] = std::round(value.imag());
    }
  }
  return volume;
}

Mask random_mask(Index voxels, double share, unsigned seed) {
  std::mt19937 random(seed);
  Mask mask(voxels);
  for (auto& inside : mask) inside = random() % 1000 < share * 1000 ? 1 + random() % 255 : 0;
  return mask;
}

Design random_design(int classes, int runs, int rounds, int longest, unsigned seed) {
  std::mt19937 random(seed);
  Design design;
  for (int k = 0; k < classes; ++k) design.classes.push_back(std::to_string(k));
  int block = 0;
  for (int run = 0; run < runs; ++run) {
    design.runs.push_back(std::to_string(run));
    std::vector<int> labels{-1};
    for (int i = 0; i < classes * rounds; ++i) labels.push_back(i % classes);
    std::shuffle(labels.begin() + 1, labels.end(), random);
    for (const int label : labels) {
      const auto size = label < 0 ? 1 : 1 + random() % longest;
      design.class_of.insert(design.class_of.end(), size, label);
      design.run_of.insert(design.run_of.end(), size, run);
      design.block_of.insert(design.block_of.end(), size, block++);
    }
  }
  return design;
}

Volume volume_for(const Design& design, const Point& grid, unsigned seed) {
  Volume volume = random_volume(grid, std::ssize(design.class_of), seed);
  std::mt19937 random(seed + 1);
  Row pattern(design.classes.size() + 1), levels(design.runs.size());
  for (Row& row : volume.series) {
    for (double& value : pattern) value = random() % 20;
    for (double& value : levels) value = random() % 30;
    for (std::size_t t = 0; t < row.size(); ++t) {
      row[t] += pattern[design.class_of[t] + 1] + levels[design.run_of[t]];
    }
  }
  return volume;
}

namespace {

Index position(Order order, Index voxel, Index voxels, Index frame, Index frames) {
  return order == Order::time_slowest ? voxel + frame * voxels : voxel * frames + frame;
}

}  // namespace

Stored::Stored(const Volume& volume, const Storage& storage)
    : series{.type = storage.type,
             .shape = {volume.grid[0], volume.grid[1], volume.grid[2], volume.length()},
             .order = storage.order,
             .parts = volume.parts,
             .slope = storage.slope,
             .intercept = storage.intercept},
      bytes(series.bytes()),
      mask(volume.mask.size()),
      centres(volume.centres.size()) {
  series.data = bytes.data();
  const Index voxels = volume.voxels(), length = volume.length(), parts = volume.parts;
  for (Index voxel = 0; voxel < voxels; ++voxel) {
    const Index at = place(voxel);
    if (!mask.empty()) mask[at] = volume.mask[voxel];
    if (!centres.empty()) centres[at] = volume.centres[voxel];
    io::visit_type(storage.type, [&]<class T>(T) {
      for (Index i = 0; i < length * parts; ++i) {
        const auto value =
            static_cast<T>((volume.series[voxel][i] - storage.intercept) / storage.slope);
        const Index element = position(storage.order, at, voxels, i / parts, length);
        std::memcpy(&bytes[(element * parts + i % parts) * sizeof(T)], &value, sizeof(T));
      }
    });
  }
}

Index Stored::place(Index voxel) const {
  if (series.order == Order::time_slowest) return voxel;
  const auto [nx, ny, nz, length] = series.shape;
  return voxel / nx / ny + nz * (voxel / nx % ny + ny * (voxel % nx));
}

Row Stored::map(std::span<const float> values) const {
  Row result(series.voxels());
  for (Index voxel = 0; voxel < series.voxels(); ++voxel) result[voxel] = values[place(voxel)];
  return result;
}

Received::Received(const Stored& input, Index frames, Order order)
    : input_(input),
      frames_(frames),
      order_(order),
      values_(input.series.voxels() * frames * input.series.parts, NAN) {}

Sink Received::writer() {
  return {.order = order_, .write = [this](Index first, std::span<const float> values) {
            if (first < 0 || first + std::ssize(values) > std::ssize(values_)) {
              throw std::out_of_range("a write outside the series of results");
            }
            std::ranges::copy(values, values_.begin() + first);
          }};
}

Row Received::of(Index voxel) const {
  const Index parts = input_.series.parts, voxels = input_.series.voxels();
  const Index at = input_.place(voxel);
  Row row(frames_ * parts);
  for (Index i = 0; i < frames_ * parts; ++i) {
    row[i] = values_[position(order_, at, voxels, i / parts, frames_) * parts + i % parts];
  }
  return row;
}

double distance(const Row& a, const Row& b) {
  if (a.size() != b.size()) return INFINITY;
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i]) != std::isnan(b[i])) return INFINITY;
    if (a[i] != b[i] && !std::isnan(a[i])) largest = std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

}  // namespace plait::test
