#include "plait/local/decoding/searchlight.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plait/local/decoding/decoding.hpp"

namespace plait {
namespace local {
namespace {

class Searchlight final : public Decoding<SearchlightPlan> {
 public:
  /// Takes the real labels if `permutations` is empty, and otherwise as many of those as a row
  /// has room for.
  Searchlight(const Context& ctx, const Series& series, const Neighbourhood& shape,
              const Design& design, const SearchlightOptions& options, Range permutations)
      : Decoding(ctx, series, shape, design, options.z_score) {
    settings.classifier = options.classifier;
    settings.penalty = options.classifier == Classifier::lda ? options.shrinkage : options.alpha;
    settings.classes = static_cast<int>(design.classes.size());
    settings.permuted = permutations.size() > 0;
    settings.labellings = 1;
    if (settings.permuted) {
      const Index room = (on_gpu ? 96 : 24) << 10;
      const Index most = greater(room / table_bytes() * 2, 1) * SearchlightPlan::labelling_granule;
      settings.labellings = ceil_div(permutations.size(), ceil_div(permutations.size(), most));
    }
    tabulate_labellings([&](int number) {
      return settings.permuted ? permuted_classes(design, options.seed, permutations.begin + number)
                               : design.class_of;
    });
    if (options.classifier == Classifier::bayes) return;
    const int start = static_cast<int>(plan.format.bytes() / sizeof(float));
    std::vector<Segment> segments;
    segments.reserve(order.folds.size());
    for (const Fold& fold : order.folds) {
      segments.push_back({start + fold.samples.begin, start + fold.samples.end});
    }
    settings.pairs = pairs.emplace(runs, segments, plan.format, true, on_gpu, store);
  }

  int labellings() const { return settings.labellings; }

 private:
  Index table_bytes() const {
    return std::ssize(order.folds) * settings.table_size() * Index{sizeof(double)};
  }

  void add_needs(Needs& needs) const override {
    Decoding::add_needs(needs);
    needs.row_bytes += table_bytes();
    if (settings.permuted) {
      needs.tallies = settings.labellings;
    } else {
      needs.maps = accuracy_map + 1;
    }
  }

  void tabulate_labellings(const std::function<std::vector<int>(int)>& classes_under) {
    const Index pitch = settings.pitch(), classes = settings.classes;
    const Index folds = std::ssize(order.folds), blocks = std::ssize(order.blocks);
    std::vector<double> truths((blocks + 1) * pitch), credits(truths.size());
    std::vector<double> sizes(folds * classes * pitch, 1);
    for (int number = 0; number < settings.labellings; ++number) {
      const std::vector<int> class_of = classes_under(number);
      const auto count_classes = [&](Segment some) {
        std::vector<int> counts(classes);
        for (int b = some.begin; b < some.end; ++b) {
          counts[class_of[order.volume_of_block[b]]] += order.blocks[b].end - order.blocks[b].begin;
        }
        return counts;
      };
      const std::vector<int> totals = count_classes({0, static_cast<int>(blocks)});
      for (Index f = 0; f < folds; ++f) {
        const Segment own = order.folds[f].blocks;
        const std::vector<int> tested = count_classes(own);
        const Index present = classes - std::ranges::count(tested, 0);
        for (Index k = 0; k < classes; ++k) {
          sizes[(f * classes + k) * pitch + number] = totals[k] - tested[k];
        }
        for (int b = own.begin; b < own.end; ++b) {
          const int k = class_of[order.volume_of_block[b]];
          truths[b * pitch + number] = k;
          credits[b * pitch + number] = 1.0 / (folds * present * tested[k]);
        }
      }
    }
    settings.truths = store.add(truths);
    settings.credits = store.add(credits);
    settings.class_sizes = store.add(sizes);
  }
};

}  // namespace
}  // namespace local

std::vector<float> corrected_p(std::span<const float> accuracy, std::vector<float> maxima) {
  std::vector<float> p(accuracy.size());
  std::ranges::sort(maxima);
  for (std::size_t i = 0; i < p.size(); ++i) {
    // Equal accuracies may differ by their rounding.
    const auto below = std::ranges::lower_bound(maxima, accuracy[i] - 2e-7F);
    p[i] = (1.0 + (maxima.end() - below)) / (1.0 + maxima.size());
  }
  return p;
}

void check_searchlight(const Design& design, Index length, const SearchlightOptions& options) {
  check_design(design, length);
  check_folds(design);
  if (options.z_score) local::check_z_scores(design);
  if (options.permutations > 0 && !local::some_run_is_mixed(design, false)) {
    throw std::invalid_argument(
        "permutations exchange labels within runs, but no run has two classes");
  }
  require(design.classes.size() <= SearchlightOptions::most_classes,
          fmt::format("there may be {} classes at most, not {}", SearchlightOptions::most_classes,
                      design.classes.size()));
  require(options.alpha > 0 && std::isfinite(options.alpha),
          fmt::format("alpha must be above 0, not {}", options.alpha));
  require(options.shrinkage > 0 && options.shrinkage <= 1,
          fmt::format("the shrinkage must be above 0 and at most 1, not {}", options.shrinkage));
  require(
      options.permutations >= 0 && options.permutations <= SearchlightOptions::most_permutations,
      fmt::format("give 0 to {} permutations, not {}", SearchlightOptions::most_permutations,
                  options.permutations));
}

SearchlightResult searchlight(Context& ctx, const Source& source, const Design& design,
                              const Scope& scope, const SearchlightOptions& options) {
  static_assert(local::accuracy_map == 1);
  const Series series = source.analysed();
  local::check_input(source, scope);
  check_searchlight(design, series.length(), options);
  const local::Searchlight real(ctx, series, scope.neighbourhood, design, options, {});
  SearchlightResult result(local::sweep(ctx, source, real, scope).maps, series.voxels(), scope);
  for (Index done = 0; done < options.permutations; done = std::ssize(result.null_maxima)) {
    const local::Searchlight some(ctx, series, scope.neighbourhood, design, options,
                                  {done, options.permutations});
    Scope part = scope;
    part.progress = [&](const char*, double share) {
      if (!scope.progress) return;
      scope.progress("permuting", (done + share * some.labellings()) / options.permutations);
    };
    const std::vector<float> maxima = local::sweep(ctx, source, some, part).tallies;
    result.null_maxima.insert(result.null_maxima.end(), maxima.begin(), maxima.end());
  }
  if (options.permutations > 0) result.p = corrected_p(result.accuracy(), result.null_maxima);
  return result;
}

}  // namespace plait
