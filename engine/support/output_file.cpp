#include "engine/support/output_file.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include "engine/support/words.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferSize = std::size_t{1} << 18U;
constexpr mode_t kDefaultMode = 0666;

std::atomic<std::uint64_t>& total_size() {
  static std::atomic<std::uint64_t> total;
  return total;
}

/// The folder `/proc/PID/fd` that holds `path`, by whatever name. Empty if it lies in another.
fs::path descriptor_table(const fs::path& path) {
  std::error_code absent;
  const fs::path folder = fs::canonical(path.parent_path(), absent);
  return folder.native().starts_with("/proc/") && folder.filename() == "fd" ? folder : fs::path();
}

/// The descriptor of this process that `path` names, if it names one.
std::optional<int> own_descriptor(const fs::path& path) {
  std::error_code absent;
  const std::string process = fs::canonical("/proc/self", absent).native() + '/';
  if (absent || !descriptor_table(path).native().starts_with(process)) return std::nullopt;
  return parse_number<int>(path.filename().native());
}

/// The file that `path` leads to, which need not exist, or else the descriptor.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int i = 0; i < kMostLinks && descriptor_table(path).empty(); ++i) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

/// Offers names beside `target` to `create` until one is free. Empty if that fails otherwise.
template <class Create>
fs::path create_beside(const fs::path& target, const Create& create) {
  static std::atomic<unsigned> counter;
  while (true) {
    fs::path name = target.parent_path() / fmt::format(".reknit-{}-{}", ::getpid(), counter++);
    if (create(name.c_str())) return name;
    if (errno != EEXIST) return {};
  }
}

std::string path_of_descriptor(int descriptor) {
  return fmt::format("/proc/self/fd/{}", descriptor);
}

/// As far as the process may: only root can give a file away, and some file systems have no modes.
void copy_ownership(const struct stat& old, int descriptor) {
  [[maybe_unused]] const int group = ::fchown(descriptor, static_cast<uid_t>(-1), old.st_gid);
  ::fchmod(descriptor, old.st_mode & ACCESSPERMS);
  [[maybe_unused]] const int owner = ::fchown(descriptor, old.st_uid, static_cast<gid_t>(-1));
}

}  // namespace

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  const fs::path end = follow_links(fs::path(".") / path_);
  if (const std::optional<int> descriptor = own_descriptor(end)) {
    share(*descriptor);
    return;
  }
  if (::stat(path_.c_str(), &found_.emplace()) != 0) {
    if (errno != ENOENT) fail();
    found_.reset();
  }
  if (!descriptor_table(end).empty()) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  } else if (found_ && !S_ISREG(found_->st_mode)) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    target_ = end;
    open_beside();
  }
  if (descriptor_ < 0) fail();
  if (replaces_a_file()) copy_ownership(*found_, descriptor_);
}

OutputFile::OutputFile(int descriptor, std::string name) : path_(std::move(name)) {
  share(descriptor);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
  if (!earlier_.empty()) ::unlink(earlier_.c_str());
}

/// A duplicate writes where the descriptor stands, which opening its name anew would not.
void OutputFile::share(int descriptor) {
  // One that closes on `exec` was not inherited: the number is that of a file of our own.
  if (::fcntl(descriptor, F_GETFD) != 0 || (::fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
    errno = EBADF;
    fail();
  }
  if (::fstat(descriptor, &found_.emplace()) != 0) fail();
  descriptor_ = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (descriptor_ < 0) fail();
}

/// Prefers a file without a name, which even a kill cannot leave behind.
void OutputFile::open_beside() {
  descriptor_ =
      ::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kDefaultMode);
  if (descriptor_ >= 0) {
    if (::access(path_of_descriptor(descriptor_).c_str(), F_OK) == 0) return;
    ::close(descriptor_);
  }
  temporary_ = create_beside(target_, [&](const char* name) {
    descriptor_ = ::open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kDefaultMode);
    return descriptor_ >= 0;
  });
}

bool OutputFile::is_terminal() const { return ::isatty(descriptor_) != 0; }

bool OutputFile::leads_to(const struct stat& file) const {
  return found_ && same_file(*found_, file);
}

bool OutputFile::leads_to(const fs::path& file) const {
  struct stat status = {};
  return ::stat(file.c_str(), &status) == 0 && leads_to(status);
}

