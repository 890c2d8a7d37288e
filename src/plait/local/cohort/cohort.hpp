// One analysis of many scans.
#pragma once

#include "plait/local/cohort/bids.hpp"
#include "plait/local/jobs/job.hpp"

namespace plait {

struct Cohort {
  std::vector<CohortScan> scans;
  std::filesystem::path folder;  // of the outputs
  std::string statistic;         // in their names, such as "reho"
  /// What all scans' jobs share. Its `results.options` must tell it from any other: a scan is done
  /// again unless they, the version and every input's size and time are as they were.
  Job pattern;
  std::vector<std::filesystem::path> more_inputs;  // that the analysis reads, beside the job's
  bool reports = false;
  std::function<RunSummary(const Job&, const RunOptions&)> analyse;
  /// This process takes the scans whose number, from 1, is `shard` modulo `shards`.
  int shard = 0, shards = 1;
};

struct CohortCounts {
  Index done = 0, up_to_date = 0, failed = 0;
};

/// Gets a scan's name and what became of it, from one thread at a time.
using Tell = std::function<void(const std::string& line, bool is_failure)>;

/// Reads some scans while it computes others. A scan that fails is told and counted. Only files
/// that a cohort wrote are replaced; `options.force` replaces any, and does every scan again.
/// `options.progress` is called from other threads, one at a time.
CohortCounts run_cohort(const Cohort& cohort, const RunOptions& options, const Tell& tell);

/// Writes the table and the coverage maps of all that the folder holds, and returns the table's
/// path. If the folder has scans but none with these options, it writes nothing and returns none.
std::filesystem::path summarise_cohort(const Cohort& cohort, bool force, const Tell& tell);

}  // namespace plait
