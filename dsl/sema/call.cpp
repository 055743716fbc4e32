#include "dsl/sema/call.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"
#include "engine/support/spelling.h"

namespace reknit::dsl {
namespace {

using engine::Op;
using Ops = std::vector<const Op*>;
using Path = std::vector<std::string_view>;
using SyntaxKind = syntax::Expr::Kind;

bool is_union(const syntax::Expr& expr) {
  if (expr.is(SyntaxKind::Binary)) return expr.text == "|";
  return (expr.is(SyntaxKind::List) || expr.is(SyntaxKind::Tuple)) && !expr.children.empty();
}

/// The names of `a.b.c`; empty if it is anything else.
Path dotted_path(const syntax::Expr& expr) {
  if (expr.is(SyntaxKind::Name)) return {expr.text};
  if (!expr.is(SyntaxKind::Attribute)) return {};
  Path path = dotted_path(expr[0]);
  if (!path.empty()) path.emplace_back(expr.text);
  return path;
}

/// Whether a name stands in `expr` for a value, and not just ahead of a method or an op.
bool mentions_alone(const syntax::Expr& expr, std::string_view name) {
  if (expr.is(SyntaxKind::Name) || expr.is(SyntaxKind::Named)) {
    if (expr.text == name) return true;
  }
  const bool is_path = expr.is(SyntaxKind::Attribute) && !dotted_path(expr).empty();
  return !is_path && std::ranges::any_of(expr.children, [&](const syntax::Expr& child) {
    return mentions_alone(child, name);
  });
}

/// A pattern may call a method of a variable before anything has declared that.
bool is_variable_name(std::string_view name, const Scope& scope) {
  const syntax::Declaration* declaration = scope.frame().declaration;
  const auto has_it = [&](const syntax::Section& section) {
    return std::ranges::any_of(section.body, [&](const syntax::Statement& line) {
      return mentions_alone(line.target, name) || mentions_alone(line.value, name);
    });
  };
  return scope.find(name) ||
         (declaration != nullptr && std::ranges::any_of(declaration->sections, has_it));
}

Ops declared_ops(const Module& module, std::string_view space, std::string_view base) {
  Ops ops;
  for (auto [entry, end] = module.ops.equal_range(base); entry != end; ++entry) {
    if (entry->second.op->space == space) ops.push_back(entry->second.op);
  }
  return ops;
}

Ops ops_named(const Scope& scope, std::string_view space, std::string_view base) {
  Ops ops = declared_ops(scope.module(), space, base);
  if (ops.empty()) ops = engine::overloads_of(space, base);
  if (ops.empty() && space == "aten") return engine::overloads_of(engine::kOwnSpace, base);
  Frame& frame = scope.frame();
  if (!ops.empty() || !frame.host.registry || is_variable_name(space, scope)) return ops;
  return frame.custom_ops.registered(space, base, frame.host);
}

Ops one_overload(const Scope& scope, std::string_view space, std::string_view base,
                 std::string_view overload) {
  Ops ops = ops_named(scope, space, base);
  std::erase_if(ops, [&](const Op* op) { return op->base != base || op->overload != overload; });
  return ops;
}

std::string hint_for_unknown_op(const syntax::Expr& callee, bool qualified, const Scope& scope) {
  const Path path = qualified ? dotted_path(callee) : Path{callee.text};
  const std::string_view owner = path.size() > 1 ? path[path.size() - 2] : "aten";
  std::vector<std::string_view> known = engine::op_names(owner == "torch" ? "aten" : owner);
  for (const auto& [base, declared] : scope.module().ops) {
    if (declared.op->space == owner) known.push_back(base);
  }
  if (path.size() < 3 || path[path.size() - 3] == "aten" || path[0] == "torch") {
    for (const Op* op : engine::overloads_of("aten", owner)) known.emplace_back(op->overload);
  }
  if (path.size() == 1 && find_builtin(path[0], BuiltinName::Form::Attribute) != nullptr)
    return fmt::format("; `.{}` is an attribute, and has no parentheses", path[0]);
  if (path.size() == 1 && path[0] == "chain") return "; a pattern may have `chain(a | b)(x)`";
  if (known.empty() && scope.frame().host.registry)
    return "; PyTorch has none of this name registered, and no file declares it: op \"schema\"";
  if (known.empty()) {
    return "; an op from outside PyTorch needs a declaration, op \"schema\", unless Python loads "
           "the file";
  }
  for (const std::string_view own : engine::op_names(engine::kOwnSpace)) known.push_back(own);
  for (const BuiltinName& builtin : kBuiltins) known.push_back(builtin.name);
  for (const auto& entry : scope.module().entities) known.emplace_back(entry.first);
  return engine::did_you_mean(callee.text, known);
}

void report_unknown_op(const syntax::Expr& callee, bool qualified, const Scope& scope) {
  const std::string_view name = qualified ? scope.place(callee.span).text() : callee.text;
  scope.report_unknown(callee.text, callee.span, fmt::format("unknown op `{}`", name),
                       [&] { return hint_for_unknown_op(callee, qualified, scope); });
}

/// Fills in what a plain name means as a function or a method.
bool resolve_name(const syntax::Expr& callee, Scope& scope, CallSite& site) {
  site.name = callee.text;
  if (const Entity* entity = scope.module().find(callee.text);
      entity != nullptr && !entity->is(syntax::Declaration::Kind::Option)) {
    scope.refer(callee.span, entity->place());
    if (!entity->is(syntax::Declaration::Kind::Ops)) {
      site.helper = entity;
    } else if (const Expansion expansion(scope, *entity, callee.span); expansion) {
      Scope inside(scope.frame(), *entity->module);
      site.ops = resolve_group(entity->declaration->value, inside);
    }
    return true;
  }
  site.ops = ops_named(scope, "aten", callee.text);
  if (declared_ops(scope.module(), "aten", callee.text).empty())
    site.builtin = find_builtin(callee.text, BuiltinName::Form::Function);
  return site.builtin != nullptr || !site.ops.empty();
}

void resolve_callee(const syntax::Expr& callee, Scope& scope, bool binds_names, CallSite& site) {
  const Path path = dotted_path(callee);
  const std::optional<Slot> variable = path.empty() ? std::nullopt : scope.find(path.front());
  site.name = scope.place(callee.span).text();
  if (callee.is(SyntaxKind::Named)) {
    site.is_any_op = is_wildcard(callee[0]);
    if (!site.is_any_op) site.ops = resolve_group(callee[0], scope);
    site.op_variable = scope.top().declare(callee.text, callee.span, {StaticType::kOp});
    scope.facts(*site.op_variable).ops = site.ops;
    ++scope.facts(*site.op_variable).mentions;
  } else if (is_wildcard(callee)) {
    site.is_any_op = true;
  } else if (callee.is(SyntaxKind::Name) && variable &&
             scope.facts(*variable).type.kinds == StaticType::kOp) {
    site.ops = scope.facts(*variable).ops;
    site.is_any_op = site.ops.empty();
    site.op_variable = variable;
    scope.mention(*variable, callee.span);
  } else if (callee.is(SyntaxKind::Name)) {
    if (!resolve_name(callee, scope, site)) report_unknown_op(callee, false, scope);
  } else if (callee.is(SyntaxKind::Attribute)) {
    // A variable may share its name with an op, as `t` and `slice` do, but not with an overload
    // too.
    site.ops = ops_at(path, scope);
    if (const DeclaredOp* declared = site.ops.empty() ? nullptr : scope.module().find(*site.ops[0]))
      scope.refer(callee.span, declared->place);
    if (!site.ops.empty()) return;
    // `mylib.conv2d` is no method if `mylib` cannot be a tensor.
    if (!path.empty() && !variable && !binds_names &&
        scope.module().find(path.front()) == nullptr && !scope.constant(callee[0]) &&
        !is_variable_name(path.front(), scope))
      return report_unknown_op(callee, true, scope);
    site.arguments.push_back(&callee[0]);
    if (!resolve_name(callee, scope, site))
      report_unknown_op(callee, !path.empty() && !variable, scope);
  } else {
    site.ops = resolve_group(callee, scope);
  }
}

bool takes_loose_integers(const Op* op) {
  const auto positional =
      std::ranges::count(op->parameters, false, &engine::Parameter::keyword_only);
  if (positional != 2) return false;
  const engine::SchemaType& type = op->parameters[1].type;
  return type.list && type.base == engine::SchemaType::Base::Int && type.fixed_length == 0;
}

bool each_name_takes_loose_integers(const Ops& ops) {
  return std::ranges::all_of(ops, [&](const Op* op) {
    return std::ranges::any_of(ops, [&](const Op* overload) {
      return overload->base == op->base && takes_loose_integers(overload);
    });
  });
}

/// Reads `x.view(2, -1)` as `x.view([2, -1])`.
void gather_loose_integers(CallSite& site, Scope& scope) {
  if (site.positional() < 2 || std::ranges::none_of(site.ops, takes_loose_integers)) return;
  const syntax::Expr& second = *site.arguments[1];
  // In `(permute | transpose)(x, *rest)`, the star stands for arguments and not for dimensions.
  if (second.is(SyntaxKind::Starred) && !each_name_takes_loose_integers(site.ops)) return;
  if (site.positional() == 2 && !second.is(SyntaxKind::Starred)) {
    const std::optional<engine::Datum> constant = scope.constant(second);
    const auto takes_it = [&](const Op* op) {
      return op->parameters.size() > 1 && engine::fits(op->parameters[1].type, *constant);
    };
    if (!constant || !constant->is_number() || std::ranges::any_of(site.ops, takes_it)) return;
  }
  const auto first = site.arguments.begin() + 1;
  const auto last = site.arguments.begin() + static_cast<std::ptrdiff_t>(site.positional());
  syntax::Expr& list = scope.frame().rewritten.emplace_back(
      syntax::Expr{.kind = SyntaxKind::List, .span = {second.span.begin, last[-1]->span.end}});
  std::for_each(first, last, [&](const syntax::Expr* item) { list.children.push_back(*item); });
  *first = &list;
  site.arguments.erase(first + 1, last);
}

bool collect_arguments(const syntax::Expr& call, Scope& scope, CallSite& site) {
  for (const syntax::Expr& argument : std::span(call.children).subspan(1)) {
    const char* problem = nullptr;
    if (site.open_ended) {
      problem = "`...` must be the last argument";
    } else if (argument.is(SyntaxKind::Ellipsis)) {
      site.open_ended = true;
    } else if (argument.is(SyntaxKind::Keyword)) {
      site.keywords.emplace_back(argument.text);
      site.arguments.push_back(&argument[0]);
    } else if (site.keywords.empty()) {
      site.arguments.push_back(&argument);
    } else {
      problem = "a positional argument cannot follow a keyword argument";
    }
    if (problem != nullptr) return scope.error(argument.span, problem), false;
  }
  gather_loose_integers(site, scope);
  const auto last = site.arguments.begin() +
                    std::max<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(site.positional()) - 1, 0);
  if ((!site.ops.empty() || site.is_any_op) && site.positional() > 0 &&
      (*last)->is(SyntaxKind::Starred)) {
    site.rest = &(**last)[0];
    site.open_ended = true;
    site.arguments.erase(last);
  }
  return true;
}

}  // namespace

