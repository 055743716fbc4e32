// The part of the builder that finds the types of a call where inference does not: in the value
// that it replaces, in the op's body, or from the host's fake kernel. Each leaves them in `types_`.

#include <fmt/format.h>

#include "engine/definitions/stager.h"
#include "engine/ops/effects.h"
#include "engine/ops/infer/doubts.h"
#include "engine/rewrite/builder.h"

namespace reknit::engine {

[[gnu::noinline]] bool Builder::borrow(const Op& op, Arguments arguments, const Datum& like,
                                       std::string_view assumption) {
  using enum Decline::Reason;
  cause_.clear();
  if (has_inference(op)) {
    // A call for which inference has no answer might not even be valid.
    if (firing_.policy.presumes_valid && aliasing(op, arguments) == Aliasing::Fresh &&
        take_types_of(op, arguments, like))
      return true;
    cause_ = fmt::format("inference assumes that {}", assumption);
    return give_up(NoInference, op);
  }
  if (!op.is(Trait::Declared)) return borrow_for_built_in(op, arguments, like);
  if (definitions_.defines(op)) return ask_body(op, arguments, like) || give_up(NoInference, op);

  if (!op.is(Trait::Registered) && take_types_of(op, arguments, like)) return true;
  const Inference answer = ask_fake_kernel(op, arguments);
  if (answer != Inference::Unknown) return answer == Inference::Known || give_up(Invalid, op);
  if (take_types_of(op, arguments, like)) return true;
  if (cause_.empty()) cause_ = "it has no body, so it can only be the final value of a rewrite";
  return give_up(NoInference, op);
}

[[gnu::noinline]] Inference Builder::infer_types(const Op& op, Arguments arguments,
                                                 std::vector<const Type*>& types) {
  if (op.is_any(Trait::Opaque, Trait::Sealed)) return Inference::Unknown;
  const Inference inferred = infer(op, arguments, program_.types, types);
  if (inferred != Inference::Unknown) return inferred;
  // A fake kernel knows the strides, where a body or a second inference would guess them.
  Inference answer = ask_fake_kernel(op, arguments);
  if (answer == Inference::Unknown && has_inference(op))
    return infer(op, arguments, program_.types, types, {.guesses_strides = true});
  if (answer == Inference::Unknown && definitions_.defines(op) &&
      ask_body(op, arguments, Datum::unbound()))
    answer = Inference::Known;
  if (answer == Inference::Known) types = borrowed_;
  return answer;
}

/// The strides of the value that it replaces are a better guess than those of a body.
bool Builder::borrow_for_built_in(const Op& op, Arguments arguments, const Datum& like) {
  const bool has_type = definitions_.defines(op) && ask_body(op, arguments, like);
  const auto is_alike = [](const Type* type, const Datum& model) {
    return model.is_value() && interchangeable(*type, model.type());
  };
  const Arguments models = like.is_list() ? like.items() : Arguments(&like, 1);
  if ((!has_type || std::ranges::equal(types_, models, is_alike)) &&
      take_types_of(op, arguments, like))
    return true;
  const Inference answer = ask_fake_kernel(op, arguments);
  if (answer == Inference::Invalid) return give_up(Decline::Reason::Invalid, op);
  if (answer == Inference::Known || has_type) return true;
  if (cause_.empty()) cause_ = "it has no body, so it can only be the final value of a rewrite";
  return give_up(Decline::Reason::NoInference, op);
}

bool Builder::take_types_of(const Op& op, Arguments arguments, const Datum& like) {
  if (!can_lend_types(op, like)) return false;
  borrowed_.clear();
  for (const Datum& model : like.is_list() ? like.items() : Arguments(&like, 1))
    borrowed_.push_back(borrowed_type(op, arguments, model.type(), Certainty::Recorded, program_));
  types_ = borrowed_;
  return true;
}

bool Builder::ask_body(const Op& op, Arguments arguments, const Datum& like) {
  Stager stager(program_, definitions_);
  if (!stager.infer(op, arguments, like, borrowed_)) {
    cause_ = stager.refusal();
    return false;
  }
  types_ = borrowed_;
  firing_.has_open_strides |= !op.is(Trait::Declared) || !definitions_.computes(op);
  return true;
}

Inference Builder::ask_fake_kernel(const Op& op, Arguments arguments) {
  std::vector<const Type*> types;
  const Inference answer = fake_kernels_ == nullptr
                               ? Inference::Unknown
                               : fake_kernels_->infer(op, arguments, types, cause_);
  if (answer != Inference::Known) return answer;
  borrowed_.clear();
  for (const Type* type : types) {
    const Type doubted =
        type->is_tensor() ? with_doubts(op, arguments, borrowed_.size(), *type) : *type;
    borrowed_.push_back(borrowed_type(op, arguments, doubted, Certainty::Recorded, program_));
  }
  types_ = borrowed_;
  firing_.has_open_strides = true;
  return answer;
}

bool Builder::give_up(Decline::Reason reason, const Op& op) {
  if (!firing_.decline) firing_.decline = {.reason = reason, .op = &op, .cause = cause_};
  return false;
}

}  // namespace reknit::engine
