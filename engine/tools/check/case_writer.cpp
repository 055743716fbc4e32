#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/io/text/text.h"
#include "engine/tools/check/case_heading.h"
#include "engine/tools/check/firings.h"
#include "engine/tools/check/search.h"

namespace reknit::engine::check {
namespace {

std::string spell_element(const Tensor& tensor, std::int64_t index) {
  const Datum element = tensor.get(index);
  if (!element.is(Datum::Kind::Float) || tensor.dtype() == DType::Float64)
    return to_string(element);
  const std::string digits = fmt::format("{}", static_cast<float>(element.as_float()));
  if (digits.ends_with("nan")) return "nan";
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

std::string spell_rows(const Tensor& tensor, std::size_t dim, std::int64_t& next) {
  if (dim == tensor.sizes().size()) return spell_element(tensor, next++);
  std::string text;
  for (std::int64_t i = 0; i < tensor.sizes()[dim]; ++i) {
    text += (i == 0 ? "" : ", ") + spell_rows(tensor, dim + 1, next);
  }
  return '[' + text + ']';
}

/// Of a large tensor, only the elements from `focus` on.
std::string spell_tensor(const Tensor& tensor, std::int64_t focus) {
  constexpr std::int64_t kMostShown = 48;
  std::int64_t next = 0;
  if (tensor.numel() <= kMostShown) return spell_rows(tensor, 0, next);
  std::string text = focus == 0 ? "[" : "[..., ";
  for (next = focus; next < std::min(focus + 8, tensor.numel()); ++next) {
    text += (next == focus ? "" : ", ") + spell_element(tensor, next);
  }
  return text + (next < tensor.numel() ? ", ...]" : "]");
}

std::string spell_index(const Tensor& tensor, std::int64_t index) {
  std::string text;
  for (std::size_t dim = tensor.sizes().size(); dim-- > 0; index /= tensor.sizes()[dim]) {
    text.insert(0, fmt::format("{}{}", dim == 0 ? "" : ", ", index % tensor.sizes()[dim]));
  }
  return text.empty() ? text : '[' + text + ']';
}

/// Makes the inputs constants, which is how graph text holds data. Returns comments with the data
/// that it cannot hold, or holds only as bytes.
std::string store_inputs(Program& program, const Inputs& inputs) {
  NodePrinter printer(program);
  std::string comments;
  for (const auto& [input, contents] : inputs) {
    const Type& type = program.graph.type(input);
    const auto& data = std::get<Tensor>(contents);
    const std::string name = printer.spell(program.graph.value(input));
    if (type.is_static())
      program.signature.state[input] = {.path = name, .blob = data.blob(), .stored = &type};
    if (type.is_static() && type.dtype == data.dtype()) continue;
    comments += fmt::format("# Input:  {} = {}\n", name_of_data(name, type), spell_tensor(data, 0));
  }
  return comments;
}

}  // namespace

std::string summary_of(const Outcome& outcome) {
  const Difference& difference = *outcome.difference;
  if (difference.raised) return outcome.reason;
  if (difference.before->sizes() != difference.after->sizes()) {
    return fmt::format("`{}` has the shape [{}] before and [{}] after", outcome.old_name,
                       fmt::join(difference.before->sizes(), ", "),
                       fmt::join(difference.after->sizes(), ", "));
  }
  return fmt::format("`{}{}` is {} before and {} after{}", outcome.old_name,
                     spell_index(*difference.before, difference.element),
                     spell_element(*difference.before, difference.element),
                     spell_element(*difference.after, difference.element),
                     difference.is_rounding ? "; `@approx` allows rounding like this" : "");
}

std::string write_case(const dsl::Rule& rule, const Definitions& definitions,
                       Counterexample counterexample, const dsl::Settings& settings) {
  constexpr std::size_t kMostElements = 1 << 16;
  Program& program = *counterexample.program;
  const Outcome& outcome = counterexample.outcome;
  const Difference& difference = *outcome.difference;
  const std::string unstored = store_inputs(program, difference.inputs);
  if (!would_fire(CompiledRule(rule), program, definitions)) copy_outputs(program);

  std::string text = fmt::format("== {} keeps the values\n", rule.name);
  text += case_heading(rule, settings);
  text += "# The rule rewrites:\n";
  for (const std::string& line : outcome.replacement) text += fmt::format("#     {}\n", line);
  text += unstored;
  if (difference.raised) {
    text += fmt::format("# Then {}\n", outcome.reason);
  } else {
    text += fmt::format("# Before: {} = {}\n", outcome.old_name,
                        spell_tensor(*difference.before, difference.element));
    text += fmt::format("# After:  {} = {}\n", outcome.old_name,
                        spell_tensor(*difference.after, difference.element));
  }
  return text + print_graph(program, {.max_elements = kMostElements});
}

}  // namespace reknit::engine::check