Ops ops_at(std::span<const std::string_view> path, const Scope& scope) {
  if (path.size() > 1 && path[0] == "torch") path = path.subspan(path[1] == "ops" ? 2 : 1);
  if (path.size() == 1) return ops_named(scope, "aten", path[0]);
  if (path.size() == 3) return one_overload(scope, path[0], path[1], path[2]);
  if (path.size() != 2) return {};
  const Ops ops = ops_named(scope, path[0], path[1]);
  return ops.empty() ? one_overload(scope, "aten", path[0], path[1]) : ops;
}

Ops resolve_group(const syntax::Expr& group, Scope& scope) {
  if (is_union(group)) {
    Ops ops;
    for (const syntax::Expr& part : group.children) {
      for (const Op* op : resolve_group(part, scope)) {
        if (std::ranges::count(ops, op) == 0) ops.push_back(op);
      }
    }
    return ops;
  }
  const Path path = dotted_path(group);
  CallSite site;
  if (path.size() > 1) site.ops = ops_at(path, scope);
  if (path.empty() || (path.size() == 1 && resolve_name(group, scope, site) && site.ops.empty())) {
    scope.error(group.span, "expected an op, or ops with `|` between them");
  } else if (site.ops.empty()) {
    report_unknown_op(group, true, scope);
  }
  return site.ops;
}

