// The text of boxes and errors.
#include <fmt/format.h>

#include "plait/runtime/box.hpp"
#include "plait/runtime/errors.hpp"

namespace plait {
namespace {

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    return known.what();
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

}  // namespace

std::string to_string(const Box& box) {
  int axes = max_axes;
  while (axes > 1 && box[axes - 1] == Range{0, 1}) --axes;
  std::string text;
  for (int axis = 0; axis < axes; ++axis) {
    text += fmt::format("{}[{}, {})", axis > 0 ? " x " : "", box[axis].begin, box[axis].end);
  }
  return text;
}

TaskError::TaskError(const std::string& task, std::exception_ptr cause)
    : Error(fmt::format("task '{}' failed: {}", task, message_of(cause))),
      task_(task),
      cause_(std::move(cause)) {}

}  // namespace plait
