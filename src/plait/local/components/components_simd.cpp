// PCA and denoising on the CPU, a patch in each lane.
#include "plait/local/components/stages.hpp"
#include "plait/local/matrix/householder_pack.hpp"
#include "plait/local/patch/strip_sums_pack.hpp"

namespace plait::local {
namespace {

struct AllAtOnce {
  template <int count>
  static void find(const Tridiagonal<Doubles>& matrix, Doubles low, Doubles high, int rounds,
                   Doubles (&places)[count]) {
    bisect(matrix, low, high, rounds, places);
  }
};

template <class E>
class PackComponents {
 public:
  PackComponents(Arena& arena, const ComponentPlan& plan)
      : plan_(plan),
        matrix_(arena.take<E>(triangle(plan.side()))),
        scales_(arena.take<V>(plan.side())),
        vectors_(arena, plan.side() + 1),
        products_(arena, plan.side(), plan.by_time ? plan.patch.stencil.size() : 0),
        spectra_(arena.take<Doubles>(halves * Spectrum<Doubles>::elements(plan))),
        mixtures_(arena, plan, most_cpu_strips * Strip::width),
        addends_(
            arena.take<Addend>(plan.by_time ? 0 : most_cpu_strips * addend_count(plan.patch))) {}

  void find(const Slab& slab, const Patches& patches) const {
    for (int first = 0; first < patches.size; first += lanes_in<V>) find_pack(slab, patches, first);
    if (plan_.by_time || slab.out.data == nullptr) return;
    StripTarget targets[most_cpu_strips];
    for (int s = 0; s < patches.strip_count; ++s) {
      targets[s].aim(slab, plan_, patches, mixtures_, patches.strips[s]);
    }
    const auto write = [&]<int count>(int s, int first, const Floats(&sums)[Strip::width][count]) {
      targets[s].write(Solo{}, slab.out, plan_.patch.format, first, count * lanes,
                       reinterpret_cast<const float*>(sums), count * lanes);
    };
    sum_strips<true>(slab, plan_.patch, patches.strips, patches.strip_count,
                     {mixtures_.weights, patches.first_number}, addends_, write);
  }

 private:
  using V = RealOf<E>;
  /// A pack of floats makes two of doubles.
  static constexpr int halves = lanes_in<V> / lanes_in<Doubles>;

  Spectrum<Doubles> spectrum(int half) const { return {plan_, {spectra_ + half, halves}}; }

  void find_pack(const Slab& slab, const Patches& patches, int first) const {
    const PatchMatrix<E> patch(slab, plan_, patches, first);
    plan_.by_time ? patch.multiply(Solo{}, products_, matrix_)
                  : patch.gather(Solo{}, scales_, matrix_);
    const Spectrum<Doubles> low = spectrum(0), high = spectrum(halves - 1);
    tridiagonalise_packs(matrix_, plan_.side(), vectors_, [&](int i, V own, V link) {
      if constexpr (halves == 1) {
        low.matrix.diagonal[i] = own, low.matrix.coupling[i] = link;
      } else {
        low.matrix.diagonal[i] = to_doubles<0>(own), low.matrix.coupling[i] = to_doubles<0>(link);
        high.matrix.diagonal[i] = to_doubles<1>(own), high.matrix.coupling[i] = to_doubles<1>(link);
      }
    });
    const bool rebuilds = slab.out.data != nullptr;
    if constexpr (halves == 1) {
      add_means(plan_, low);
      NoiseCut<Doubles, AllAtOnce>(slab, plan_, patches, first, low).apply();
      if (!rebuilds) return;
      patch.start(Solo{}, matrix_, vectors_.v, low.vector);
      leave_noise(plan_, low);
    } else {
      for (int half = 0; half < halves; ++half) {
        find_largest(slab, plan_, patches, first + half * lanes_in<Doubles>, spectrum(half));
      }
    }
    const auto filtered = [&](int i) {
      if constexpr (halves == 1) {
        return low.vector[i];
      } else {
        return to_floats(low.vector[i], high.vector[i]);
      }
    };
    if (rebuilds) patch.finish(Solo{}, matrix_, filtered, vectors_.v, vectors_.w, mixtures_);
  }

  const ComponentPlan& plan_;
  E* matrix_;
  V* scales_;
  StepVectors<E> vectors_;
  OuterProducts<E> products_;
  Doubles* spectra_;
  Mixtures mixtures_;
  Addend* addends_;
};

}  // namespace

template <>
void find_components<this_level>(const Slab& slab, const ComponentPlan& plan,
                                 const Patches& patches, Arena& arena) {
  with_entry_type<Floats, Doubles>(
      plan, [&]<class E>(E) { PackComponents<E>(arena, plan).find(slab, patches); });
}

template <>
Index component_thread_bytes<this_level>(const ComponentPlan& plan) {
  Arena arena;
  with_entry_type<Floats, Doubles>(plan, [&]<class E>(E) { PackComponents<E>(arena, plan); });
  return arena.used();
}

}  // namespace plait::local
