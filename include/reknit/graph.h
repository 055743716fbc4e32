#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

// Views of a program's graph. Each is two words, compares by identity, and holds for as long as its
// program lives, through any edit. They change nothing.

namespace reknit {

namespace engine {
struct Program;
}  // namespace engine

/// What the views share.
template <class Tag>
class Handle {
 public:
  Handle(const engine::Program& program, std::uint32_t id) : program_(&program), id_(id) {}

  /// Tells it from all others of its kind in the program, past and future.
  std::uint32_t id() const { return id_; }
  bool operator==(const Handle&) const = default;

 protected:
  const engine::Program& program() const { return *program_; }

 private:
  friend class Editor;

  const engine::Program* program_;
  std::uint32_t id_;
};

class Graph;
class Node;
struct Argument;

/// An input of a graph, or a result of a call.
class Value : public Handle<struct ValueHandleTag> {
 public:
  struct Tensor {
    std::string dtype;                               // `float32`
    std::string device;                              // `cpu`, `cuda:0`
    std::vector<std::optional<std::int64_t>> shape;  // A dynamic size is absent.
  };
  /// A parameter, a buffer or a constant.
  struct State {
    std::string path;       // `layers.0.weight`
    std::size_t bytes = 0;  // Of its storage, which tied weights share.
  };

  using Handle::Handle;

  /// As its file has it. It may be empty, and need not be unique.
  std::string name() const;
  /// As graph text writes it: `float32[4, s0]`.
  std::string type() const;
  /// Absent for what is no tensor, and where the dtype or the rank is not sure.
  std::optional<Tensor> tensor() const;
  /// Absent unless it is an input that the program itself holds.
  std::optional<State> state() const;

  /// Absent for an input.
  std::optional<Node> producer() const;
  /// The calls that read it, each once and in order.
  std::vector<Node> users() const;
  bool is_output() const;
};

/// A call of an op.
class Node : public Handle<struct NodeHandleTag> {
 public:
  using Handle::Handle;

  /// `aten.add.Tensor`
  std::string op() const;
  /// One for each parameter of the op's schema, in canonical form: defaults are filled in, and
  /// dimensions count from 0.
  std::vector<Argument> arguments() const;
  /// The names of those parameters.
  std::vector<std::string> parameters() const;
  /// The values among its arguments, from left to right.
  std::vector<Value> operands() const;
  std::vector<Value> results() const;
  /// False once an edit has removed it.
  bool is_live() const;
};

/// The main graph or a subgraph.
class Graph : public Handle<struct GraphHandleTag> {
 public:
  using Handle::Handle;

  std::vector<Value> inputs() const;
  /// In the order in which they run.
  std::vector<Node> nodes() const;
  std::vector<Argument> outputs() const;
  /// Those that its calls hold, at any depth.
  std::vector<Graph> subgraphs() const;
};

/// A call that a pass asks for.
struct Call {
  std::string op;  // As in graph text: `add`, `add.Tensor`, `mylib.op`.
  /// In the order of its schema. Those left out have their defaults.
  std::vector<Argument> arguments;
  std::optional<std::size_t> result;  // Picks one of several results.
};

/// None, a literal, a value, a subgraph or a list. A dtype, a layout, a memory format or a device
/// is its name, and an integer beyond `std::int64_t` its digits. Only a pass makes one that is a
/// Call.
struct Argument : std::variant<std::monostate, bool, std::int64_t, double, std::string, Value,
                               Graph, Call, std::vector<Argument>> {
  using variant::variant;
};

}  // namespace reknit
