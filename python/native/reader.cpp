#include "python/native/reader.h"

#include <algorithm>
#include <limits>

#include <nanobind/stl/string_view.h>

#include "engine/ops/binding.h"
#include "engine/ops/effects.h"
#include "engine/ops/infer/inference.h"
#include "engine/ops/op_table.h"
#include "python/native/objects.h"
#include "reknit/error.h"

namespace reknit::python {

using namespace engine;  // NOLINT(google-build-using-namespace)

namespace {

bool is_sequence(nb::handle object) {
  return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr());
}

bool is_opaque(const Type* type) { return type->kind == Type::Kind::Opaque; }

bool only_moves(const Op& op, Arguments arguments) {
  return op.is(Trait::ScalarOp) || op.is(Trait::ReadsNoData) || !refuted(copies(op, arguments)) ||
         (!op.is(Trait::Mutating) && aliasing(op, arguments) == Aliasing::View);
}

/// `serial` keeps calls from looking equal, since their arguments may not all have been understood.
const Op& sealed_op(Seal seal) {
  constexpr std::uint64_t kSealed = bit_of(Trait::Sealed);
  static const auto fresh =
      declare_op("python::call(int serial, Any[] arguments) -> Tensor[]", kSealed);
  static const auto view =
      declare_op("python::view(int serial, Any[] arguments) -> Tensor(a)[]", kSealed);
  static const auto observer =
      declare_op("python::observe(int serial, Any[] arguments) -> Tensor(a)[]", kSealed);
  if (seal == Seal::Fresh) return *fresh;
  return seal == Seal::View ? *view : *observer;
}

}  // namespace

ValueId Reader::add_input(BlockId block, std::string_view name, nb::handle value) {
  const Datum input = graph_.add_input(block, mirror_.torch.type_of(value));
  graph_.set_name(input.id(), name);
  mirror_.note_type(input);
  return input.id();
}

void Reader::set_state(ValueId input, State::Kind kind, std::string path,
                       std::shared_ptr<const Blob> blob, nb::handle tensor) {
  Type type = *mirror_.torch.type_of(tensor);
  type.requires_grad = type.is_tensor() && nb::cast<bool>(tensor.attr("requires_grad"));
  const Type* stored = mirror_.program.types.intern(type);
  mirror_.program.signature.state[input] = {.kind = kind,
                                            .path = std::move(path),
                                            .blob = std::move(blob),
                                            .stored = stored->is_tensor() ? stored : nullptr};
}

Datum Reader::read_value(ValueId value) {
  foreign_ = foreign_ || is_opaque(&graph_.type(value));
  return graph_.value(value);
}

Datum Reader::read_results_of(nb::handle node) {
  const nb::object results = mirror_.values[node];
  if (!is_sequence(results)) return read_value(ValueId(nb::cast<std::size_t>(results)));
  const std::span<Datum> items = scratch_.allocate<Datum>(nb::len(results));
  std::ranges::transform(nb::borrow<nb::tuple>(results), items.begin(), [&](nb::handle index) {
    return read_value(ValueId(nb::cast<std::size_t>(index)));
  });
  return Datum::list(items);
}

Datum Reader::read_list(nb::handle sequence) {
  const std::span<Datum> items = scratch_.allocate<Datum>(nb::len(sequence));
  auto next = items.begin();
  for (const nb::handle item : sequence) *next++ = read_argument(item);
  return Datum::list(items);
}

Datum Reader::read_argument(nb::handle argument) {
  if (argument.type().is(node_class_)) return read_results_of(argument);
  if (is_sequence(argument)) return read_list(argument);
  if (const std::optional<Datum> literal = literals().literal(argument, scratch_)) {
    return *literal;
  }
  if (nb::isinstance<ValueId>(argument)) return read_value(nb::cast<ValueId>(argument));
  if (nb::isinstance<BlockId>(argument)) return Datum::of(nb::cast<BlockId>(argument));
  if (nb::isinstance(argument, node_class_)) return read_results_of(argument);
  // Only the values in it matter, since the call is written back from its source.
  foreign_ = true;
  if (PyDict_Check(argument.ptr())) return read_list(nb::borrow<nb::dict>(argument).values());
  if (!PySlice_Check(argument.ptr())) return Datum::none();
  return read_list(
      nb::make_tuple(argument.attr("start"), argument.attr("stop"), argument.attr("step")));
}

