#include <limits>
#include <utility>

#include <fmt/format.h>

#include "engine/io/pt2/argument_reader.h"
#include "engine/io/pt2/readers.h"
#include "engine/io/pt2/text_map.h"
#include "engine/ops/binding.h"
#include "engine/ops/op_table.h"

namespace reknit::engine::pt2 {
namespace {

constexpr std::int64_t kKeywordArgument = 2;

/// What all blocks of a program are read with.
struct Reading {
  const TagsByName& tags;
  TypeReader& types;
  Program& program;
  Archive& archive;
  TextMap<const Op*> targets;
};

/// A call as the archive spells it.
struct SpelledCall {
  struct Input {
    Json json;
    std::string_view name;
    Datum argument;
    std::optional<Json> kind;
    std::string_view rest;
    std::size_t position = 0;  // Among the op's parameters.
  };
  /// An item of `outputs`, which holds one result or a list of them.
  struct Return {
    Json json;
    std::size_t length = 1;
    bool list = false;
  };

  std::vector<Input> inputs;
  std::vector<Return> returns;
  std::optional<Json> bare;  // Whether a higher-order op returns its one result outside a tuple.
};

/// Whether a flat list of results can be grouped as the op returns them.
bool returns_fit(const Op& op, const SpelledCall& call) {
  if (call.returns.size() != op.returns.size()) return false;
  std::size_t lists = 0;
  for (std::size_t i = 0; i < call.returns.size(); ++i) {
    if (call.returns[i].list != op.returns[i].list) return false;
    lists += call.returns[i].list ? 1 : 0;
  }
  return lists <= 1;
}

/// Gives each of the op's parameters its argument, if the call fits the schema.
bool bind_call(const Op& op, SpelledCall& call, std::vector<Datum>& arguments) {
  arguments.assign(op.parameters.size(), Datum::unbound());
  for (std::size_t i = 0; i < call.inputs.size(); ++i) {
    SpelledCall::Input& input = call.inputs[i];
    const bool in_order =
        i < arguments.size() && (op.is(Trait::ScalarOp) || op.parameters[i].name == input.name);
    input.position = in_order ? i : op.position_of(input.name).value_or(arguments.size());
    if (input.position == arguments.size()) return false;
    if (!arguments[input.position].is(Datum::Kind::Unbound)) input.json.fail("it is given twice");
    arguments[input.position] = input.argument;
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].is(Datum::Kind::Unbound)) continue;
    const std::optional<Datum>& fallback = op.parameters[i].default_value;
    if (!fallback) return false;
    arguments[i] = *fallback;
  }
  return fits(op, arguments) && returns_fit(op, call);
}

/// Each list but the last says how long it is, so that flat results can be grouped again.
std::vector<SchemaType> spelled_returns(const SpelledCall& call) {
  std::vector<SchemaType> returns(call.returns.size());
  bool list_follows = false;
  for (std::size_t i = returns.size(); i-- > 0;) {
    const SpelledCall::Return& spelled = call.returns[i];
    returns[i] = spelled_type(spelled.json);
    returns[i].list = spelled.list;
    if (!spelled.list || !std::exchange(list_follows, true)) continue;
    if (spelled.length > std::numeric_limits<std::uint8_t>::max()) {
      spelled.json.fail("the limit for a list of results that another list follows is 255");
    }
    returns[i].fixed_length = static_cast<std::uint8_t>(spelled.length);
  }
  return returns;
}

/// The op whose parameters mirror the call.
const Op& mirror_call(Json node, SpelledCall& call, std::vector<Datum>& arguments) {
  if (call.inputs.size() > std::numeric_limits<std::uint16_t>::max()) {
    node.fail("the limit on the arguments of a call is 65535");
  }
  std::vector<Parameter> parameters;
  arguments.clear();
  for (SpelledCall::Input& input : call.inputs) {
    input.position = arguments.size();
    arguments.push_back(input.argument);
    parameters.push_back({.name = std::string(input.name),
                          .type = spelled_type(input.json["arg"]),
                          .keyword_only = input.kind ? input.kind->integer() == kKeywordArgument
                                                     : !input.name.empty()});
  }
  std::vector<SchemaType> returns = spelled_returns(call);
  const std::string_view target = node["target"].text();
  if (call.bare && !call.bare->boolean() && returns.size() == 1 &&
      target.starts_with("torch.ops.higher_order.")) {
    returns.front().list = true;  // A tuple of one.
  }
  return opaque_op(target, std::move(parameters), std::move(returns));
}

