#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dsl/ir/builtins.h"
#include "dsl/sema/scope.h"

// What a call calls and with what, which patterns and expressions work out alike.

namespace reknit::dsl {

struct CallSite {
  Span span;
  std::string name;

  // A name such as `sum` is both ops and a built-in.
  std::vector<const engine::Op*> ops;
  const BuiltinName* builtin = nullptr;
  const Entity* helper = nullptr;  // A `def` or a `pattern`.
  std::optional<Slot> op_variable;

  std::vector<const syntax::Expr*> arguments;  // A method's receiver first; keyword values last.
  std::vector<std::string_view> keywords;
  bool open_ended = false;             // Ends in `...` or `*rest`.
  const syntax::Expr* rest = nullptr;  // Stands for all the parameters that are left.

  std::size_t positional() const { return arguments.size() - keywords.size(); }
};

/// Reports what is wrong, if there is no answer.
std::optional<CallSite> resolve_call(const syntax::Expr& call, Scope& scope);

/// The call that Python's arithmetic on a tensor makes. Without ops if there is none.
CallSite operator_call(const syntax::Expr& arithmetic);

/// The ops of a callee such as `view | reshape`.
std::vector<const engine::Op*> resolve_group(const syntax::Expr& group, Scope& scope);

/// The site's ops that can take arguments of these types. If there is none and `report` is set,
/// says why the nearest does not.
std::vector<Overload> fitting_overloads(const CallSite& site, std::span<const StaticType> types,
                                        const Scope& scope, bool report = true);

/// For each parameter of the site's helper its argument, or null for its default.
std::optional<std::vector<const syntax::Expr*>> helper_arguments(const CallSite& site,
                                                                 const Scope& scope);

}  // namespace reknit::dsl
