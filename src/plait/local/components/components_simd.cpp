// PCA and denoising on the CPU, a patch in each lane.
#include "plait/local/components/time_grams_pack.hpp"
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
        sources_(arena, plan.size()),
        vectors_(arena, plan.side() + 1),
        time_grams_(arena, plan),
        rows_(arena.take<TridiagonalRow<Doubles>>(halves * plan.side())),
        spectra_(arena.take<Doubles>(halves * Spectrum<Doubles>::elements(plan))),
        mixtures_(arena, plan, most_cpu_strips * Strip::width),
        addends_(arena.take<Addend>(plan.by_time ? 0 : cpu_addend_count(plan.patch))) {}

  void find(const Slab& slab, const Patches& patches) const {
    for (int first = 0; first < patches.size; first += lanes_in<V>) {
      if (slab.workspace.is_stopping()) return;
      find_pack(slab, patches, first);
    }
    if (plan_.by_time || slab.out.data == nullptr) return;
    StripTarget targets[most_cpu_strips];
    for (int s = 0; s < patches.strip_count; ++s) {
      targets[s].aim(slab, plan_, patches, mixtures_, patches.strips[s]);
    }
    const auto write = [&]<int count>(int s, int first, const Floats(&sums)[Strip::width][count]) {
      targets[s].write(Solo{}, slab.out, plan_.patch.format, first, count * lanes,
                       reinterpret_cast<const float*>(sums), count * lanes);
      const bool last = s + 1 == patches.strip_count;
      targets[last ? 0 : s + 1].prefetch(slab.out, plan_.patch.format,
                                         first + (last ? count * lanes : 0), count * lanes);
    };
    sum_strips<true>(slab, plan_.patch, patches.strips, patches.strip_count,
                     {mixtures_.weights, patches.first_number}, addends_, write);
  }

 private:
  using V = RealOf<E>;
  /// A pack of floats makes two of doubles.
  static constexpr int halves = lanes_in<V> / lanes_in<Doubles>;

  Spectrum<Doubles> spectrum(int half) const {
    return {plan_, {rows_ + half, halves}, {spectra_ + half, halves}};
  }

  void multiply(const Slab& slab, const Patches& patches, int first) const {
    for (int half = 0; half < halves; ++half) {
      const auto add = [half, matrix = matrix_](int place, const auto& entries, bool is_first) {
        E value;
        if constexpr (halves == 1) {
          value = entries;
        } else {
          value = half == 0 ? to_floats(entries, Doubles{}) : to_floats(Doubles{}, entries);
        }
        matrix[place] = is_first && half == 0 ? value : matrix[place] + value;
      };
      time_grams_.sum(slab, patches, first + half * lanes_in<Doubles>, add);
    }
  }

  void find_pack(const Slab& slab, const Patches& patches, int first) const {
    const PatchMatrix<E> patch(slab, plan_, patches, first);
    plan_.by_time ? multiply(slab, patches, first)
                  : patch.gather(Solo{}, sources_, scales_, matrix_);
    StepVectors<E> vectors = vectors_;
    vectors.clear(Solo{}, plan_.side() + 1);
    E tau{};
    const Spectrum<Doubles> low = spectrum(0), high = spectrum(halves - 1);
    if constexpr (halves == 1) {
      tridiagonalise_packs(matrix_, {0, plan_.side()}, vectors, tau,
                           [&](int i, V own, V link) { low.matrix.rows[i] = {own, link}; });
      add_means(plan_, low);
      NoiseCut<Doubles, AllAtOnce, vector_registers / 4>(slab, plan_, patches, first, low).apply();
      if (slab.out.data == nullptr) return;
      patch.start(Solo{}, matrix_, vectors.v, low.vector);
      leave_noise(plan_, low);
      const auto filtered = [&](int i) { return low.vector[i]; };
      patch.finish(Solo{}, matrix_, 0, filtered, vectors.v, vectors.w, mixtures_);
    } else {
      const auto [trace, squares] = patch.border(Solo{}, matrix_);
      int known = plan_.side();
      for (int more = 14, found = 0; found == 0; more = 4 + (plan_.side() - known) / 4) {
        const Range rows{greater(known - more, 0), known};
        tridiagonalise_packs(matrix_, rows, vectors, tau, [&](int i, V own, V link) {
          low.matrix.rows[i] = {to_doubles<0>(own), to_doubles<0>(link)};
          high.matrix.rows[i] = {to_doubles<1>(own), to_doubles<1>(link)};
        });
        known = rows.begin;
        found = find_largest(slab, plan_, patches, first, low, known,
                             {to_doubles<0>(trace), to_doubles<0>(squares)}) &&
                find_largest(slab, plan_, patches, first + lanes_in<Doubles>, high, known,
                             {to_doubles<1>(trace), to_doubles<1>(squares)});
      }
      if (slab.out.data == nullptr) return;
      const auto filtered = [&](int i) { return to_floats(low.vector[i], high.vector[i]); };
      patch.finish(Solo{}, matrix_, known, filtered, vectors.v, vectors.w, mixtures_);
    }
  }

  const ComponentPlan& plan_;
  E* matrix_;
  V* scales_;
  PairSources<V> sources_;
  StepVectors<E> vectors_;
  TimeGrams<parts_in<E>> time_grams_;
  TridiagonalRow<Doubles>* rows_;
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
