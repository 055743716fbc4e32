#include "engine/types/dtype.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <deque>
#include <limits>
#include <mutex>
#include <span>

#include <fmt/format.h>

#include "engine/support/words.h"

namespace reknit::engine {
namespace {

struct DTypeFacts {
  std::string_view name;
  Category category = Category::Unknown;
  int size = 0;
};

/// Indexed by any number that a DType can hold.
constexpr auto kDTypeFacts = [] {
  std::array<DTypeFacts, 256> table;
  table.fill({});
  const auto set = [&](DType dtype, DTypeFacts facts) {
    table[static_cast<std::size_t>(dtype)] = facts;
  };
  set(DType::Bool, {"bool", Category::Bool, 1});
  set(DType::UInt8, {"uint8", Category::Integer, 1});
  set(DType::UInt16, {"uint16", Category::Integer, 2});
  set(DType::UInt32, {"uint32", Category::Integer, 4});
  set(DType::UInt64, {"uint64", Category::Integer, 8});
  set(DType::Int8, {"int8", Category::Integer, 1});
  set(DType::Int16, {"int16", Category::Integer, 2});
  set(DType::Int32, {"int32", Category::Integer, 4});
  set(DType::Int64, {"int64", Category::Integer, 8});
  set(DType::Float8E4M3Fn, {"float8_e4m3fn", Category::Floating, 1});
  set(DType::Float8E5M2, {"float8_e5m2", Category::Floating, 1});
  set(DType::Float8E4M3FnUz, {"float8_e4m3fnuz", Category::Floating, 1});
  set(DType::Float8E5M2FnUz, {"float8_e5m2fnuz", Category::Floating, 1});
  set(DType::Float8E8M0Fnu, {"float8_e8m0fnu", Category::Floating, 1});
  set(DType::Float16, {"float16", Category::Floating, 2});
  set(DType::BFloat16, {"bfloat16", Category::Floating, 2});
  set(DType::Float32, {"float32", Category::Floating, 4});
  set(DType::Float64, {"float64", Category::Floating, 8});
  set(DType::Complex32, {"complex32", Category::Complex, 4});
  set(DType::Complex64, {"complex64", Category::Complex, 8});
  set(DType::Complex128, {"complex128", Category::Complex, 16});
  return table;
}();

constexpr auto kDTypeNames = [] {
  constexpr std::size_t kCount = [] {
    std::size_t count = kDTypeFacts.size();
    while (kDTypeFacts[count - 1].name.empty()) --count;
    return count;
  }();
  std::array<std::string_view, kCount> names;
  std::ranges::transform(std::span(kDTypeFacts).first(kCount), names.begin(), &DTypeFacts::name);
  return names;
}();

constexpr auto kLayoutNames =
    std::to_array<std::string_view>({"", "sparse_coo", "sparse_csr", "sparse_csc", "sparse_bsr",
                                     "sparse_bsc", "_mkldnn", "strided"});
constexpr auto kMemoryFormatNames = std::to_array<std::string_view>(
    {"", "contiguous_format", "channels_last", "channels_last_3d", "preserve_format"});
constexpr auto kDeviceKindNames = std::to_array<std::string_view>(
    {"cpu",  "cuda", "mkldnn", "opengl", "opencl", "ideep", "hip",
     "fpga", "maia", "xla",    "vulkan", "metal",  "xpu",   "mps",
     "meta", "hpu",  "ve",     "lazy",   "ipu",    "mtia",  "privateuseone"});

template <class Number>
std::optional<Number> whole_number(std::string_view digits) {
  return digits.starts_with('-') ? std::nullopt : parse_number<Number>(digits);
}

/// The names of an enum's values, and the prefix that makes a name for a number without one.
template <class Enum>
struct EnumNames {
  std::span<const std::string_view> names;
  std::string_view prefix;

  std::string of(Enum value) const {
    const auto number = static_cast<std::size_t>(value);
    if (number < names.size() && !names[number].empty()) return std::string(names[number]);
    return fmt::format("{}{}", prefix, number);
  }

  std::optional<Enum> find(std::string_view name) const {
    if (name.empty()) return std::nullopt;
    if (const auto found = std::ranges::find(names, name); found != names.end()) {
      return static_cast<Enum>(found - names.begin());
    }
    if (!name.starts_with(prefix)) return std::nullopt;
    const auto number = whole_number<std::uint8_t>(name.substr(prefix.size()));
    return number ? std::optional(static_cast<Enum>(*number)) : std::nullopt;
  }
};

constexpr EnumNames<DType> kDTypeSpelling{kDTypeNames, "dtype_"};
constexpr EnumNames<Layout> kLayoutSpelling{kLayoutNames, "layout_"};
constexpr EnumNames<MemoryFormat> kMemoryFormatSpelling{kMemoryFormatNames, "memory_format_"};

/// The names that private backends were given, numbered on from the built-in kinds.
class PrivateKinds {
 public:
  static PrivateKinds& get() {
    static PrivateKinds kinds;
    return kinds;
  }

