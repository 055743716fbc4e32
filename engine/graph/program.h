#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/graph/blob.h"
#include "engine/graph/graph.h"

namespace reknit::engine {

/// An input of the main graph that the program itself holds.
struct State {
  enum class Kind : std::uint8_t { Parameter, Buffer, TransientBuffer, Constant };

  Kind kind = Kind::Constant;
  std::string path;                  // Its qualified name in the module: `layers.0.weight`.
  std::shared_ptr<const Blob> blob;  // Null if nothing is stored.
  const Type* stored = nullptr;  // How the tensor lies in the blob; null if that cannot be read.

  bool is_in_state_dict() const { return kind == Kind::Parameter || kind == Kind::Buffer; }
};

/// What an output of the main graph is for.
struct Output {
  enum class Kind : std::uint8_t { User, Mutation, Other };

  Kind kind = Kind::User;
  ValueId mutated;        // The input that a Mutation is copied into after the call.
  std::string_view spec;  // As the archive had it; empty if there was none.
};

/// What a file says of a node or a subgraph that the engine only carries along, as JSON.
struct Origin {
  std::string_view metadata;  // Inherited by the nodes that replace this one.
  std::string_view name;      // These two belong to `node` alone.
  std::string_view rest;      // Members that nothing reads, without the braces.
  NodeId node;
};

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
  std::unordered_map<ValueId, State> state;  // The main graph's other inputs are the caller's.
  std::vector<Output> outputs;               // One for each output of the main graph.
  std::unordered_map<ValueId, Tags> tags;
  IdVector<OriginId, Origin> origins;
  /// Whether it claims to hold no in-place op, as it does after `run_decompositions()`.
  bool functional = false;
  /// Whether its runtime lays each tensor out as recorded, and takes memory for what it expects, as
  /// ExecuTorch does.
  bool fixed_dim_orders = false;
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
    const auto found = state.find(input);
    return found == state.end() ? nullptr : &found->second;
  }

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
