#include "plait/io/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace plait::io {
namespace {

const char* way_out_of(int code) {
  switch (code) {
    case ENOENT:
    case ENOTDIR:
    case ELOOP:
      return "check the path";
    case ENAMETOOLONG:
      return "use a shorter name";
    case EACCES:
    case EPERM:
      return "check the permissions of the file and its folder";
    case EROFS:
      return "choose a folder that can be written";
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return "free some space or choose a folder on another disk";
    default:
      return "check the disk and try again";
  }
}

struct stat status_of(const File& file) {
  struct stat status{};
  if (::fstat(file.descriptor(), &status) != 0) throw system_failure(file.path(), "be read", errno);
  return status;
}

[[noreturn]] void refuse_unopened(const std::filesystem::path& path, int code) {
  std::error_code not_a_link;
  const auto target = std::filesystem::read_symlink(path, not_a_link);
  if (code != ENOENT || not_a_link) throw system_failure(path, "be opened", code);
  throw FileError(path, fmt::format("is a broken symlink to {}", target.string()),
                  "download the data first, for example with `datalad get` or `git annex get`");
}

}  // namespace

FileError system_failure(const std::filesystem::path& path, const std::string& action, int code) {
  return {path, fmt::format("cannot {} ({})", action, std::generic_category().message(code)),
          way_out_of(code)};
}

File File::open_input(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer. Regular files ignore it.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) refuse_unopened(path, errno);
  File file(descriptor, path);
  const struct stat status = status_of(file);
  if (S_ISDIR(status.st_mode)) throw FileError(path, "is a folder", "name a file in it");
  if (!S_ISREG(status.st_mode)) {
    throw FileError(path, "is a pipe or a device", "save the data in a file first");
  }
  if (status.st_size == 0) throw FileError(path, "is empty", fetch_again);
  return file;
}

File::File(int descriptor, std::filesystem::path path) noexcept
    : descriptor_(descriptor), path_(std::move(path)) {}

File::File(File&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  path_.swap(other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::int64_t File::size() const { return status_of(*this).st_size; }

std::int64_t File::time_written() const {
  const timespec time = status_of(*this).st_mtim;
  return time.tv_sec % 1'000'000'000 * 1'000'000'000 + time.tv_nsec;
}

std::int64_t File::read_at(std::int64_t offset, std::span<std::byte> out) const {
  std::int64_t done = 0;
  while (done < std::ssize(out)) {
    const ssize_t count = ::pread(descriptor_, &out[done], out.size() - done, offset + done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw system_failure(path_, "be read", errno);
    if (count > 0) done += count;
  }
  return done;
}

void File::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw system_failure(path_, "be written", errno);
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void File::write_at(std::int64_t offset, std::span<const std::byte> bytes) {
  std::int64_t done = 0;
  while (done < std::ssize(bytes)) {
    const ssize_t count = ::pwrite(descriptor_, &bytes[done], bytes.size() - done, offset + done);
    if (count < 0 && errno != EINTR) throw system_failure(path_, "be written", errno);
    if (count > 0) done += count;
  }
}

void File::reserve(std::int64_t bytes) {
  if (::fallocate(descriptor_, FALLOC_FL_KEEP_SIZE, 0, bytes) == 0) return;
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) {
    throw system_failure(path_, fmt::format("be given its {} bytes", bytes), errno);
  }
}

void File::flush() const {
  if (::fdatasync(descriptor_) != 0 && errno != EINVAL) {
    throw system_failure(path_, "be written", errno);
  }
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) {
    throw system_failure(path_, "be written", errno);
  }
}

}  // namespace plait::io
