
#include <fmt/format.h>

#include "engine/io/text/call_printer.h"
#include "engine/io/text/state.h"
#include "engine/io/text/text.h"
#include "engine/io/text/types.h"
#include "engine/support/utf8.h"

namespace reknit::engine {
namespace text {
namespace {

constexpr std::size_t kLineWidth = 100;

/// The calls from `nested` to the end of the block are written in place of their results.
std::string return_statement(CallPrinter& calls, const Graph& graph, NodeId output, NodeId nested) {
  const Arguments outputs = graph.arguments(output).front().items();
  CommaList list;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const bool in_place = nested != output && outputs[i] == graph.result(nested);
    list.add(calls.output(graph.block_of(output), i,
                          in_place ? calls.call(nested) : calls.spell(outputs[i])));
    if (in_place) nested = graph.next(nested);
  }
  if (outputs.empty()) return "return";
  return "return " + list.bare() + (outputs.size() == 1 && outputs.front().is_list() ? "," : "");
}

class ProgramPrinter {
 public:
  ProgramPrinter(const Program& program, PrintOptions options)
      : program_(program),
        graph_(program.graph),
        calls_(program, options.all_types),
        state_(options.max_elements) {}

  std::string print() {
    for (const Symbol* symbol : program_.types.symbols().declared())
      line("", print_symbol(*symbol));
    paragraph();
    for (const Op* op : calls_.declared_ops()) line("", "op " + quote(op->schema));
    for (const BlockId block : graph_.live_blocks()) {
      paragraph();
      if (block == Graph::kMain && program_.dialect.functional) line("", "@functional");
      if (block == Graph::kMain && program_.has_unsure_records) line("", "@recorded");
      signature(block);
      body(block);
    }
    return std::move(text_);
  }

 private:
  static constexpr std::string_view kIndent = "    ";

  void line(std::string_view indent, std::string_view content) {
    ((text_ += indent) += content) += '\n';
  }

  void paragraph() {
    if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
  }

  void signature(BlockId block) {
    std::vector<std::string> inputs;
    CommaList list;
    for (const ValueId input : graph_.block(block).inputs) {
      std::string& text = inputs.emplace_back(calls_.input(input));
      if (const State* state = program_.state_of(input)) {
        text += " = " + state_.print(*state, graph_.type(input), calls_.names().of(input));
      }
      list.add(text);
    }
    const std::string head = fmt::format("graph {}", calls_.names().of(block));
    const std::string whole = head + list.in_parentheses() + ':';
    if (whole.size() <= kLineWidth) return line("", whole);
    line("", head + '(');
    for (const std::string& input : inputs) line(kIndent, input + ',');
    line("", "):");
  }

  void body(BlockId block) {
    const NodeId nested = first_nested_call(block);
    for (NodeId node = graph_.block(block).first; node != nested; node = graph_.next(node)) {
      if (graph_.is_call(node)) line(kIndent, calls_.statement(node, true));
      for (const Datum& result : graph_.results(node)) tags(result);
    }
    line(kIndent, return_statement(calls_, graph_, graph_.block(block).last, nested));
  }

  void tags(const Datum& value) {
    const auto found = program_.tags.find(value.id());
    if (found == program_.tags.end()) return;
    for (const auto& [key, tag] : found->second) {
      line(kIndent,
           fmt::format("{}.meta[{}] = {}", calls_.spell(value), quote(key), calls_.spell(tag)));
    }
  }

  /// The last calls need no statements if they only make outputs, and do so in the outputs' order.
  NodeId first_nested_call(BlockId block) {
    const Arguments outputs = graph_.outputs(block);
    NodeId first = graph_.block(block).last;
    for (std::size_t i = outputs.size(); i-- > 0;) {
      if (!outputs[i].is_value()) continue;
      const NodeId node = graph_.producer(outputs[i].id());
      if (node == graph_.previous(first) && graph_.is_call(node) &&
          !graph_.op(node).returns_many() && graph_.use_count(node) == 1 &&
          calls_.is_anonymous(outputs[i].id()) && !calls_.needs_types(node)) {
        first = node;
      }
    }
    return first;
  }

  const Program& program_;
  const Graph& graph_;
  CallPrinter calls_;
  StatePrinter state_;
  std::string text_;
};

}  // namespace
}  // namespace text

std::string print_graph(const Program& program, PrintOptions options) {
  return text::ProgramPrinter(program, options).print();
}

struct NodePrinter::Parts {
  const Graph& graph;
  text::CallPrinter calls;
};

NodePrinter::NodePrinter(const Program& program)
    : parts_(new Parts{program.graph, {program, false}}) {}

NodePrinter::~NodePrinter() = default;

std::string NodePrinter::line(NodeId node) {
  auto& [graph, calls] = *parts_;
  if (graph.is_call(node)) return calls.statement(node, false);
  if (graph.results(node).empty()) return text::return_statement(calls, graph, node, node);
  return calls.input(graph.result(node).id());
}

std::string NodePrinter::spell(const Datum& datum) { return parts_->calls.spell(datum); }

std::string print_type(const Type& type) { return text::print_type(type, false); }

}  // namespace reknit::engine
