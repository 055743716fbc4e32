#include "dsl/sema/library.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "dsl/sema/assignment.h"
#include "dsl/sema/call.h"
#include "dsl/sema/decorators.h"
#include "dsl/sema/rule.h"
#include "dsl/syntax/parser.h"
#include "engine/ops/op_table.h"
#include "engine/support/mapped_file.h"
#include "engine/support/spelling.h"
#include "reknit/error.h"

namespace reknit::dsl {
namespace {

namespace fs = std::filesystem;
using syntax::Declaration;

std::optional<RuleFile> rule_file_at(const fs::path& path, const FileReader& reader) {
  std::optional<std::string> text =
      reader ? reader(path) : std::string(engine::MappedFile(path).text());
  if (!text) return std::nullopt;
  return RuleFile{std::make_shared<Source>(path.string(), std::move(*text)), path.stem().string()};
}

class Loader {
 public:
  Loader(std::span<const RuleFile> shipped, const Settings& settings, const FileReader& reader,
         Host host)
      : shipped_(shipped), settings_(settings), reader_(reader) {
    library_->host = std::move(host);
  }

  std::unique_ptr<Library> load(std::span<const RuleFile> files, const RuleFilter& skips) && {
    std::set<const Module*> done;
    for (const RuleFile& file : files) {
      const Module& module = define(file);
      if (done.insert(&module).second) check_rules(module, skips);
    }
    return std::move(library_);
  }

 private:
  /// Runs `check` in a frame of its own.
  template <class Check>
  void in_scope(const Module& module, const Declaration* declaration, const Check& check) {
    Frame frame{diagnostics_,         library_->constants, library_->references,
                library_->custom_ops, library_->host,      declaration};
    Scope scope(frame, module);
    check(scope);
  }

  void error(const Module& module, Span span, std::string message,
             std::string_view code = "invalid") {
    diagnostics_.error(module.file.source, span, std::move(message), code);
  }

  void redefinition(const Module& module, Span span, std::string_view name, const Place& first) {
    const SourcePtr source(SourcePtr(), first.source);  // The library holds it.
    diagnostics_.add({Diagnostic::Severity::Error,
                      module.file.source,
                      span,
                      fmt::format("`{}` is already defined at {}", name, first.describe()),
                      "redefinition",
                      {{Diagnostic::Severity::Note, source, first.span, "it is first defined here",
                        "redefinition"}}});
  }

  bool is_shipped(const SourcePtr& source) const {
    return std::ranges::count(shipped_, source, &RuleFile::source) != 0;
  }

  /// Tells files apart, by whatever path they are reached.
  std::string key_of(const RuleFile& file) const {
    if (is_shipped(file.source)) return "shipped:" + file.source->path();
    std::error_code ignored;
    const fs::path path = fs::weakly_canonical(file.source->path(), ignored);
    return path.string() + '\n' + file.source->text();
  }

  /// Parses a file, once, and checks all of it but its rules.
  const Module& define(const RuleFile& file) {
    const auto [entry, fresh] = modules_.try_emplace(key_of(file));
    if (!fresh) return *entry->second;
    Module& module = *library_->modules.emplace_back(std::make_unique<Module>());
    entry->second = &module;
    module.file = parse(file.source, diagnostics_);
    module.set = file.set;
    module.is_shipped = is_shipped(file.source);

    importing_.push_back(&module);
    for (const Declaration& declaration : module.file.declarations) declare(declaration, module);
    importing_.pop_back();
    if (module.is_shipped) return module;  // A test checks their helpers, once for all runs.
    for (const Declaration& declaration : module.file.declarations)
      check_helper(declaration, module);
    return module;
  }

  void declare(const Declaration& declaration, Module& module) {
    using enum Declaration::Kind;
    for (const auto& [decorator, argument] : declaration.decorators) {
      if (decorator.text == "limit" && declaration.kind == Option &&
          argument.is(syntax::Expr::Kind::Omitted))
        continue;
      if (declaration.kind == Rule || declaration.kind == Apply) break;
      error(module, decorator.span,
            "a decorator stands above a rule, or before a blank line to hold for the whole file");
    }
    switch (declaration.kind) {
      case Import: return import(declaration.value, module);
      case Op: return declare_op(declaration, module);
      case Option:
        return add_entity({&declaration, &module, option(declaration, module)}, module,
                          declaration.name.span);
      case Extern:
        return add_entity({&declaration, &module, host_function(declaration.name, module)}, module,
                          declaration.name.span);
      case Def:
      case Pattern:
      case Ops: return add_entity({&declaration, &module}, module, declaration.name.span);
      case Graph:
      case Symbol:
        return error(module, declaration.name.span,
                     "this belongs in a graph file, not among rules");
      case Rule:
      case Apply: return;
    }
  }

