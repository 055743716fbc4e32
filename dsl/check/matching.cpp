#include "dsl/check/matching.h"

#include <algorithm>

#include <fmt/core.h>

#include "dsl/check/call.h"
#include "dsl/check/expression.h"
#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"

namespace reknit::dsl {
namespace {

using Syntax = syntax::Expr;

bool is_sequence(const Syntax& expr) {
  return expr.is(Syntax::Kind::List) || expr.is(Syntax::Kind::Tuple);
}

bool is_call_of(const Syntax& expr, std::string_view name) {
  return expr.is(Syntax::Kind::Call) && expr[0].is(Syntax::Kind::Name) && expr[0].text == name;
}

bool is_starred_in(const Syntax& expr, const std::string& name) {
  if (expr.is(Syntax::Kind::Starred) && expr[0].is(Syntax::Kind::Name)) return expr[0].text == name;
  return std::ranges::any_of(expr.children,
                             [&](const Syntax& child) { return is_starred_in(child, name); });
}

/// Whether a statement is `name = [comprehension]`, for a `*name` in a list to match as a run.
bool defines_run(const syntax::Statement& line, const syntax::Section& match) {
  return line.target.is(Syntax::Kind::Name) && line.value.is(Syntax::Kind::Comprehension) &&
         std::ranges::any_of(match.body, [&](const syntax::Statement& other) {
           return is_starred_in(other.value, line.target.text);
         });
}

void add_forms(const Overload& overload, std::span<const Term> terms, bool open_ended,
               CallOf& call) {
  Form form{.op = overload.op};
  for (std::size_t i = 0; i < overload.sources.size(); ++i) {
    const std::optional<engine::Datum>& default_value = overload.op->parameters[i].default_value;
    if (overload.sources[i] != engine::Placement::kOmitted) {
      form.arguments.push_back(terms[static_cast<std::size_t>(overload.sources[i])]);
    } else {
      form.arguments.push_back(open_ended || !default_value ? Term() : Term::of(*default_value));
    }
  }
  call.forms.push_back(form);
  if (form.op->is(engine::Trait::Commutative)) {
    std::swap(form.arguments[0], form.arguments[1]);
    form.commuted = true;
    call.forms.push_back(std::move(form));
  } else if (const engine::Op* twin = engine::copying_twin(*form.op);
             twin != nullptr && twin->parameters.size() == form.arguments.size()) {
    form.op = twin;
    call.forms.push_back(std::move(form));
  }
}

/// Flattens nested syntax into constraints, appending them to one pattern.
class PatternChecker {
 public:
  PatternChecker(Scope& scope, std::vector<Constraint>& constraints)
      : scope_(scope), constraints_(constraints) {}

  /// With a `subject`, the last statement is a bare pattern that describes it.
  void statements(const syntax::Section& match, std::optional<Slot> subject) {
    const std::size_t first_slot = scope_.frame().slots.size();
    for (const syntax::Statement& statement : match.body) {
      if (!statement.target.is(Syntax::Kind::Name) || statement.target.text == "_") continue;
      SlotFacts& facts = scope_.facts(find_or_declare(statement.target));
      facts.is_result = statement.value.is(Syntax::Kind::Call);
      if (defines_run(statement, match)) facts.run = &statement.value;
    }
    for (const syntax::Statement& line : match.body) {
      if (subject && &line == &match.body.back()) {
        if (line.kind == syntax::Statement::Kind::Expression) {
          constrain(line.value, *subject);
        } else {
          scope_.error(line.span, "a named pattern ends with what it stands for, without `name =`");
        }
      } else if (!defines_run(line, match)) {
        statement(line);
      }
    }
    for (std::size_t slot = first_slot; slot < scope_.frame().slots.size(); ++slot) {
      SlotFacts& facts = scope_.frame().slots[slot];
      if (!facts.bound) scope_.report_unbound(facts.name, facts.place.span);
      facts.bound = true;
    }
  }

