#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "dsl/ir/builtins.h"
#include "dsl/sema/scope.h"

// What a call calls and with what, which patterns and expressions work out alike.

namespace reknit::dsl {

inline bool is_wildcard(const syntax::Expr& expr) {
  return expr.is(syntax::Expr::Kind::Name) && expr.text == "_";
}

struct CallSite {
  Span span;
  std::string name;

  // A name such as `sum` is both ops and a built-in.
  std::vector<const engine::Op*> ops;
  const BuiltinName* builtin = nullptr;
  const Entity* helper = nullptr;  // A `def`, an `extern def` or a `pattern`.
  std::optional<Slot> op_variable;
  bool is_any_op = false;    // `_`, or a variable that holds one.
  bool is_operator = false;  // It is written with a sign.

  std::vector<const syntax::Expr*> arguments;  // A method's receiver first; keyword values last.
  std::vector<std::string_view> keywords;
  bool open_ended = false;             // Ends in `...` or `*rest`.
  const syntax::Expr* rest = nullptr;  // Stands for the parameters that are left, up to a keyword.

  std::size_t positional() const { return arguments.size() - keywords.size(); }
};

/// Reports what is wrong, if there is no answer. In a pattern, a receiver may be a new name.
std::optional<CallSite> resolve_call(const syntax::Expr& call, Scope& scope,
                                     bool binds_names = true);

/// The call that Python's arithmetic on a tensor makes. Without ops if there is none.
CallSite operator_call(const syntax::Expr& arithmetic);

/// `add`, `add.Tensor`, `mylib.op` or `mylib.op.overload`, each also after `torch.ops.` or
/// `torch.`.
std::vector<const engine::Op*> ops_at(std::span<const std::string_view> path, const Scope& scope);

/// The ops of a callee such as `view | reshape`.
std::vector<const engine::Op*> resolve_group(const syntax::Expr& group, Scope& scope);

/// Whether `expr` is such a group, or a list of them, and not a value.
bool names_ops(const syntax::Expr& expr, Scope& scope);

/// Whether a name means something as a callee.
bool is_callable(const std::string& name, const Scope& scope);

/// What the site may pass for one of the op's parameters.
StaticType type_of_argument(const CallSite& site, const engine::Op& op, std::size_t position);

/// A pattern's view also matches its copying twin, so whatever it binds may be either.
void add_copying_twins(std::vector<const engine::Op*>& ops);

/// The site's ops that can take arguments of these types. If there is none and `report` is set,
/// says why the nearest does not.
std::vector<Overload> fitting_overloads(const CallSite& site, std::span<const StaticType> types,
                                        const Scope& scope, bool report = true);

/// For each parameter of the site's helper its argument, or null for its default.
std::optional<std::vector<const syntax::Expr*>> helper_arguments(const CallSite& site,
                                                                 const Scope& scope);

}  // namespace reknit::dsl
