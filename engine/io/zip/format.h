#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

// What the reader and the writer share of the zip format.

namespace reknit::engine::zip {

static_assert(std::endian::native == std::endian::little, "fields are copied as they lie");

constexpr std::uint32_t kLocalHeader = 0x04034B50;
constexpr std::uint32_t kCentralHeader = 0x02014B50;
constexpr std::uint32_t kEnd = 0x06054B50;
constexpr std::uint32_t kEnd64 = 0x06064B50;
constexpr std::uint32_t kEnd64Locator = 0x07064B50;

constexpr std::size_t kLocalHeaderSize = 30;
constexpr std::size_t kCentralHeaderSize = 46;
constexpr std::size_t kEndSize = 22;
constexpr std::size_t kEnd64Size = 56;
constexpr std::size_t kEnd64LocatorSize = 20;

constexpr std::uint16_t kStored = 0;
constexpr std::uint16_t kDeflated = 8;

constexpr std::uint16_t kZip64Field = 1;
/// In a field of their width, these say that the number is in the zip64 record.
constexpr std::uint16_t kMax16 = 0xFFFF;
constexpr std::uint32_t kMax32 = 0xFFFFFFFF;

struct Entry {
  std::string_view name;
  std::string_view data;   // As it lies in the archive.
  std::uint64_t size = 0;  // Once inflated.
  std::uint32_t crc = 0;
  bool deflated = false;
};

}  // namespace reknit::engine::zip