  void add_entity(const Entity& entity, Module& module, Span span) {
    const std::string& name = entity.declaration->name.text;
    const Entity& known = module.entities.try_emplace(name, entity).first->second;
    if (known.declaration != entity.declaration) redefinition(module, span, name, known.place());
  }

  engine::Datum option(const Declaration& declaration, const Module& module) {
    std::optional<engine::Datum> value =
        constant_of(declaration.value, module, library_->constants);
    if (!value) error(module, declaration.value.span, "an option's value must be a literal");
    const std::string name = module.set + "." + declaration.name.text;
    if (const auto setting = settings_.find(name); value && setting != settings_.end()) {
      value = parse_setting(name, setting->second, *value, library_->constants);
    }
    const engine::Datum result = value.value_or(engine::Datum());
    library_->options.push_back({module.set, declaration.name.text, declaration.comment, result});
    return result;
  }

  engine::Datum host_function(const syntax::Name& name, const Module& module) {
    const auto& functions = library_->host.functions;
    if (const auto found = functions.find(name.text); found != functions.end())
      return engine::Datum::of(*found->second);
    error(
        module, name.span,
        fmt::format("the function `{}` is not supplied; pass it as `functions` from Python or C++",
                    name.text),
        "extern");
    return {};
  }

  std::optional<RuleFile> find_import(const std::string& name, const Module& importer) const {
    const fs::path beside =
        (fs::path(importer.file.source->path()).parent_path() / name).lexically_normal();
    if (std::error_code ignored;
        !importer.is_shipped && (reader_ || fs::is_regular_file(beside, ignored))) {
      if (std::optional<RuleFile> file = rule_file_at(beside, reader_)) return file;
    }
    for (const fs::path& path : {beside, fs::path("rules") / name}) {
      for (const RuleFile& file : shipped_) {
        if (file.source->path() == path) return file;
      }
    }
    return std::nullopt;
  }

  void import(const syntax::Expr& what, Module& module) {
    constexpr std::size_t kMostNested = 64;
    const std::string name = what.is(syntax::Expr::Kind::String) ? what.text : what.text + ".rules";
    const std::optional<RuleFile> file = find_import(name, module);
    if (!file) {
      return error(module, what.span,
                   fmt::format("`{}` is neither beside this file nor shipped", name), "import");
    }
    if (importing_.size() >= kMostNested) {
      return error(module, what.span,
                   fmt::format("imports are nested more than {} deep", kMostNested), "import");
    }
    const Module& imported = define(*file);
    if (std::ranges::count(importing_, &imported) != 0) {
      return error(module, what.span, "the files import each other", "import");
    }
    in_scope(module, nullptr,
             [&](Scope& scope) { scope.refer(what.span, {imported.file.source.get()}); });
    std::ranges::copy(imported.file.broken, std::back_inserter(module.file.broken));
    for (const auto& entry : imported.entities) add_entity(entry.second, module, what.span);
    for (const auto& entry : imported.ops) {
      if (module.find(*entry.second.op) == nullptr) module.ops.insert(entry);
    }
  }

  void declare_op(const Declaration& declaration, Module& module) {
    const Span span = declaration.value.span;
    std::shared_ptr<const engine::Op> op;
    try {
      op = engine::declare_op(declaration.value.text);
    } catch (const Error& malformed) {
      return error(module, span, malformed.what());
    }
    if (const engine::Op* built_in = engine::find_op(op->name()))
      return define_built_in(*built_in, *op, declaration, module);
    if (!library_->custom_ops.add(op)) {
      return error(module, span,
                   fmt::format("`{}` is already declared with another schema", op->name()));
    }
    warn_of_misspelling(*op, module, span);
    const engine::Op& known = library_->custom_ops.of(op->target);
    // The op joins the module after its body is checked, which rules out recursion.
    if (!declaration.body.empty()) define_op(known, *op, declaration, module);
    module.ops.emplace(known.base, DeclaredOp{&known, {module.file.source.get(), span}});
  }

  /// It may also be an op of a newer PyTorch.
  void warn_of_misspelling(const engine::Op& op, const Module& module, Span span) {
    if (!engine::overloads_of(op.space, op.base).empty()) return;
    const std::string hint = engine::did_you_mean(op.base, engine::op_names(op.space));
    if (hint.empty()) return;
    library_->diagnostics.add({Diagnostic::Severity::Warning, module.file.source, span,
                               fmt::format("reknit knows no `{}::{}`{}", op.space, op.base, hint),
                               "unknown-name"});
  }

