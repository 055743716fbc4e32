#include "engine/io/zip/writer.h"

#include <algorithm>

#include <fmt/format.h>
#include <libdeflate.h>

#include "reknit/error.h"

namespace reknit::engine::zip {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::uint16_t kPaddingField = 0x4246;  // "FB", as in PyTorch's own archives.
constexpr std::uint16_t kVersion = 45;           // The first with zip64.
constexpr std::uint16_t kUtf8Names = 0x800;
constexpr std::uint16_t kFirstDate = 0x21;  // 1 January 1980.

template <class T>
void put(std::string& out, std::uint64_t number) {
  const auto field = static_cast<T>(number);
  out.append(reinterpret_cast<const char*>(&field), sizeof(T));
}

bool is_large(const Header& entry) { return std::max(entry.size, entry.packed_size) >= kMax32; }

/// The zip64 field for the numbers that overflow; nothing if none does.
std::string zip64_field(const Header& entry, std::uint64_t offset) {
  std::string numbers;
  if (is_large(entry)) {
    put<std::uint64_t>(numbers, entry.size);
    put<std::uint64_t>(numbers, entry.packed_size);
  }
  if (offset >= kMax32) put<std::uint64_t>(numbers, offset);
  if (numbers.empty()) return {};
  std::string field;
  put<std::uint16_t>(field, kZip64Field);
  put<std::uint16_t>(field, numbers.size());
  return field + numbers;
}

/// The fields that an entry's two headers have in common.
void put_description(std::string& out, const Header& entry, std::size_t extra_size) {
  put<std::uint16_t>(out, kVersion);
  put<std::uint16_t>(out, kUtf8Names);
  put<std::uint16_t>(out, entry.deflated ? kDeflated : kStored);
  put<std::uint16_t>(out, 0);
  put<std::uint16_t>(out, kFirstDate);
  put<std::uint32_t>(out, entry.crc);
  put<std::uint32_t>(out, is_large(entry) ? kMax32 : entry.packed_size);
  put<std::uint32_t>(out, is_large(entry) ? kMax32 : entry.size);
  put<std::uint16_t>(out, entry.name.size());
  put<std::uint16_t>(out, extra_size);
}

std::string local_header(const Header& entry, std::uint64_t offset) {
  std::string extra = zip64_field(entry, 0);
  const std::uint64_t unpadded = offset + kLocalHeaderSize + entry.name.size() + extra.size() + 4;
  const std::size_t padding = (kAlignment - (unpadded % kAlignment)) % kAlignment;
  put<std::uint16_t>(extra, kPaddingField);
  put<std::uint16_t>(extra, padding);
  extra.append(padding, '\0');

  std::string header;
  header.reserve(kLocalHeaderSize + entry.name.size() + extra.size());
  put<std::uint32_t>(header, kLocalHeader);
  put_description(header, entry, extra.size());
  header.append(entry.name).append(extra);
  return header;
}

}  // namespace

void Writer::add(std::string_view name, std::span<const std::string_view> pieces) {
  std::uint64_t size = 0;
  std::uint32_t crc = 0;
  for (const std::string_view piece : pieces) {
    size += piece.size();
    if (!piece.empty()) crc = libdeflate_crc32(crc, piece.data(), piece.size());
  }
  begin({name, size, size, crc});
  for (const std::string_view piece : pieces) write(piece);
}

void Writer::copy(std::string_view name, const Entry& entry, const MappedFile& source) {
  begin({name, entry.data.size(), entry.size, entry.crc, entry.deflated});
  if (!source.maps(entry.data)) return write(entry.data);
  sink_->copy(entry.data, source.descriptor(), entry.data.data() - source.text().data());
  size_ += entry.data.size();
}

void Writer::write(std::string_view bytes) {
  sink_->write(bytes);
  size_ += bytes.size();
}

void Writer::begin(const Header& entry) {
  if (entry.name.size() > kMax16) {
    throw Error(fmt::format("{:.80}...: the name is too long for a zip entry", entry.name));
  }
  const std::uint64_t offset = size_;
  write(local_header(entry, offset));

  const std::string extra = zip64_field(entry, offset);
  put<std::uint32_t>(directory_, kCentralHeader);
  put<std::uint16_t>(directory_, kVersion);
  put_description(directory_, entry, extra.size());
  directory_.append(10, '\0');  // No comment, the first disk, no attributes.
  put<std::uint32_t>(directory_, std::min<std::uint64_t>(offset, kMax32));
  directory_.append(entry.name).append(extra);
  ++count_;
}

void Writer::finish() {
  const std::uint64_t offset = size_;
  write(directory_);

  std::string end;
  put<std::uint32_t>(end, kEnd64);
  put<std::uint64_t>(end, kEnd64Size - 12);
  put<std::uint16_t>(end, kVersion);
  put<std::uint16_t>(end, kVersion);
  put<std::uint64_t>(end, 0);  // Disks.
  for (const std::uint64_t number : {count_, count_, directory_.size(), offset}) {
    put<std::uint64_t>(end, number);
  }

  put<std::uint32_t>(end, kEnd64Locator);
  put<std::uint32_t>(end, 0);
  put<std::uint64_t>(end, size_);
  put<std::uint32_t>(end, 1);

  put<std::uint32_t>(end, kEnd);
  put<std::uint32_t>(end, 0);  // Disks.
  put<std::uint16_t>(end, std::min<std::uint64_t>(count_, kMax16));
  put<std::uint16_t>(end, std::min<std::uint64_t>(count_, kMax16));
  put<std::uint32_t>(end, std::min<std::uint64_t>(directory_.size(), kMax32));
  put<std::uint32_t>(end, std::min<std::uint64_t>(offset, kMax32));
  put<std::uint16_t>(end, 0);  // No comment.
  write(end);
}

}  // namespace reknit::engine::zip
