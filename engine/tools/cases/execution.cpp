#include "engine/tools/cases/execution.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <unordered_map>

#include <fmt/format.h>

#include "engine/graph/subgraphs.h"
#include "reknit/error.h"

namespace reknit::engine::cases {
namespace {

std::int64_t symbol_value(const Symbol& symbol, Round round) {
  const std::int64_t least = symbol.min.value_or(2);
  if (round == Round::Least) return least;
  return symbol.hint.value_or(std::min(least + 3, symbol.max.value_or(least + 3)));
}

Datum random_integer(DType dtype, Round round, std::int64_t drawn) {
  if (round == Round::Zeros) return Datum::integer(0);
  if (round == Round::Positive) return Datum::integer(drawn % 2);
  const std::int64_t sign = dtype != DType::UInt8 && drawn % 2 == 0 ? -1 : 1;
  if (round == Round::Wide) return Datum::integer(sign * (1 + (drawn / 2 % 127)));
  // Small enough to serve as an index.
  return Datum::integer(drawn % (dtype == DType::Int64 ? 3 : 100));
}

Datum random_element(DType dtype, Round round, std::mt19937& random) {
  const auto drawn = static_cast<std::int64_t>(random() % 4096);
  if (category(dtype) == Category::Bool) return Datum::boolean(drawn % 2 == 0);
  if (category(dtype) == Category::Integer) return random_integer(dtype, round, drawn);
  if (round >= Round::Positive) return Datum::real(static_cast<double>(drawn + 500) / 5003);
  if (drawn % 8 == 0) return Datum::real(drawn % 16 == 0 ? 0.0 : -0.0);
  return Datum::real(static_cast<double>(drawn - 2048) / (round == Round::Wide ? 101 : 1001));
}

constexpr std::int64_t kMostSeeded = std::int64_t{1} << 26U;

std::mt19937 generator_for(const std::string& name) {
  std::seed_seq seed(name.begin(), name.end());
  return std::mt19937(seed);
}

/// A vector may be a variance, so it is positive.
Datum random_weight(const Type& type, std::mt19937& random) {
  if (category(type.dtype) != Category::Floating)
    return random_element(type.dtype, Round::Positive, random);
  const double unit = static_cast<double>(random() % 4096) / 4096;
  if (type.rank() < 2) return Datum::real(0.5 + unit);
  const auto fan_in =
      static_cast<double>(type.numel().value()) / static_cast<double>(type.sizes.front().value());
  return Datum::real(((2 * unit) - 1) / std::sqrt(fan_in));
}

/// The evaluator takes no subgraphs, so this copies the calls that run into one flat graph.
class Execution {
 public:
  Execution(const Program& program, const Definitions& definitions, Round round)
      : program_(program),
        graph_(program.graph),
        round_(round),
        evaluator_({.processor = Processor::Cpu, .threads = 1, .definitions = &definitions}) {}

  Observation run() {
    std::map<std::string, Datum> watched;
    for (const ValueId input : graph_.block(Graph::kMain).inputs) {
      const State* state = program_.state_of(input);
      const std::string name = state != nullptr ? state->path : std::string(graph_.name(input));
      const Datum copy = copies_[input] = flat_.add_input(Graph::kMain, &graph_.type(input));
      if (const auto contents = contents_of(input, name)) {
        region_.given.push_back({copy.id(), *contents});
      }
      watched[fmt::format("`{}`", name)] = copy;
    }
    const std::vector<Datum> outputs = copy_block(Graph::kMain);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].is_value()) watched[fmt::format("output {}", i)] = outputs[i];
    }

