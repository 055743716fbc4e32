#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dsl/source/source.h"
#include "engine/ops/op.h"

// Which op a call in a graph means. The reader and the printer both ask here, so they agree.

namespace reknit::engine::text {

/// As schemas write them, in the order of SchemaType::Base.
inline constexpr auto kSchemaBases =
    std::to_array<std::string_view>({"Tensor", "int", "float", "bool", "Scalar", "str",
                                     "ScalarType", "Layout", "MemoryFormat", "Device", "Any"});

inline std::string_view schema_base_name(SchemaType::Base base) {
  return kSchemaBases.at(static_cast<std::size_t>(base));
}

/// Arguments as a call spells them.
struct Spelled {
  std::vector<Datum> data;                 // The positional ones come first.
  std::vector<std::string_view> keywords;  // Of the others.
  std::vector<dsl::Span> spans;            // For each datum, if the call was read.
  /// The positions of the arguments that are written like `int[]`, and their types.
  std::vector<std::pair<std::size_t, SchemaType>> empty_lists;

  std::size_t positional() const { return data.size() - keywords.size(); }
};

/// Gives each parameter its argument or its default. Returns whether the call fits the op.
bool bind(const Op& op, const Spelled& call, std::vector<Datum>& arguments);

/// Why `bind` fails, and which of `call.data` is to blame, if one is.
struct Misfit {
  std::string reason;
  std::optional<std::size_t> argument;
};
Misfit explain_misfit(const Op& op, const Spelled& call);

class Overloads {
 public:
  /// A declared op hides the table's ops of its name. Ops are declared before any is looked up.
  void declare(const Op& op) { declared_.push_back(&op); }
  std::span<const Op* const> declared() const { return declared_; }

  /// For `add`, `add.Tensor`, `mylib.op` or `mylib.op.overload`; in the order of preference.
  std::span<const Op* const> named(const std::string& name);
  /// The first of those that fits, with its `arguments`; or null.
  const Op* choose(const std::string& name, const Spelled& call, std::vector<Datum>& arguments);

 private:
  std::vector<const Op*> look_up(std::string_view space, std::string_view base,
                                 std::string_view overload) const;

  std::vector<const Op*> declared_;
  std::map<std::string, std::vector<const Op*>> cache_;
};

}  // namespace reknit::engine::text
