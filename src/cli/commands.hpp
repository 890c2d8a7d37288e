// Each function adds one command, which runs when the arguments have been parsed.
#pragma once

#include <CLI/CLI.hpp>

namespace plait::cli {

void add_reho(CLI::App& app);
void add_correlation(CLI::App& app);
void add_pca(CLI::App& app);
void add_denoise(CLI::App& app);
void add_searchlight(CLI::App& app);
void add_rsa(CLI::App& app);
void add_clean(CLI::App& app);
/// With the map analyses as its own commands.
void add_cohort(CLI::App& app);
void add_flow(CLI::App& app);
void add_info(CLI::App& app);
void add_phantom(CLI::App& app);
void add_report(CLI::App& app);

}  // namespace plait::cli
