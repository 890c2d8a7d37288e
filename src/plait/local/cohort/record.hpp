// The sidecar of a scan's maps, which is also how a cohort knows what it has done.
#pragma once

#include <nlohmann/json.hpp>

#include "plait/local/cohort/cohort.hpp"

namespace plait::local {

using Json = nlohmann::ordered_json;

/// Such as FOLDER/STEM_stat-reho_desc-zscore_boldmap.nii.gz, with no description if that is empty.
std::filesystem::path cohort_file(const Cohort& cohort, const std::filesystem::path& stem,
                                  const std::string& description, const std::string& ending);

/// An empty object unless the file is a JSON object.
Json read_json(const std::filesystem::path& path);
/// An empty object unless a cohort wrote the file.
Json read_record(const std::filesystem::path& path);
void write_json(const std::filesystem::path& path, const Json& json);

/// A record with the cohort's version and options, and no results.
Json blank_record(const Cohort& cohort);
bool has_same_options(const Json& record, const Json& other);

/// Throws io::FileError for the first of the files that exists.
void refuse_if_taken(const std::vector<std::filesystem::path>& files);

}  // namespace plait::local
