#include "plait/local/cohort/record.hpp"

#include <fmt/format.h>

#include <fstream>

#include "plait/io/atomic_file.hpp"
#include "plait/io/file_name.hpp"

namespace plait::local {

namespace fs = std::filesystem;

fs::path cohort_file(const Cohort& cohort, const fs::path& stem, const std::string& description,
                     const std::string& ending) {
  return cohort.folder /
         fmt::format("{}{}stat-{}_{}{}", stem.string(), stem.empty() ? "" : "_", cohort.statistic,
                     description.empty() ? "" : "desc-" + description + "_", ending);
}

Json read_json(const fs::path& path) {
  Json json = fs::is_regular_file(path) ? Json::parse(std::ifstream(path), nullptr, false) : Json();
  return json.is_object() ? json : Json::object();
}

Json read_record(const fs::path& path) {
  Json json = read_json(path);
  return json.contains("PlaitStatus") ? json : Json::object();
}

void write_json(const fs::path& path, const Json& json) {
  io::write_file(path, json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n', true);
}

Json blank_record(const Cohort& cohort) {
  const Json whole = Json::parse(sidecar_json(cohort.pattern, {}));
  return {{"PlaitStatus", "unfinished"},
          {"GeneratedBy", whole["GeneratedBy"]},
          {"Options", whole["Options"]}};
}

bool has_same_options(const Json& record, const Json& other) {
  const auto same = [&](const char* key) {
    return record.value(key, Json()) == other.value(key, Json());
  };
  return same("GeneratedBy") && same("Options");
}

void refuse_if_taken(const std::vector<std::filesystem::path>& files) {
  if (const auto taken = std::ranges::find_if(files, io::name_is_taken); taken != files.end()) {
    throw io::FileError(*taken, "already exists, and no cohort of plait's wrote it",
                        "choose another folder, or replace it with --force");
  }
}

}  // namespace plait::local