class BlockReader final : ArgumentContext {
 public:
  /// `path` is what the names of its values start with in the map of tags.
  BlockReader(Reading& reading, BlockId block, std::string path)
      : reading_(&reading), graph_(&reading.program.graph), block_(block), path_(std::move(path)) {}

  void read(Json graph, std::string_view name) {
    const std::string_view rest =
        graph.members_except("inputs", "outputs", "nodes", "tensor_values", "sym_int_values",
                             "sym_bool_values", "sym_float_values", "custom_obj_values");
    graph_->describe_block(block_, std::string(name),
                           reading_->archive.origins.push({.rest = rest}));
    read_tables(graph);
    for (const Json input : graph["inputs"].items()) {
      const Result result = read_result(input, input.choice());
      define(result, graph_->add_input(block_, result.type));
    }
    for (const Json node : graph["nodes"].items()) read_node(node);

    arguments_.clear();
    for (const Json output : graph["outputs"].items()) {
      arguments_.push_back(read_argument(output, *this, scratch_));
      if (arguments_.back().is_list() || arguments_.back().is(Datum::Kind::Block)) {
        output.fail("a graph's output must be one value or literal");
      }
    }
    graph_->set_outputs(block_, arguments_);
  }

 private:
  /// An entry of the tables of values.
  struct Listed {
    Json description;
    Type::Kind kind;
    bool claimed = false;
    std::string_view rest;
    Datum value;
  };

  struct Result {
    const Type* type = nullptr;
    Listed* listed = nullptr;  // Null if it has no name.
    std::string_view name;
  };

  void read_tables(Json graph) {
    using enum Type::Kind;
    const std::size_t tensors = graph["tensor_values"].members().count();
    names_.reserve(tensors);
    values_.reserve(tensors);
    graph_->reserve(tensors);
    reading_->archive.origins.reserve_more(tensors + (tensors / 4));
    for (const auto& [key, kind] : {std::pair("tensor_values", Tensor),
                                    {"sym_int_values", Int},
                                    {"sym_bool_values", Bool},
                                    {"sym_float_values", Float},
                                    {"custom_obj_values", Opaque}}) {
      const std::optional<Json> table = graph.find(key);
      if (!table) continue;
      for (const Json entry : table->members()) {
        if (!names_.try_emplace(entry.key(), values_.size()).second)
          entry.fail("the value is described twice");
        values_.push_back({entry, kind});
      }
    }
  }

  /// Reads one result, or an input, from `reference`, which `argument` holds.
  Result read_result(Json argument, Json reference) {
    TypeReader& types = reading_->types;
    const std::optional<Json> name = name_in(reference);
    if (!name) {
      const Json chosen = argument.choice();
      if (chosen.is_array() || chosen.has_key("as_tensor")) reference.fail("expected a name");
      return {chosen.has_key("as_none") ? types.none() : types.opaque(argument.raw())};
    }
    const std::string_view text = name->text();
    const auto found = names_.find(text);
    if (found == names_.end())
      name->fail(fmt::format("`{}` has no entry in the tables of values", text));
    Listed& listed = values_[found->second];
    if (std::exchange(listed.claimed, true)) name->fail(fmt::format("`{}` is defined twice", text));
    return {type_of(listed), &listed, text};
  }

  const Type* type_of(Listed& listed) {
    TypeReader& types = reading_->types;
    if (listed.kind == Type::Kind::Opaque) {
      return types.opaque(listed.description["class_fqn"].text());
    }
    if (listed.kind != Type::Kind::Tensor) return types.scalar(listed.kind, listed.description);
    const TypeReader::Tensor tensor = types.tensor(listed.description);
    listed.rest = tensor.rest;
    return tensor.type;
  }

  void define(const Result& result, const Datum& value) {
    if (result.listed == nullptr) return;
    result.listed->value = value;
    graph_->set_name(value.id(), result.name);
    if (!result.listed->rest.empty()) {
      reading_->archive.tensor_rests[value.id()] = {result.type, result.listed->rest};
    }
    if (reading_->tags.empty()) return;
    const auto tags = reading_->tags.find(path_ + std::string(result.name));
    if (tags != reading_->tags.end()) reading_->program.tags[value.id()] = tags->second;
  }

