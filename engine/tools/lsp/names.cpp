#include "engine/tools/lsp/names.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "dsl/sema/call.h"
#include "dsl/syntax/literals.h"
#include "engine/ops/op_table.h"
#include "reknit/error.h"

namespace reknit::engine::lsp {

namespace {

using Role = Meaning::Role;
using dsl::syntax::Declaration;
using Syntax = dsl::syntax::Expr;

Role role_of(Declaration::Kind kind) {
  using enum Declaration::Kind;
  switch (kind) {
    case Rule: return Role::Rule;
    case Graph: return Role::Graph;
    case Ops: return Role::Group;
    case Option: return Role::Option;
    case Symbol: return Role::Variable;
    default: return Role::Helper;
  }
}

Meaning declared_as(const Declaration& declaration, const dsl::Source& source) {
  return {role_of(declaration.kind), {&source, declaration.name.span}, &declaration, &source};
}

Meaning meaning_of_ops(const dsl::Module& module, std::vector<const Op*> ops) {
  Meaning meaning{.role = ops.empty() ? Role::Unknown : Role::Op, .ops = std::move(ops)};
  if (const dsl::DeclaredOp* declared =
          meaning.ops.empty() ? nullptr : module.find(*meaning.ops.front())) {
    meaning.definition = {
        declared->place.source,
        find_word(*declared->place.source, declared->place.span, declared->op->base)};
  }
  return meaning;
}

class Walker {
 public:
  Walker(const dsl::Module& module, const dsl::References& references)
      : module_(module), source_(*module.file.source), references_(references) {
    for (const Declaration& each : module.file.declarations) {
      if (each.kind == Declaration::Kind::Graph || each.kind == Declaration::Kind::Symbol)
        globals_[each.name.text] = &each;
    }
  }

  std::vector<Mention> walk() && {
    for (const Declaration& declaration : module_.file.declarations) walk(declaration);
    std::ranges::stable_sort(mentions_, {},
                             [](const Mention& mention) { return mention.span.begin; });
    // The middle of `a < b < c` is in the tree twice.
    mentions_.erase(std::ranges::unique(mentions_, {},
                                        [](const Mention& mention) { return mention.span.begin; })
                        .begin(),
                    mentions_.end());
    return std::move(mentions_);
  }

 private:
  /// What a name may be, by where it stands.
  enum class Use : std::uint8_t { Value, Callee, Either };

  void add(dsl::Span span, Meaning meaning) { mentions_.push_back({span, std::move(meaning)}); }
  dsl::Span span_of(const Syntax& expr) const {
    return find_word(source_, expr.span, expr.text, expr.is(Syntax::Kind::Attribute));
  }

  void walk(const Declaration& declaration) {
    variables_.clear();
    callable_.clear();
    for (const auto& [name, argument] : declaration.decorators) add(name.span, {Role::Decorator});
    if (declaration.kind == Declaration::Kind::Import) {
      const auto target = references_.find({&source_, declaration.value.span.begin});
      return add(
          declaration.value.span,
          {Role::Import, target == references_.end() ? dsl::Place() : target->second.definition});
    }
    if (declaration.kind == Declaration::Kind::Op) {
      walk_schema(declaration.value);
    } else if (!declaration.name.text.empty()) {
      add(declaration.name.span, declared_as(declaration, source_));
    }
    for (const auto& [name, annotation, value] : declaration.parameters) {
      add(name.span, variables_[name.text] = {Role::Parameter, {&source_, name.span}});
      walk(annotation);
      walk(value);
    }
    walk(declaration.value, declaration.kind == Declaration::Kind::Ops ? Use::Callee : Use::Value);
    walk(declaration.body);
    for (const dsl::syntax::Section& section : declaration.sections) walk(section.body);
    for (const auto& [name, use] : std::exchange(undecided_, {}))
      add(span_of(*name), decided(name->text, use));
  }

