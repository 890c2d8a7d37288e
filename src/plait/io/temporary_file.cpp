#include "plait/io/temporary_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>

namespace plait::io {
namespace {

constexpr mode_t before_umask = 0666;  // mkstemp's 0600 would hide results from the user's group

/// Short, so that it fits wherever the final name does.
std::filesystem::path hidden_name(const std::filesystem::path& folder) {
  std::random_device random;
  return folder / fmt::format(".plait-{:08x}{:08x}.tmp", random(), random());
}

/// The only path by which an unprivileged process can link an unnamed file.
std::string proc_path(const File& file) {
  return fmt::format("/proc/self/fd/{}", file.descriptor());
}

}  // namespace

TemporaryFile::TemporaryFile(const std::filesystem::path& folder,
                             const std::filesystem::path& shown_as, Staging staging)
    : folder_(folder), file_(-1, {}) {
  if (staging == Staging::unnamed_if_possible) {
    file_ = File(::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, before_umask), shown_as);
    if (file_.descriptor() >= 0 && ::access(proc_path(file_).c_str(), F_OK) == 0) return;
  }
  name_ = hidden_name(folder);
  const int descriptor = ::open(name_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, before_umask);
  if (descriptor < 0) throw system_failure(shown_as, "be created", errno);
  file_ = File(descriptor, shown_as);
}

TemporaryFile::TemporaryFile(TemporaryFile&& other) noexcept
    : folder_(std::move(other.folder_)),
      name_(std::exchange(other.name_, {})),
      file_(std::move(other.file_)) {}

TemporaryFile& TemporaryFile::operator=(TemporaryFile&& other) noexcept {
  folder_.swap(other.folder_);
  name_.swap(other.name_);
  std::swap(file_, other.file_);
  return *this;
}

const std::filesystem::path& TemporaryFile::ensure_name() {
  if (name_.empty()) {
    const std::string source = proc_path(file_);
    auto name = hidden_name(folder_);
    if (::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      throw system_failure(file_.path(), "be created", errno);
    }
    name_ = std::move(name);
  }
  return name_;
}

void TemporaryFile::remove_name() noexcept {
  if (!name_.empty()) ::unlink(name_.c_str());
  name_.clear();
}

}  // namespace plait::io
