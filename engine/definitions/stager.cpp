#include "engine/definitions/stager.h"

#include <cmath>

#include <fmt/format.h>

#include "engine/ops/binding.h"
#include "engine/ops/effects.h"
#include "engine/ops/op_table.h"
#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

Arguments results_in(const Datum& outcome) {
  return outcome.is_list() ? outcome.items() : Arguments(&outcome, 1);
}

bool has_results_of(const Op& op, const Datum& outcome) {
  return outcome.is_bound() && outcome.is_list() == op.returns_many() &&
         (op.returns_list() || results_in(outcome).size() == op.returns.size());
}

Device device_among(Arguments arguments) {
  std::optional<Device> first;
  for_each_leaf(arguments, [&](const Datum& leaf) {
    if (!first && leaf.is_tensor()) first = leaf.type().device;
  });
  return first.value_or(Device());
}

}  // namespace

const Type* borrowed_type(const Op& op, Arguments arguments, Type model, Certainty certainty,
                          const Program& program) {
  const bool fresh = aliasing(op, arguments) == Aliasing::Fresh;
  if (fresh) model.offset = 0;
  if (fresh && model.is_tensor() && !dense_order(model)) {
    const Type& dense = *program.types.contiguous(model.dtype, model.sizes, model.device);
    model.strides = dense.strides;
  }
  // Only the author of a custom op can vouch for its strides.
  if ((!op.is(Trait::Declared) || op.is(Trait::Registered)) && model.rank() > 1)
    model.stride_certainty = std::max(model.stride_certainty, certainty);
  if (program.dialect.fixed_dim_orders && model.rank_is_sure())
    model.stride_certainty = Certainty::Sure;
  return program.types.intern(model);
}

bool can_lend_types(const Op& op, const Datum& like) {
  return has_results_of(op, like) && std::ranges::all_of(results_in(like), &Datum::is_value);
}

Datum Stager::refuse(std::string reason) {
  workspace_.refusal() = refusal_ = std::move(reason);
  return Datum::unbound();
}

Datum Stager::emit(const Op& op, Arguments arguments, const Datum& like) {
  const std::span<Datum> resolved = workspace_.arena().copy(arguments);
  if (const auto device = op.position_of("device");
      op.space == kOwnSpace && !expanding_.empty() && device && resolved[*device].is_none())
    resolved[*device] = Datum::of(device_);
  resolve(op, resolved, workspace_.arena());

  std::vector<const Type*> types;
  std::string_view assumption;
  const Inference inference =
      engine::infer(op, resolved, program_.types, types,
                    {.guesses_strides = true, .failed_assumption = &assumption});
  if (inference == Inference::Invalid)
    return refuse(fmt::format("PyTorch would raise on this call of `{}`", op.name()));
  if (inference == Inference::Known) return stage(op, resolved, types);
  if (has_inference(op))
    return refuse(fmt::format("the inference of `{}` assumes that {}", op.name(), assumption));
  if (definitions_.defines(op))
    return infer(op, resolved, like, types) ? stage(op, resolved, types) : Datum::unbound();
  if (!can_lend_types(op, like))
    return refuse(fmt::format("`{}` has neither inference nor a body", op.name()));
  for (const Datum& model : results_in(like))
    types.push_back(borrowed_type(op, resolved, model.type(), Certainty::Recorded, program_));
  return stage(op, resolved, types);
}

/// A dynamic size has no value here, so one that is given stands in for it.
Datum Stager::stage(const Op& op, Arguments arguments, std::span<const Type* const> types) {
  Graph& graph = program_.graph;
  const Arguments operands = map_leaves(arguments, workspace_.arena(), [&](const Datum& leaf) {
    return leaf.is(Datum::Kind::Symbolic)
               ? graph.result(graph.stage(input_op(), {}, std::array{type_of(leaf)}))
               : leaf;
  });
  return outcome_of(graph, graph.stage(op, operands, types));
}

Datum Stager::expand(const Op& op, Arguments arguments, const Datum& like, bool computes) {
  if (std::ranges::count(expanding_, &op) != 0)
    return refuse(fmt::format("the body of `{}` leads back to it", op.name()));
  // The body sees what the op would be given: 2.0, where the schema says `float` and the rule 2.
  const std::span<Datum> resolved = workspace_.arena().copy(arguments);
  resolve(op, resolved, workspace_.arena());

  Datum outcome = Datum::unbound();
  for (const Definitions::Body& body : definitions_.bodies_of(op)) {
    if (computes && body.code().is_fake != 0) continue;
    outcome = run(body, op, resolved, like);
    if (outcome.is_bound()) break;
  }
  return outcome;
}

Datum Stager::run(const Definitions::Body& body, const Op& op, Arguments arguments,
                  const Datum& like) {
  const code::Definition& code = body.code();
  const Frame frame{body.image(), workspace_.allocate(code.frame.registers).data()};
  frame.load(code.frame);
  std::ranges::copy(arguments, frame.registers);
  frame[code.body.replaced] = like;

  const Graph::Checkpoint before = program_.graph.checkpoint();
  const Device outer = std::exchange(device_, device_among(arguments));
  expanding_.push_back(&op);
  workspace_.refusal().clear();
  Interpreter interpreter(program_, *this, workspace_);
  const Datum outcome = interpreter.run(frame, code.body);
  expanding_.pop_back();
  device_ = outer;

  const auto has_type = [&](const Datum& result) { return type_of(result) != nullptr; };
  if (has_results_of(op, outcome) && std::ranges::all_of(results_in(outcome), has_type))
    return outcome;
  program_.graph.roll_back(before);
  if (outcome.is_bound())
    return refuse(fmt::format("the body of `{}` does not return what its schema says", op.name()));
  const dsl::Expr* part = interpreter.failure();
  if (part == nullptr)
    return refuse(fmt::format("the body of `{}` does not cover these arguments", op.name()));
  return refuse(fmt::format("in the body of `{}`, `{}` at {} has no value: {}", op.name(),
                            part->place.text(), part->place.describe(), interpreter.cause()));
}

const Type* Stager::type_of(const Datum& result) const {
  Types& types = program_.types;
  if (result.is_value()) return &result.type();
  if (result.is_none()) return types.intern({.kind = Type::Kind::None});
  if (result.is(Datum::Kind::Bool)) return types.scalar(Type::Kind::Bool, result.as_bool() ? 1 : 0);
  if (result.is(Datum::Kind::Float)) {
    if (!std::isfinite(result.as_float())) return nullptr;
    return types.scalar(Type::Kind::Float, types.symbols().parse(fmt::format(
                                               "Float('{}', precision=53)", result.as_float())));
  }
  const std::optional<Size> size = result.to_size();
  return size ? types.scalar(Type::Kind::Int, *size) : nullptr;
}

bool Stager::infer(const Op& op, Arguments arguments, const Datum& like,
                   std::vector<const Type*>& types) {
  const Graph::Checkpoint before = program_.graph.checkpoint();
  const Datum outcome = expand(op, arguments, like);
  types.clear();
  if (!outcome.is_bound()) return false;
  for (const Datum& result : results_in(outcome))
    types.push_back(borrowed_type(op, arguments, *type_of(result), Certainty::Guessed, program_));
  program_.graph.roll_back(before);
  return true;
}

}  // namespace reknit::engine
