#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dsl/ir/builtins.h"
#include "dsl/sema/module.h"
#include "engine/tools/lsp/tokens.h"

namespace reknit::engine::lsp {

/// What a name stands for.
struct Meaning {
  enum class Role : std::uint8_t {
    Unknown,
    Variable,
    Parameter,
    Argument,  // A keyword in a call. The rest is about the callee.
    Helper,
    Group,
    Option,
    Rule,
    Graph,
    Op,
    Namespace,
    Builtin,
    Attribute,
    Constant,
    Decorator,
    Import,
  };

  Role role = Role::Unknown;
  dsl::Place definition;  // Without a source if the text defines it nowhere.
  const dsl::syntax::Declaration* declaration = nullptr;
  const dsl::Source* home = nullptr;  // Of the declaration.
  std::vector<const Op*> ops;
  const dsl::BuiltinName* builtin = nullptr;
  bool is_method = false;  // Of a callee: what stands before it is its first argument.
};

struct Mention {
  dsl::Span span;
  Meaning meaning;
};

Meaning meaning_of(const dsl::Entity& entity);
/// The ops that `add`, `add.Tensor` or `mylib.op` names in a file.
std::vector<const Op*> ops_in(const dsl::Module& module, const Path& path);
/// As the callee of a call.
Meaning callee_in(const dsl::Module& module, const Path& path);

/// The names in the declarations that parse. As in Python, a variable belongs to its declaration.
std::vector<Mention> mentions_in(const dsl::Module& module, const dsl::References& references);

}  // namespace reknit::engine::lsp