void Reader::read_call(const FxCall& call) {
  scratch_.clear();
  given_.clear();
  keywords_.clear();
  results_.clear();
  foreign_ = false;
  for (const nb::handle argument : call.args) given_.push_back(read_argument(argument));
  for (const auto [keyword, argument] : call.kwargs) {
    keywords_.push_back(nb::cast<std::string_view>(keyword));
    given_.push_back(read_argument(argument));
  }
  infers_ = call.value.is(nb::ellipsis());
  many_ = is_sequence(call.value);
  if (many_) {
    for (const nb::handle item : call.value) results_.push_back(mirror_.torch.type_of(item));
  } else if (!infers_) {
    results_.push_back(mirror_.torch.type_of(call.value));
  }
}

bool Reader::bind(const Op& op) {
  const auto arguments = bind_arguments(op, given_, keywords_, scratch_);
  if (arguments) bound_.assign(arguments->begin(), arguments->end());
  return arguments.has_value();
}

bool Reader::results_fit(const Op& op, bool guessed) {
  if (infers_) return infer(op, bound_, mirror_.program.types, results_) == Inference::Known;
  if (op.returns.empty()) {
    results_.clear();
    return true;
  }
  if (many_ != op.returns_many() || std::ranges::any_of(results_, is_opaque)) return false;
  if (!op.returns_list() && op.returns.size() != results_.size()) return false;
  if (!many_ && results_.front()->kind == Type::Kind::None) return false;
  // A recorded type does not outlast an op that reshapes in place.
  if (!guessed || op.is(Trait::Reshaping)) return true;
  const Inference inference = infer(op, bound_, mirror_.program.types, inferred_);
  const auto alike = [](const Type* a, const Type* b) { return interchangeable(*a, *b); };
  return inference == Inference::Unknown ||
         (inference == Inference::Known && std::ranges::equal(inferred_, results_, alike));
}

nb::object Reader::add_call(BlockId block, const Candidates& candidates, const FxCall& call,
                            bool moves_only) {
  read_call(call);
  if (foreign_) return nb::none();
  for (const Op* op : candidates.ops) {
    if (!bind(*op) || (moves_only && !only_moves(*op, bound_))) continue;
    if (results_fit(*op, candidates.guessed)) return append(block, *op, call.source);
  }
  return nb::none();
}

nb::object Reader::add_sealed(BlockId block, const FxCall& call, Seal seal) {
  read_call(call);
  bound_ = {Datum::integer(static_cast<std::int64_t>(mirror_.readings.size())),
            Datum::list(given_)};
  return append(block, sealed_op(seal), call.source);
}

nb::object Reader::add_opaque(BlockId block, std::string_view target, const FxCall& call) {
  read_call(call);
  if (given_.size() > std::numeric_limits<std::uint16_t>::max()) {
    throw Error(std::string(nb::str(call.source).c_str()) +
                ": the limit on the arguments of a call is 65535");
  }
  std::vector<Parameter> parameters(given_.size() - keywords_.size());
  for (const std::string_view keyword : keywords_) {
    parameters.push_back({.name = std::string(keyword), .keyword_only = true});
  }
  bound_ = given_;
  return append(block, opaque_op(target, std::move(parameters), {{.list = many_}}), call.source);
}

nb::object Reader::append(BlockId block, const Op& op, nb::handle source) {
  const OriginId origin = mirror_.program.originals.push({});
  const NodeId node = graph_.append_spelled(block, op, bound_, results_, origin);
  mirror_.program.originals[origin] = node;
  mirror_.readings.push({nb::borrow(source), node, mirror_.read_operands.size(), many_});
  for (const Use& use : graph_.operands(node)) mirror_.read_operands.push_back(use.value().id());
  for (const Datum& result : graph_.results(node)) mirror_.note_type(result);
  if (!many_ && !infers_ && !results_.empty()) {
    const nb::object name = source.attr("name");
    graph_.set_name(graph_.result(node).id(), nb::cast<std::string_view>(name));
  }
  return result_indices(graph_.results(node), many_);
}

void Reader::set_outputs(BlockId block, const nb::list& outputs) {
  scratch_.clear();
  given_.clear();
  for_each_leaf(read_list(outputs).items(), [&](const Datum& leaf) { given_.push_back(leaf); });
  graph_.set_outputs(block, given_);
  if (block == Graph::kMain) mirror_.program.signature.outputs.resize(given_.size());
}

void Reader::set_tags(ValueId value, const nb::dict& tags) {
  engine::Program& program = mirror_.program;
  for (const auto [key, tag] : tags) {
    if (nb::isinstance<nb::str>(key))
      program.tags[value][nb::str(key).c_str()] = from_python(tag, {program.text, program.objects});
  }
}

}  // namespace reknit::python
