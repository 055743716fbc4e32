#include "engine/support/output_file.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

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

/// The file that `path` leads to, which need not exist.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  for (int i = 0; i < kMostLinks; ++i) {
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

}  // namespace

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  struct stat old = {};
  const bool exists = ::stat(path_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail();
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    open_beside();
  }
  if (descriptor_ < 0) fail();
  // A file system without permissions refuses this, which does no harm.
  if (exists && !target_.empty()) ::fchmod(descriptor_, old.st_mode & ACCESSPERMS);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

/// Prefers a file without a name, which even a kill cannot leave behind.
void OutputFile::open_beside() {
  target_ = follow_links(fs::path(".") / path_);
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

void OutputFile::write(std::string_view bytes) {
  size_ += bytes.size();
  total_size() += bytes.size();
  if (buffer_.size() + bytes.size() > kBufferSize) flush();
  if (bytes.size() > kBufferSize) {
    write_through(bytes);
  } else {
    buffer_ += bytes;
  }
}

void OutputFile::copy(const MappedFile& source, std::string_view bytes) {
  constexpr std::size_t kPage = 4096;
  if (bytes.size() <= kPage || !source.maps(bytes)) {
    write(bytes);
    return;
  }
  size_ += bytes.size();
  total_size() += bytes.size();
  off_t offset = bytes.data() - source.text().data();
  const off_t end = offset + std::ssize(bytes);
  const auto left = [&] { return static_cast<std::size_t>(end - offset); };
  if (bytes.size() > kBufferSize) {
    flush();
    while (offset < end) {
      if (::copy_file_range(source.descriptor(), &offset, descriptor_, nullptr, left(), 0) <= 0)
        break;
    }
  }
  // Small pieces are quicker to write together, and the kernel declines to copy between some file
  // systems. Any real fault above shows again here.
  while (offset < end) {
    const std::size_t wanted = std::min(left(), kBufferSize);
    if (buffer_.size() + wanted > kBufferSize) flush();
    const std::size_t held = buffer_.size();
    buffer_.resize(held + wanted);
    const ssize_t count = ::pread(source.descriptor(), &buffer_[held], wanted, offset);
    if (count == 0) errno = ENODATA;
    if (count <= 0) fail();
    buffer_.resize(held + static_cast<std::size_t>(count));
    offset += count;
  }
}

/// There is no `fsync`: it guards only against a power cut, and takes many times as long as the
/// copy.
void OutputFile::commit() {
  flush();
  if (!target_.empty() && temporary_.empty()) {
    const std::string self = path_of_descriptor(descriptor_);
    temporary_ = create_beside(target_, [&](const char* name) {
      return ::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
    if (temporary_.empty()) fail();
  }
  if (::close(std::exchange(descriptor_, -1)) != 0) fail();
  if (!target_.empty() && std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
}

void OutputFile::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void OutputFile::write_through(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail();
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

void OutputFile::fail() const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(fmt::format("{}: cannot write: {}", path_.string(), cause));
}

std::uint64_t bytes_written() { return total_size(); }

void write_file(const fs::path& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

}  // namespace reknit::engine