  void define_built_in(const engine::Op& op, const engine::Op& written,
                       const Declaration& declaration, const Module& module) {
    const auto is_alike = [](const engine::Parameter& a, const engine::Parameter& b) {
      return a.type.base == b.type.base && a.type.list == b.type.list;
    };
    std::string problem;
    if (declaration.body.empty()) {
      problem = "is built in, and needs no declaration unless it gets a body";
    } else if (!std::ranges::equal(op.parameters, written.parameters, is_alike) ||
               op.returns.size() != written.returns.size()) {
      problem = fmt::format("is built in with another schema: {}", engine::signature_of(op));
    } else if (std::ranges::any_of(op.parameters, &engine::Parameter::written) ||
               op.is(engine::Trait::ScalarOp) || op.returns.empty()) {
      problem = "cannot have a body, which only says what tensors a call returns";
    }
    if (problem.empty()) return define_op(op, written, declaration, module);
    error(module, declaration.value.span, fmt::format("`{}` {}", op.name(), problem));
  }

  /// The body knows the parameters by the names that are `written`.
  void define_op(const engine::Op& op, const engine::Op& written, const Declaration& declaration,
                 const Module& module) {
    Definition& definition = library_->definitions.emplace_back(Definition{.op = &op});
    in_scope(module, &declaration, [&](Scope& scope) {
      const Span span = declaration.value.span;
      for (std::size_t i = 0; i < op.parameters.size(); ++i) {
        scope.declare(written.parameters[i].name, span, type_of_argument(op, i));
      }
      scope.frame().may_tag = false;
      Typed body = check_body(declaration.body, span, scope, Context::Rewrite);
      StaticType expected = type_of_result(op);
      // PyTorch returns no tensor where it has not computed one.
      if (op.returns.size() > 1) expected.item_kinds |= StaticType::kNone;
      scope.require(declaration.body.back().value, body.type, expected);
      definition.body = std::move(body.expr);
      definition.slot_count = scope.frame().slots.size();
    });
  }

  /// Helpers are checked wherever they are inlined; this finds the mistakes in unused ones too.
  void check_helper(const Declaration& declaration, const Module& module) {
    const Entity* entity = module.find(declaration.name.text);
    if (entity == nullptr || entity->declaration != &declaration) return;
    in_scope(module, &declaration, [&](Scope& scope) {
      if (entity->is(Declaration::Kind::Pattern)) return check_named_pattern(*entity, scope);
      const Expansion expansion(scope, *entity, declaration.name.span);
      if (entity->is(Declaration::Kind::Ops)) resolve_group(declaration.value, scope);
      if (!entity->is(Declaration::Kind::Def)) return;
      for (const syntax::Parameter& parameter : declaration.parameters) {
        scope.declare(parameter.name.text, parameter.name.span, StaticType::from_host());
      }
      check_body(declaration.body, declaration.name.span, scope, Context::Rewrite);
    });
  }

  void check_rules(const Module& module, const RuleFilter& skips) {
    const std::vector<Declaration>& declarations = module.file.declarations;
    Decorators for_all;
    for (const Declaration& declaration : declarations) {
      if (declaration.kind != Declaration::Kind::Apply) continue;
      in_scope(module, &declaration,
               [&](Scope& scope) { decorate(declaration.decorators, scope, for_all); });
    }
    for (const Declaration& declaration : declarations) {
      if (declaration.kind != Declaration::Kind::Rule ||
          (skips && skips(*library_, module, declaration)))
        continue;
      in_scope(module, &declaration, [&](Scope& scope) {
        Rule& rule = library_->rules.emplace_back(check_rule(declaration, scope));
        rule.shipped = module.is_shipped;
        rule.decorators = for_all;
        decorate(declaration.decorators, scope, rule.decorators);
        const Rule* first =
            rule_names_.try_emplace({module.is_shipped, rule.set, rule.name}, &rule).first->second;
        if (first != &rule) redefinition(module, declaration.name.span, rule.name, first->place);
      });
    }
    const bool only_for_import =
        module.is_shipped &&
        std::ranges::count(declarations, Declaration::Kind::Rule, &Declaration::kind) == 0;
    if (!only_for_import && std::ranges::count(library_->sets, module.set, &RuleSet::name) == 0) {
      library_->sets.push_back({module.set, module.file.comment});
    }
  }

  std::span<const RuleFile> shipped_;
  const Settings& settings_;
  const FileReader& reader_;
  std::unique_ptr<Library> library_ = std::make_unique<Library>();
  Diagnostics& diagnostics_ = library_->diagnostics;
  std::map<std::string, const Module*> modules_;
  std::map<std::tuple<bool, std::string, std::string>, const Rule*> rule_names_;
  std::vector<const Module*> importing_;
};

}  // namespace

RuleFile read_rule_file(const std::string& path, const FileReader& reader) {
  if (std::optional<RuleFile> file = rule_file_at(path, reader)) return std::move(*file);
  throw Error(path + ": cannot read: there is no such file");
}

std::unique_ptr<Library> load_rules(std::span<const RuleFile> files,
                                    std::span<const RuleFile> shipped, const Settings& settings,
                                    const FileReader& reader, Host host, const RuleFilter& skips) {
  return Loader(shipped, settings, reader, std::move(host)).load(files, skips);
}

}  // namespace reknit::dsl
