#include "python/native/pipeline.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "dsl/sema/module.h"
#include "engine/pipeline/pipeline.h"
#include "engine/pipeline/split_const.h"
#include "python/native/listing.h"
#include "python/native/session.h"

namespace reknit::python {

using namespace engine;  // NOLINT(google-build-using-namespace)

namespace {

void bind_options(nb::module_& module) {
  nb::enum_<FoldDevice>(module, "FoldDevice")
      .value("auto", FoldDevice::Auto)
      .value("cpu", FoldDevice::Cpu)
      .value("cuda", FoldDevice::Cuda);
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def("add_rule_text",
           [](Options& self, std::string name, std::string text) {
             self.rule_texts.push_back({std::move(name), std::move(text)});
           })
      .def_rw("rule_files", &Options::rule_files)
      .def_rw("only", &Options::only)
      .def_rw("enable", &Options::enable)
      .def_rw("disable", &Options::disable)
      .def_rw("settings", &Options::settings)
      .def_rw("exact", &Options::exact)
      .def_rw("relax_strides", &Options::relax_strides)
      .def_rw("profile", &Options::profile)
      .def_rw("keep", &Options::keep)
      .def_rw("device", &Options::device)
      .def_rw("fuel", &Options::fuel, nb::arg().none());
}

nb::dict run(const Pipeline& pipeline, Mirror& mirror, nb::handle host) {
  return fields_of(Session(mirror, host).run([&](Program& program, HostKernels kernels) {
    return pipeline.run(program, nullptr, kernels);
  }));
}

/// The constant state, the calls that the constant part runs, and those that only it runs.
nb::tuple constant_calls(const Pipeline& pipeline, Mirror& mirror, const nb::callable& skip) {
  const ConstantPart part = find_constant_part(pipeline, mirror.program, [&](NodeId node) {
    return nb::cast<bool>(skip(list_call(mirror, node)));
  });
  const auto listed = [&](const std::vector<NodeId>& nodes) {
    nb::list calls;
    for (const NodeId node : nodes) calls.append(list_call(mirror, node));
    return calls;
  };
  nb::list state;
  for (const ValueId input : part.state) state.append(input.index());
  return nb::make_tuple(state, listed(part.nodes), listed(part.moved));
}

}  // namespace

void bind_pipeline(nb::module_& module) {
  bind_options(module);
  nb::class_<Pipeline>(module, "Pipeline")
      .def("__init__",
           [](Pipeline* self, const Options& options, const nb::dict& functions,
              nb::handle registry) {
             new (self) Pipeline(
                 Catalog(options, Catalog::Extent::Precompiled, host_of(functions, registry)));
           })
      .def("warnings",
           [](const Pipeline& self) {
             nb::list rendered;
             for (const dsl::Diagnostic& warning : self.catalog().library().diagnostics.all()) {
               rendered.append(dsl::render(warning));
             }
             return rendered;
           })
      .def("rule_texts",
           [](const Pipeline& self) {
             nb::list texts;
             for (const auto& file : self.catalog().library().modules) {
               const std::string& text = file->file.source->text();
               texts.append(nb::bytes(text.data(), text.size()));
             }
             return texts;
           })
      .def("writing_ops",
           [](const Pipeline& self) {
             nb::set targets;
             for (const Op* op : self.catalog().library().custom_ops.all()) {
               if (op->is(Trait::Mutating)) targets.add(op->target);
             }
             return targets;
           })
      .def("run", &run)
      .def("constant_calls", &constant_calls);
}

}  // namespace reknit::python
