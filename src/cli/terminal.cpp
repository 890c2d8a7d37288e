#include "cli/terminal.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <utility>

namespace plait::cli {
namespace {

constexpr auto redraw_interval = std::chrono::milliseconds(100);

std::atomic<int> received_signal = 0;

void listen_for_stop() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = [](int number) { received_signal = number; };
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

char printable(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c; }

}  // namespace

std::string printable(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = printable(c);
  return result;
}

void say(std::string_view message) noexcept {
  try {
    fmt::print(stderr, "plait: {}\n", printable(message));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nowhere is left to tell
  }
}

ProgressLine::ProgressLine(bool quiet)
    : visible_(!quiet && isatty(STDERR_FILENO) != 0),
      next_draw_(std::chrono::steady_clock::now() + redraw_interval) {}

ProgressLine::~ProgressLine() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressLine::report(const char* stage, double share) {
  if (!std::exchange(listening_, true)) listen_for_stop();
  if (const int signal = received_signal; signal != 0) throw Interrupted{signal};
  const auto now = std::chrono::steady_clock::now();
  if (!visible_ || now < next_draw_) return;
  constexpr int width = 30;
  const std::string bar(static_cast<int>(std::clamp(share, 0.0, 1.0) * width), '#');
  fmt::print(stderr, "\r{:<9} [{:<{}}] {:3.0f}%", stage, bar, width, 100 * share);
  drawn_ = true;
  next_draw_ = now + redraw_interval;
}

}  // namespace plait::cli
