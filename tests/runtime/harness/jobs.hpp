// The work that test tasks do. Each job runs alike on the CPU, the simulated GPU and a real one.
#pragma once

#include <cstdint>
#include <variant>

#include "plait/runtime/array.hpp"
#include "plait/runtime/view.hpp"

namespace plait::test {

using Word = std::uint32_t;
using detail::Mode;

struct Point {
  /// The box's element with this number, in memory order.
  PLAIT_HD Point(const Box& box, Index number) {
    for (int axis = 0; axis < max_axes; number /= box[axis++].size()) {
      at[axis] = box[axis].begin + number % box[axis].size();
    }
  }
  template <class T>
  PLAIT_HD T& in(const View<T>& view) const {
    return view(at[0], at[1], at[2], at[3]);
  }

  Index at[max_axes] = {};
};

/// Sets `to` to `keep * to + from + add`. A `from` of one element serves all, and one of none is 0.
struct Blend {
  PLAIT_HD Index count() const { return to.size(); }
  PLAIT_HD void operator()(Index i) const {
    const Point point(to.box(), i);
    const Word other = from.data() == nullptr ? 0 : from.size() == 1 ? *from : point.in(from);
    point.in(to) = (keep != 0 ? keep * point.in(to) : 0) + other + add;
  }

  View<Word> to;
  Word keep = 0;
  Word add = 0;
  View<const Word> from;
};

/// Makes every element that it may write depend on every element that it may read.
struct Mix {
  static constexpr int most_views = 4;

  PLAIT_HD static Word stir(Word hash, Word value) {
    hash = (hash ^ value) * 0x9E3779B1U;
    return hash ^ (hash >> 15);
  }
  PLAIT_HD static Index count() { return 1; }
  PLAIT_HD void operator()(Index /*only*/) const {
    Word hash = salt;
    for (int pass = 0; pass < 2; ++pass) {
      const bool writing = pass == 1;
      for (int v = 0; v < most_views; ++v) {
        if (modes[v] == (writing ? Mode::read : Mode::write)) continue;
        const View<Word> view = views[v];
        const Box box = view.box();
        for (Index t = box[3].begin; t < box[3].end; ++t) {
          for (Index z = box[2].begin; z < box[2].end; ++z) {
            for (Index y = box[1].begin; y < box[1].end; ++y) {
              for (Index x = box[0].begin; x < box[0].end; ++x) {
                hash = stir(hash, writing ? 1 : view(x, y, z, t));
                if (writing) view(x, y, z, t) = hash;
              }
            }
          }
        }
      }
    }
    if (digest != nullptr) *digest = hash;
  }

  View<Word> views[most_views];
  Mode modes[most_views] = {};
  Word salt = 0;
  Word* digest = nullptr;  // shows what was read, even if nothing is written
};

/// Raises one flag, then waits for another. If that takes too long it raises `late` and goes on.
struct Meet {
  int* raise;
  int* await;
  int* late;
};

/// Writes where no view can, whatever was declared.
struct Poke {
  PLAIT_HD static Index count() { return 1; }
  PLAIT_HD void operator()(Index /*only*/) const { *address = 77; }

  Word* address;
};

/// Writes through a view, at any index.
struct Reach {
  PLAIT_HD static Index count() { return 1; }
  PLAIT_HD void operator()(Index /*only*/) const { view(x, y) = 77; }

  View<Word> view;
  Index x = 0;
  Index y = 0;
};

struct Fault {};
struct BadLaunch {};

using Job = std::variant<Blend, Mix, Meet, Poke, Reach, Fault, BadLaunch>;

/// Loads every kernel, since a first launch may wait for one that is spinning.
void load_kernels();
void launch_kernel(Stream stream, const Job& job);

}  // namespace plait::test
