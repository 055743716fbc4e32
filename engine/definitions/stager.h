#pragma once

#include <string>
#include <vector>

#include "engine/definitions/definitions.h"
#include "engine/interpret/interpreter.h"
#include "engine/ops/infer/inference.h"

namespace reknit::engine {

/// Stages calls only to learn their types or to compute them, and so with no regard to a dialect.
/// Whoever uses it rolls the graph back. It serves one question, and what it gives lasts as long as
/// it does. An unbound datum means that `refusal` has a reason.
class Stager final : public RuleHost {
 public:
  Stager(Program& program, const Definitions& definitions)
      : program_(program), definitions_(definitions) {
    workspace_.reset(0);
  }

  /// One call, with the types that inference gives, or else its body, or else those of `like`.
  Datum emit(const Op& op, Arguments arguments, const Datum& like) override;
  /// The calls of the op's body. With `computes`, one that gives only types will not do.
  Datum expand(const Op& op, Arguments arguments, const Datum& like, bool computes = false);
  /// The types that the body gives, which leaves nothing staged.
  bool infer(const Op& op, Arguments arguments, const Datum& like, std::vector<const Type*>& types);

  const std::string& refusal() const { return refusal_; }

  bool is_constant(ValueId value) override { return program_.state_of(value) != nullptr; }
  bool is_stored(ValueId value) override { return is_constant(value); }

 private:
  Datum refuse(std::string reason);
  Datum run(const Definitions::Body& body, const Op& op, Arguments arguments, const Datum& like);
  const Type* type_of(const Datum& result) const;
  Datum stage(const Op& op, Arguments arguments, std::span<const Type* const> types);

  Program& program_;
  const Definitions& definitions_;
  Workspace workspace_;
  std::vector<const Op*> expanding_;
  Device device_;  // Of the innermost one's first tensor.
  std::string refusal_;
};

/// The type that a result of a call takes over from `model`, which was not inferred for that call.
/// Unless the op is declared, its strides are no surer than `certainty`.
const Type* borrowed_type(const Op& op, Arguments arguments, Type model, Certainty certainty,
                          const Program& program);

/// Whether `like` has a value for each result of the op.
bool can_lend_types(const Op& op, const Datum& like);

}  // namespace reknit::engine
