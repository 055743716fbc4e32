#include "engine/io/text/state.h"

#include <algorithm>
#include <utility>

#include "dsl/literals.h"
#include "engine/io/text/storage.h"
#include "engine/io/text/types.h"

namespace reknit::engine::text {
namespace {

/// In the order of State::Kind.
constexpr std::array<std::string_view, 4> kStateFunctions = {"parameter", "buffer",
                                                             "transient_buffer", "constant"};

bool stored_alike(const Type& a, const Type& b) {
  return a.dtype == b.dtype && a.device == b.device && a.offset == b.offset &&
         std::ranges::equal(a.sizes, b.sizes) && std::ranges::equal(a.strides, b.strides);
}

State& tied_state(const Expr& name, const Datum& value, Program& program) {
  const auto found = value.is_value() ? program.state.find(value.id()) : program.state.end();
  if (found == program.state.end()) {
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
  arguments.add(dsl::quote(state.path));
  if (state.blob) {
    const std::size_t bytes = state.blob->size();
    const bool readable = state.stored != nullptr && lies_within(*state.stored, bytes) &&
                          interchangeable(*state.stored, type);
    const bool is_small =
        readable && bytes / std::max(element_size(type.dtype), 1) <= max_elements_;
    const Owner& owner =
        owners_.try_emplace(state.blob.get(), Owner{std::string(name), is_small}).first->second;
    if (owner.name != name) {
      arguments.add("tied", owner.name);
    } else if (const auto elements =
                   is_small ? print_elements(*state.blob, *state.stored) : std::nullopt) {
      arguments.add(*elements);
    } else if (is_small) {
      arguments.add("bytes", print_bytes(*state.blob));
    }
    if (owner.shows_data && !(readable && stored_alike(*state.stored, type))) {
      arguments.add("stored", readable ? print_type(*state.stored, false) : "None");
    }
  }
  return std::string(kStateFunctions.at(static_cast<std::size_t>(state.kind))) +
         arguments.in_parentheses();
}

}  // namespace reknit::engine::text
