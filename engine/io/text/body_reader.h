#pragma once

#include <unordered_set>

#include "dsl/source/diagnostics.h"
#include "engine/io/text/call_reader.h"

namespace reknit::engine::text {

/// Runs `read`, reports its mistake if it has one, and returns whether it has none.
bool attempt(const dsl::SourcePtr& source, dsl::Diagnostics& diagnostics, dsl::Span span,
             const std::function<void()>& read);

/// Fills one block from a graph's inputs and statements, and goes on after a mistake.
class BodyReader {
 public:
  BodyReader(const dsl::SourcePtr& source, dsl::Diagnostics& diagnostics, Program& program,
             Overloads& overloads, BlockId block, CallReader::FindSubgraph find_subgraph);

  void read(std::span<const dsl::syntax::Parameter> inputs,
            std::span<const dsl::syntax::Statement> body);

 private:
  void add_input(const std::string& name, dsl::Span span, const Expr& annotation,
                 const Expr& holder);
  void perform(const dsl::syntax::Statement& statement);
  /// Values from the id `first_new` on are the statement's own, and take their names from it.
  void assign(const Expr& target, const Datum& datum, std::size_t first_new);
  void define(const Expr& name, const Datum& datum, std::size_t first_new);
  void set_tag(const Expr& target, const Expr& value);
  void set_outputs(const Expr& returned);
  void add_output(const Expr& expr, std::vector<Datum>& values, std::vector<Output>& purposes);
  void spoil(const Expr& target);

  const dsl::SourcePtr& source_;
  dsl::Diagnostics& diagnostics_;
  Program& program_;
  BlockId block_;
  CallReader calls_;
  std::unordered_set<std::string> paths_;
};

}  // namespace reknit::engine::text