bool names_ops(const syntax::Expr& expr, Scope& scope) {
  if (is_union(expr)) return names_ops(expr[0], scope);
  const Path path = dotted_path(expr);
  if (path.empty() || scope.find(path.front()) || scope.constant(expr)) return false;
  const Entity* entity = path.size() == 1 ? scope.module().find(path.front()) : nullptr;
  return entity != nullptr ? entity->is(syntax::Declaration::Kind::Ops)
                           : !ops_at(path, scope).empty();
}

bool is_callable(const std::string& name, const Scope& scope) {
  return scope.module().find(name) != nullptr || !ops_named(scope, "aten", name).empty() ||
         find_builtin(name, BuiltinName::Form::Function) != nullptr;
}

StaticType type_of_argument(const CallSite& site, const Op& op, std::size_t position) {
  StaticType type = type_of_argument(op, position);
  // With a sign, PyTorch makes another op of `1 - x`.
  if (type.may_be(StaticType::kTensor) && op.is(engine::Trait::TakesNumbers) && !site.is_operator &&
      op.parameters.size() > 1 && op.parameters[1].type.base == engine::SchemaType::Base::Tensor)
    type.kinds |= StaticType::kNumber;
  return type;
}

void add_copying_twins(Ops& ops) {
  for (std::size_t i = 0, count = ops.size(); i < count; ++i) {
    const Op* twin = engine::copying_twin(*ops[i]);
    if (twin != nullptr && std::ranges::count(ops, twin) == 0) ops.push_back(twin);
  }
}