  /// `is_parameter` tells the names that a binding may define although they exist.
  template <class IsParameter>
  void conditions(const syntax::Section& where, const IsParameter& is_parameter) {
    for (const syntax::Statement& line : where.body) {
      const bool binds = line.kind == syntax::Statement::Kind::Assign;
      if (!binds && line.kind != syntax::Statement::Kind::Expression) {
        scope_.error(line.span, "`where` holds only conditions and bindings");
        continue;
      }
      Typed value = check_expression(line.value, scope_, Context::Condition);
      const Syntax& target = line.target;
      if (!binds) {
        scope_.require(line.value, value.sort, {Sort::kBool});
        add(Guard{std::move(value.expr)}, line.value);
      } else if (is_sequence(target)) {
        const Slot list = scope_.temporary(value.sort);
        add(ValueOf{list, std::move(value.expr)}, line.value);
        constrain(target, list);
      } else if (!target.is(Syntax::Kind::Name)) {
        scope_.error(target.span, "expected a name, or a list of names");
      } else if (scope_.find(target.text) && !is_parameter(target.text)) {
        scope_.error(target.span, fmt::format("`{}` is bound already; `==` compares", target.text));
      } else {
        add(ValueOf{variable(target, value.sort), std::move(value.expr)}, line.value);
      }
    }
  }

  /// The alternatives of a named pattern, whose parameters stand for `arguments`.
  OneOf expand(const Entity& entity, std::span<const Slot> arguments, Slot subject) const {
    const syntax::Declaration& declaration = *entity.declaration;
    const auto is_parameter = [&](const std::string& name) {
      return std::ranges::any_of(declaration.parameters,
                                 [&](const syntax::Parameter& p) { return p.name.text == name; });
    };
    OneOf choice{.subject = subject};
    Alternatives alternatives(scope_.frame());
    const std::span<const syntax::Section> sections = declaration.sections;
    for (std::size_t i = 0; i < sections.size(); ++i) {
      Scope inside(scope_.frame(), *entity.module);
      if (sections[i].keyword.text != "match") {
        inside.error(sections[i].keyword.span, "expected `match`, which one `where` may follow");
        continue;
      }
      for (std::size_t p = 0; p < arguments.size(); ++p) {
        inside.alias(declaration.parameters[p].name.text, arguments[p]);
      }
      Pattern& pattern = choice.alternatives.emplace_back();
      PatternChecker(inside, pattern.structure).statements(sections[i], subject);
      if (i + 1 < sections.size() && sections[i + 1].keyword.text == "where") {
        PatternChecker(inside, pattern.conditions).conditions(sections[++i], is_parameter);
      }
      alternatives.next();
    }
    alternatives.finish();
    return choice;
  }

 private:
  /// Lets each alternative narrow the sorts of slots by itself, and then keeps what any allows.
  class Alternatives {
   public:
    explicit Alternatives(Frame& frame) : frame_(frame) {
      for (const SlotFacts& facts : frame.slots) before_.push_back(facts.sort);
      after_.assign(before_.size(), Sort{0});
    }
    void next() {
      for (std::size_t slot = 0; slot < before_.size(); ++slot) {
        after_[slot] = either(after_[slot], std::exchange(frame_.slots[slot].sort, before_[slot]));
      }
    }
    void finish() {
      for (std::size_t slot = 0; slot < after_.size(); ++slot) {
        if (after_[slot].kinds != 0) frame_.slots[slot].sort = after_[slot];
      }
    }

   private:
    Frame& frame_;
    std::vector<Sort> before_;
    std::vector<Sort> after_;
  };

  template <class What>
  void add(What what, const Syntax& expr) {
    constraints_.push_back({std::move(what), scope_.place(expr.span)});
  }

  void statement(const syntax::Statement& line) {
    const bool assigns = line.kind == syntax::Statement::Kind::Assign;
    if (!assigns && line.kind != syntax::Statement::Kind::Expression) {
      return scope_.error(line.span, "`match` holds only `name = pattern` and bare patterns");
    }
    if (!line.annotation.is(Syntax::Kind::Omitted)) {
      return scope_.error(line.annotation.span,
                          "a pattern has no annotations; test types in `where`");
    }
    const bool named = assigns && line.target.is(Syntax::Kind::Name) && line.target.text != "_";
    const Slot subject = named ? variable(line.target, {}) : scope_.temporary();
    constrain(line.value, subject);
    if (assigns && is_sequence(line.target)) {
      constrain(line.target, subject);
    } else if (assigns && !line.target.is(Syntax::Kind::Name)) {
      scope_.error(line.target.span, "expected a name, or a list of names");
    }
  }

