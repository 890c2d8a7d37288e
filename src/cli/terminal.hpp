// Messages, the progress line and Ctrl-C.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace plait::cli {

/// With control characters replaced, so that a file's name cannot steer the terminal.
std::string printable(std::string_view text);

/// Prints "plait: message" as one line on stderr.
void say(std::string_view message) noexcept;

struct Interrupted {
  int signal;
};

/// Shows progress if stderr is a terminal. From its first report on, a request to stop makes the
/// next report throw Interrupted; a second request ends the process at once.
class ProgressLine {
 public:
  explicit ProgressLine(bool quiet);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void report(const char* stage, double share);

 private:
  bool visible_;
  bool listening_ = false;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace plait::cli
