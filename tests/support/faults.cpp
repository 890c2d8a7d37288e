// A library to preload, which makes one of a program's calls on files go wrong.
//
// FAULT_AT=N counts the calls that change a folder or a file, and FAULT says what the Nth does:
//   kill    the process dies before it
//   full    it and all later ones that need room fail with ENOSPC
// With FAULT=flush it counts flushes alone, and the process dies before the Nth.
// With FAULT=stop it counts reads instead, and the process stops until it is sent SIGCONT.
// With FAULT=threads it counts new threads, and from the Nth on they are refused.
#include <dlfcn.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

enum class Call { reads, needs_room, flushes, needs_none, starts_thread };

bool fails(Call call) {
  static std::atomic<long> count = 0;
  static const std::string_view fault = std::getenv("FAULT");
  static const long chosen = std::strtol(std::getenv("FAULT_AT"), nullptr, 10);
  if ((fault == "stop") != (call == Call::reads)) return false;
  if ((fault == "threads") != (call == Call::starts_thread)) return false;
  if (fault == "flush" && call != Call::flushes) return false;
  const long number = ++count;
  if ((fault == "kill" || fault == "flush") && number == chosen) std::raise(SIGKILL);
  if (fault == "stop" && number == chosen) std::raise(SIGSTOP);
  return number >= chosen && (fault == "threads" || (fault == "full" && call != Call::needs_none));
}

template <class Result, class... Arguments>
Result pass_on(const char* name, Call call, Arguments... arguments) {
  if (fails(call)) {
    errno = ENOSPC;
    return call == Call::starts_thread ? EAGAIN : -1;
  }
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

// Each has another name here, so that it cannot clash with the C library's declaration.
#define INTERCEPT(Result, name, call, parameters, ...)      \
  extern "C" Result faulty_##name parameters asm(#name);    \
  extern "C" Result faulty_##name parameters {              \
    return pass_on<Result>(#name, Call::call, __VA_ARGS__); \
  }

using Text = const char*;
INTERCEPT(ssize_t, pread, reads, (int a, void* b, size_t c, off_t d), a, b, c, d)
INTERCEPT(ssize_t, write, needs_room, (int a, Text b, size_t c), a, b, c)
INTERCEPT(ssize_t, pwrite, needs_room, (int a, Text b, size_t c, off_t d), a, b, c, d)
INTERCEPT(int, fallocate, needs_room, (int a, int b, off_t c, off_t d), a, b, c, d)
INTERCEPT(int, fdatasync, flushes, (int a), a)
INTERCEPT(int, mkdir, needs_room, (Text a, mode_t b), a, b)
INTERCEPT(int, linkat, needs_room, (int a, Text b, int c, Text d, int e), a, b, c, d, e)
INTERCEPT(int, rename, needs_none, (Text a, Text b), a, b)
INTERCEPT(int, renameat2, needs_none, (int a, Text b, int c, Text d, unsigned e), a, b, c, d, e)
INTERCEPT(int, unlinkat, needs_none, (int a, Text b, int c), a, b, c)
INTERCEPT(int, remove, needs_none, (Text a), a)
INTERCEPT(int, pthread_create, starts_thread, (void* a, void* b, void* c, void* d), a, b, c, d)