  Slot find_or_declare(const Syntax& name) {
    const std::optional<Slot> known = scope_.find(name.text);
    return known ? *known : scope_.top().declare(name.text, name.span);
  }

  Slot variable(const Syntax& name, Sort sort) {
    const Slot slot = find_or_declare(name);
    SlotFacts& facts = scope_.facts(slot);
    ++facts.mentions;
    facts.bound = true;
    facts.matched = true;
    if (scope_.require(name, facts.sort, sort)) facts.sort = both(facts.sort, sort);
    return slot;
  }

  void narrow(Slot slot, Sort found, const Syntax& expr) {
    Sort& sort = scope_.facts(slot).sort;
    if (scope_.require(expr, found, sort)) sort = both(sort, found);
  }

  Term term(const Syntax& expr, Sort expected) {
    if (const auto constant = scope_.constant(expr)) {
      scope_.require(expr, sort_of(*constant), expected);
      return Term::of(*constant);
    }
    if (expr.is(Syntax::Kind::Name)) {
      return expr.text == "_" ? Term() : Term::of(variable(expr, expected));
    }
    const bool named = expr.is(Syntax::Kind::Named);
    const Slot slot = named ? variable(expr, expected) : scope_.temporary(expected);
    constrain(named ? expr[0] : expr, slot);
    return Term::of(slot);
  }

  Slot slot_for(const Syntax& expr, Sort expected) {
    const Term found = term(expr, expected);
    if (found.is_variable()) return found.slot;
    const Slot slot = scope_.temporary(expected);
    if (found.kind == Term::Kind::Constant) compute(expr, slot);
    return slot;
  }

  /// Adds the constraints under which `subject` is what `expr` describes.
  void constrain(const Syntax& expr, Slot subject) {
    const bool tensor = scope_.facts(subject).sort.may_be(Sort::kTensor);
    using enum Syntax::Kind;
    if (scope_.constant(expr)) return compute(expr, subject);
    if (expr.is(Name) || expr.is(Named)) {
      const Term same = term(expr, scope_.facts(subject).sort);
      if (same.is_variable())
        add(ValueOf{same.slot, make_read(subject, scope_.place(expr.span))}, expr);
    } else if (expr.is(Call)) {
      call(expr, subject);
    } else if (is_sequence(expr) || expr.is(Comprehension)) {
      list(expr, subject);
    } else if (expr.is(Binary) && expr.text == "|") {
      choice(expr, subject);
    } else if (expr.is(Subscript) && !expr[1].is(Slice) && names_results(expr[0])) {
      const Slot results = slot_for(expr[0], {Sort::kList});
      add(ResultOf{subject, results, term(expr[1], {Sort::kInt})}, expr);
    } else if ((expr.is(Binary) || expr.is(Unary)) && tensor && !is_about_sizes(expr)) {
      call_of(operator_call(expr), expr, subject);
    } else {
      compute(expr, subject);
    }
  }

  /// Whether arithmetic in a place that takes tensors is known to have none among its operands.
  bool is_about_sizes(const Syntax& expr) const {
    if (expr.is(Syntax::Kind::Binary) || expr.is(Syntax::Kind::Unary)) {
      return operator_call(expr).ops.empty() ||
             std::ranges::all_of(expr.children, [&](const Syntax& e) { return is_about_sizes(e); });
    }
    if (expr.is(Syntax::Kind::Subscript)) return !names_results(expr[0]);
    return expr.is(Syntax::Kind::Attribute) || !apparent_sort(expr).may_be(Sort::kTensor);
  }

  bool names_results(const Syntax& expr) const {
    if (!expr.is(Syntax::Kind::Name)) {
      return expr.is(Syntax::Kind::Call) &&
             find_builtin(expr[0].text, BuiltinName::Form::Function) == nullptr;
    }
    const std::optional<Slot> slot = scope_.find(expr.text);
    return slot && scope_.facts(*slot).is_result;
  }

  /// What can be told of a pattern before it is checked, which is enough to choose overloads.
  Sort apparent_sort(const Syntax& expr) const {
    if (const auto constant = scope_.constant(expr)) return sort_of(*constant);
    if (is_sequence(expr) || expr.is(Syntax::Kind::Comprehension)) return {Sort::kList};
    const auto slot = expr.is(Syntax::Kind::Name) ? scope_.find(expr.text) : std::nullopt;
    return slot ? scope_.facts(*slot).sort : Sort();
  }

