#include "plait/local/phantom.hpp"

#include <cmath>
#include <numbers>

#include "plait/io/image_writer.hpp"
#include "plait/io/output.hpp"
#include "plait/local/task_threads.hpp"

namespace plait {
namespace {

constexpr int components = 8;
constexpr float baseline = 1000, noise = 10, signal = 30;
constexpr double ball_radius = 0.2;  // of the volume's side

/// SplitMix64's output function: any sample can be drawn without those before it.
std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// An endless sequence of standard normal samples, by Box and Muller's method.
class Normals {
 public:
  Normals(std::uint64_t seed, int purpose) : start_(scramble(scramble(seed) + purpose)) {}

  float operator[](Index i) const {
    const std::uint64_t bits = scramble(start_ + i * 0x9e3779b97f4a7c15);
    const float nonzero = (static_cast<float>(bits >> 32) + 1) * 0x1p-32F;
    const float angle =
        static_cast<float>(bits & 0xffffffff) * 0x1p-31F * std::numbers::pi_v<float>;
    return std::sqrt(-2 * std::log(nonzero)) * std::cos(angle);
  }

 private:
  std::uint64_t start_;
};

class Phantom {
 public:
  explicit Phantom(const PhantomOptions& options) : seed_(options.seed) {
    local::check_shape(options.shape);
    const auto [nx, ny, nz, length] = options.shape;
    voxels_ = nx * ny * nz;
    size_ = voxels_ * length;
    const Normals mixes(seed_, 2);
    weights_.resize(voxels_);
    for (Index voxel = 0; voxel < voxels_; ++voxel) {
      if (options.pattern == Pattern::mixed) {
        for (int k = 0; k < components; ++k) {
          weights_[voxel][k] =
              mixes[voxel * components + k] * signal / std::sqrt(float{components});
        }
        continue;
      }
      const Index at[] = {voxel % nx, voxel / nx % ny, voxel / nx / ny};
      int octant = 0;
      double distance = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const double position = (at[axis] + 0.5) / options.shape[axis];
        octant += position > 0.5 ? 1 << axis : 0;
        // A thin axis cuts through the balls' middle.
        if (options.shape[axis] > 3)
          distance = std::hypot(distance, std::abs(position - 0.5) - 0.25);
      }
      if (distance <= ball_radius) weights_[voxel][octant] = signal;
    }
  }

  Index size() const { return size_; }

  /// Values from `first` on, on the calling task's threads.
  void fill(Index first, std::span<float> values) const {
    const Normals noises(seed_, 0), courses(seed_, 1);
    parallel_for({first, first + std::ssize(values)}, [&](Range piece) {
      for (Index i = piece.begin; i < piece.end;) {
        const Index time = i / voxels_;
        float course[components];
        for (int k = 0; k < components; ++k) course[k] = courses[time * components + k];
        for (const Index end = lesser(piece.end, (time + 1) * voxels_); i < end; ++i) {
          float value = noise * noises[i];
          for (int k = 0; k < components; ++k) value += weights_[i - time * voxels_][k] * course[k];
          values[i - first] = baseline + value;
        }
      }
    });
  }

 private:
  std::uint64_t seed_;
  Index voxels_, size_;
  std::vector<std::array<float, components>> weights_;
};

}  // namespace

std::vector<float> make_phantom(Context& ctx, const PhantomOptions& options) {
  const Phantom phantom(options);
  std::vector<float> values(phantom.size());
  ctx.on_host("phantom", [&] { phantom.fill(0, values); }).wait();
  return values;
}

void write_phantom(Context& ctx, const std::filesystem::path& path, const PhantomOptions& options,
                   bool force, const Progress& progress) {
  io::check_output(path, {}, force);
  local::check_shape(options.shape);
  io::ImageWriter writer(path, {options.shape.begin(), options.shape.end()},
                         io::axis_aligned_space({3, 3, 3}, 2), force);
  const Phantom phantom(options);
  const Index part = lesser(phantom.size(), 4 << 20);
  const Array<float> buffers = ctx.array<float>({part, 2});
  const auto box_of = [&](const Item& item) {
    Box box = Extents(lesser(part, phantom.size() - item.number * part)).box;
    box[1] = {item.slot, item.slot + 1};
    return box;
  };
  Pipeline pipeline(ctx, 2);
  pipeline.parallel("phantom", [&](const Item& item) {
    const auto fill = [&, first = item.number * part](View<float> to) {
      phantom.fill(first, std::span(to.data(), to.size()));
    };
    return ctx.on_host(item.label, fill, buffers.write(box_of(item)));
  });
  pipeline.serial("write", [&](const Item& item) {
    const auto append = [&](View<const float> from) {
      writer.append(std::span(from.data(), from.size()), local::on_task_threads);
    };
    return ctx.on_host(item.label, append, buffers.read(box_of(item)));
  });
  local::run_items(pipeline, ceil_div(phantom.size(), part), [&](Index number) {
    if (progress) progress("writing", static_cast<double>(number * part) / phantom.size());
  });
  if (progress) progress("writing", 1);  // the last chance to stop
  writer.commit();
}

}  // namespace plait
