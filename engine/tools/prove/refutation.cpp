#include "engine/tools/prove/refutation.h"

#include <algorithm>

#include <boost/container/flat_map.hpp>

#include "engine/definitions/stager.h"
#include "engine/graph/graph_builder.h"
#include "engine/ops/binding.h"
#include "engine/tools/prove/dtypes.h"
#include "engine/types/shapes.h"

namespace reknit::engine::prove {
namespace {

/// The evaluator's memory for a trial holds a few tensors of this size.
constexpr std::int64_t kMostElements = 1 << 21;

/// Adds bounds to formulas for as long as they keep a model.
class Shrinker {
 public:
  Shrinker(Solver& solver, TermList& formulas) : solver_(solver), formulas_(formulas) {}

  bool prefer(Term wish) {
    if (wish.is(Kind::Truth)) return wish.is_true();
    formulas_.push_back(wish);
    if (solver_.check(formulas_, Encoding::Whole) == Solver::Answer::Satisfiable) return true;
    formulas_.pop_back();
    return false;
  }

  /// Returns false if it has to be beyond `most`.
  bool minimize(Term number, Integer most) {
    const auto is_within = [&](Integer bound) {
      return prefer(at_least_zero(number + bound) & at_least_zero(-number + bound));
    };
    if (is_within(0)) return true;
    Integer high = 1;
    for (; !is_within(high); high *= 4) {
      if (high >= most) return false;
    }
    for (Integer low = high / 4; high - low > 1;) {
      const Integer middle = (low + high) / 2;
      (is_within(middle) ? high : low) = middle;
    }
    return true;
  }

 private:
  Solver& solver_;
  TermList& formulas_;
};

/// A case with the values of one model.
class Instance {
 public:
  Instance(Subgraph& subgraph, Case& owner) : subgraph_(subgraph), case_(owner) {}

  /// If it can, it has a size or else a setting of `least` or more.
  bool solve(TermList formulas, Solver& solver, Integer least) {
    for (const SymTensor* input : subgraph_.inputs) {
      for (const Term size : input->shape) want(size);
    }
    const std::size_t sizes = wanted_.size();
    for (const SymCall* call : subgraph_.calls) want(Datum::list(call->arguments));
    const std::size_t settings = wanted_.size();
    for (const SymTensor* input : subgraph_.inputs) want(input->dtype);
    const std::size_t dtypes = wanted_.size();
    want_reads();
    for (const Term extent : case_.facts()->extents_in(wanted_)) formulas.push_back(extent);
    if (solver.check(formulas, Encoding::Whole) != Solver::Answer::Satisfiable) return false;

    Shrinker shrinker(solver, formulas);
    for (std::size_t i = settings; i < dtypes; ++i) {
      if (!shrinker.prefer(same(wanted_[i], code_of(DType::Float32, case_.terms()))))
        shrinker.prefer(same(wanted_[i], code_of(DType::Int64, case_.terms())));
    }
    const auto is_made_large = [&](Term each) {
      return each->sort == Sort::Int && shrinker.prefer(at_least_zero(each - least));
    };
    if (least > 1 && std::ranges::none_of(std::span(wanted_).first(settings), is_made_large))
      return false;
    for (std::size_t i = 0; i < settings; ++i) {
      if (i < sizes) shrinker.prefer(at_least_zero(wanted_[i] - 1));
      if (wanted_[i]->sort == Sort::Int &&
          !shrinker.minimize(wanted_[i], i < sizes ? kMostElements : Integer{1} << 60U))
        return false;
    }
    const std::optional<std::vector<Datum>> model = solver.model(formulas, wanted_);
    for (std::size_t i = 0; model && i < wanted_.size(); ++i) values_[wanted_[i]] = (*model)[i];
    return model.has_value();
  }

  /// The first `varying` inputs are the caller's, and the others weights. Null if a call is
  /// invalid.
  std::unique_ptr<Program> build(std::size_t varying, const Definitions& definitions) {
    auto program = std::make_unique<Program>();
    Graph& graph = program->graph;
    tensors_.clear();
    for (const SymTensor* input : subgraph_.inputs) {
      Sizes sizes;
      for (const Term size : input->shape) sizes.emplace_back(value_of(size).as_int());
      const auto dtype = static_cast<std::size_t>(value_of(input->dtype).as_int());
      const Type* type = program->types.contiguous(kDTypes.at(dtype), shape_of(sizes));
      if (type->numel().value() > kMostElements) return nullptr;
      const Datum value = tensors_[input] = graph.add_input(Graph::kMain, type);
      if (tensors_.size() > varying)
        program->signature.state[value.id()] = {.blob = check::zero_storage(*type), .stored = type};
    }
    for (const SymCall* call : subgraph_.calls) {
      if (!add_call(*call, *program, definitions)) return nullptr;
    }
    std::vector<Datum> outputs;
    for (const auto& [tensor, value] : tensors_)
      graph.set_name(value.id(), subgraph_.name_of(*tensor));
    for (const NodeId node : graph.nodes(Graph::kMain)) {
      for (const Datum& result : graph.is_call(node) ? graph.results(node) : Arguments()) {
        if (!graph.is_used(result.id())) outputs.push_back(result);
      }
    }
    graph.set_outputs(Graph::kMain, outputs);
    program->signature.outputs.resize(outputs.size());
    return program;
  }