bool OutputFile::collides_with(const OutputFile& other) const {
  // A terminal or `/dev/null` keeps nothing that could be spoilt.
  if (found_) return !S_ISCHR(found_->st_mode) && other.leads_to(*found_);
  std::error_code absent;
  return target_.filename() == other.target_.filename() &&
         fs::equivalent(target_.parent_path(), other.target_.parent_path(), absent);
}

void OutputFile::write(std::string_view bytes) {
  total_size() += bytes.size();
  while (!bytes.empty()) {
    const std::span<char> free = room();
    if (held_ == 0 && bytes.size() > kBufferSize) return write_through(bytes);
    const std::size_t count = bytes.copy(free.data(), free.size());
    held_ += count;
    bytes.remove_prefix(count);
  }
}

void OutputFile::copy(std::string_view bytes, int descriptor, std::int64_t offset) {
  constexpr std::size_t kPage = 4096;
  if (bytes.size() <= kPage) {
    write(bytes);
    return;
  }
  total_size() += bytes.size();
  const off_t end = offset + std::ssize(bytes);
  const auto left = [&] { return static_cast<std::size_t>(end - offset); };
  if (bytes.size() > kBufferSize) {
    flush();
    while (offset < end) {
      if (::copy_file_range(descriptor, &offset, descriptor_, nullptr, left(), 0) <= 0) break;
    }
  }
  // Small pieces are quicker to write together, and the kernel declines to copy between some file
  // systems. Any real fault above shows again here.
  while (offset < end) {
    const std::span<char> free = room();
    const ssize_t count = ::pread(descriptor, free.data(), std::min(left(), free.size()), offset);
    if (count == 0) errno = ENODATA;
    if (count <= 0) fail();
    held_ += static_cast<std::size_t>(count);
    offset += count;
  }
}

/// There is no `fsync`: it guards only against a power cut, and takes many times as long as the
/// copy.
void OutputFile::close() {
  if (descriptor_ < 0) return;
  flush();
  if (!is_stream() && temporary_.empty()) {
    const std::string self = path_of_descriptor(descriptor_);
    temporary_ = create_beside(target_, [&](const char* name) {
      return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
    if (temporary_.empty()) fail();
  }
  if (::close(std::exchange(descriptor_, -1)) != 0) fail();
}

void OutputFile::commit() {
  close();
  if (!is_stream() && std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::commit_together(std::span<OutputFile* const> files) {
  for (OutputFile* file : files) file->close();
  // Even a rename can fail: in a sticky folder, say, or over a mount point.
  std::size_t done = 0;
  try {
    for (; done < files.size(); ++done) {
      if (done + 1 < files.size()) files[done]->keep_earlier();
      files[done]->commit();
    }
  } catch (const Error&) {
    while (done > 0) files[--done]->take_back();
    throw;
  }
}

/// Leaves `earlier_` empty on a file system without hard links.
void OutputFile::keep_earlier() {
  if (!replaces_a_file()) return;
  earlier_ =
      create_beside(target_, [&](const char* name) { return ::link(target_.c_str(), name) == 0; });
}

void OutputFile::take_back() {
  if (!found_) ::unlink(target_.c_str());
  // If this fails, the earlier file at least stays under its other name.
  if (!earlier_.empty())
    static_cast<void>(std::rename(std::exchange(earlier_, {}).c_str(), target_.c_str()));
}

/// The buffer goes out only when it is full: the kernel caches whole, aligned blocks in large
/// pages.
std::span<char> OutputFile::room() {
  if (!buffer_) buffer_ = std::make_unique_for_overwrite<char[]>(kBufferSize);
  if (held_ == kBufferSize) flush();
  return {buffer_.get() + held_, kBufferSize - held_};
}

void OutputFile::flush() { write_through({buffer_.get(), std::exchange(held_, 0)}); }

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {  // An inherited descriptor may be one that does not block.
      pollfd room = {.fd = descriptor_, .events = POLLOUT};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      fail();
    }
  }
}

void OutputFile::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(fmt::format("{}: cannot write: {}", path_.string(), cause));
}

std::uint64_t bytes_written() { return total_size(); }

}  // namespace reknit::engine