    region_.wanted.clear();
    for (const auto& [name, value] : watched) region_.wanted.push_back({value.id(), {}});
    const Evaluation evaluation = evaluator_.evaluate(flat_, region_);
    Observation observation;
    auto value = evaluation.values.begin();
    for (const auto& entry : watched) observation.values[entry.first] = *value++;
    for (const EvalFailure& failure : evaluation.failures) {
      if (failure.kind == EvalFailure::Kind::Raises) observation.raises = failure.reason;
      if (observation.obstacle.empty()) {
        observation.obstacle =
            fmt::format("`{}`: {}", flat_.op(failure.node).short_name(), failure.reason);
      }
    }
    return observation;
  }

 private:
  std::int64_t value_of(Size size) const {
    if (size.is_static()) return size.value();
    const Term term = decompose(size);
    for (const Symbol* symbol : program_.types.symbols().declared()) {
      if (term.text == symbol->name) return symbol_value(*symbol, round_);
    }
    const bool is_sum = term.kind == Term::Kind::Sum;
    if (!is_sum && term.kind != Term::Kind::Product) {
      throw Error("the size " + to_string(size) + " is no polynomial");
    }
    std::int64_t total = is_sum ? 0 : 1;
    for (const Size part : term.operands) {
      total = is_sum ? total + value_of(part) : total * value_of(part);
    }
    return total;
  }

  Extents values_of(std::span<const Size> sizes) const {
    Extents values;
    for (const Size size : sizes) values.push_back(value_of(size));
    return values;
  }

  /// Absent for an input that the evaluator cannot hold, and for state without data.
  std::optional<Contents> contents_of(ValueId input, const std::string& name) const try {
    const Type& type = graph_.type(input);
    if (type.kind == Type::Kind::Int) return Datum::integer(value_of(type.scalar));
    if (!type.is_tensor()) return std::nullopt;
    const State* state = program_.state_of(input);
    if (state != nullptr && state->blob && state->stored != nullptr) {
      return Tensor(state->blob, *state->stored);
    }
    if (value_of(type.numel()) > kMostSeeded) return std::nullopt;
    Tensor tensor = Tensor::zeros(type.dtype, values_of(type.sizes), values_of(type.strides),
                                  value_of(type.offset));
    std::mt19937 random = generator_for(name);
    random.discard(static_cast<unsigned>(round_));
    for (std::int64_t i = 0; i < tensor.numel(); ++i) {
      tensor.set(i, random_element(type.dtype, round_, random));
    }
    const bool is_flag = type.dtype == DType::Bool && tensor.numel() == 1;
    if (is_flag) tensor.set(0, Datum::boolean(round_ != Round::Least));
    return tensor;
  } catch (const Error&) {
    return std::nullopt;
  }

  Datum copy_of(const Datum& argument) {
    if (argument.is_value()) return copies_.at(argument.id());
    if (argument.is(Datum::Kind::Block)) return Datum::none();
    if (!argument.is_list()) return argument;
    const std::span<Datum> items = lists_.copy(argument.items());
    for (Datum& item : items) item = copy_of(item);
    return Datum::list(items);
  }

  /// Gives the copies of the block's outputs.
  std::vector<Datum> copy_block(BlockId block) {
    for (const NodeId node : graph_.nodes(block)) {
      if (!graph_.is_call(node)) continue;
      const std::vector<Datum> results = copy_call(node);
      for (std::size_t i = 0; i < results.size(); ++i) {
        copies_[graph_.results(node)[i].id()] = results[i];
      }
    }
    const Arguments outputs = copy_of(Datum::list(graph_.outputs(block))).items();
    return {outputs.begin(), outputs.end()};
  }

  std::vector<Datum> copy_call(NodeId node) {
    const auto call = subgraph_call(graph_, node);
    if (const BlockId block = call ? block_that_runs(node, *call) : BlockId()) {
      for (std::size_t i = 0; i < call->operands.size(); ++i) {
        copies_[graph_.block(block).inputs[i]] = copy_of(call->operands[i]);
      }
      return copy_block(block);
    }
    std::vector<const Type*> types;
    for (const Datum& result : graph_.results(node)) types.push_back(&result.type());
    const Arguments arguments = copy_of(Datum::list(graph_.arguments(node))).items();
    region_.nodes.push_back(flat_.append(Graph::kMain, graph_.op(node), arguments, types));
    const Arguments results = flat_.results(region_.nodes.back());
    return {results.begin(), results.end()};
  }

  BlockId block_that_runs(NodeId node, const SubgraphCall& call) {
    if (call.control == Control::GradMode) return call.blocks.front();
    if (call.control != Control::Cond) return {};
    Datum predicate = copy_of(graph_.arguments(node).front());
    if (predicate.is_value()) {
      region_.wanted = {{predicate.id(), {}}};
      const auto contents = evaluator_.evaluate(flat_, region_).values.front();
      if (!contents) return {};
      const auto* tensor = std::get_if<Tensor>(&*contents);
      predicate = tensor != nullptr ? tensor->get(0) : std::get<Datum>(*contents);
    }
    return call.blocks[predicate.to_double() != 0 ? 0 : 1];
  }

  const Program& program_;
  const Graph& graph_;
  Round round_;
  Evaluator evaluator_;
  Graph flat_;
  Region region_;
  std::unordered_map<ValueId, Datum> copies_;
  Arena lists_;
};

}  // namespace

Observation execute(const Program& program, const Definitions& definitions, Round round) {
  return Execution(program, definitions, round).run();
}

void seed_weights(Program& program) {
  for (auto& [input, state] : program.signature.state) {
    const Type& type = program.graph.type(input);
    if (state.blob || !type.is_tensor() || !type.is_static() || !is_ordinary(type.dtype) ||
        type.numel().value() > kMostSeeded)
      continue;
    Tensor tensor = Tensor::zeros(type);
    std::mt19937 random = generator_for(state.path);
    for (std::int64_t i = 0; i < tensor.numel(); ++i) tensor.set(i, random_weight(type, random));
    state.blob = tensor.blob();
    state.stored = &type;
  }
}

}  // namespace reknit::engine::cases
