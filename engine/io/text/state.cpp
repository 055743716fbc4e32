#include "engine/io/text/state.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "engine/io/text/storage.h"
#include "engine/io/text/text.h"
#include "engine/io/text/types.h"
#include "engine/support/utf8.h"

namespace reknit::engine {
namespace text {
namespace {

/// In the order of State::Kind.
constexpr std::array<std::string_view, 4> kStateFunctions = {"parameter", "buffer",
                                                             "transient_buffer", "constant"};

bool stored_alike(const Type& a, const Type& b) {
  return a.dtype == b.dtype && a.device == b.device && a.offset == b.offset &&
         std::ranges::equal(a.sizes, b.sizes) && std::ranges::equal(a.strides, b.strides);
}

bool is_readable(const State& state, const Type& type) {
  return state.stored != nullptr && lies_within(*state.stored, state.blob->size()) &&
         interchangeable(*state.stored, type);
}

/// Of the first input that has a storage.
bool shows_data(const State& state, const Type& type, std::size_t max_elements) {
  const std::size_t bytes = state.blob->size();
  if (!is_readable(state, type)) return max_elements == PrintOptions::kAllData && bytes > 0;
  return bytes / std::max(element_size(type.dtype), 1) <= max_elements;
}

State& tied_state(const Expr& name, const Datum& value, Program& program) {
  const auto found =
      value.is_value() ? program.signature.state.find(value.id()) : program.signature.state.end();
  if (found == program.signature.state.end()) {
    throw Mistake(name.span, "expected an earlier parameter, buffer or constant");
  }
  // Even without data, a blob is what tells that two inputs share their memory.
  State& owner = found->second;
  if (!owner.blob) owner.blob = std::make_shared<OwnedBlob>(std::vector<std::byte>());
  return owner;
}

}  // namespace

std::optional<State::Kind> state_kind(const Expr& expr) {
  for (std::size_t i = 0; i < kStateFunctions.size(); ++i) {
    if (calls(expr, kStateFunctions[i])) return static_cast<State::Kind>(i);
  }
  return std::nullopt;
}

State read_state(State state, const Expr& call, const Type& type, const dsl::Source& source,
                 Program& program, const std::function<Datum(const Expr&)>& evaluate) {
  auto [path, data, bytes, tied, stored] =
      read_options(call, "path", "data", "bytes", "tied", "stored");
  if (path != nullptr && data == nullptr && !path->is(Expr::Kind::String)) std::swap(path, data);
  if (path != nullptr) state.path = read_string(*path);
  if (std::ranges::count(std::array{data, bytes, tied}, nullptr) < 2) {
    throw Mistake(call.span, "give only one of the data, `bytes=` and `tied=`");
  }

  const Type* layout = stored == nullptr ? &type : read_type(*stored, source, program.types);
  bool readable = layout->is_tensor();
  if (data != nullptr) state.blob = read_elements(*data, *layout);
  if (bytes != nullptr) state.blob = read_bytes(*bytes);
  if (tied != nullptr) {
    const State& owner = tied_state(*tied, evaluate(*tied), program);
    state.blob = owner.blob;
    readable &= owner.stored != nullptr;
  }
  if (!state.blob || !readable) return state;
  if (!lies_within(*layout, state.blob->size())) {
    throw Mistake(call.span, "the tensor does not lie within its storage");
  }
  if (!interchangeable(*layout, type)) {
    throw Mistake(stored->span,
                  "`stored=` may differ from the input's type only in strides and offset");
  }
  state.stored = layout;
  return state;
}

std::string StatePrinter::print(const State& state, const Type& type, std::string_view name) {
  CommaList arguments;
  arguments.add(quote(state.path));
  if (state.blob) {
    const bool readable = is_readable(state, type);
    const bool shown = shows_data(state, type, max_elements_);
    const Owner& owner =
        owners_.try_emplace(state.blob.get(), Owner{std::string(name), shown}).first->second;
    if (owner.name != name) {
      arguments.add("tied", owner.name);
    } else if (const auto elements =
                   shown && readable ? print_elements(*state.blob, *state.stored) : std::nullopt) {
      arguments.add(*elements);
    } else if (shown) {
      arguments.add("bytes", print_bytes(*state.blob));
    }
    if (owner.shows_data && !(readable && stored_alike(*state.stored, type))) {
      arguments.add("stored", readable ? print_type(*state.stored, false) : "None");
    }
  }
  return std::string(kStateFunctions.at(static_cast<std::size_t>(state.kind))) +
         arguments.in_parentheses();
}

}  // namespace text

std::vector<std::string_view> omitted_data(const Program& program, PrintOptions options) {
  std::vector<std::string_view> paths;
  std::unordered_set<const Blob*> seen;
  for (const ValueId input : program.graph.block(Graph::kMain).inputs) {
    const State* state = program.state_of(input);
    if (state == nullptr || !state->blob || state->blob->size() == 0) continue;
    if (seen.insert(state->blob.get()).second &&
        !text::shows_data(*state, program.graph.type(input), options.max_elements)) {
      paths.emplace_back(state->path);
    }
  }
  return paths;
}

}  // namespace reknit::engine
