#include "engine/eval/dispatch.h"

#include <algorithm>

#include "engine/ops/effects.h"
#include "engine/ops/infer/inference.h"
#include "engine/types/strides.h"

namespace reknit::engine::eval {
namespace {

bool returns_tensors(const Op& op) {
  return !op.returns.empty() && op.returns.front().base == SchemaType::Base::Tensor;
}

bool is_storable(const Type* type) {
  return type->is_tensor() && type->is_static() && is_ordinary(type->dtype);
}

/// Infers the result types, or else takes the recorded ones. Returns whether they were inferred.
bool find_types(const Op& op, const BoundCall& call, Types& types, Outcome& outcome) {
  const Inference inference = infer(op, call.arguments, types, outcome.types);
  require(inference != Inference::Invalid, "its arguments are not valid");
  if (inference == Inference::Unknown) {
    outcome.types.clear();
    for (const Datum& result : call.recorded) outcome.types.push_back(&result.type());
  }
  if (!std::ranges::all_of(outcome.types, is_storable)) outcome.types.clear();
  return inference == Inference::Known;
}

/// Each result gets the layout that the call is known to give, whatever the body has made.
void run_defined(const Context& context, const Op& op, const BoundCall& bound, Outcome& outcome) {
  support_only(aliasing(op, bound.arguments) == Aliasing::Fresh ||
                   (!bound.precedes_write && !bound.is_observed),
               "it is not known whether its result is a view");
  find_types(op, bound, context.types, outcome);
  std::vector<Held> results = run_body(context, op, bound);
  if (outcome.types.size() != results.size() ||
      std::ranges::any_of(outcome.types, [](const Type* type) { return may_overlap(*type); }))
    outcome.types.clear();
  Call call(
      {context.machine, op, {}, bound.arguments, bound.tensors, outcome.types, outcome.results});
  for (Held& result : results) {
    Array* array = std::get_if<Array>(&result);
    if (array == nullptr) {
      call.give(std::get<Datum>(result));
    } else if (outcome.types.empty()) {
      Array dense = Array::empty(context.machine, array->dtype, array->sizes);
      copy_into(dense, *array);
      outcome.results.emplace_back(std::move(dense));
    } else {
      support_only(array->dtype == call.dtype() && array->sizes == call.sizes(),
                   "its body does not give the recorded type");
      call.give(std::move(*array));
    }
  }
}

void run_functional(const Context& context, const Route& route, const BoundCall& bound,
                    Outcome& outcome) {
  const Op& op = *route.op;
  if (route.kernel == nullptr) return run_defined(context, op, bound, outcome);
  const bool is_inferred = returns_tensors(op) && find_types(op, bound, context.types, outcome);
  Call call({context.machine, op, route.kernel->function, bound.arguments, bound.tensors,
             outcome.types, outcome.results});
  const Aliasing sharing = aliasing(op, bound.arguments);
  if (sharing != Aliasing::View) {
    support_only(sharing == Aliasing::Fresh || !bound.precedes_write,
                 "it is not known whether its result is a view");
    return route.kernel->run(call);
  }
  // A recorded view holds only for the recorded strides, and never for the copying twin.
  const bool needs_record = !is_inferred || op.is(Trait::SeesStorage);
  support_only(!needs_record || (bound.is_as_recorded && (is_inferred || &op == &bound.op)),
               "the layout of its result is not known");
  while (call.wants_more()) call.give_view(call.self());
}

void run_view_copy(const Context& context, const Route& route, const BoundCall& bound,
                   Outcome& outcome) {
  Outcome views;
  const bool reshapes = route.op->base == "view" && route.op->overload == "default";
  if (!reshapes) run_functional(context, route, bound, views);
  find_types(bound.op, bound, context.types, outcome);
  Call call({context.machine,
             bound.op,
             {},
             bound.arguments,
             bound.tensors,
             outcome.types,
             outcome.results});
  // `view_copy` takes strides that `view` would refuse.
  if (reshapes) call.give(reshaped(call.self(), call.sizes()));
  for (Held& view : views.results) call.give(std::get<Array>(std::move(view)));
}

bool is_same_view(const Array& a, const Array& b) {
  return a.buffer == b.buffer && a.dtype == b.dtype && a.offset == b.offset && a.sizes == b.sizes &&
         a.steps_by(b.strides);
}

/// The place of each element in its storage.
Array places_of(Array view) {
  view.buffer = nullptr;
  view.dtype = DType::Int64;
  return view;
}

/// Strides alone do not tell whether views meet, so this marks one on a scratch storage.
bool share_an_element(const Array& a, const Array& b) {
  if (a.dtype != b.dtype) return true;
  const Array marks = filled(*a.machine, DType::Bool, a.whole_buffer().sizes, 0);
  scatter_into(marks.pinned(0, a.sizes), places_of(a), 1, Function::Copy);
  return any(gather(marks.pinned(0, b.sizes), places_of(b)));
}

/// What PyTorch writes would then depend on the order of its loop, unless it raises.
void refuse_overlap(const Op& op, const BoundCall& call) {
  constexpr const char* kReason = "it writes to elements that it also meets elsewhere";
  const Array& self = call.tensors.front();
  if (self.numel() == 0) return;
  support_only(!may_overlap(call.arguments.front().type()), kReason);
  const bool is_elementwise = op.is(Trait::Pointwise) || op.base == "copy";
  for (const Array& other : call.tensors.subspan(1)) {
    if (other.buffer != self.buffer || (is_elementwise && is_same_view(self, other))) continue;
    support_only(!share_an_element(self, other), kReason);
  }
}

void run_in_place(const Context& context, const Route& route, const BoundCall& bound,
                  Outcome& outcome) {
  require(bound.arguments.front().is_tensor(), "it has no tensor to write to");
  const Array& self = bound.tensors.front();
  Outcome functional;
  run_functional(context, route, bound, functional);
  const Array& value = std::get<Array>(functional.results.at(0));
  if (!is_same_view(self, value)) {
    require(value.sizes == self.sizes, "its result does not have the shape of its target");
    require(category(value.dtype) <= category(self.dtype), "its result does not fit the dtype");
    refuse_overlap(*route.op, bound);
    make_writable(self);
    copy_into(self, value);
  }
  outcome.results.emplace_back(self);
  outcome.types.assign(1, &bound.arguments.front().type());
}

/// Autocast, or a damaged archive, can make a graph mean something else than its ops do.
void check_against_record(const Held& result, const Type& recorded) {
  const Array* array = std::get_if<Array>(&result);
  bool agrees = recorded.is_tensor() == (array != nullptr);
  if (agrees && array != nullptr) {
    agrees = array->dtype == recorded.dtype &&
             std::ranges::equal(recorded.sizes, array->sizes, [](Size size, std::int64_t actual) {
               return !size.is_static() || size.value() == actual;
             });
  }
  support_only(agrees, "its result does not have the recorded type");
}

}  // namespace

const Type* type_of(const Array& array, Device device, Types& types) {
  const Sizes sizes(array.sizes.begin(), array.sizes.end());
  const Sizes strides(array.strides.begin(), array.strides.end());
  return types.intern({.dtype = array.dtype,
                       .device = device,
                       .sizes = {sizes.data(), sizes.size()},
                       .strides = {strides.data(), strides.size()},
                       .offset = array.offset});
}

void dispatch(const Context& context, const BoundCall& call, Outcome& outcome) {
  support_only(can_evaluate(call.op, call.arguments, context.definitions), "it has no kernel");
  const Route route = route_of(call.op, context.definitions);
  if (route.op == &call.op) {
    run_functional(context, route, call, outcome);
  } else if (call.op.is(Trait::ViewCopy)) {
    run_view_copy(context, route, call, outcome);
  } else {
    run_in_place(context, route, call, outcome);
  }
  // An archive gives an op that returns nothing no result, or one that is None.
  if (call.op.returns.empty()) outcome.results.resize(call.recorded.size());
  support_only(outcome.results.size() == call.recorded.size(),
               "it does not have the recorded number of results");
  for (std::size_t i = 0; i < call.recorded.size(); ++i) {
    check_against_record(outcome.results[i], call.recorded[i].type());
  }
}

}  // namespace reknit::engine::eval
