// Usage: own_pass IN OUT [RULES...]
// Rewrites a program with the default pipeline, the rule files given and a pass written in C++.

#include <cmath>
#include <iostream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <reknit/reknit.h>

namespace {

std::vector<reknit::Node> all_nodes(const reknit::Graph& main) {
  std::vector<reknit::Node> nodes = main.nodes();
  for (const reknit::Graph& subgraph : main.subgraphs()) {
    for (const reknit::Node& node : subgraph.nodes()) nodes.push_back(node);
  }
  return nodes;
}

void print_census(const reknit::Graph& graph) {
  std::map<std::string, int> calls;
  for (const reknit::Node& node : all_nodes(graph)) ++calls[node.op()];
  for (const auto& [op, count] : calls) std::cout << "  " << op << ": " << count << '\n';
}

/// The reciprocal of a power of two, which is exact.
std::optional<double> exact_reciprocal(const reknit::Argument& divisor) {
  const auto* number = std::get_if<double>(&divisor);
  int exponent = 0;
  if (number == nullptr || std::frexp(*number, &exponent) != 0.5) return std::nullopt;
  return std::abs(exponent) < 100 ? std::optional(1 / *number) : std::nullopt;
}

/// The pass answers for the elements. The gate declines a product of another dtype or layout.
void multiply_for_divide(reknit::Editor& editor) {
  for (const reknit::Node& node : all_nodes(editor.graph())) {
    if (!node.is_live() || node.op() != "aten.div.Tensor") continue;
    const std::vector<reknit::Argument> arguments = node.arguments();
    const reknit::Value quotient = node.results()[0];
    const std::optional<reknit::Value::Tensor> type = quotient.tensor();
    const std::optional<double> factor = exact_reciprocal(arguments[1]);
    if (!factor || !type || type->dtype != "float32") continue;
    if (const auto reason = editor.replace(quotient, reknit::Call{"mul", {arguments[0], *factor}}))
      std::cout << quotient.name() << " stays: " << *reason << '\n';
  }
}

/// As Visual Studio reads it.
void print(const reknit::Diagnostic& diagnostic) {
  const auto print_line = [](const reknit::Diagnostic& line, const char* severity) {
    const reknit::Location& place = line.location;
    std::cerr << place.file << '(' << place.line << ',' << place.column << "): " << severity << ' '
              << line.code << ": " << line.message << '\n';
  };
  const bool is_error = diagnostic.severity == reknit::Diagnostic::Severity::Error;
  print_line(diagnostic, is_error ? "error" : "warning");
  for (const reknit::Diagnostic& note : diagnostic.notes) print_line(note, "note");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::cerr << "usage: own_pass IN OUT [RULES...]\n";
    return 2;
  }
  try {
    reknit::Options options;
    options.rule_files.assign(argv + 3, argv + argc);
    options.passes.push_back({"multiply_for_divide", multiply_for_divide,
                              "Multiplies where the divisor is a power of two."});
    const reknit::Optimizer optimizer(options);
    for (const reknit::Diagnostic& warning : optimizer.diagnostics()) print(warning);

    reknit::Program program = reknit::Program::load(argv[1]);
    std::cout << "before\n";
    print_census(program.graph());
    optimizer.run(program, [](const reknit::Firing& firing) {
      std::cout << firing.name << ": -" << firing.removed.size() << " +" << firing.added.size()
                << '\n';
    });
    std::cout << "after\n";
    print_census(program.graph());
    program.save(argv[2]);
  } catch (const reknit::Error& error) {
    const std::vector<reknit::Diagnostic> diagnostics = error.diagnostics();
    if (diagnostics.empty()) std::cerr << error.what() << '\n';
    for (const reknit::Diagnostic& diagnostic : diagnostics) print(diagnostic);
    return 2;
  }
}
