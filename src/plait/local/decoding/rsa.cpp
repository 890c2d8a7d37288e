#include "plait/local/decoding/rsa.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plait/local/decoding/decoding.hpp"
#include "plait/local/ranks/ranks.hpp"

namespace plait {
namespace local {
namespace {

std::vector<double> unit_ranks(std::span<const double> model) {
  const int count = static_cast<int>(model.size());
  std::vector<Sample> samples(count);
  for (int i = 0; i < count; ++i) samples[i] = {model[i], i};
  std::vector<std::int16_t> ranks(count);
  static_assert(has_short_ranks(triangle(RsaOptions::most_classes - 1)));
  rank_samples(samples.data(), count, 0, count, ranks.data());
  double squares = 0;
  for (const double rank : ranks) squares += rank * rank;
  std::vector<double> result(count);
  for (int i = 0; i < count; ++i) result[i] = ranks[i] / std::sqrt(squares);
  return result;
}

class Similarity final : public Decoding<SimilarityPlan> {
 public:
  Similarity(const Context& ctx, const Series& series, const Neighbourhood& shape,
             const Design& design, std::span<const double> model, bool z_score)
      : Decoding(ctx, series, shape, design, z_score) {
    std::vector<Segment> classes;
    std::vector<int> blocks;
    for (int k = 0; k < std::ssize(design.classes); ++k) {
      const int begin = static_cast<int>(blocks.size());
      for (int b = 0; b < std::ssize(order.blocks); ++b) {
        if (design.class_of[order.volume_of_block[b]] == k) blocks.push_back(b);
      }
      classes.push_back({begin, static_cast<int>(blocks.size())});
    }
    settings.classes = store.add(classes);
    settings.blocks_by_class = store.add(blocks);
    settings.model_ranks = store.add(unit_ranks(model));
  }

 private:
  void add_needs(Needs& needs) const override {
    Decoding::add_needs(needs);
    needs.maps = rho_map + 1;
    needs.frames = settings.model_ranks.size;
    needs.row_bytes += settings.classes.size * Index{sizeof(double)};
  }
};

}  // namespace
}  // namespace local

void check_rsa(const Design& design, Index length, std::span<const double> model, bool z_score) {
  check_design(design, length);
  if (z_score) local::check_z_scores(design);
  const Index classes = std::ssize(design.classes), pairs = classes * (classes - 1) / 2;
  if (classes < 3 || classes > RsaOptions::most_classes) {
    throw std::invalid_argument(
        fmt::format("RSA takes 3 to {} classes, not {}", RsaOptions::most_classes, classes));
  }
  if (std::ssize(model) != pairs) {
    throw std::invalid_argument(fmt::format("the model has {} values, but {} classes make {} pairs",
                                            model.size(), classes, pairs));
  }
  if (!std::ranges::all_of(model, [](double value) { return std::isfinite(value); }) ||
      std::ranges::count(model, model[0]) == pairs) {
    throw std::invalid_argument("the model's values must be finite, and not all equal");
  }
}

RsaResult rsa(Context& ctx, const Source& source, const Design& design,
              std::span<const double> model, const Scope& scope, const RsaOptions& options) {
  static_assert(local::rho_map == 1);
  local::check_input(source, scope);
  check_rsa(design, source.analysed().length(), model, options.z_score);
  const local::Similarity analysis(ctx, source.analysed(), scope.neighbourhood, design, model,
                                   options.z_score);
  return {local::sweep(ctx, source, analysis, scope, options.dissimilarities).maps,
          source.series.voxels(), scope, local::fewest_in_pattern};
}

}  // namespace plait