  void compute(const Syntax& expr, Slot subject) {
    Typed value = check_expression(expr, scope_, Context::Pattern);
    narrow(subject, value.sort, expr);
    add(ValueOf{subject, std::move(value.expr)}, expr);
  }

  void choice(const Syntax& expr, Slot subject) {
    OneOf choice{.subject = subject};
    Alternatives alternatives(scope_.frame());
    for (const Syntax& side : expr.children) {
      PatternChecker(scope_, choice.alternatives.emplace_back().structure).constrain(side, subject);
      alternatives.next();
    }
    alternatives.finish();
    add(std::move(choice), expr);
  }

  void call(const Syntax& expr, Slot subject) {
    const std::optional<CallSite> site = resolve_call(expr, scope_);
    if (!site) return declare_names_in(expr);
    if (site->helper != nullptr && site->helper->is(syntax::Declaration::Kind::Pattern)) {
      return use_named_pattern(*site, expr, subject);
    }
    const bool built_in =
        site->builtin != nullptr && (site->ops.empty() || site->arguments.empty() ||
                                     site->builtin->first.may_be(Sort::kTensor) ||
                                     scope_.facts(subject).sort.is(Sort::kNumber | Sort::kNone) ||
                                     !apparent_sort(*site->arguments[0]).may_be(Sort::kTensor));
    if (built_in || site->helper != nullptr) return compute(expr, subject);
    call_of(*site, expr, subject);
  }

  /// Keeps a faulty call from making its names look unbound further on.
  void declare_names_in(const Syntax& expr) {
    if (expr.is(Syntax::Kind::Name) && expr.text != "_" && !scope_.constant(expr)) {
      ++scope_.facts(variable(expr, {})).mentions;
    }
    const bool plain_call = expr.is(Syntax::Kind::Call) && expr[0].is(Syntax::Kind::Name);
    for (const Syntax& child : std::span(expr.children).subspan(plain_call ? 1 : 0)) {
      declare_names_in(child);
    }
  }

  void call_of(const CallSite& site, const Syntax& expr, Slot subject) {
    std::vector<Sort> sorts;
    for (const Syntax* argument : site.arguments) sorts.push_back(apparent_sort(*argument));
    const std::vector<Overload> overloads = fitting_overloads(site, sorts, scope_);
    if (overloads.empty()) return declare_names_in(expr);

    Sort result{0};
    std::ranges::fill(sorts, Sort{0});
    std::vector<bool> is_shape(sorts.size());
    for (const Overload& overload : overloads) {
      const engine::Op& op = *overload.op;
      result = either(result, sort_of_result(op));
      for (std::size_t i = 0; i < overload.sources.size(); ++i) {
        if (overload.sources[i] == engine::Placement::kOmitted) continue;
        const auto source = static_cast<std::size_t>(overload.sources[i]);
        sorts[source] = either(sorts[source], sort_of_argument(op, i));
        if (op.parameters[i].role == engine::Parameter::Role::Shape) is_shape[source] = true;
      }
    }
    narrow(subject, result, expr);

    std::vector<Term> terms;
    for (std::size_t i = 0; i < sorts.size(); ++i) {
      const Syntax& argument = *site.arguments[i];
      terms.push_back(term(is_shape[i] ? without_minus_one(argument) : argument, sorts[i]));
    }
    CallOf call{.result = subject, .op = site.op_variable ? Term::of(*site.op_variable) : Term()};
    if (site.rest != nullptr) call.rest = term(*site.rest, {Sort::kList});
    call.rest_from = terms.size();
    for (const Overload& overload : overloads) add_forms(overload, terms, site.open_ended, call);
    add(std::move(call), expr);
  }

  /// Rules see shapes resolved, so the -1 of a shape stands for whatever is there.
  const Syntax& without_minus_one(const Syntax& shape) {
    if (!is_sequence(shape)) return shape;
    Syntax& copy = scope_.frame().rewritten.emplace_back(shape);
    for (Syntax& size : copy.children) {
      if (scope_.constant(size) == engine::Datum::integer(-1)) {
        size = {.kind = Syntax::Kind::Name, .span = size.span, .text = "_"};
      }
    }
    return copy;
  }

