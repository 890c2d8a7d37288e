#pragma once

namespace plait::cli {

/// The `plait` command. Returns its exit status.
int run_program(int argc, char** argv);

}  // namespace plait::cli
