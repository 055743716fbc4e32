#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dsl/ir/static_type.h"
#include "dsl/sema/custom_ops.h"
#include "dsl/sema/module.h"
#include "dsl/source/diagnostics.h"

namespace reknit::dsl {

class Scope;

/// What checking knows of a slot.
struct SlotFacts {
  std::string name;
  Place place;  // Of its first mention.
  StaticType type;
  const Scope* owner = nullptr;  // The scope that names it; only ever compared.
  int mentions = 0;
  bool bound = true;       // False while only an expression in the pattern has mentioned it.
  bool matched = false;    // Named by the pattern, so that assigning to it replaces a value.
  bool is_result = false;  // Assigned by a statement of the pattern.
  const syntax::Expr* run = nullptr;  // Its comprehension, until the `*name` that places it is met.
  std::vector<const engine::Op*> ops;  // What it may hold, if it names an op.
};

/// The state of checking one rule or one op body.
struct Frame {
  Diagnostics& diagnostics;
  engine::Arena& constants;
  References& references;
  CustomOps& custom_ops;
  const Host& host;
  const syntax::Declaration* declaration = nullptr;  // The one that is being checked.
  std::deque<SlotFacts> slots;
  std::vector<const Entity*> expanding;  // The helpers being inlined, outermost first.
  std::size_t expansions = 0;
  std::string* limit = nullptr;        // Within a condition: for the `@limit` option that it reads.
  bool may_tag = true;                 // False where calls are only computed.
  std::deque<syntax::Expr> rewritten;  // Syntax that stands for a shorthand.

  bool checks(syntax::Declaration::Kind kind) const {
    return declaration != nullptr && declaration->kind == kind;
  }
};

/// The names that are visible at one place.
class Scope {
 public:
  /// The top of a rule, or of a helper that is being inlined.
  Scope(Frame& frame, const Module& module) : frame_(frame), module_(module) {}
  /// The inside of a comprehension.
  explicit Scope(Scope* parent)
      : frame_(parent->frame_), module_(parent->module_), parent_(parent) {}

  Frame& frame() const { return frame_; }
  const Module& module() const { return module_; }
  /// The nearest scope that is not a comprehension's.
  Scope& top() { return parent_ == nullptr ? *this : parent_->top(); }
  SlotFacts& facts(Slot slot) const { return frame_.slots[slot]; }
  Place place(Span span) const { return {module_.file.source.get(), span}; }

  std::optional<Slot> find(std::string_view name) const;
  /// Gives `name` a new slot, which hides any that it had.
  Slot declare(const std::string& name, Span span, StaticType type = {});
  void alias(const std::string& name, Slot slot) { names_[name] = slot; }
  Slot temporary(StaticType type = {}) const;

  std::optional<engine::Datum> constant(const syntax::Expr& expr) const;
  /// Whether a constant is a `@limit` option, which is an error outside a condition.
  bool reads_limit(const syntax::Expr& constant) const;

  /// Notes that the name at `span` means what is defined at `definition`.
  void refer(Span span, const Place& definition) const;
  /// The same for a variable, whose mentions are counted.
  void mention(Slot slot, Span span) const;

  void error(Span span, std::string message, std::string_view code = "invalid") const;
  void report_unknown(std::string_view name, Span span, std::string message, Hint hint) const;
  void report_unbound(const std::string& name, Span span) const;
  /// Reports `expr` unless it can be of the `expected` type.
  bool require(const syntax::Expr& expr, StaticType found, StaticType expected) const;

 private:
  Frame& frame_;
  const Module& module_;
  Scope* parent_ = nullptr;
  std::map<std::string, Slot, std::less<>> names_;
};

/// Marks a helper as being inlined while it lives. False, with an error, if that would never end.
class Expansion {
 public:
  Expansion(Scope& caller, const Entity& helper, Span span);
  Expansion(const Expansion&) = delete;
  Expansion& operator=(const Expansion&) = delete;
  ~Expansion() { frame_.expanding.pop_back(); }

  explicit operator bool() const { return allowed_; }

 private:
  Frame& frame_;
  bool allowed_ = false;
};

}  // namespace reknit::dsl
