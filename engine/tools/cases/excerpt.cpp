#include "engine/tools/cases/excerpt.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "engine/graph/graph_builder.h"
#include "engine/types/strides.h"
#include "reknit/error.h"

namespace reknit::engine::cases {
namespace {

std::int64_t scaled(std::int64_t size, const Excerpt::Scaling& scaling) {
  for (const auto& [from, to] : scaling)
    size = size > 0 && size % from == 0 ? size / from * to : size;
  return size;
}

void gather_symbols(Size size, std::set<std::string_view>& names) {
  if (size.is_static()) return;
  const Term term = decompose(size);
  if (term.kind == Term::Kind::Symbol) names.insert(term.text);
  for (const Size operand : term.operands) gather_symbols(operand, names);
}

bool is_literal(const Datum& tag) {
  bool holds_object = false;
  for_each_leaf({&tag, 1},
                [&](const Datum& leaf) { holds_object |= leaf.is(Datum::Kind::Object); });
  return !holds_object;
}

}  // namespace

/// Throws Error for what does not fit the style.
class Excerpt::Maker {
 public:
  Maker(const Excerpt& excerpt, const Style& style)
      : excerpt_(excerpt), from_(excerpt.program_), style_(style) {}

  std::unique_ptr<Program> make() && {
    to_->dialect = from_.dialect;
    for (std::size_t i = 0; i < excerpt_.inputs_.size(); ++i)
      add_input(excerpt_.inputs_[i], style_.has_weights && excerpt_.is_constant_[i]);
    for (const NodeId call : excerpt_.calls_) add_call(call);
    std::vector<Datum> outputs;
    outputs.reserve(excerpt_.outputs_.size());
    for (const ValueId output : excerpt_.outputs_) outputs.push_back(copies_.at(output));
    to_->graph.set_outputs(Graph::kMain, outputs);
    to_->signature.outputs.resize(outputs.size());
    return std::move(to_);
  }

 private:
  Size size_of(Size size) {
    size = from_.types.symbols().as_recorded(size);
    if (size.is_static() || !style_.is_dynamic) {
      const std::optional<std::int64_t> example = hint(size);
      if (!example) throw Error("a size depends on data");
      return scaled(*example, style_.scaling);
    }
    Symbols& symbols = to_->types.symbols();
    std::set<std::string_view> names;
    gather_symbols(size, names);
    for (const Symbol* symbol : from_.types.symbols().declared()) {
      if (!names.contains(symbol->name) || symbols.find(symbol->name)) continue;
      symbols.declare({symbol->name, symbol->recorded_min ? symbol->recorded_min : symbol->min,
                       symbol->max, symbol->hint, symbol->from_data});
    }
    return symbols.parse(to_string(size));
  }

  const Type* type_of(ValueId value) {
    const Type& old = from_.graph.type(value);
    if (old.is_scalar()) return to_->types.scalar(old.kind, size_of(old.scalar));
    Sizes sizes;
    for (const Size size : old.sizes) sizes.push_back(size_of(size));
    const Dims order = dense_order(old).value_or(dim_order(old));
    const Sizes strides = dense_strides({sizes.data(), sizes.size()}, {order.data(), order.size()});
    return to_->types.intern({.kind = old.kind,
                              .dtype = old.dtype,
                              .layout = old.layout,
                              .device = old.device,
                              .sizes = {sizes.data(), sizes.size()},
                              .strides = {strides.data(), strides.size()},
                              .text = old.text});
  }

  void adopt(ValueId value, const Datum& copy) {
    copies_[value] = copy;
    if (const auto name = excerpt_.names_.find(value); name != excerpt_.names_.end())
      to_->graph.set_name(copy.id(), to_->text.copy(std::string_view(name->second)));
    const auto tags = from_.tags.find(value);
    if (tags == from_.tags.end()) return;
    for (const auto& [key, tag] : tags->second) {
      if (is_literal(tag)) to_->tags[copy.id()][key] = to_->own(tag);
    }
  }

  void add_input(ValueId value, bool is_constant) {
    const State* state = from_.state_of(value);
    const bool has_data =
        style_.has_data && is_constant && state != nullptr && state->stored != nullptr;
    const Type* type = has_data ? to_->types.intern(*state->stored) : type_of(value);
    if (type->kind == Type::Kind::Int && type->scalar.is_static()) {
      copies_[value] = Datum::integer(type->scalar.value());
      return;
    }
    const Datum input = to_->graph.add_input(Graph::kMain, type);
    adopt(value, input);
    if (!is_constant || !type->is_tensor() || !type->is_static()) return;
    if (to_->graph.name(input.id()).empty()) {
      to_->graph.set_name(
          input.id(),
          to_->text.copy(std::string_view(fmt::format("w{}", to_->signature.state.size()))));
    }
    to_->signature.state[input.id()] = {state != nullptr ? state->kind : State::Kind::Constant,
                                        std::string(to_->graph.name(input.id())),
                                        has_data ? state->blob : nullptr,
                                        has_data ? type : nullptr};
  }

