#include "engine/io/zip/reader.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include <fmt/format.h>
#include <libdeflate.h>

#include "reknit/error.h"

namespace reknit::engine::zip {
namespace {

// A stored entry is followed by at least its own header in the directory, and the end record.
static_assert(kCentralHeaderSize + kEndSize >= Reader::kPadding);

/// An entry may inflate to this size, and beyond it by a factor.
constexpr std::uint64_t kFreeInflation = std::uint64_t{64} << 20U;

/// Graphs reach about 50, and deflate itself no more than 1032.
constexpr std::uint64_t most_inflation(Content kind) {
  return kind == Content::Tensors ? 1032 : 256;
}

/// Reads fields from a part of an archive, and never past that part's end.
class Fields {
 public:
  Fields(std::string_view bytes, const std::string& archive) : rest_(bytes), archive_(&archive) {}

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) fail("a header or an entry reaches past its bounds");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  template <class T>
  T get() {
    T value = 0;
    const std::string_view bytes = take(sizeof(T));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }
  Fields part(std::uint64_t count) { return {take(count), *archive_}; }
  Fields at(std::uint64_t offset) const {
    Fields rest = *this;
    rest.take(offset);
    return rest;
  }
  std::size_t left() const { return rest_.size(); }

  void expect(std::uint32_t signature, std::string_view what) {
    if (get<std::uint32_t>() != signature) fail(fmt::format("{} is not where it should be", what));
  }
  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: the zip archive is damaged: {}", *archive_, cause));
  }

 private:
  std::string_view rest_;
  const std::string* archive_;
};

struct Directory {
  std::uint64_t count = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
};

std::size_t find_end_record(const Fields& file) {
  for (std::size_t comment = 0; comment <= kMax16 && comment + kEndSize <= file.left(); ++comment) {
    const std::size_t start = file.left() - kEndSize - comment;
    if (file.at(start).get<std::uint32_t>() == kEnd &&
        file.at(start + kEndSize - 2).get<std::uint16_t>() <= comment) {
      return start;
    }
  }
  file.fail("its directory is missing; the file is probably cut short");
}

Directory locate_directory(const Fields& file, std::size_t end) {
  if (end >= kEnd64LocatorSize &&
      file.at(end - kEnd64LocatorSize).get<std::uint32_t>() == kEnd64Locator) {
    Fields record = file.at(file.at(end - kEnd64LocatorSize + 8).get<std::uint64_t>());
    record.expect(kEnd64, "the zip64 record");
    record.take(28);  // Its size, versions, disks, and the entries on this disk.
    return {record.get<std::uint64_t>(), record.get<std::uint64_t>(), record.get<std::uint64_t>()};
  }
  Fields record = file.at(end + 10);
  return {record.get<std::uint16_t>(), record.get<std::uint32_t>(), record.get<std::uint32_t>()};
}

/// Replaces the numbers that overflowed their fields with those in the zip64 field.
void widen(Fields extra, std::initializer_list<std::uint64_t*> numbers) {
  while (extra.left() >= 4) {
    const auto id = extra.get<std::uint16_t>();
    Fields field = extra.part(extra.get<std::uint16_t>());
    if (id != kZip64Field) continue;
    for (std::uint64_t* number : numbers) {
      if (*number == kMax32) *number = field.get<std::uint64_t>();
    }
    return;
  }
}

std::string_view data_of(Fields local, std::string_view name, std::uint64_t size) {
  local.expect(kLocalHeader, "an entry's header");
  local.take(22);  // PyTorch leaves the CRC and the sizes zero here.
  const auto name_size = local.get<std::uint16_t>();
  const auto extra_size = local.get<std::uint16_t>();
  if (local.take(name_size) != name) local.fail(fmt::format("`{}` has two names", name));
  local.take(extra_size);
  return local.take(size);
}

Entry read_entry(const Reader& reader, Fields& directory, const Fields& contents) {
  Entry entry;
  directory.expect(kCentralHeader, "the directory");
  directory.take(4);  // Versions.
  const auto flags = directory.get<std::uint16_t>();
  const auto method = directory.get<std::uint16_t>();
  directory.take(4);  // Time and date.
  entry.crc = directory.get<std::uint32_t>();
  std::uint64_t packed_size = directory.get<std::uint32_t>();
  entry.size = directory.get<std::uint32_t>();
  const auto name_size = directory.get<std::uint16_t>();
  const auto extra_size = directory.get<std::uint16_t>();
  const auto comment_size = directory.get<std::uint16_t>();
  directory.take(8);  // Disk and attributes.
  std::uint64_t offset = directory.get<std::uint32_t>();
  entry.name = directory.take(name_size);
  widen(directory.part(extra_size), {&entry.size, &packed_size, &offset});
  directory.take(comment_size);

  entry.deflated = method == kDeflated;
  if ((flags & 1U) != 0) reader.fail(entry, "the entry is encrypted");
  if (method != kStored && !entry.deflated) {
    reader.fail(entry, fmt::format("compression method {} is not supported", method));
  }
  if (!entry.deflated && packed_size != entry.size) reader.fail(entry, "the entry has two sizes");
  entry.data = data_of(contents.at(offset), entry.name, packed_size);
  return entry;
}

bool inflate(const Entry& entry, std::string& buffer) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  buffer.resize(entry.size + Reader::kPadding);
  return libdeflate_deflate_decompress(inflater.get(), entry.data.data(), entry.data.size(),
                                       buffer.data(), entry.size, nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

Reader::Reader(std::string_view bytes, std::string name) : name_(std::move(name)) {
  Fields file(bytes, name_);
  const std::size_t end = find_end_record(file);
  const Directory place = locate_directory(file, end);
  Fields body = file.part(end);
  const Fields contents = body.part(place.offset);
  Fields directory = body.part(place.size);
  if (place.count > place.size / kCentralHeaderSize) file.fail("the directory is too short");

  entries_.reserve(place.count);
  positions_.reserve(place.count);
  std::uint64_t total = 0;
  for (std::uint64_t i = 0; i < place.count; ++i) {
    const Entry entry = read_entry(*this, directory, contents);
    total += entry.data.size();
    if (total > contents.left()) file.fail("its entries overlap");
    if (entry.name.ends_with('/')) continue;
    if (!positions_.emplace(entry.name, entries_.size()).second) fail(entry, "it occurs twice");
    entries_.push_back(entry);
  }
}

const Entry* Reader::find(std::string_view name) const {
  const auto found = positions_.find(name);
  return found == positions_.end() ? nullptr : &entries_[found->second];
}

std::string_view Reader::read(const Entry& entry, std::string& buffer, Content kind) const {
  std::string_view content = entry.data;
  if (entry.deflated) {
    if (entry.size > std::max(kFreeInflation, most_inflation(kind) * entry.data.size())) {
      fail(entry, fmt::format("it would inflate from {} to {} bytes; the limit is a factor of {}",
                              entry.data.size(), entry.size, most_inflation(kind)));
    }
    try {
      if (!inflate(entry, buffer)) fail(entry, "the compressed data is damaged");
    } catch (const std::bad_alloc&) {
      fail(entry, fmt::format("there is not enough memory to inflate its {} bytes", entry.size));
    }
    content = {buffer.data(), entry.size};
  }
  if (libdeflate_crc32(0, content.data(), content.size()) != entry.crc) {
    fail(entry, "the data is damaged: its CRC does not match");
  }
  return content;
}

void Reader::fail(const Entry& entry, std::string_view cause) const {
  throw Error(fmt::format("{}: {}: {}", name_, entry.name, cause));
}

}  // namespace reknit::engine::zip
