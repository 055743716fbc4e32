#include "engine/eval/interpreter.h"

#include <algorithm>
#include <unordered_map>

#include "engine/ops/binding.h"
#include "engine/ops/effects.h"
#include "engine/types/strides.h"

namespace reknit::engine::eval {
namespace {

const Array* array_in(const std::optional<Held>& held) {
  return held ? std::get_if<Array>(&*held) : nullptr;
}

/// A tensor that has only a type. Nothing reads its elements.
Array stand_in(Machine& machine, const Type& type) {
  Array array = Array::count(machine, extents_of(type.sizes));
  array.dtype = type.dtype;
  array.strides = extents_of(type.strides);
  array.offset = type.offset.value();
  return array;
}

}  // namespace

Evaluation Interpreter::run(const Graph& graph, const Region& region) {
  const std::unique_ptr<Interpreter, void (*)(Interpreter*)> cleanup(
      this, [](Interpreter* self) { self->reset(); });
  graph_ = &graph;
  plan(region);
  import(region);

  Evaluation evaluation;
  evaluation.values.resize(region.wanted.size());
  auto due = deliveries_.begin();
  for (std::uint32_t time = 0;; ++time) {
    for (; due != deliveries_.end() && due->time == time; ++due) {
      deliver(region.wanted[due->wanted], evaluation.values[due->wanted], evaluation);
    }
    if (time == region.nodes.size()) return evaluation;
    step(region.nodes[time], time + 1 < writes_end_, evaluation);
  }
}

Interpreter::Slot& Interpreter::slot(ValueId value) {
  Id<Slot>& id = slot_ids_[value];
  if (!id) {
    slots_.push_back({.value = value});
    id = Id<Slot>(slots_.size() - 1);
  }
  return slots_[id.index()];
}

void Interpreter::reset() {
  for (const Slot& used : slots_) slot_ids_[used.value] = {};
  slots_.clear();
  deliveries_.clear();
  tensors_.clear();
  outcome_.results.clear();
  writes_end_ = 0;
  sees_storage_ = false;
}

/// Counts uses, and delivers each wanted value as early as no node can change or need it.
void Interpreter::plan(const Region& region) {
  slot_ids_.grow_to(graph_->value_capacity());
  std::uint32_t time = 0;
  for (const NodeId node : region.nodes) {
    ++time;
    for (const Use& use : graph_->operands(node)) {
      Slot& operand = slot(use.value().id());
      ++operand.uses_left;
      operand.settled = time;
    }
    for (const Datum& result : graph_->results(node)) {
      Slot& defined = slot(result.id());
      defined.has_source = true;
      defined.settled = time;
    }
    const Op& op = graph_->op(node);
    if (op.is(Trait::Mutating) || op.is(Trait::Opaque)) writes_end_ = time;
    sees_storage_ |= op.is_any(Trait::SeesStorage, Trait::SeesStrides);
  }
  for (std::uint32_t index = 0; index < region.wanted.size(); ++index) {
    Slot& wanted = slot(region.wanted[index].value);
    ++wanted.uses_left;
    deliveries_.push_back({std::max(wanted.settled, writes_end_), index});
  }
  std::ranges::sort(deliveries_, {}, [](Delivery d) { return std::pair(d.time, d.wanted); });
}

void Interpreter::import(const Region& region) {
  std::unordered_map<const Blob*, std::shared_ptr<Buffer>> buffers;
  for (const auto& [value, contents] : region.given) {
    Slot& given = slot(value);
    given.has_source = true;
    if (given.uses_left == 0) continue;
    const Tensor* tensor = std::get_if<Tensor>(&contents);
    if (tensor == nullptr) {
      given.held = std::get<Datum>(contents);
      continue;
    }
    std::shared_ptr<Buffer>& buffer = buffers[tensor->blob().get()];
    Array array = Array::over(machine_, *tensor, buffer);
    buffer = array.buffer;
    given.type = type_of(array, graph_->type(value).device, types_);
    given.held = std::move(array);
  }
}

void Interpreter::step(NodeId node, bool precedes_write, Evaluation& evaluation) {
  bool is_done = false;
  try {
    bool is_ready = true;
    for (const Use& use : graph_->operands(node)) {
      const Slot& operand = slot(use.value().id());
      if (is_present(operand) || stands_in_by_type(node, operand)) continue;
      support_only(operand.has_source, "an operand is not given");
      is_ready = false;
    }
    if (is_ready) execute(node, precedes_write);
    is_done = is_ready;
  } catch (const EvalError& refusal) {
    evaluation.failures.push_back({node, refusal.kind(), refusal.what()});
  }
  tensors_.clear();
  outcome_.results.clear();
  if (!is_done) abandon(node, precedes_write);
  for (const Datum& result : graph_->results(node)) {
    Slot& defined = slot(result.id());
    ++defined.uses_left;
    release(defined);
  }
  for (const Use& use : graph_->operands(node)) release(slot(use.value().id()));
}

void Interpreter::execute(NodeId node, bool precedes_write) {
  const Op& op = graph_->op(node);
  scratch_.clear();
  is_as_recorded_ = true;
  const std::span<Datum> arguments =
      map_leaves(graph_->arguments(node), scratch_, [&](const Datum& leaf) { return bind(leaf); });
  if (!is_as_recorded_) normalize(op, arguments, scratch_);

  const std::span<const Datum> results = graph_->results(node);
  outcome_.types.clear();
  dispatch({machine_, types_, definitions_},
           {op, arguments, tensors_, results, is_as_recorded_, precedes_write, sees_storage_},
           outcome_);
  for (std::size_t i = 0; i < results.size(); ++i) {
    Slot& defined = slot(results[i].id());
    defined.held = std::move(outcome_.results[i]);
    if (const Array* array = array_in(defined.held)) {
      defined.type = outcome_.types.empty() ? type_of(*array, results[i].type().device, types_)
                                            : outcome_.types[i];
    }
  }
}

/// Leaves a node's results missing, and spoils the storages that it might have changed.
void Interpreter::abandon(NodeId node, bool precedes_write) {
  const auto storage_of = [&](const Datum& leaf) -> std::shared_ptr<Buffer> {
    if (!leaf.is_value()) return nullptr;
    const Slot& operand = slot(leaf.id());
    const Array* array = array_in(operand.held);
    return array != nullptr ? array->buffer : operand.storage;
  };
  const Op& op = graph_->op(node);
  const Arguments arguments = graph_->arguments(node);
  const Aliasing sharing = aliasing(op, arguments);
  // A later write through a result could reach any operand.
  const bool spoils_all = sharing == Aliasing::Maybe && precedes_write;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    if (!spoils_all && !writes(op, arguments, position)) continue;
    for_each_leaf(arguments.subspan(position, 1), [&](const Datum& leaf) {
      if (const std::shared_ptr<Buffer> storage = storage_of(leaf)) storage->spoil();
    });
  }
  if (sharing != Aliasing::View || !precedes_write) return;
  for (const Datum& result : graph_->results(node)) {
    slot(result.id()).storage = storage_of(arguments.front());
  }
}

