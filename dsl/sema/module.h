#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dsl/ir/expr.h"
#include "dsl/syntax/syntax.h"
#include "engine/types/datum.h"

namespace reknit::dsl {

struct Module;

/// A `def`, `extern def`, `pattern`, `ops` group or `option`.
struct Entity {
  const syntax::Declaration* declaration = nullptr;
  const Module* module = nullptr;
  engine::Datum value;  // Of an option; or the host's function.

  bool is(syntax::Declaration::Kind kind) const { return declaration->kind == kind; }
  Place place() const;
  /// `set.name`
  std::string qualified_name() const;
};

struct DeclaredOp {
  const engine::Op* op = nullptr;
  Place place;
};

/// A name, and where what it means is defined.
struct Reference {
  Place name;
  Place definition;
};
/// By the name's file and offset.
using References = std::map<std::pair<const Source*, std::uint32_t>, Reference>;

/// One file, and what its names mean: its own definitions and those that it imports.
struct Module {
  syntax::File file;
  std::string set;
  bool is_shipped = false;
  std::map<std::string, Entity, std::less<>> entities;
  std::multimap<std::string_view, DeclaredOp> ops;  // By `Op::base`.

  const Entity* find(std::string_view name) const {
    const auto found = entities.find(name);
    return found == entities.end() ? nullptr : &found->second;
  }
  const DeclaredOp* find(const engine::Op& op) const {
    for (auto [entry, end] = ops.equal_range(op.base); entry != end; ++entry) {
      if (entry->second.op == &op) return &entry->second;
    }
    return nullptr;
  }
};

inline Place Entity::place() const { return {module->file.source.get(), declaration->name.span}; }
inline std::string Entity::qualified_name() const {
  return module->set + "." + declaration->name.text;
}

/// The value of a literal, an option, a name such as `float32`, or a list of those.
std::optional<engine::Datum> constant_of(const syntax::Expr& expr, const Module& module,
                                         engine::Arena& arena);

/// Reads the value of `--set name=text` as a thing like the option's `default_value`. A string
/// needs no quotes, a list of strings needs only commas, and a bool may be in lower case. Throws
/// Error.
engine::Datum parse_setting(const std::string& name, const std::string& text,
                            const engine::Datum& default_value, engine::Arena& arena);

}  // namespace reknit::dsl
