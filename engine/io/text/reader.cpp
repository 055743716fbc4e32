#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "dsl/syntax/parser.h"
#include "engine/graph/audit.h"
#include "engine/io/text/body_reader.h"
#include "engine/io/text/text.h"
#include "engine/io/text/types.h"
#include "engine/ops/op_table.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace text {
namespace {

using dsl::syntax::Declaration;

class DeclarationReader {
 public:
  DeclarationReader(const dsl::SourcePtr& source, dsl::Diagnostics& diagnostics, Program& program)
      : source_(source), diagnostics_(diagnostics), program_(program) {}

  void read(std::span<const Declaration> declarations) {
    // Symbols come first, and their ranges depend on it.
    program_.has_unsure_records = std::ranges::any_of(declarations, [](const Declaration& each) {
      return std::ranges::any_of(each.decorators, [](const dsl::syntax::Decorator& decorator) {
        return decorator.name.text == "recorded";
      });
    });
    for (const Declaration& declaration : declarations) {
      attempt(source_, diagnostics_, declaration.span, [&] { declare(declaration); });
    }
    if (graphs_.empty() && diagnostics_.error_count() == 0)
      diagnostics_.error(source_, {}, "the file holds no `graph`");
    diagnostics_.throw_if_errors();

    // Reading a graph adds those that it names, and block ids count up in the same order.
    for (std::size_t i = 0; i < reached_.size(); ++i) {
      const Reached reached = reached_[i];
      BodyReader(source_, diagnostics_, program_, overloads_, BlockId(i), [&](const Expr& name) {
        return reach(name, reached.depth + 1);
      }).read(reached.declaration->parameters, reached.declaration->body);
    }
    diagnostics_.throw_if_errors();

    for (const auto& [name, graph] : graphs_) {
      if (graph.reached) continue;
      diagnostics_.error(source_, graph.declaration->name.span,
                         "no call takes this graph, and only the first graph is the program");
    }
  }

 private:
  struct NamedGraph {
    const Declaration* declaration = nullptr;
    bool reached = false;
  };

  struct Reached {
    const Declaration* declaration = nullptr;
    int depth = 0;
  };

  void declare(const Declaration& declaration) {
    for (const auto& [decorator, argument] : declaration.decorators) {
      if (!argument.is(dsl::syntax::Expr::Kind::Omitted) ||
          (decorator.text != "functional" && decorator.text != "recorded") ||
          declaration.kind != Declaration::Kind::Graph || !graphs_.empty()) {
        throw Mistake(
            decorator.span,
            "the only decorators are `@functional` and `@recorded`, right above the first graph");
      }
      program_.dialect.functional |= decorator.text == "functional";
    }
    switch (declaration.kind) {
      case Declaration::Kind::Symbol:
        return declare_symbol(declaration.name, declaration.value, program_);
      case Declaration::Kind::Op: return declare_schema(declaration);
      case Declaration::Kind::Graph: return declare_graph(declaration);
      default:
        throw Mistake(declaration.span,
                      "a graph file holds only `symbol`, `op` and `graph` declarations");
    }
  }

  void declare_schema(const Declaration& declaration) {
    if (!declaration.body.empty())
      throw Mistake(declaration.body.front().span, "an op has a body only in a rule file");
    std::shared_ptr<const Op> op;
    try {
      op = declare_op(declaration.value.text);
    } catch (const Error& error) {
      throw Mistake(declaration.value.span, error.what());
    }
    if (std::ranges::count(overloads_.declared(), op->target, &Op::target) != 0) {
      throw Mistake(declaration.value.span,
                    fmt::format("the op `{}` is declared twice", op->name()));
    }
    overloads_.declare(*declared_.emplace_back(op));
  }

  void declare_graph(const Declaration& declaration) {
    const dsl::syntax::Name& name = declaration.name;
    const bool is_main = graphs_.empty();
    if (!graphs_.try_emplace(name.text, NamedGraph{&declaration, is_main}).second) {
      throw Mistake(name.span, fmt::format("the graph `{}` is declared twice", name.text));
    }
    if (!is_main) return;
    program_.graph.describe_block(Graph::kMain, name.text);
    reached_.push_back({&declaration});
  }

  BlockId reach(const Expr& name, int depth) {
    constexpr int kDeepest = 64;
    const auto found = graphs_.find(name.text);
    if (found == graphs_.end()) return {};
    if (std::exchange(found->second.reached, true)) {
      throw Mistake(
          name.span,
          fmt::format("the graph `{}` is in use already; each subgraph belongs to one argument",
                      name.text));
    }
    if (depth > kDeepest) {
      throw Mistake(name.span, fmt::format("subgraphs are nested more than {} deep", kDeepest));
    }
    reached_.push_back({found->second.declaration, depth});
    return program_.graph.add_block(name.text);
  }

  const dsl::SourcePtr& source_;
  dsl::Diagnostics& diagnostics_;
  Program& program_;
  std::vector<std::shared_ptr<const Op>> declared_;
  Overloads overloads_;
  std::unordered_map<std::string_view, NamedGraph> graphs_;
  std::vector<Reached> reached_;  // By block.
};

std::unique_ptr<Program> empty_program(const dsl::Source& source) {
  auto program = std::make_unique<Program>();
  program->path = source.path();
  return program;
}

}  // namespace
}  // namespace text

std::unique_ptr<Program> read_graph(const dsl::SourcePtr& source) {
  dsl::Diagnostics diagnostics;
  const dsl::syntax::File file = dsl::parse(source, diagnostics);
  diagnostics.throw_if_errors();
  std::unique_ptr<Program> program = text::empty_program(*source);
  text::DeclarationReader(source, diagnostics, *program).read(file.declarations);
  diagnostics.throw_if_errors();
  const auto is_trained = [&](ValueId input) { return program->graph.type(input).requires_grad; };
  if (program->has_unsure_records ||
      std::ranges::any_of(program->graph.block(Graph::kMain).inputs, is_trained)) {
    program->gradients = Gradients::Possibly;
  }
  if (program->has_unsure_records) {
    audit(*program, Guarantee::InputSizes);
  } else {
    program->dialect.learn_from(program->graph);
  }
  return program;
}

std::unique_ptr<Program> read_graph(const dsl::SourcePtr& source,
                                    std::span<const dsl::syntax::Statement> body,
                                    std::span<const Op* const> declared_ops) {
  dsl::Diagnostics diagnostics;
  std::unique_ptr<Program> program = text::empty_program(*source);
  text::Overloads overloads;
  for (const Op* op : declared_ops) overloads.declare(*op);
  const auto no_subgraphs = [](const text::Expr& /*name*/) { return BlockId(); };
  text::BodyReader(source, diagnostics, *program, overloads, Graph::kMain, no_subgraphs)
      .read({}, body);
  diagnostics.throw_if_errors();
  return program;
}

}  // namespace reknit::engine