bool Interpreter::is_present(const Slot& operand) {
  const Array* array = array_in(operand.held);
  return array != nullptr ? !array->buffer->is_spoiled() : operand.held.has_value();
}

bool Interpreter::stands_in_by_type(NodeId node, const Slot& operand) const {
  const Type& type = graph_->type(operand.value);
  if (type.kind == Type::Kind::None) return true;
  if (type.kind == Type::Kind::Int) return !operand.has_source && type.scalar.is_static();
  const Op& op = graph_->op(node);
  return type.is_tensor() && type.is_static() && op.is(Trait::ReadsNoData) &&
         aliasing(op, graph_->arguments(node)) == Aliasing::Fresh;
}

Datum Interpreter::bind(const Datum& argument) {
  if (!argument.is_value()) return argument;
  const Slot& operand = slot(argument.id());
  const Type& recorded = argument.type();
  const Type* type = &recorded;
  if (const Array* array = array_in(operand.held)) {
    tensors_.push_back(*array);
    type = operand.type;
    is_as_recorded_ &= type->dtype == recorded.dtype && type->offset == recorded.offset &&
                       std::ranges::equal(type->sizes, recorded.sizes) &&
                       std::ranges::equal(type->strides, recorded.strides);
  } else if (!operand.held && recorded.is_tensor()) {
    tensors_.push_back(stand_in(machine_, recorded));
  } else {
    is_as_recorded_ = false;
    if (operand.held) return std::get<Datum>(*operand.held);
    return recorded.kind == Type::Kind::Int ? Datum::of(recorded.scalar) : Datum::none();
  }
  return Datum::value(ValueId(tensors_.size() - 1), type);
}

void Interpreter::release(Slot& used) {
  if (--used.uses_left > 0) return;
  used.held.reset();
  used.storage.reset();
}

void Interpreter::deliver(const Region::Wanted& wanted, std::optional<Contents>& to,
                          Evaluation& evaluation) {
  Slot& source = slot(wanted.value);
  std::optional<Held> held = is_present(source) ? source.held : std::nullopt;
  release(source);
  if (!held) return;
  try {
    if (Array* array = std::get_if<Array>(&*held)) {
      to = export_array(std::move(*array), wanted.strides);
    } else {
      to = std::get<Datum>(*held);
    }
  } catch (const EvalError& refusal) {
    evaluation.failures.push_back({graph_->producer(wanted.value), refusal.kind(), refusal.what()});
  }
}

Tensor Interpreter::export_array(Array array, Extents strides) {
  if (strides.empty()) strides = row_major(array.sizes);
  support_only(is_dense(array.sizes, strides), "the wanted strides are not dense");
  if (!array.is_sole_owner() || !array.steps_by(strides)) {
    Array dense = Array::empty(machine_, array.dtype, array.sizes, strides);
    copy_into(dense, array);
    array = std::move(dense);
  }
  return {machine_.backend.download(array.buffer->memory(), array.buffer->size()), array.dtype,
          array.sizes, std::move(strides)};
}

}  // namespace reknit::engine::eval