  void use_named_pattern(const CallSite& site, const Syntax& expr, Slot subject) {
    const auto arguments = helper_arguments(site, scope_);
    if (!arguments) return declare_names_in(expr);
    const auto is_name = [&](const Syntax* argument) {
      return argument != nullptr && argument->is(Syntax::Kind::Name) && !scope_.constant(*argument);
    };
    std::vector<Slot> slots;
    for (const Syntax* argument : *arguments) {
      slots.push_back(is_name(argument) ? slot_for(*argument, {}) : scope_.temporary());
    }
    if (const Expansion expansion(scope_, *site.helper, expr.span); expansion) {
      add(expand(*site.helper, slots, subject), expr);
    }
    // Only now is it known whether an argument such as `k + 1` is about tensors.
    Scope definition(scope_.frame(), *site.helper->module);
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (const Syntax* argument = (*arguments)[i]; argument != nullptr) {
        if (!is_name(argument)) constrain(*argument, slots[i]);
      } else if (!site.open_ended) {
        PatternChecker(definition, constraints_)
            .constrain(site.helper->declaration->parameters[i].value, slots[i]);
      }
    }
  }

  void list(const Syntax& expr, Slot subject) {
    narrow(subject, {Sort::kList}, expr);
    const Sort item = scope_.facts(subject).sort.item();
    ListOf list{.list = subject};
    if (expr.is(Syntax::Kind::Comprehension)) {
      list.segments.push_back(stretch(expr, item));
    } else {
      for (const Syntax& child : expr.children) {
        list.segments.push_back(child.is(Syntax::Kind::Starred)
                                    ? stretch(child[0], item)
                                    : Segment{.term = term(child, item)});
      }
    }
    add(std::move(list), expr);
  }

  /// What follows a `*` in a list.
  Segment stretch(const Syntax& expr, Sort item) {
    const auto slot = expr.is(Syntax::Kind::Name) ? scope_.find(expr.text) : std::nullopt;
    if (const Syntax* definition =
            slot ? std::exchange(scope_.facts(*slot).run, nullptr) : nullptr) {
      Segment segment = stretch(*definition, item);
      ++scope_.facts(*slot).mentions;
      segment.term = Term::of(variable(expr, Sort::list_of(item.kinds)));
      return segment;
    }
    Segment segment{.kind = Segment::Kind::Run};
    Run& run = segment.run;
    if (expr.is(Syntax::Kind::Comprehension)) {
      comprehension(expr, item, run);
    } else if (over_results(expr, run)) {
      run.item = scope_.temporary(item);
      run.variables = run.locals = {run.item};
    } else {
      segment = {.kind = Segment::Kind::Gap, .term = term(expr, Sort::list_of(item.kinds))};
    }
    return segment;
  }

  /// Reads `results` and `results[from:to]`.
  bool over_results(const Syntax& expr, Run& run) {
    const bool sliced = expr.is(Syntax::Kind::Subscript) && expr[1].is(Syntax::Kind::Slice);
    const Syntax& results = sliced ? expr[0] : expr;
    if (!names_results(results)) return false;
    if (sliced && !expr[1][2].is(Syntax::Kind::Omitted)) {
      scope_.error(expr[1][2].span, "a run of results has no step");
    }
    run.lists = {term(results, {Sort::kList})};
    const bool from_start = !sliced || expr[1][0].is(Syntax::Kind::Omitted);
    run.from = from_start ? Term::of(engine::Datum::integer(0)) : term(expr[1][0], {Sort::kInt});
    run.to_end = !sliced || expr[1][1].is(Syntax::Kind::Omitted);
    if (!run.to_end) run.to = term(expr[1][1], {Sort::kInt});
    return true;
  }

  /// Reads what a comprehension runs over, and returns how many loop variables that gives.
  std::size_t loop_source(const Syntax& source, Run& run) {
    const std::size_t count = source.children.size() - 1;
    if (is_call_of(source, "range") && (count == 1 || count == 2)) {
      run.over = Run::Over::Range;
      run.from = count == 1 ? Term::of(engine::Datum::integer(0)) : term(source[1], {Sort::kInt});
      run.to = term(source[count], {Sort::kInt});
      return 1;
    }
    if (is_call_of(source, "pairwise") && count == 1) {
      run.over = Run::Over::Pairwise;
      run.lists = {term(source[1], {Sort::kList})};
      return 2;
    }
    if (over_results(source, run)) return 1;
    run.over = Run::Over::Lists;
    const bool zipped = is_call_of(source, "zip");
    for (const Syntax& list :
         zipped ? std::span(source.children).subspan(1) : std::span(&source, 1)) {
      run.lists.push_back(term(list, {Sort::kList}));
    }
    return run.lists.size();
  }