  /// Absent if `name` is no word, or there is no number left.
  std::optional<std::uint8_t> intern(std::string_view name) {
    const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    if (name.empty() || !std::ranges::all_of(name, is_letter)) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    const auto position =
        static_cast<std::size_t>(std::ranges::find(names_, name) - names_.begin());
    const std::size_t kind = kDeviceKindNames.size() + position;
    if (kind > std::numeric_limits<std::uint8_t>::max()) return std::nullopt;
    if (position == names_.size()) names_.emplace_back(name);
    return static_cast<std::uint8_t>(kind);
  }

  std::string_view name_of(std::uint8_t kind) {
    const std::scoped_lock lock(mutex_);
    return names_.at(kind - kDeviceKindNames.size());
  }

 private:
  std::mutex mutex_;
  std::deque<std::string> names_;
};

/// A device of this kind, with the index that `name` has after its colon.
std::optional<Device> with_index(std::uint8_t kind, std::string_view name) {
  const std::size_t colon = name.find(':');
  if (colon == std::string_view::npos) return Device{kind};
  const auto number = whole_number<std::int16_t>(name.substr(colon + 1));
  return number ? std::optional(Device{kind, *number}) : std::nullopt;
}

bool never_promotes(DType dtype) {
  return category(dtype) == Category::Unknown ||
         (category(dtype) == Category::Floating && element_size(dtype) == 1);
}

bool is_wide_unsigned(DType dtype) {
  return dtype == DType::UInt16 || dtype == DType::UInt32 || dtype == DType::UInt64;
}

/// The complex dtype whose parts can hold a floating one.
DType complex_holding(DType floating) {
  if (floating == DType::Float16) return DType::Complex32;
  return floating == DType::Float64 ? DType::Complex128 : DType::Complex64;
}

}  // namespace

Category category(DType dtype) { return kDTypeFacts[static_cast<std::size_t>(dtype)].category; }
int element_size(DType dtype) { return kDTypeFacts[static_cast<std::size_t>(dtype)].size; }

std::int64_t least_integer(DType dtype) {
  return dtype >= DType::Int8 && dtype <= DType::Int64 ? -greatest_integer(dtype) - 1 : 0;
}

std::int64_t greatest_integer(DType dtype) {
  if (dtype == DType::Bool) return 1;
  const bool is_signed = dtype >= DType::Int8 && dtype <= DType::Int64;
  const int digits = std::min((8 * element_size(dtype)) - (is_signed ? 1 : 0), 63);
  return static_cast<std::int64_t>((std::uint64_t{1} << static_cast<unsigned>(digits)) - 1);
}

std::optional<DType> promote(DType a, DType b) {
  if (a == b) return a;
  if (never_promotes(a) || never_promotes(b)) return std::nullopt;
  if (category(a) < category(b)) std::swap(a, b);
  if (is_wide_unsigned(a) || is_wide_unsigned(b)) {
    return category(a) == Category::Floating ? std::optional(a) : std::nullopt;
  }
  if (category(a) == Category::Complex && category(b) == Category::Floating) b = complex_holding(b);
  if (a == b || category(a) != category(b)) return a;
  if (element_size(a) != element_size(b)) return element_size(a) > element_size(b) ? a : b;
  // Neither of uint8 and int8 holds the other, nor of float16 and bfloat16.
  return category(a) == Category::Integer ? DType::Int16 : DType::Float32;
}

void ResultType::add(DType dtype, Standing standing) {
  std::optional<DType>& joint = joint_.at(static_cast<std::size_t>(standing));
  joint = promote(joint.value_or(dtype), dtype);
}

DType ResultType::dtype() const {
  DType lower = DType::Bool;
  for (const std::optional<DType> higher : joint_) {
    if (!higher) continue;
    if (category(lower) <= category(*higher)) {
      lower = *higher;
    } else if (category(*higher) == Category::Floating) {
      lower = promote(*higher, DType::Complex32).value_or(lower);
    }
  }
  return lower;
}

std::string name_of(DType dtype) { return kDTypeSpelling.of(dtype); }
std::string name_of(Layout layout) { return kLayoutSpelling.of(layout); }
std::string name_of(MemoryFormat format) { return kMemoryFormatSpelling.of(format); }

std::optional<DType> dtype_named(std::string_view name) { return kDTypeSpelling.find(name); }
std::optional<Layout> layout_named(std::string_view name) { return kLayoutSpelling.find(name); }
std::optional<MemoryFormat> memory_format_named(std::string_view name) {
  return kMemoryFormatSpelling.find(name);
}

std::optional<Device> Device::named(std::string_view name) {
  const auto* found = std::ranges::find(kDeviceKindNames, name.substr(0, name.find(':')));
  if (found == kDeviceKindNames.end()) return std::nullopt;
  return with_index(static_cast<std::uint8_t>(found - kDeviceKindNames.begin()), name);
}

std::optional<Device> Device::of_any_backend(std::string_view name) {
  const std::string_view type = name.substr(0, name.find(':'));
  if (named(type)) return named(name);
  const std::optional<std::uint8_t> kind = PrivateKinds::get().intern(type);
  return kind ? with_index(*kind, name) : std::nullopt;
}

std::string_view Device::kind_name() const {
  return kind < kDeviceKindNames.size() ? kDeviceKindNames[kind]
                                        : PrivateKinds::get().name_of(kind);
}

std::string name_of(Device device) {
  if (device.index < 0) return std::string(device.kind_name());
  return fmt::format("{}:{}", device.kind_name(), device.index);
}

}  // namespace reknit::engine
