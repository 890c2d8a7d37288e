// From a call's keywords to a job.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <set>

#include "plait/local/jobs/analyses.hpp"

namespace plait::python {

namespace nb = nanobind;

class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  /// Leaves `value` as it is if the keyword is absent or None.
  template <class T>
  bool take(const char* name, T& value) {
    known_.insert(name);
    if (!given_.contains(name) || given_[name].is_none()) return false;
    if (nb::try_cast(given_[name], value)) return true;
    throw nb::type_error(
        (std::string(name) + " cannot be " + nb::repr(given_[name]).c_str()).c_str());
  }

  template <class T>
  std::optional<T> get(const char* name) {
    T value{};
    return take(name, value) ? std::optional(value) : std::nullopt;
  }

  template <class T>
  bool choose(const char* name, T& value,
              const std::vector<std::pair<std::string, std::type_identity_t<T>>>& choices) {
    const auto word = get<std::string>(name);
    if (!word) return false;
    std::string words;
    for (const auto& [choice, meaning] : choices) {
      words += (words.empty() ? "" : ", ") + choice;
      if (choice != *word) continue;
      value = meaning;
      return true;
    }
    throw std::invalid_argument(std::string(name) + " must be one of " + words + ", not '" + *word +
                                "'");
  }

  /// Throws if a keyword was given that nothing took.
  void finish(const std::string& function) const;

 private:
  nb::dict given_;
  std::set<std::string> known_;
};

std::optional<Shape> take_shape(Keywords& keywords);

/// The analysis with this name, ready to run. Its main result is named "main".
std::function<RunSummary(const RunOptions&)> take_job(const std::string& name, Keywords& keywords);

}  // namespace plait::python
