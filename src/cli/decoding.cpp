// The commands that relate neighbourhoods to a table of labels.
#include "cli/analysis_command.hpp"
#include "cli/commands.hpp"

namespace plait::cli {
namespace {

void add_design_options(CLI::App& command, ScanFiles& files, DesignTable& table, bool& z_score) {
  add_path(command, "--labels", table.path, "A table with a row for each volume")->required();
  add_words(command, "--classes", "A,B,...", table.classes, "The labels to use (default: all)");
  command.add_option("--label-column", table.label_column, "(default: label)")->type_name("NAME");
  command.add_option("--run-column", table.run_column, "(default: run)")->type_name("NAME");
  add_path(command, "--centres,--centers", files.centres, "Give results only within this mask");
  add_choice(command, "--scale", z_score, {{"run", true}, {"none", false}},
             "Whether series are z-scored within each run (default: run)");
}

}  // namespace

void add_searchlight(CLI::App& app) {
  const auto [command, job] = add_analysis(
      app, "searchlight", "How well each neighbourhood tells classes apart, leaving one run out",
      "The map of balanced accuracy", searchlight_file, Kind::map_of_runs,
      [](const SearchlightJob& given) { return Paths{given.labels.path}; });
  command.footer("Method: Kriegeskorte, Goebel and Bandettini (2006), PNAS 103:3863.");
  SearchlightOptions& options = job.options;
  add_design_options(command, job.input, job.labels, options.z_score);
  add_shape_options(command, job.shape);
  add_choice(command, "--classifier", options.classifier,
             {{"ridge", Classifier::ridge}, {"lda", Classifier::lda}, {"bayes", Classifier::bayes}},
             "(default: ridge)");
  add_number(command, "--alpha", "X", options.alpha, "Ridge's penalty (default: 1)");
  add_number(command, "--shrinkage", "X", options.shrinkage, "LDA's, up to 1 (default: 0.1)");
  if (is_cohort(app)) return;
  add_number(command, "--permutations", "N", options.permutations,
             "Also write family-wise corrected p, from this many exchanges of blocks");
  add_path(command, "--p-values", job.p_output, "Where (default: OUT with _p before its suffix)");
  add_number(command, "--seed", "N", options.seed, "Of the permutations (default: 1)");
  command
      .add_option("--block-column", job.labels.block_column,
                  "(default: block, or else stretches of equal labels)")
      ->type_name("NAME");
}

void add_rsa(CLI::App& app) {
  const auto [command, job] = add_analysis(
      app, "rsa", "How well each neighbourhood's dissimilarities between classes match a model's",
      "The map of Spearman's rho", rsa_file, Kind::map_of_runs,
      [](const RsaJob& given) { return Paths{given.labels.path, given.model}; });
  command.footer("Method: Kriegeskorte, Mur and Bandettini (2008), Front Syst Neurosci 2:4.");
  add_design_options(command, job.input, job.labels, job.z_score);
  add_path(command, "--model", job.model, "A square table of the classes' dissimilarities")
      ->required();
  add_shape_options(command, job.shape);
  if (is_cohort(app)) return;
  add_path(command, "--dissimilarities", job.dissimilarities_output,
           "Write them too, a frame for each pair of classes");
}

}  // namespace plait::cli
