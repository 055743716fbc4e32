#include "engine/io/pt2/names.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "engine/io/pt2/archive.h"
#include "engine/support/spelling.h"
#include "engine/support/words.h"

namespace reknit::engine::pt2 {
namespace {

bool is_keyword(std::string_view name) {
  static const auto words = words_of<TextSet>(
      "False None True and as assert async await break class continue def del elif else except "
      "finally for from global if import in is lambda nonlocal not or pass raise return try "
      "while with yield");
  return words.contains(name);
}

/// Whether `nn.Module` or `fx.GraphModule` has it, or may get it.
bool is_module_attribute(std::string_view name) {
  static const auto words = words_of<TextSet>(
      "T_destination add_module add_submodule apply bfloat16 buffers call_super_init children "
      "code compile cpu cuda delete_submodule delete_all_unused_submodules double dump_patches "
      "eval extra_repr float forward graph half ipu load_state_dict meta modules mtia "
      "parameters print_readable range_constraints recompile requires_grad_ set_extra_state "
      "set_submodule share_memory state_dict to to_empty to_folder train training type xpu "
      "zero_grad _apply _buffers _call_impl _code _graph _guards_fn _in_spec _modules _out_spec "
      "_parameters _version");
  constexpr std::array<std::string_view, 4> kPrefixes = {"__", "get_", "named_", "register_"};
  return words.contains(name) || name.ends_with("_hooks") ||
         std::ranges::any_of(kPrefixes, [&](auto start) { return name.starts_with(start); });
}

bool is_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_word_character);
}

/// Whether the code that PyTorch generates can use it for a variable.
bool is_variable_name(std::string_view name) {
  static constexpr auto kAllowed = [] {
    std::array<bool, 256> allowed{};
    for (std::size_t c = 0; c < allowed.size(); ++c)
      allowed[c] = c >= 0x80 || is_word_character(static_cast<char>(c));
    return allowed;
  }();
  if (name.empty() || is_digit(name.front())) return false;
  if (!std::ranges::all_of(name, [](unsigned char c) { return kAllowed[c]; })) return false;
  return is_digit(name.back()) || (name != "self" && name != "torch" && !is_keyword(name));
}

/// An identifier that resembles `text`.
std::string stem_of(std::string_view text, std::string_view fallback) {
  std::string stem(text);
  std::ranges::replace_if(stem, [](char c) { return !is_word_character(c); }, '_');
  stem.erase(0, stem.find_first_not_of("_0123456789"));
  stem.erase(stem.find_last_not_of('_') + 1);
  return stem.empty() ? std::string(fallback) : stem;
}

}  // namespace

bool is_named_after_result(const Graph& graph, NodeId node) {
  return graph.results(node).size() == 1 && !graph.op(node).returns_many() &&
         !is_literal_type(graph.result(node).type());
}

Scope::Scope(const Program& program, BlockId block, Names& names)
    : program_(&program), names_(&names) {
  const Graph& graph = program.graph;
  names.values.grow_to(graph.value_capacity());
  if (block == Graph::kMain) taken_.reserve(graph.call_count() + graph.block(block).inputs.size());

  std::vector<ValueId> inputs = graph.block(block).inputs;
  std::ranges::sort(inputs);
  for (const ValueId input : inputs) grant_wishes(graph.producer(input));
  for (const bool own : {true, false}) {
    for (const NodeId node : graph.nodes(block)) {
      if (graph.is_call(node) && program.is_original(node) == own) grant_wishes(node);
    }
  }
  for (const NodeId node : graph.nodes(block)) name_the_rest(node);
}

void Scope::grant_wishes(NodeId node) {
  const Graph& graph = program_->graph;
  for (const Datum& result : graph.results(node)) {
    const std::string_view wish = graph.name(result.id());
    names_->values[result.id()] = claim(wish) ? wish : std::string_view();
  }
  if (!graph.is_call(node) || is_named_after_result(graph, node)) return;
  const std::string_view wish = program_->is_original(node) ? origin_of(*program_, node).name : "";
  names_->calls[node] = claim(wish) ? wish : std::string_view();
}

void Scope::name_the_rest(NodeId node) {
  const Graph& graph = program_->graph;
  const bool is_call = graph.is_call(node);
  const std::string_view stem = is_call ? std::string_view(graph.op(node).base) : "input";
  if (is_call && !is_named_after_result(graph, node) && names_->calls[node].empty()) {
    names_->calls[node] = invent(stem);
  }
  for (const Datum& result : graph.results(node)) {
    std::string_view& name = names_->values[result.id()];
    if (!name.empty() || (is_call && is_literal_type(result.type()))) continue;
    name = invent(stem_of(graph.name(result.id()), stem));
  }
}

bool Scope::claim(std::string_view wish) {
  return is_variable_name(wish) && taken_.insert(wish).second;
}

std::string_view Scope::take(std::string_view wish) { return claim(wish) ? wish : invent(wish); }

std::string_view Scope::invent(std::string_view stem) {
  auto& [word, counter] = *counters_.try_emplace(stem_of(stem, "value")).first;
  while (true) {
    const std::string text = fmt::format("{}_{}", word, ++counter);
    const std::string_view name = names_->text.copy(std::string_view(text));
    if (taken_.insert(name).second) return name;
  }
}

void Paths::add_module(std::string_view path) {
  if (modules_.contains(path)) return;
  path = text_.copy(path);
  while (modules_.insert(path).second) path = path.substr(0, path.rfind('.'));
}

void Paths::add_tensor(std::string_view path) {
  tensors_.insert(text_.copy(path));
  if (const std::size_t dot = path.rfind('.'); dot != std::string_view::npos) {
    add_module(path.substr(0, dot));
  }
}

std::string Paths::add_new_tensor(const std::string& prefix, std::string_view wish) {
  std::string path = prefix + std::string(wish);
  while (!is_free(path, prefix.size())) {
    const std::string stem = stem_of(wish, "constant");
    const std::string_view guard = is_module_attribute(stem + "_0") ? "constant_" : "";
    path = fmt::format("{}{}{}_{}", prefix, guard, stem, counter_++);
  }
  add_tensor(path);
  return path;
}

bool Paths::is_taken(std::string_view name) const {
  return is_module_attribute(name) || modules_.contains(name) || tensors_.contains(name);
}

bool Paths::is_free(std::string_view path, std::size_t start) const {
  while (start <= path.size()) {
    const std::size_t end = std::min(path.find('.', start), path.size());
    const std::string_view part = path.substr(start, end - start);
    if (!is_word(part) || is_keyword(part) || is_module_attribute(part)) return false;
    if (tensors_.contains(path.substr(0, end))) return false;
    start = end + 1;
  }
  return !modules_.contains(path);
}

}  // namespace reknit::engine::pt2
