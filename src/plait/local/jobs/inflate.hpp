#pragma once

#include "plait/io/series_reader.hpp"
#include "plait/local/jobs/series_store.hpp"
#include "plait/runtime/context.hpp"

namespace plait::local {

/// Reads all of a series in order and checks it: on a context's threads or, with none, on this one.
void inflate(io::SeriesReader& file, SeriesStore& store, Context* ctx,
             const std::function<void(double share)>& progress);

}  // namespace plait::local
