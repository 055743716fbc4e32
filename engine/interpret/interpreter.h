#pragma once

#include <span>
#include <string>
#include <string_view>

#include "engine/graph/program.h"
#include "engine/interpret/bytecode.h"
#include "engine/interpret/codegen.h"
#include "engine/interpret/workspace.h"
#include "engine/support/function_ref.h"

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
  virtual Datum emit(const Op& op, Arguments arguments, const Datum& replaced) = 0;

  // The body of an op asks for none of the rest.
  virtual bool replace(const Datum& /*old_values*/, const Datum& /*new_values*/) { return false; }
  virtual bool erase(NodeId /*assertion*/) { return false; }
  virtual bool tag(ValueId /*value*/, std::string_view /*key*/, const Datum& /*tag*/) {
    return false;
  }
  /// The numbers in the constant that `build` gives. What it emits is only computed.
  virtual Datum value_of(FunctionRef<Datum()> /*build*/) { return Datum::unbound(); }
  /// Whether the first of `parameters` fits a pattern that `probe_compiler` has laid out.
  virtual Datum matches(const Frame& /*frame*/, std::uint32_t /*probe*/, Arguments /*parameters*/) {
    return Datum::unbound();
  }
  virtual Codegen::ProbeCompiler probe_compiler() const { return nullptr; }
};

/// What a rule's code runs against.
struct Environment {
  const Program& program;
  RuleHost& host;
  Workspace& workspace;

  Object::Heap heap() const { return {workspace.arena(), program.objects}; }
};

/// Runs the code of guards and rewrites. An unbound datum means that there is no answer, and so no
/// match.
class Interpreter {
 public:
  Interpreter(const Program& program, RuleHost& host, Workspace& workspace)
      : environment_{program, host, workspace} {}

  Datum run(const Frame& frame, const code::Routine& routine);
  /// For the tools: compiles any part of a rule, and runs it over the rule's slots. `replaced` is
  /// what the value is about to replace, and is handed to the call that makes it.
  Datum evaluate(const dsl::Expr& expr, std::span<Datum> slots,
                 const Datum& replaced = Datum::unbound());

  /// The innermost expression at which the last run failed, if it did and its code knows that.
  const dsl::Expr* failure() const { return failure_; }
  /// Why that expression has no value, as a clause.
  std::string cause() const;

 private:
  Datum execute(const Frame& frame, const code::Routine& routine);
  Datum compute(const Frame& frame, const code::Instruction& instruction);
  Datum concatenate(const Frame& frame, std::span<const code::Register> lists);
  Datum edit(const Frame& frame, const code::Instruction& instruction);
  Datum call(const Frame& frame, const code::Instruction& instruction);
  Datum ask_host(const Frame& frame, const code::Instruction& instruction);
  Datum call_any(const Op& op, Arguments leading, const Datum& replaced);
  Datum call_chain(Arguments nodes, Datum operand, const Datum& replaced);
  void note_failure(const Frame& frame, const code::Instruction& instruction);

  Environment environment_;
  const dsl::Expr* failure_ = nullptr;
  std::vector<Datum> failed_on_;  // Its operands.
  std::string refusal_;
};

/// An operator, a function or an attribute. It gives an unbound datum if the arguments do not suit
/// it, or if a lookup fails.
using BuiltinFunction = Datum (*)(Arguments arguments, Environment& environment);
BuiltinFunction function_of(dsl::Builtin builtin);

}  // namespace reknit::engine