  /// Ordinary data, but for the elements that the model speaks of.
  check::Inputs data(const Program& program) {
    check::Random random(0);
    check::Inputs inputs = check::fill_inputs(program, check::Fill::Labels, random);
    for (const Case::Read& read : case_.reads()) {
      const Datum element = value_of(read.element);
      if (!tensors_.contains(read.input) || !element.is_number()) continue;
      auto& tensor = std::get<Tensor>(
          std::ranges::find(inputs, tensors_[read.input].id(), &Region::Given::value)->contents);
      std::int64_t position = 0;
      for (std::size_t i = 0; i < read.index.size(); ++i)
        position = (position * tensor.sizes()[i]) + value_of(read.index[i]).as_int();
      if (position >= 0 && position < tensor.numel()) tensor.set(position, element);
    }
    return inputs;
  }

 private:
  void want_reads() {
    for (const Case::Read& read : case_.reads()) {
      for (const Term position : read.index) want(position);
      want(read.element);
    }
  }

  Term normal(Term term) const { return bare(case_.facts()->normal(term)); }

  void want(Term term) {
    if (std::ranges::count(wanted_, normal(term)) == 0) wanted_.push_back(normal(term));
  }
  void want(const Datum& datum) {
    if (const auto* pending = as<Pending>(datum)) want(pending->chosen);
    if (const auto* scalar = as<Scalar>(datum)) want(scalar->term);
    for (const Datum& item : datum.is_list() ? datum.items() : Arguments()) want(item);
  }
  Datum value_of(Term term) const { return values_.at(normal(term)); }

  /// Unbound for what the case leaves open.
  Datum concrete(const Datum& datum) {
    if (const auto* pending = as<Pending>(datum)) return concrete(pending->chosen);
    if (const auto* tensor = as<SymTensor>(datum))
      return tensors_.contains(tensor) ? tensors_[tensor] : Datum::unbound();
    if (datum.is_list()) {
      return Datum::list(map_leaves(datum.items(), case_.workspace().arena(),
                                    [&](const Datum& item) { return concrete(item); }));
    }
    const auto* scalar = as<Scalar>(datum);
    if (scalar == nullptr) return is_anything(datum) ? Datum::unbound() : datum;
    const Datum value = value_of(scalar->term);
    if (scalar->is(Scalar::Kind::Float)) return Datum::real(value.to_double());
    if (scalar->is(Scalar::Kind::Int) || scalar->is(Scalar::Kind::Bool)) return value;
    const auto code = static_cast<std::size_t>(value.as_int());
    if (scalar->is(Scalar::Kind::DType)) return Datum::of(kDTypes.at(code));
    const std::deque<std::string>& strings = case_.terms().strings();
    return code < strings.size() ? Datum::string(strings[code]) : Datum::unbound();
  }

  bool add_call(const SymCall& call, Program& program, const Definitions& definitions) {
    Arena& arena = case_.workspace().arena();
    const std::span<Datum> arguments = with_defaults(*call.op, {}, arena);
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const SchemaType& type = call.op->parameters[i].type;
      if (const Datum given = concrete(call.arguments[i]); given.is_bound()) {
        arguments[i] = given;
      } else if (!fits(type, arguments[i])) {
        arguments[i] =
            type.base == SchemaType::Base::Bool ? Datum::boolean(false) : Datum::integer(0);
      }
    }
    if (!fits(*call.op, arguments)) return false;
    normalize(*call.op, arguments, arena);
    const Graph::Checkpoint before = program.graph.checkpoint();
    Stager stager(program, definitions);
    const Datum staged = stager.emit(*call.op, arguments, Datum::unbound());
    if (!staged.is_bound()) return false;
    const std::vector<const Type*> types =
        types_of(staged.is_list() ? staged.items() : Arguments(&staged, 1));
    program.graph.roll_back(before);
    const Arguments results = program.graph.results(
        GraphBuilder(program.graph, program.types).add(*call.op, arguments, types));
    const Arguments symbolic =
        call.result.is_list() ? call.result.items() : Arguments(&call.result, 1);
    for (std::size_t i = 0; i < std::min(results.size(), symbolic.size()); ++i)
      tensors_[as<SymTensor>(symbolic[i])] = results[i];
    return results.size() == symbolic.size();
  }

  Subgraph& subgraph_;
  Case& case_;
  TermList wanted_;
  FlatMap<Term, Datum, Term::Hash> values_;
  boost::container::flat_map<const SymTensor*, Datum> tensors_;
};

std::optional<check::Counterexample> run(Instance& instance, std::size_t inputs,
                                         check::Trial& trial) {
  // Whether a guard wants weights is among what proofs do not follow.
  for (const std::size_t varying : {inputs, std::size_t{1}, std::size_t{0}}) {
    std::unique_ptr<Program> program = instance.build(varying, trial.definitions());
    if (!program) break;
    check::Outcome outcome = trial.run_on(*program, instance.data(*program));
    if (outcome.difference) return check::Counterexample{std::move(program), std::move(outcome)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<check::Counterexample> refute(Subgraph subgraph, Case& owner, TermList formulas,
                                            Solver& solver, check::Trial& trial) {
  // A sum reads more than one element, so the model says nothing of those.
  std::erase_if(owner.reads(),
                [](const Case::Read& read) { return read.element->has_summed_digit(); });
  if (Instance instance(subgraph, owner); instance.solve(formulas, solver, 1)) {
    if (auto found = run(instance, subgraph.inputs.size(), trial)) return found;
  }
  // z3 may find no values, or ones that no sum has. Ordinary data may do, at a size that overflows
  // a byte or the digits of a half.
  owner.reads().clear();
  std::erase_if(formulas, [](Term each) { return each->has(TermNode::kUnknownValue); });
  for (const Integer least : {1, 300, 2100}) {
    Instance instance(subgraph, owner);
    if (!instance.solve(formulas, solver, least)) break;
    if (auto found = run(instance, subgraph.inputs.size(), trial)) return found;
  }
  return std::nullopt;
}

}  // namespace reknit::engine::prove
