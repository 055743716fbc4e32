#include "engine/support/mapped_file.h"

#include <array>
#include <cerrno>
#include <functional>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reknit/error.h"

namespace reknit::engine {

MappedFile::MappedFile(const std::filesystem::path& path)
    : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ >= 0 && load()) return;
  const std::string cause = std::generic_category().message(errno);
  if (descriptor_ >= 0) ::close(descriptor_);
  throw Error(fmt::format("{}: cannot read: {}", path.string(), cause));
}

MappedFile::~MappedFile() {
  if (mapping_ != nullptr) ::munmap(mapping_, text_.size());
  ::close(descriptor_);
}

bool MappedFile::maps(std::string_view part) const {
  const std::less_equal<> ordered;
  return mapping_ != nullptr && ordered(text_.data(), part.data()) &&
         ordered(part.data() + part.size(), text_.data() + text_.size());
}

/// Leaves the cause of a failure in `errno`.
bool MappedFile::load() {
  struct stat status = {};
  if (::fstat(descriptor_, &status) != 0) return false;
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    const auto size = static_cast<std::size_t>(status.st_size);
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor_, 0);
    if (start == MAP_FAILED) return false;
    mapping_ = start;
    text_ = {static_cast<const char*>(start), size};
    return true;
  }

  constexpr std::size_t kLongestStream = std::size_t{1} << 30U;
  std::array<char, 1U << 16U> block{};
  while (copy_.size() <= kLongestStream) {
    const ssize_t count = ::read(descriptor_, block.data(), block.size());
    if (count > 0) {
      copy_.append(block.data(), static_cast<std::size_t>(count));
    } else if (count == 0 || errno != EINTR) {
      text_ = copy_;
      return count == 0;
    }
  }
  errno = EFBIG;
  return false;
}

}  // namespace reknit::engine
