#include <map>
#include <string>

#include "engine/eval/kernels/kernels.h"
#include "engine/ops/effects.h"
#include "engine/ops/op_table.h"
#include "engine/support/spelling.h"

namespace reknit::engine {
namespace eval {
namespace {

using KernelTable = std::map<std::string, Route, std::less<>>;

std::string full_name(std::string_view name) {
  if (name.starts_with("operator.") || name.starts_with(kOwnSpace)) return std::string(name);
  return "aten." + std::string(name) + (name.find('.') == std::string_view::npos ? ".default" : "");
}

void add_family(KernelTable& table, std::span<const Kernel> family, bool multiplies = false) {
  for (const Kernel& kernel : family) {
    for (const std::string_view name : words_of(kernel.ops)) {
      [[maybe_unused]] const bool is_new =
          table.emplace(full_name(name), Route{&kernel, nullptr, multiplies}).second;
      assert(is_new);
    }
  }
}

const KernelTable& kernel_table() {
  static const KernelTable table = [] {
    KernelTable all;
    for (const auto family :
         {activation_kernels, arithmetic_kernels, factory_kernels, indexing_kernels,
          movement_kernels, normalization_kernels, reduction_kernels, resampling_kernels,
          scalar_kernels, sorting_kernels, window_kernels}) {
      add_family(all, family());
    }
    add_family(all, product_kernels(), true);
    return all;
  }();
  return table;
}

/// The op, and its twin if that takes the same arguments.
std::vector<const Op*> with_twin(const Op& op) {
  std::vector<const Op*> ops = {&op, functional_twin(op), viewing_twin(op)};
  std::erase_if(ops, [&](const Op* twin) {
    return twin == nullptr || twin->parameters.size() != op.parameters.size();
  });
  return ops;
}

Route find_route(const Op& op) {
  for (const Op* candidate : with_twin(op)) {
    const auto found = kernel_table().find(candidate->name());
    if (found != kernel_table().end()) {
      return {found->second.kernel, candidate, found->second.multiplies};
    }
  }
  return {};
}

bool is_within_reach(const Datum& argument) {
  switch (argument.kind()) {
    case Datum::Kind::DType: return is_ordinary(argument.as_dtype());
    case Datum::Kind::Layout: return argument.as_layout() == Layout::Strided;
    case Datum::Kind::Device: return argument.as_device().kind_name() != "meta";
    case Datum::Kind::Value: {
      const Type& type = argument.type();
      if (!type.is_tensor()) return type.kind != Type::Kind::Opaque;
      return is_ordinary(type.dtype) && type.layout == Layout::Strided;
    }
    default: return !argument.is(Datum::Kind::Opaque);
  }
}

bool covers(const Route& route, const Op& op, Arguments arguments) {
  if (route.op == nullptr) return false;
  bool is_covered = op.is(Trait::Assertion) || is_pure(*route.op, arguments);
  for_each_leaf(arguments, [&](const Datum& leaf) { is_covered &= is_within_reach(leaf); });
  return is_covered;
}

}  // namespace

Route route_of(const Op& op) {
  if (op.is(Trait::Opaque) || op.is(Trait::Declared) || op.is(Trait::Reshaping)) return {};
  static thread_local std::vector<std::optional<Route>> known;
  if (op.id >= known.size()) known.resize(op.id + 1);
  std::optional<Route>& route = known[op.id];
  if (!route) route = find_route(op);
  return *route;
}

Route route_of(const Op& op, const Definitions& definitions) {
  const Route route = route_of(op);
  if (route.kernel != nullptr || op.is_any(Trait::Opaque, Trait::Reshaping)) return route;
  for (const Op* candidate : with_twin(op)) {
    if (definitions.computes(*candidate)) return {.op = candidate};
  }
  return {};
}

}  // namespace eval

bool has_kernel(const Op& op, Arguments arguments) {
  return eval::covers(eval::route_of(op), op, arguments);
}

bool can_evaluate(const Op& op, Arguments arguments, const Definitions& definitions) {
  return eval::covers(eval::route_of(op, definitions), op, arguments);
}

std::vector<std::string_view> kernel_names() {
  std::vector<std::string_view> names;
  for (const auto& [name, route] : eval::kernel_table()) {
    if (!name.starts_with(kOwnSpace)) names.emplace_back(name);
  }
  return names;
}

}  // namespace reknit::engine