  void read_node(Json node) {
    Program& program = reading_->program;
    const OriginId first_inside(reading_->archive.origins.size());
    scratch_.clear();
    Json::Fields fields(node);
    const Json target = fields["target"];
    read_inputs(fields["inputs"]);
    read_outputs(fields["outputs"]);
    const Json metadata = fields["metadata"];
    call_.bare = fields.find("is_hop_single_tensor_return");
    const std::optional<Json> name = fields.find("name");
    const Op& op = choose_op(node, target);
    const std::optional<Json> stack = metadata.find(kModuleStackKey);
    const OriginId origin = reading_->archive.origins.push(
        {.metadata = metadata.raw(),
         .module_stack = stack && stack->is_string() ? stack->raw() : "",
         .name = name ? name->text() : "",
         .rest = fields.except("target", "inputs", "outputs", "metadata",
                               "is_hop_single_tensor_return", "name")});

    result_types_.clear();
    for (const Result& result : results_) result_types_.push_back(result.type);
    const NodeId id = graph_->append_spelled(block_, op, arguments_, result_types_, origin);
    program.originals.grow_to(origin.index() + 1);
    program.originals[origin] = id;
    if (block_ == Graph::kMain && origin != first_inside) {
      reading_->archive.subgraph_holders[origin] = first_inside;
    }

    const Arguments values = graph_->results(id);
    for (std::size_t i = 0; i < values.size(); ++i) define(results_[i], values[i]);
    if (metadata.find(kCustomKey)) add_tags(values, read_node_tags(metadata, program.text));
    for (const SpelledCall::Input& input : call_.inputs) {
      if (!input.rest.empty())
        reading_->archive.argument_rests[{origin, input.position}] = input.rest;
    }
  }

  void add_tags(Arguments values, const Tags& tags) {
    if (tags.empty()) return;
    for (const Datum& value : values)
      reading_->program.tags[value.id()].insert(tags.begin(), tags.end());
  }

  void read_inputs(Json inputs) {
    call_.inputs.clear();
    for (const Json input : inputs.items()) {
      Json::Fields fields(input);
      call_.inputs.push_back({input, fields["name"].text(),
                              read_argument(fields["arg"], *this, scratch_), fields.find("kind"),
                              fields.except("name", "arg", "kind")});
    }
  }

  void read_outputs(Json outputs) {
    call_.returns.clear();
    results_.clear();
    for (const Json output : outputs.items()) {
      const std::size_t first = results_.size();
      const Json chosen = output.choice();
      if (chosen.is_array()) {
        for (const Json item : chosen.items()) results_.push_back(read_result(output, item));
      } else {
        results_.push_back(read_result(output, chosen));
      }
      call_.returns.push_back({output, results_.size() - first, chosen.is_array()});
    }
  }

  const Op& choose_op(Json node, Json target) {
    const auto [known, is_new] = reading_->targets.try_emplace(target.text());
    if (known->first.empty()) target.fail("it is empty");
    if (is_new) known.value() = find_target(known->first);
    const Op* op = known->second;
    if (op != nullptr && !op->is(Trait::Opaque) && bind_call(*op, call_, arguments_)) return *op;
    return mirror_call(node, call_, arguments_);
  }

  Datum value_named(Json name) override {
    const auto found = names_.find(name.text());
    if (found == names_.end()) name.fail(fmt::format("`{}` is not defined", name.text()));
    const Datum& value = values_[found->second].value;
    if (!value.is_value()) {
      name.fail(fmt::format("`{}` is used before its definition", name.text()));
    }
    return value;
  }

  BlockId subgraph(Json holder) override {
    const std::string_view name = holder["name"].text();
    const BlockId block = graph_->add_block({});
    BlockReader(*reading_, block, fmt::format("{}{}.", path_, name)).read(holder["graph"], name);
    return block;
  }

  Reading* reading_;
  Graph* graph_;
  BlockId block_;
  std::string path_;
  TextMap<std::uint32_t> names_;  // Positions in `values_`.
  std::vector<Listed> values_;

  // The node that is being read.
  Arena scratch_;
  SpelledCall call_;
  std::vector<Datum> arguments_;
  std::vector<Result> results_;
  std::vector<const Type*> result_types_;
};

}  // namespace

void read_graph(Json graph, const TagsByName& tags, TypeReader& types, Program& program,
                Archive& archive) {
  Reading reading = {tags, types, program, archive};
  BlockReader(reading, Graph::kMain, "").read(graph, "main");
}

}  // namespace reknit::engine::pt2