std::optional<CallSite> resolve_call(const syntax::Expr& call, Scope& scope, bool binds_names) {
  CallSite site{.span = call.span};
  resolve_callee(call[0], scope, binds_names, site);
  const bool known =
      !site.ops.empty() || site.is_any_op || site.builtin != nullptr || site.helper != nullptr;
  if (!known || !collect_arguments(call, scope, site)) return std::nullopt;
  return site;
}

CallSite operator_call(const syntax::Expr& arithmetic) {
  // Where there are two, export records the second, and decomposition makes the first of it.
  static const std::multimap<std::string_view, std::string_view> kBinaryOps = {
      {"+", "add"},         {"-", "sub"},
      {"*", "mul"},         {"/", "div"},
      {"**", "pow"},        {"//", "floor_divide"},
      {"%", "remainder"},   {"&", "bitwise_and"},
      {"&", "__and__"},     {"|", "bitwise_or"},
      {"|", "__or__"},      {"<<", "bitwise_left_shift"},
      {"<<", "__lshift__"}, {">>", "bitwise_right_shift"},
      {">>", "__rshift__"},
  };
  CallSite site{.span = arithmetic.span, .is_operator = true};
  for (auto [entry, end] = kBinaryOps.equal_range(arithmetic.text); entry != end; ++entry) {
    site.name = arithmetic.is(SyntaxKind::Unary) ? "neg" : entry->second;
    std::ranges::copy(engine::overloads_of("aten", site.name), std::back_inserter(site.ops));
  }
  for (const syntax::Expr& operand : arithmetic.children) site.arguments.push_back(&operand);
  return site;
}

std::vector<Overload> fitting_overloads(const CallSite& site, std::span<const StaticType> types,
                                        const Scope& scope, bool report) {
  std::vector<Overload> overloads;
  std::string bad_shape;
  std::string bad_type;
  Span culprit = site.span;
  for (const Op* op : site.ops) {
    engine::Placement placement =
        engine::place_arguments(*op, site.positional(), site.keywords, site.open_ended);
    if (!placement.problem.empty()) {
      if (bad_shape.empty()) bad_shape = std::move(placement.problem);
      continue;
    }
    bool fits = true;
    for (std::size_t i = 0; fits && i < placement.sources.size(); ++i) {
      if (placement.sources[i] == engine::Placement::kOmitted) continue;
      const auto source = static_cast<std::size_t>(placement.sources[i]);
      // A variable keeps to tensors there, unless the rule shows that it is a number.
      const bool is_number = types[source].is(StaticType::kNumber);
      fits = overlap(types[source],
                     is_number ? type_of_argument(site, *op, i) : type_of_argument(*op, i));
      if (fits || !report || !bad_type.empty()) continue;
      culprit = site.arguments[source]->span;
      bad_type = fmt::format("`{}` of `{}` must be {}, but `{}` is {}", op->parameters[i].name,
                             op->base, describe(type_of_argument(*op, i)),
                             scope.place(culprit).text(), describe(types[source]));
    }
    if (fits) overloads.push_back({op, std::move(placement.sources)});
  }
  if (overloads.empty() && report) scope.error(culprit, bad_type.empty() ? bad_shape : bad_type);
  return overloads;
}

std::optional<std::vector<const syntax::Expr*>> helper_arguments(const CallSite& site,
                                                                 const Scope& scope) {
  // Helpers take their arguments as ops do.
  Op signature{.base = site.name};
  for (const syntax::Parameter& parameter : site.helper->declaration->parameters) {
    signature.parameters.push_back({.name = parameter.name.text});
    if (!parameter.value.is(SyntaxKind::Omitted))
      signature.parameters.back().default_value.emplace();
  }
  const engine::Placement placement =
      engine::place_arguments(signature, site.positional(), site.keywords, site.open_ended);
  if (!placement.problem.empty()) return scope.error(site.span, placement.problem), std::nullopt;
  std::vector<const syntax::Expr*> arguments;
  for (const int source : placement.sources) {
    const bool given = source != engine::Placement::kOmitted;
    arguments.push_back(given ? site.arguments[static_cast<std::size_t>(source)] : nullptr);
  }
  return arguments;
}

}  // namespace reknit::dsl