  void add_call(NodeId call) {
    const Graph& graph = from_.graph;
    const Op& op = graph.op(call);
    const Arguments written =
        style_.scaling.empty() ? graph.arguments(call) : graph.resolved_arguments(call, lists_);
    const Arguments arguments = map_leaves(written, lists_, [&](const Datum& leaf) {
      if (leaf.is(Datum::Kind::Block)) throw Error("a call has a subgraph");
      if (leaf.is_value()) return copies_.at(leaf.id());
      return leaf.is(Datum::Kind::Int) ? Datum::integer(scaled(leaf.as_int(), style_.scaling))
                                       : leaf;
    });
    const Arguments results = graph.results(call);
    std::vector<const Type*> types;
    const Inference inference = infer(op, arguments, to_->types, types, {.guesses_strides = true});
    if (inference != Inference::Known || types.size() != results.size()) {
      if (!style_.scaling.empty()) throw Error("a call may not be valid at these sizes");
      types.clear();
      for (const Datum& result : results) types.push_back(type_of(result.id()));
    }
    const NodeId copy = builder_.add(op, arguments, types);
    for (std::size_t i = 0; i < results.size(); ++i)
      adopt(results[i].id(), to_->graph.results(copy)[i]);
  }

  const Excerpt& excerpt_;
  const Program& from_;
  const Style& style_;
  std::unique_ptr<Program> to_ = std::make_unique<Program>();
  GraphBuilder builder_{to_->graph, to_->types};
  std::unordered_map<ValueId, Datum> copies_;
  Arena lists_;
};

Excerpt::Excerpt(const Program& program, Constants& constants, std::vector<NodeId> calls,
                 std::unordered_map<ValueId, std::string> names)
    : program_(program), calls_(std::move(calls)), names_(std::move(names)) {
  const Graph& graph = program.graph;
  std::ranges::sort(calls_, [&](NodeId a, NodeId b) { return graph.precedes(a, b); });
  calls_.erase(std::ranges::unique(calls_).begin(), calls_.end());
  const std::set<NodeId> inside(calls_.begin(), calls_.end());
  std::set<ValueId> seen;
  for (const NodeId call : calls_) {
    for (const Use& operand : graph.operands(call)) {
      const ValueId value = operand.value().id();
      if (inside.contains(graph.producer(value)) || !seen.insert(value).second) continue;
      inputs_.push_back(value);
      is_constant_.push_back(constants.is_constant(value));
    }
    for (const Datum& result : graph.results(call)) {
      const auto is_outside = [&](UseId use) { return !inside.contains(graph.user(use)); };
      if (std::ranges::any_of(graph.uses(result.id()), is_outside)) outputs_.push_back(result.id());
    }
  }
  // Calls that are dead in the model would be dropped before a rule saw them.
  if (!outputs_.empty() || calls_.empty()) return;
  for (const Datum& result : graph.results(calls_.back())) outputs_.push_back(result.id());
}

std::unique_ptr<Program> Excerpt::make(const Style& style) const try {
  return Maker(*this, style).make();
} catch (const Error&) {
  return nullptr;
}

Excerpt::Scaling Excerpt::find_scaling() const {
  constexpr std::int64_t kFewElements = std::int64_t{1} << 14U;
  constexpr std::int64_t kSmallSize = 8;
  constexpr std::int64_t kMostTried = 24;
  std::set<std::int64_t> sizes;
  std::int64_t elements = 0;
  for (const ValueId input : inputs_) {
    const Type& type = program_.graph.type(input);
    if (type.is_tensor()) elements = std::max(elements, hint(type.numel()).value_or(0));
    for (const Size size : type.sizes) sizes.insert(size.is_static() ? size.value() : 0);
  }
  Style style;
  const auto works = [&] {
    std::set<std::int64_t> distinct;
    for (const std::int64_t size : sizes) distinct.insert(scaled(size, style.scaling));
    return distinct.size() == sizes.size() && make(style) != nullptr;
  };
  for (const std::int64_t size : elements > kFewElements ? sizes : std::set<std::int64_t>()) {
    const std::int64_t from = scaled(size, style.scaling);
    for (std::int64_t to = 2; from > kSmallSize && to < std::min(from, kMostTried); ++to) {
      style.scaling.emplace_back(from, to);
      if (works()) break;
      style.scaling.pop_back();
    }
  }
  return style.scaling;
}

}  // namespace reknit::engine::cases
