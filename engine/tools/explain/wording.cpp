#include "engine/tools/explain/wording.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/io/pt2/pt2.h"
#include "engine/support/utf8.h"

namespace reknit::engine {
namespace {

std::string name_in_rules(const Op& op, bool with_overload) {
  std::string name = op.short_name();
  return with_overload && !op.overload.empty() ? name + '.' + op.overload : name;
}

/// Drops the words of `text` that go beyond `width`, up to the position `end`.
void elide(std::string& text, std::size_t width, std::size_t end) {
  if (end <= width) return;
  const std::size_t space = text.rfind(' ', width);
  if (space != std::string::npos) text.replace(space + 1, end - space - 1, "...");
}

}  // namespace

std::string labelled(std::string_view label, std::string_view text) {
  return fmt::format("  {:<6}{}\n", label, text);
}

std::string first_of(std::span<const std::string> names, std::size_t total) {
  std::string text;
  for (const std::string& name : names) text += text.empty() ? name : ", " + name;
  return total > names.size() ? fmt::format("{} and {} more", text, total - names.size()) : text;
}

std::string alternatives_of(std::span<const Op* const> ops, bool with_overloads) {
  const auto is_twin = [](const Op* op) { return op->is(Trait::ViewCopy); };
  const bool only_twins = std::ranges::all_of(ops, is_twin);
  std::vector<std::string> names;
  for (const Op* op : ops) {
    std::string name = fmt::format("`{}`", name_in_rules(*op, with_overloads));
    if ((only_twins || !is_twin(op)) && std::ranges::count(names, name) == 0)
      names.push_back(std::move(name));
  }
  const std::size_t listed = std::min(names.size() - 1, kMostNamed);
  if (listed == 0) return names.front();
  const std::size_t left = names.size() - listed;
  return fmt::format("{} or {}", first_of(std::span(names).first(listed), listed),
                     left == 1 ? names.back() : fmt::format("one of {} more", left));
}

std::string Wording::spell(const Datum& datum) {
  if (datum.is(Datum::Kind::Node)) return name(datum.as_node());
  if (datum.is(Datum::Kind::Operator)) return name_in_rules(datum.as_op(), true);
  if (datum.is(Datum::Kind::Unknown)) return "not known";
  if (datum.kind() >= Datum::Kind::Symbolic) return to_string(datum);
  if (!datum.is_list()) return printer_.spell(datum);
  std::vector<std::string> items;
  for (const Datum& item : datum.items().first(std::min(datum.items().size(), kMostNamed)))
    items.push_back(spell(item));
  return fmt::format("[{}]", first_of(items, datum.items().size()));
}

std::string Wording::spell_with_type(const Datum& datum) {
  if (!datum.is_tensor()) return spell(datum);
  Type type = datum.type();
  type.requires_grad = false;  // No rule can ask about it.
  return fmt::format("{}: {}", spell(datum), print_type(type));
}

std::string Wording::name(NodeId node) {
  if (!graph().results(node).empty()) return printer_.spell(graph().result(node));
  return graph().is_call(node) ? graph().op(node).base : "return";
}

const std::string& Wording::statement(NodeId node) {
  constexpr std::size_t kWidestResults = 40;
  constexpr std::size_t kWidest = 140;
  std::string& line = statements_[node];
  if (!line.empty()) return line;
  line = printer_.line(node);
  if (graph().results(node).size() > 1) elide(line, kWidestResults, line.find(" = "));
  elide(line, kWidest, line.size());
  return line;
}

std::string Wording::locate(std::string_view label, NodeId node) {
  const std::string source = printable(source_line(program_, node));
  return labelled(label, statement(node)) + (source.empty() ? "" : labelled("", source));
}

}  // namespace reknit::engine
