#include "engine/support/mapped_file.h"

#include <array>
#include <cerrno>
#include <functional>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace reknit::engine {

MappedFile::MappedFile(const std::filesystem::path& path) : file_(path, O_RDONLY) {
  if (!load()) file_.fail();
}

MappedFile::~MappedFile() {
  if (mapping_ != nullptr) ::munmap(mapping_, text_.size());
}

bool MappedFile::maps(std::string_view part) const {
  const std::less_equal<> ordered;
  return mapping_ != nullptr && ordered(text_.data(), part.data()) &&
         ordered(part.data() + part.size(), text_.data() + text_.size());
}

/// Leaves the cause of a failure in `errno`.
bool MappedFile::load() {
  const struct stat& status = file_.status();
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    const auto size = static_cast<std::size_t>(status.st_size);
    void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor(), 0);
    if (start == MAP_FAILED) return false;
    mapping_ = start;
    text_ = {static_cast<const char*>(start), size};
    return true;
  }

  constexpr std::size_t kLongestStream = std::size_t{1} << 30U;
  std::array<char, 1U << 16U> block{};
  while (copy_.size() <= kLongestStream) {
    const ssize_t count = ::read(descriptor(), block.data(), block.size());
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
