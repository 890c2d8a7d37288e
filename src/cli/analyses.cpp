// The commands that make maps from a series alone.
#include <memory>

#include "cli/analysis_command.hpp"
#include "cli/commands.hpp"

namespace plait::cli {

void add_reho(CLI::App& app) {
  const auto [command, job] = add_analysis(
      app, "reho",
      "Regional homogeneity: Kendall's W of each voxel's neighbours, corrected for ties", "The map",
      reho_file, Kind::map);
  command.footer("Method: Zang, Jiang, Lu, He and Tian (2004), NeuroImage 22:394.");
  add_shape_options(command, job.shape);
  add_parsed(command, "--min-neighbours,--min-neighbors", "N",
             "Give 0 to voxels with fewer neighbours, which inflate W",
             [&least = job.min_neighbours](const std::string& text) {
               least = parse_number<int>(text);
               if (least < 0) throw std::invalid_argument("it cannot be negative");
             });
}

void add_clean(CLI::App& app) {
  add_analysis(app, "clean", "Detrend, filter, regress confounds and censor frames",
               "The residual series", clean_file, Kind::series);
}

void add_correlation(CLI::App& app) {
  const auto [command, job] =
      add_analysis(app, "correlation", "Mean Pearson correlation of each voxel with its neighbours",
                   "The map", correlation_file, Kind::map);
  add_shape_options(command, job.shape);
  command.add_flag("--pairwise", job.pairwise, "The mean over all pairs of neighbours instead");
}

void add_pca(CLI::App& app) {
  const auto [command, job] =
      add_analysis(app, "pca", "The first principal component of each voxel's neighbours",
                   "The map of its share of the variance", pca_file, Kind::map);
  add_shape_options(command, job.shape);
  if (!is_cohort(app))
    add_path(command, "--component", job.component_output, "Write its time series, of unit length");
  add_choice(command, "--scale", job.normalise, {{"unit", true}, {"none", false}},
             "Whether each series is scaled to unit length (default: unit)");
}

void add_denoise(CLI::App& app) {
  const auto [command, job] = add_analysis(app, "denoise", "Remove thermal noise by MP-PCA",
                                           "The denoised series", denoise_file, Kind::series);
  command.footer(
      "Denoise first: filtering, regression and resampling leave no noise floor to find.\n"
      "Methods: exp1, Veraart et al. (2016), NeuroImage 142:394; exp2, Cordero-Grande et al.\n"
      "(2019), NeuroImage 200:391; median and --known-noise, Gavish and Donoho (2014), IEEE Trans\n"
      "Inf Theory 60:5040. MRtrix's developers state that US patent 10698065 restricts commercial\n"
      "use of the exp1 and exp2 estimators.");
  for (CLI::Option* option : command.get_options()) {
    if (option->get_group() == "Cleaning") option->group("");  // hidden, and refused with a reason
  }
  command.get_option("--mask")->description("Rebuild only these voxels; all fill their patches");
  const auto shape = std::make_shared<Shape>();
  std::vector<CLI::Option*> shapes = add_shape_options(command, *shape, false);
  shapes.push_back(
      add_parsed(command, "--extent,--box", "N[,N,N]",
                 "A box that slides inward at the edges (default: the smallest odd cube with as "
                 "many voxels as time points, at most 7)",
                 [&extent = job.extent](const std::string& text) {
                   const auto sides = parse_numbers<Index>(text, 3, true);
                   Neighbourhood::box(sides[0], sides[1], sides[2]);
                   extent = {sides[0], sides[1], sides[2]};
                 })
          ->group("Neighbourhood"));
  allow_one_of(shapes);
  command.parse_complete_callback([shapes, shape, &chosen = job.shape] {
    if (std::any_of(shapes.begin(), shapes.end() - 1, std::mem_fn(&CLI::Option::count))) {
      chosen = *shape;
    }
  });
  add_path(command, "--noise", job.noise_output, "Write the noise level");
  add_path(command, "--rank", job.rank_output, "Write the number of components kept");
  allow_one_of(
      {add_choice(
           command, "--estimator", job.cut,
           {{"exp2", Estimator::exp2}, {"exp1", Estimator::exp1}, {"median", Estimator::median}},
           "How to find the noise level (default: exp2)"),
       add_parsed(command, "--known-noise", "LEVEL|FILE",
                  "The noise's standard deviation, or a map of it",
                  [&denoising = job](const std::string& text) {
                    if (text.empty()) throw std::invalid_argument("it is empty");
                    try {
                      denoising.cut = KnownNoise{parse_number<double>(text)};
                    } catch (const std::invalid_argument&) {
                      denoising.known_noise = text;
                    }
                  }),
       add_parsed(command, "--keep", "N", "Keep this many components",
                  [&cut = job.cut](const std::string& text) {
                    cut = KeepComponents{parse_number<int>(text)};
                  })});
}

}  // namespace plait::cli
