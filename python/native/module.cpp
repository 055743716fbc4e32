// The extension module. reknit/_native.pyi gives its types, and the package is its only user.

#include <algorithm>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "engine/graph/audit.h"
#include "engine/ops/effects.h"
#include "engine/ops/op_table.h"
#include "engine/ops/semantics.h"
#include "python/native/listing.h"
#include "python/native/pipeline.h"
#include "python/native/reader.h"
#include "python/native/storage.h"
#include "python/native/tools.h"
#include "reknit/error.h"

namespace reknit::python {

using namespace engine;  // NOLINT(google-build-using-namespace)

namespace {

// These two hold for any arguments but `out=`. Of an op that does not exist, nothing is known.

bool may_write(const Candidates& candidates) {
  return candidates.ops.empty() || std::ranges::any_of(candidates.ops, [](const Op* op) {
           return !takes_out(*op) && (op->is(Trait::Mutating) || op->is(Trait::SeesStorage));
         });
}

bool may_alias(const Candidates& candidates) {
  return candidates.ops.empty() || std::ranges::any_of(candidates.ops, [](const Op* op) {
           const std::vector<Datum> unknown(op->parameters.size(), Datum::none());
           return !takes_out(*op) && aliasing(*op, unknown) != Aliasing::Fresh;
         });
}

template <Trait kTrait>
bool any_is(const Candidates& candidates) {
  return std::ranges::any_of(candidates.ops, [](const Op* op) { return op->is(kTrait); });
}

void bind_ops(nb::module_& module) {
  nb::class_<Candidates>(module, "Candidates")
      .def_prop_ro("may_write", &may_write)
      .def_prop_ro("may_alias", &may_alias)
      .def_prop_ro("may_reshape", &any_is<Trait::Reshaping>)
      .def_prop_ro("may_see_storage", &any_is<Trait::SeesStorage>)
      .def("__bool__", [](const Candidates& self) { return !self.ops.empty(); });
  nb::enum_<Seal>(module, "Seal")
      .value("FRESH", Seal::Fresh)
      .value("VIEW", Seal::View)
      .value("OBSERVER", Seal::Observer);
  module.def("exact_op", [](std::string_view target) {
    const Op* op = find_target(target);
    return op == nullptr || op->is(Trait::Opaque) ? Candidates() : Candidates{{op}};
  });
  module.def("overloads_of",
             [](std::string_view base) { return Candidates{overloads_of("aten", base), true}; });
}

void bind_state(nb::module_& module) {
  nb::enum_<State::Kind>(module, "StateKind")
      .value("PARAMETER", State::Kind::Parameter)
      .value("BUFFER", State::Kind::Buffer)
      .value("TRANSIENT_BUFFER", State::Kind::TransientBuffer)
      .value("CONSTANT", State::Kind::Constant);
  nb::enum_<Guarantee>(module, "Guarantee")
      .value("INPUT_SIZES", Guarantee::InputSizes)
      .value("INPUT_DTYPES", Guarantee::InputDtypes)
      .value("INPUT_STRIDES", Guarantee::InputStrides)
      .value("ALL_STRIDES", Guarantee::AllStrides);
  nb::enum_<Gradients>(module, "Gradients")
      .value("NEVER", Gradients::Never)
      .value("POSSIBLY", Gradients::Possibly)
      .value("SURELY", Gradients::Surely);
  nb::class_<Storage>(module, "Storage")
      .def("__init__", [](Storage* self, std::size_t size, nb::callable load) {
        new (self) Storage{borrow_storage(size, std::move(load))};
      });
}

void bind_reader(nb::module_& module) {
  nb::class_<Reader>(module, "Reader")
      .def(nb::init<Mirror&>(), nb::keep_alive<1, 2>())
      .def(
          "add_input",
          [](Reader& self, BlockId block, std::string_view name, nb::handle value) {
            return self.add_input(block, name, value).index();
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def(
          "set_state",
          [](Reader& self, std::size_t input, State::Kind kind, std::string path,
             const Storage& storage, nb::handle tensor) {
            self.set_state(ValueId(input), kind, std::move(path), storage.blob, tensor);
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def(
          "add_call",
          [](Reader& self, BlockId block, const Candidates& candidates, nb::handle source,
             const nb::tuple& args, const nb::dict& kwargs, nb::handle value, bool moves_only) {
            return self.add_call(block, candidates, {source, args, kwargs, value}, moves_only);
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def(
          "add_sealed",
          [](Reader& self, BlockId block, nb::handle source, const nb::tuple& args,
             const nb::dict& kwargs, nb::handle value,
             Seal seal) { return self.add_sealed(block, {source, args, kwargs, value}, seal); },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def(
          "add_opaque",
          [](Reader& self, BlockId block, std::string_view target, nb::handle source,
             const nb::tuple& args, const nb::dict& kwargs, nb::handle value) {
            return self.add_opaque(block, target, {source, args, kwargs, value});
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("set_outputs", &Reader::set_outputs)
      .def("set_tags", [](Reader& self, std::size_t value, const nb::dict& tags) {
        self.set_tags(ValueId(value), tags);
      });
}

template <Output::Kind kKind>
void mark_output(Mirror& mirror, std::size_t output) {
  mirror.program.signature.outputs.at(output).kind = kKind;
}

void bind_filling(nb::class_<Mirror>& mirror) {
  mirror.def(nb::init<nb::callable>())
      .def_ro("values", &Mirror::values)
      .def("add_block",
           [](Mirror& self, std::string name) {
             return self.program.graph.add_block(std::move(name));
           })
      .def("mark_functional", [](Mirror& self) { self.program.dialect.functional = true; })
      .def("mark_core",
           [](Mirror& self, bool copying_views) {
             self.program.dialect.core = true;
             self.program.dialect.copying_views = copying_views;
           })
      .def("mark_preserved",
           [](Mirror& self, std::string_view target) {
             if (const Op* op = find_target(target)) self.program.dialect.preserved.push_back(op);
           })
      .def("mark_token", &mark_output<Output::Kind::Token>)
      .def("mark_gradient", &mark_output<Output::Kind::Gradient>)
      .def("audit",
           [](Mirror& self, Guarantee guarantee, Gradients gradients) {
             self.program.gradients = gradients;
             audit(self.program, guarantee);
           })
      .def("mark_mutation", [](Mirror& self, std::size_t output, std::size_t input) {
        self.program.signature.outputs.at(output) = {Output::Kind::Mutation, ValueId(input)};
      });
}

void bind_listing(nb::class_<Mirror>& mirror) {
  mirror.def("calls", &list_calls)
      .def("tags", &list_tags)
      .def("inputs",
           [](const Mirror& self, BlockId block) {
             nb::list inputs;
             for (const ValueId input : self.program.graph.block(block).inputs) {
               inputs.append(input.index());
             }
             return inputs;
           })
      .def("outputs",
           [](const Mirror& self, BlockId block, const nb::callable& object_of) {
             const Datum outputs = Datum::list(self.program.graph.outputs(block));
             return spell_argument(outputs, object_of, false);
           })
      .def("spell",
           [](const Mirror& self, const ListedCall& call, const nb::callable& object_of) {
             Arena arena;
             return spell_call(self.program.graph.op(call.node),
                               self.program.spelled_arguments(call.node, arena), object_of);
           })
      .def("block_name",
           [](const Mirror& self, BlockId block) { return self.program.graph.block(block).name; })
      .def("name", [](const Mirror& self,
                      std::size_t value) { return self.program.graph.name(ValueId(value)); })
      .def("is_used", [](const Mirror& self,
                         std::size_t value) { return self.program.graph.is_used(ValueId(value)); })
      .def("keeps_type",
           [](const Mirror& self, std::size_t value) { return self.keeps_type(ValueId(value)); })
      .def("describe",
           [](const Mirror& self, std::size_t value) {
             return Torch::describe(self.program.recorded_type(ValueId(value)));
           })
      .def("state",
           [](const Mirror& self, std::size_t input) -> nb::object {
             const State* state = self.program.state_of(ValueId(input));
             if (state == nullptr) return nb::none();
             const bool is_frozen = state->stored != nullptr && !state->stored->requires_grad;
             return nb::make_tuple(state->kind, state->path, is_frozen);
           })
      .def("stored", [](const Mirror& self, std::size_t input) {
        const State& state = self.program.signature.state.at(ValueId(input));
        return nb::make_tuple(lend_storage(state.blob), Torch::describe(*state.stored));
      });
}

void bind_mirror(nb::module_& module) {
  nb::class_<ValueId>(module, "Value").def(nb::init<std::size_t>());
  nb::class_<BlockId>(module, "Block").def_prop_ro("index", &BlockId::index);
  module.attr("MAIN") = BlockId(Graph::kMain);
  nb::class_<ListedCall>(module, "Call")
      .def_ro("target", &ListedCall::target)
      .def_ro("source", &ListedCall::source)
      .def_ro("results", &ListedCall::results)
      .def_ro("substitutes", &ListedCall::substitutes)
      .def_ro("base", &ListedCall::base)
      .def_ro("is_sealed", &ListedCall::is_sealed)
      .def_ro("was_read", &ListedCall::was_read)
      .def_ro("keeps_types", &ListedCall::keeps_types);
  nb::class_<Mirror> mirror(module, "Mirror");
  bind_filling(mirror);
  bind_listing(mirror);
}

}  // namespace
}  // namespace reknit::python

NB_MODULE(_native, module) {
  using namespace reknit::python;  // NOLINT(google-build-using-namespace)
  // PyTorch keeps modules alive past the end, and with them whatever pipelines they have cached.
  nb::set_leak_warnings(false);
  module.attr("VERSION") = REKNIT_VERSION;
  const nb::exception<reknit::Error> error(module, "Error", PyExc_RuntimeError);
  error.attr("__module__") = "reknit";
  error.attr("__doc__") = "A mistake in rules, options or a program. The message names the cause.";
  bind_ops(module);
  bind_state(module);
  bind_mirror(module);
  bind_reader(module);
  bind_pipeline(module);
  bind_tools(module);
}