  void comprehension(const Syntax& expr, Sort item, Run& run) {
    const std::size_t expected = loop_source(expr[2], run);
    const std::size_t first_slot = scope_.frame().slots.size();
    Scope inside(&scope_);
    const Syntax& target = expr[1];
    for (const Syntax& name :
         is_sequence(target) ? std::span(target.children) : std::span(&target, 1)) {
      if (!name.is(Syntax::Kind::Name)) scope_.error(name.span, "expected a name");
      run.variables.push_back(inside.declare(name.text, name.span));
    }
    if (run.variables.size() != expected) {
      scope_.error(target.span,
                   fmt::format("this loop has {} variable{}", expected, expected == 1 ? "" : "s"));
    }
    run.item = scope_.temporary(item);
    PatternChecker(inside, run.body.structure).constrain(expr[0], run.item);
    for (const Slot slot : run.variables) {
      if (!scope_.facts(slot).matched) {
        scope_.error(target.span, "the element must have each loop variable as a whole argument");
      }
    }
    for (const Syntax& test : std::span(expr.children).subspan(3)) {
      Typed condition = check_expression(test, inside, Context::Pattern);
      run.body.conditions.push_back({Guard{std::move(condition.expr)}, scope_.place(test.span)});
    }
    for (auto slot = static_cast<Slot>(first_slot); slot < scope_.frame().slots.size(); ++slot) {
      if (scope_.facts(slot).owner != &scope_.top()) run.locals.push_back(slot);
    }
  }

  Scope& scope_;
  std::vector<Constraint>& constraints_;
};

/// Reports the parts of a pattern that share no value with its first part.
void check_connected(const Pattern& pattern, const Scope& scope) {
  std::vector<std::pair<const Constraint*, std::vector<Slot>>> apart;
  for (const Constraint& constraint : pattern.structure) {
    Footprint slots = footprint(constraint);
    slots.binds.insert(slots.binds.end(), slots.needs.begin(), slots.needs.end());
    apart.emplace_back(&constraint, std::move(slots.binds));
  }
  std::vector<bool> reached(scope.frame().slots.size());
  const auto join = [&](const auto& part) {
    const bool first = std::ranges::count(reached, true) == 0;
    const bool touches = std::ranges::any_of(part.second, [&](Slot slot) { return reached[slot]; });
    if (!first && !touches) return false;
    for (const Slot slot : part.second) reached[slot] = true;
    return true;
  };
  while (std::erase_if(apart, join) != 0) {
  }
  if (!apart.empty()) {
    scope.error(apart.back().first->place.span,
                "the pattern is disconnected: this shares no value with the rest of it");
  }
}

}  // namespace

void check_match(const syntax::Section& match, Scope& scope, Pattern& pattern) {
  const std::size_t errors = scope.frame().diagnostics.error_count();
  PatternChecker(scope, pattern.structure).statements(match, std::nullopt);
  if (scope.frame().diagnostics.error_count() == errors) check_connected(pattern, scope);
}

void check_where(const syntax::Section& where, Scope& scope, Pattern& pattern) {
  const std::size_t first_slot = scope.frame().slots.size();
  PatternChecker(scope, pattern.conditions).conditions(where, [](const std::string&) {
    return false;
  });
  for (std::size_t slot = first_slot; slot < scope.frame().slots.size(); ++slot) {
    scope.frame().slots[slot].matched = false;
  }
}

void check_named_pattern(const Entity& entity, Scope& scope) {
  std::vector<Slot> parameters(entity.declaration->parameters.size());
  std::ranges::generate(parameters, [&] { return scope.temporary(); });
  std::vector<Constraint> unused;
  const Expansion expansion(scope, entity, entity.declaration->name.span);
  PatternChecker(scope, unused).expand(entity, parameters, scope.temporary());
}

}  // namespace reknit::dsl
