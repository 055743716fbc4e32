#pragma once

#include <functional>
#include <string_view>
#include <unordered_map>

#include "engine/graph/program.h"
#include "engine/io/text/literals.h"
#include "engine/io/text/overloads.h"

namespace reknit::engine::text {

/// Thrown at a name whose statement had a mistake, which needs no second message.
struct AlreadyReported : std::exception {};

/// A mistake whose hint takes a search, which is made only if the message will be shown.
struct UnknownName : Mistake {
  UnknownName(dsl::Span where, const std::string& message, std::function<std::string()> search)
      : Mistake(where, message), hint(std::move(search)) {}

  std::function<std::string()> hint;
};

/// Evaluates the expressions of one graph's body, and appends a node for each call.
class CallReader {
 public:
  /// Gives the block for a name that is a graph's, or none.
  using FindSubgraph = std::function<BlockId(const Expr& name)>;

  CallReader(const dsl::Source& source, Program& program, Overloads& overloads, BlockId block,
             FindSubgraph find_subgraph);

  /// An Unbound datum marks a name whose statement had a mistake.
  void define(std::string_view name, Datum datum) { scope_[name] = datum; }
  bool defines(std::string_view name) const { return scope_.contains(name); }

  /// What it returns lasts as long as this object and the tree do.
  Datum evaluate(const Expr& expr);
  /// Appends one item, or several if `expr` is starred.
  void evaluate_into(const Expr& expr, std::vector<Datum>& items);
  /// The value of an assignment, whose annotation may give a call its result types.
  Datum evaluate_assigned(const dsl::syntax::Statement& assignment);

 private:
  /// The result types that an annotation gives, if there is one.
  using Written = std::optional<std::vector<const Type*>>;

  Written read_types(const Expr& annotation);
  Datum look_up(const Expr& name);
  Datum subscript(const Expr& expr);
  Datum arithmetic(const Expr& expr);
  /// `statement` is the one whose whole value the call is, or null.
  Datum call(const Expr& expr, const dsl::syntax::Statement* statement);
  Datum opaque_call(const Expr& expr, const dsl::syntax::Statement* statement);
  void add_arguments(const Expr& call, bool opaque, Spelled& spelled);
  Datum call_named(const Expr& expr, const std::string& name, const Spelled& spelled,
                   const Written& written);
  std::vector<const Type*> result_types(const Expr& expr, const Op& op, Arguments arguments,
                                        const Written& written);
  Datum append(const Op& op, Arguments arguments, std::span<const Type* const> types);
  void require_room(const Expr& expr) const;

  const dsl::Source& source_;
  Program& program_;
  Overloads& overloads_;
  BlockId block_;
  FindSubgraph find_subgraph_;
  std::unordered_map<std::string_view, Datum> scope_;
  Arena lists_;
  std::size_t unpacked_ = 0;  // Items that `*` has copied.
};

}  // namespace reknit::engine::text
