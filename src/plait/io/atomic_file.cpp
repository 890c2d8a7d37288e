#include "plait/io/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "plait/io/file_name.hpp"

namespace plait::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_to_replace(const fs::path& path) {
  throw FileError(path, "already exists", "choose another name, or replace it with --force");
}

int error_of(int result) { return result == 0 ? 0 : errno; }

/// Returns an errno value, or 0. May leave `from` as a second name.
int rename_unless_taken(const fs::path& from, const fs::path& to) {
  int code = error_of(::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE));
  if (code == 0 || code == EEXIST) return code;
  // NFS lacks that flag, but its hard links are atomic.
  code = error_of(::link(from.c_str(), to.c_str()));
  if (code == 0 || code == EEXIST) return code;
  // Some FUSE and SMB mounts have neither, which leaves an instant between looking and renaming.
  return name_is_taken(to) ? EEXIST : error_of(std::rename(from.c_str(), to.c_str()));
}

TemporaryFile stage(const fs::path& path, bool force, Staging staging) {
  AtomicFile::check_target(path, force);
  return {folder_of(path), path, staging};
}

}  // namespace

void AtomicFile::check_target(const fs::path& path, bool force) {
  if (path.empty()) throw FileError("''", "the output's name is empty", "name a file");
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_directory(status)) throw FileError(path, "is a folder", "name a file in it");
  // Renaming would put a plain file in the place of /dev/null, or of a pipe.
  if (fs::is_other(status)) throw FileError(path, "is a pipe or a device", "name a plain file");
  if (!fs::status_known(status)) throw system_failure(path, "be created", error.value());

  const fs::path folder = folder_of(path);
  if (!fs::is_directory(folder, error)) {
    throw FileError(path, fmt::format("there is no folder {}", folder.string()), "create it first");
  }
  if (::faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
    throw system_failure(path, "be created", errno);
  }
  if (!force && name_is_taken(path)) refuse_to_replace(path);
}

AtomicFile::AtomicFile(const fs::path& path, bool force, Staging staging)
    : temporary_(stage(path, force, staging)), force_(force) {}

void AtomicFile::flush(Flush when) {
  if (flushed_ || (when == Flush::if_replacing && !(force_ && name_is_taken(path())))) return;
  temporary_.file().flush();
  flushed_ = true;
}

void AtomicFile::finish() {
  if (temporary_.file().descriptor() < 0) return;
  flush(Flush::if_replacing);
  temporary_.ensure_name();
  temporary_.file().close();
}

void AtomicFile::commit() {
  finish();
  const fs::path& staged = temporary_.ensure_name();
  const int code = force_ ? error_of(std::rename(staged.c_str(), path().c_str()))
                          : rename_unless_taken(staged, path());
  temporary_.remove_name();
  if (code == EEXIST) refuse_to_replace(path());
  if (code != 0) throw system_failure(path(), "be created", code);
}

void write_file(const fs::path& path, std::string_view contents, bool force, Flush when) {
  AtomicFile file(path, force);
  file.append(std::as_bytes(std::span(contents)));
  file.flush(when);
  file.commit();
}

}  // namespace plait::io
