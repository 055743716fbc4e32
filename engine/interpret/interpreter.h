#pragma once

#include <span>

#include "dsl/ir/expr.h"
#include "engine/graph/program.h"
#include "engine/interpret/workspace.h"

namespace reknit::engine {

/// What a running rule asks of the rest of the engine. A refusal ends the rule.
class RuleHost {
 public:
  RuleHost() = default;
  RuleHost(const RuleHost&) = delete;
  RuleHost& operator=(const RuleHost&) = delete;
  virtual ~RuleHost() = default;

  /// Whether the value depends on no input of the caller's, and on no state that changes.
  virtual bool is_constant(ValueId value) = 0;
  /// Whether it is a constant whose bytes folding can read, and free once it is unused.
  virtual bool is_stored(ValueId value) = 0;

  /// Proposes a call, and gives its result. `replaced` is what that result is about to replace, or
  /// unbound.
  virtual Datum emit(const dsl::Overload& overload, std::span<Datum> arguments,
                     const Datum& replaced) = 0;
  virtual bool replace(const Datum& old_values, const Datum& new_values) = 0;
  virtual bool erase(NodeId assertion) = 0;
  virtual bool tag(ValueId value, std::string_view key, const Datum& tag) = 0;
};

/// Evaluates a rule's expressions over its slots. An unbound datum means that there is no answer,
/// and so no match.
class Interpreter {
 public:
  Interpreter(const Program& program, RuleHost& host, Workspace& workspace)
      : program_(program), host_(host), workspace_(workspace) {}

  /// `replaced` is what the value is about to replace, and is handed to the call that makes it.
  Datum evaluate(const dsl::Expr& expr, std::span<Datum> slots,
                 const Datum& replaced = Datum::unbound());

  /// The innermost expression at which the last evaluation failed, if it did.
  const dsl::Expr* failure() const { return failure_; }

 private:
  Datum eval(const dsl::Expr& expr, const Datum& replaced = Datum::unbound());
  Datum dispatch(const dsl::Expr& expr, const Datum& replaced);
  bool eval_operands(const dsl::Expr& expr, std::span<Datum> values);
  Datum list(const dsl::Expr& expr);
  Datum comprehension(const dsl::Expr& expr, Truth stop_at = Truth::Unknown);
  Datum logic(const dsl::Expr& expr);
  Datum apply(const dsl::Expr& expr, const Datum& replaced);
  Datum call(const dsl::Expr& expr, Arguments operands, const Datum& replaced);
  Datum edit(const dsl::Expr& expr);

  const Program& program_;
  RuleHost& host_;
  Workspace& workspace_;
  std::span<Datum> slots_;
  const dsl::Expr* failure_ = nullptr;
};

/// Applies an operator, a function or an attribute. Unbound if the arguments do not suit it, or if
/// a lookup fails.
Datum apply_builtin(dsl::Builtin builtin, Arguments arguments, const Program& program,
                    RuleHost& host, Workspace& workspace);

}  // namespace reknit::engine
