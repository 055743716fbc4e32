#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace reknit::engine {

// The three enums are numbered as export archives number them, which is not as c10 does.

enum class DType : std::uint8_t {
  UInt8 = 1,
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  Float32,
  Float64,
  Complex32,
  Complex64,
  Complex128,
  Bool,
  BFloat16,
  UInt16 = 28,
  Float8E4M3Fn,
  Float8E5M2,
  Float8E4M3FnUz,
  Float8E5M2FnUz,
  Float8E8M0Fnu,
  UInt32,
  UInt64,
};

enum class Layout : std::uint8_t { Coo = 1, Csr, Csc, Bsr, Bsc, Mkldnn, Strided };

enum class MemoryFormat : std::uint8_t { Contiguous = 1, ChannelsLast, ChannelsLast3d, Preserve };

/// In the order in which they win a promotion.
enum class Category : std::uint8_t { Bool, Integer, Floating, Complex, Unknown };

Category category(DType dtype);
/// Bytes in an element; 0 for a dtype that is newer than this table.
int element_size(DType dtype);
/// Whether it is one of the real dtypes that PyTorch's arithmetic covers in full: bool, uint8, the
/// signed integers, float16, bfloat16, float32 and float64.
constexpr bool is_ordinary(DType dtype) {
  return (dtype >= DType::UInt8 && dtype <= DType::Float64) || dtype == DType::Bool ||
         dtype == DType::BFloat16;
}
/// Of an integer dtype, as far as 64 signed bits reach.
std::int64_t least_integer(DType dtype);
std::int64_t greatest_integer(DType dtype);
/// `torch.promote_types`; absent where PyTorch refuses.
std::optional<DType> promote(DType a, DType b);

/// `torch.result_type`, of operands whose dtypes PyTorch can promote.
class ResultType {
 public:
  /// An operand counts only if its category is above that of all that have a higher standing.
  enum class Standing : std::uint8_t { Number, NoDimensions, Dimensions };

  void add(DType dtype, Standing standing);
  DType dtype() const;

 private:
  std::array<std::optional<DType>, 3> joint_;
};

/// The names that follow `torch.`: `float32`, `strided`, `channels_last`. A number that is newer
/// than this table is named like `dtype_40`.
std::string name_of(DType dtype);
std::string name_of(Layout layout);
std::string name_of(MemoryFormat format);
std::optional<DType> dtype_named(std::string_view name);
std::optional<Layout> layout_named(std::string_view name);
std::optional<MemoryFormat> memory_format_named(std::string_view name);

struct Device {
  std::uint8_t kind = 0;    // A position in PyTorch's list of device types, where the CPU is first.
  std::int16_t index = -1;  // -1 if none is given.

  /// From `cpu`, `cuda:0` and the like.
  static std::optional<Device> named(std::string_view name);
  /// The same where `name` is sure to be a device's. A private backend may take any name, such as
  /// `npu`, and such kinds follow PyTorch's for the life of the process.
  static std::optional<Device> of_any_backend(std::string_view name);

  std::string_view kind_name() const;
  bool is_cpu() const { return kind == 0; }
  bool operator==(const Device&) const = default;
};

std::string name_of(Device device);

}  // namespace reknit::engine