  /// The name of the op, and the parameters that its body sees.
  void walk_schema(const Syntax& schema) {
    try {
      const std::shared_ptr<const Op> op = declare_op(schema.text);
      add(find_word(source_, schema.span, op->base),
          meaning_of_ops(module_, ops_in(module_, {op->space, op->base})));
      const dsl::Span list{
          schema.span.begin + static_cast<std::uint32_t>(source_.text(schema.span).find('(')),
          schema.span.end};
      for (const Parameter& parameter :
           list.begin > schema.span.begin ? op->parameters : std::vector<Parameter>()) {
        variables_[parameter.name] = {Role::Parameter,
                                      {&source_, find_word(source_, list, parameter.name)}};
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is among the diagnostics.
    }
  }

  void walk(const std::vector<dsl::syntax::Statement>& body) {
    for (const dsl::syntax::Statement& statement : body) {
      for (const Syntax* part : {&statement.target, &statement.annotation, &statement.value})
        walk(*part);
    }
  }

  Meaning decided(const std::string& name, Use use) const {
    const auto variable = variables_.find(name);
    const bool is_variable = variable != variables_.end();
    if (is_variable && (use == Use::Either || callable_.contains(name))) return variable->second;
    Meaning meaning = callee_in(module_, {name});
    if (meaning.role != Role::Unknown) return meaning;
    return is_variable ? variable->second
                       : Meaning{use == Use::Callee ? Role::Builtin : Role::Unknown};
  }

  void name(const Syntax& expr, Use use) {
    const dsl::Entity* entity = module_.find(expr.text);
    const auto global = globals_.find(expr.text);
    if (expr.text == "_") return;
    if (dsl::constant_named(expr.text)) return add(span_of(expr), {Role::Constant});
    if (entity != nullptr && entity->is(Declaration::Kind::Option))
      return add(span_of(expr), meaning_of(*entity));
    if (use != Use::Value) return void(undecided_.emplace_back(&expr, use));
    if (global != globals_.end() && !variables_.contains(expr.text))
      return add(span_of(expr), declared_as(*global->second, source_));
    add(span_of(expr),
        variables_.try_emplace(expr.text, Meaning{Role::Variable, {&source_, span_of(expr)}})
            .first->second);
  }

  static Path path_of(const Syntax& expr) {
    if (expr.is(Syntax::Kind::Name)) return {expr.text};
    Path path = expr.is(Syntax::Kind::Attribute) ? path_of(expr[0]) : Path();
    if (!path.empty()) path.emplace_back(expr.text);
    return path;
  }

  Meaning attribute(const Syntax& expr, Use use) {
    const Path path = path_of(expr);
    Meaning meaning =
        meaning_of_ops(module_, use == Use::Value || path.empty() ? std::vector<const Op*>()
                                                                  : ops_in(module_, path));
    if (meaning.role == Role::Op) {
      for (const Syntax* part = &expr;; part = &(*part)[0]) {
        const bool is_prefix = part != &expr && part->text != meaning.ops.front()->base;
        add(span_of(*part), is_prefix ? Meaning{Role::Namespace} : meaning);
        if (part->children.empty()) return meaning;
      }
    }
    if (path.size() == 2 && path.front() == "torch")
      return add(span_of(expr), {Role::Constant}), meaning;
    walk(expr[0]);
    meaning = use == Use::Callee
                  ? callee_in(module_, {expr.text})
                  : Meaning{.role = Role::Attribute,
                            .builtin = find_builtin(expr.text, dsl::BuiltinName::Form::Attribute)};
    add(span_of(expr), meaning);
    return meaning;
  }

  void call(const Syntax& expr) {
    Meaning callee = expr[0].is(Syntax::Kind::Attribute) ? attribute(expr[0], Use::Callee)
                                                         : callee_in(module_, path_of(expr[0]));
    if (!expr[0].is(Syntax::Kind::Attribute)) walk(expr[0], Use::Callee);
    const bool takes_ops =
        expr[0].is(Syntax::Kind::Name) && (expr[0].text == "chain" || expr[0].text == "reduce");
    callee.role = Role::Argument;
    for (const Syntax& argument : std::span(expr.children).subspan(1)) {
      if (!argument.is(Syntax::Kind::Keyword)) {
        walk(argument, takes_ops && &argument == &expr[1] ? Use::Either : Use::Value);
        continue;
      }
      callee.definition = {};
      for (std::size_t i = 0;
           callee.declaration != nullptr && i < callee.declaration->parameters.size(); ++i) {
        const dsl::syntax::Name& parameter = callee.declaration->parameters[i].name;
        if (parameter.text == argument.text) callee.definition = {callee.home, parameter.span};
      }
      add(span_of(argument), callee);
      walk(argument[0]);
    }
  }

  void walk(const Syntax& expr, Use use = Use::Value) {
    using enum Syntax::Kind;
    switch (expr.kind) {
      case Name: return name(expr, use);
      case Attribute: return void(attribute(expr, use));
      case Call: return call(expr);
      case Named:
        if (use == Use::Callee) callable_.insert(expr.text);
        name(expr, Use::Value);
        return walk(expr[0], use);
      case Comparison: walk(expr[0]); return walk(expr[1], Use::Either);
      default: break;
    }
    const bool is_group = expr.is(List) || expr.is(Tuple) || expr.text == "|";
    for (const Syntax& child : expr.children) walk(child, is_group ? use : Use::Value);
  }

  const dsl::Module& module_;
  const dsl::Source& source_;
  const dsl::References& references_;
  std::map<std::string, const Declaration*> globals_;  // Of a graph file.
  std::map<std::string, Meaning> variables_;
  std::set<std::string> callable_;  // The variables that hold an op or a chain.
  std::vector<std::pair<const Syntax*, Use>> undecided_;  // Until all the variables are known.
  std::vector<Mention> mentions_;
};

}  // namespace

Meaning meaning_of(const dsl::Entity& entity) {
  return declared_as(*entity.declaration, *entity.module->file.source);
}

std::vector<const Op*> ops_in(const dsl::Module& module, const Path& path) {
  dsl::Diagnostics diagnostics;
  Arena constants;
  dsl::References references;
  dsl::CustomOps custom_ops;
  const dsl::Host host;
  dsl::Frame frame{diagnostics, constants, references, custom_ops, host};
  return dsl::ops_at(path, dsl::Scope(frame, module));
}

Meaning callee_in(const dsl::Module& module, const Path& path) {
  if (path.empty()) return {};
  Meaning meaning =
      meaning_of_ops(module, path.size() > 1 ? ops_in(module, path) : std::vector<const Op*>());
  if (meaning.role == Role::Op) return meaning;
  if (const dsl::Entity* entity = module.find(path.back())) {
    meaning = meaning_of(*entity);
  } else {
    meaning = meaning_of_ops(module, ops_in(module, {path.back()}));
    meaning.builtin = find_builtin(path.back(), dsl::BuiltinName::Form::Function);
    if (meaning.builtin != nullptr) meaning.role = Role::Builtin;
  }
  meaning.is_method = path.size() > 1;
  return meaning;
}

std::vector<Mention> mentions_in(const dsl::Module& module, const dsl::References& references) {
  return Walker(module, references).walk();
}

}  // namespace reknit::engine::lsp
