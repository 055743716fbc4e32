#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/graph/dialect.h"
#include "engine/graph/graph.h"
#include "engine/graph/signature.h"
#include "engine/types/object.h"

namespace reknit::engine {

/// What rules read and write as `value.meta[...]`. Text is owned by `Program::text`.
using Tags = std::map<std::string, Datum, std::less<>>;

/// The rest of the file that a program was read from, which its writer passes through.
class Container {
 public:
  Container() = default;
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  virtual ~Container() = default;
};

/// Why a call must be left as it is.
enum class Pin : std::uint8_t {
  InputCheck,  // It rejects inputs that nothing else does.
  Converts,    // It does nothing only while two dtypes agree, which nothing checks.
  OtherDtype,  // It was recorded with another dtype than it gives, as under an outer autocast.
};

/// Whether a backward pass follows a call of the program.
enum class Gradients : std::uint8_t { Never, Possibly, Surely };

struct Program {
  mutable Types types;  // Interning a type changes nothing that the program means.
  Graph graph;
  Signature signature;
  Dialect dialect;
  std::unordered_map<ValueId, Tags> tags;
  /// Gives what the host notes of a value beside its tags, or an unbound datum. It may be empty.
  std::function<Datum(ValueId value, std::string_view key, Object::Heap heap)> host_metadata;
  mutable Objects objects;               // That tags and rules point to.
  IdVector<OriginId, NodeId> originals;  // The node that was read, where others inherit its origin.
  Gradients gradients = Gradients::Never;

  // What `audit` leaves.

  /// Whether some type would say too much if it were written as sure.
  bool has_unsure_records = false;
  std::unordered_map<NodeId, Pin> pins;
  /// The arguments of calls as they were read, where normalizing changed them.
  std::unordered_map<NodeId, Arguments> spellings;
  /// The recorded type, and the true one, of each value whose sizes were not as recorded.
  std::unordered_map<ValueId, std::pair<const Type*, const Type*>> corrections;

  std::string path;  // For messages.
  Arena text;
  std::shared_ptr<const Container> container;

  const State* state_of(ValueId input) const {
    const auto found = signature.state.find(input);
    return found == signature.state.end() ? nullptr : &found->second;
  }
  /// Whether the call's origin is its own rather than inherited.
  bool is_original(NodeId call) const {
    return graph.origin(call) && originals[graph.origin(call)] == call;
  }

  /// A copy whose lists and strings lie in `text`.
  Datum own(const Datum& literal);

  /// A call's arguments for a file: as they were spelled, if it was read and not made.
  Arguments spelled_arguments(NodeId call, Arena& arena) const;
  /// A value's type for a file: as it was recorded, or as tracing would record it.
  const Type& recorded_type(ValueId value) const;

  const Datum* tag_of(ValueId value, std::string_view key) const {
    const auto all = tags.find(value);
    if (all == tags.end()) return nullptr;
    const auto found = all->second.find(key);
    return found == all->second.end() ? nullptr : &found->second;
  }
};

}  // namespace reknit::engine
