#include "engine/support/input_file.h"

#include <cerrno>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "reknit/error.h"

namespace reknit::engine {
namespace {

bool same_time(const timespec& a, const timespec& b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool same_attributes(const struct stat& a, const struct stat& b) {
  return a.st_nlink == b.st_nlink && a.st_mode == b.st_mode && a.st_uid == b.st_uid &&
         a.st_gid == b.st_gid;
}

}  // namespace

InputFile::InputFile(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC)) {
  if (descriptor_ < 0) fail();
  if (::fstat(descriptor_, &status_) == 0) return;
  ::close(descriptor_);
  fail();
}

InputFile::~InputFile() { ::close(descriptor_); }

bool InputFile::is_in_place() const noexcept {
  struct stat named = {};
  return ::stat(path_.c_str(), &named) == 0 && same_file(named, status_);
}

bool InputFile::has_changed() const noexcept {
  if (!S_ISREG(status_.st_mode)) return false;
  struct stat now = {};
  if (::fstat(descriptor_, &now) != 0) return true;
  if (now.st_size != status_.st_size || !same_time(now.st_mtim, status_.st_mtim)) return true;
  // A writer may put the old time back, as `cp -p` can. The inode's own time then moves, and
  // neither a new name nor a new attribute accounts for it.
  return !same_time(now.st_ctim, status_.st_ctim) && same_attributes(now, status_) && is_in_place();
}

void InputFile::require_unchanged() const {
  if (has_changed()) throw Error(changed_message(path_));
}

void InputFile::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(fmt::format("{}: cannot read: {}", path_.string(), cause));
}

std::string changed_message(const std::filesystem::path& path) {
  return fmt::format("{}: the file changed while it was in use", path.string());
}

}  // namespace reknit::engine
