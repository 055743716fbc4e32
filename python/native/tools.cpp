#include "python/native/tools.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "engine/tools/cases/cutting.h"
#include "engine/tools/cases/suite.h"
#include "engine/tools/check/check.h"
#include "engine/tools/explain/explain.h"
#include "engine/tools/explain/trace.h"
#include "engine/tools/prove/prove.h"
#include "engine/tools/view/picture.h"
#include "python/native/session.h"

namespace reknit::python {
namespace {

using engine::HostKernels;
using engine::Pipeline;
using Rules = std::vector<Stage::Rule>;

/// A file of the user's may hold any bytes, and so may what quotes it.
nb::object text_of(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

template <class Items, class Convert>
nb::list list_of(const Items& items, const Convert& convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

nb::tuple row_of(const Location& at) {
  return nb::make_tuple(text_of(at.file), at.line, at.column);
}

nb::list rows_of(const std::vector<Diagnostic>& diagnostics) {
  return list_of(diagnostics, [](const Diagnostic& each) {
    return nb::make_tuple(row_of(each.location), text_of(each.message), text_of(each.text));
  });
}

nb::tuple row_of(const Explanation& each) {
  return nb::make_tuple(each.firings, rows_of(each.misses), text_of(each.text));
}

/// Only the weights themselves say which of them are trained, and text has that in their types.
std::string listing_of(Mirror& mirror) {
  engine::Program& program = mirror.program;
  for (const auto& [input, state] : program.signature.state) {
    engine::Type type = program.graph.type(input);
    type.requires_grad = state.stored != nullptr && state.stored->requires_grad;
    program.graph.retype(input, program.types.intern(type));
  }
  return print_graph(program);
}

Rules rules_of(const Pipeline& pipeline) {
  const engine::Catalog& catalog = pipeline.catalog();
  Rules rules;
  for (const dsl::Rule& rule : catalog.library().rules) rules.push_back(catalog.describe(rule));
  return rules;
}

nb::tuple matches_in(const Pipeline& pipeline, Mirror& mirror, nb::handle host,
                     const Rules& rules) {
  const Pipeline& whole = pipeline.for_tools();
  const std::vector<Match> matches =
      Session(mirror, host).run([&](engine::Program& program, HostKernels kernels) {
        return list_matches(program, whole, whole.catalog().find(rules), kernels);
      });
  const auto row = [](const Match& match) {
    const nb::dict bindings;
    for (const auto& [name, value] : match.bindings) bindings[name.c_str()] = value;
    return nb::make_tuple(match.rule, match.statement, bindings);
  };
  return nb::make_tuple(list_of(matches, row), to_string(matches));
}

std::vector<std::string> cases_in(const Pipeline& pipeline, Mirror& mirror, nb::handle host,
                                  const Rules& rules) {
  const Pipeline& whole = pipeline.for_tools();
  return Session(mirror, host).run([&](engine::Program& program, HostKernels kernels) {
    return engine::cases::cut_cases(program, whole, whole.catalog().find(rules), kernels);
  });
}

nb::list explanations_of(const Pipeline& pipeline, Mirror& mirror, nb::handle host,
                         const std::vector<std::string>& rules, const std::string& node) {
  const Pipeline& whole = pipeline.for_tools();
  const std::vector<Explanation> explanations =
      Session(mirror, host).run([&](engine::Program& program, HostKernels kernels) {
        return rules.empty() ? std::vector{explain_node(program, whole, node, kernels)}
                             : explain_rules(program, whole, rules, node, kernels);
      });
  return list_of(explanations, [](const Explanation& each) { return row_of(each); });
}

nb::tuple trace_of(const Pipeline& pipeline, Mirror& mirror, nb::handle host) {
  nb::list firings;
  const Report report =
      Session(mirror, host).run([&](engine::Program& program, HostKernels kernels) {
        engine::Tracer tracer(program, pipeline, kernels);
        return tracer.run([&](const engine::Edit& edit) {
          const nb::gil_scoped_acquire lock;
          const auto line = [&](engine::NodeId node) { return tracer.printer().line(node); };
          firings.append(nb::make_tuple(edit.name, edit.count, edit.phase,
                                        list_of(edit.removed, line), list_of(edit.added, line),
                                        tracer.diff(edit)));
        });
      });
  return nb::make_tuple(firings, fields_of(report));
}

nb::tuple verdict_on(const Pipeline& pipeline, const Stage::Rule& rule, const Bounds& bounds) {
  constexpr std::array kKinds = {"passed", "unchecked", "wrong"};
  const Pipeline& whole = pipeline.for_tools();
  const Verdict verdict = [&] {
    const nb::gil_scoped_release unlocked;
    return engine::check::check_rule(whole, rule, bounds);
  }();
  return nb::make_tuple(rule.name, row_of(rule.location),
                        kKinds.at(static_cast<std::size_t>(verdict.kind)), verdict.text,
                        verdict.counterexample, verdict.warnings, verdict.instances,
                        text_of(to_string(rule, verdict)));
}

nb::list proofs_of(const Pipeline& pipeline, const Rules& rules, const ProofBounds& bounds) {
  constexpr std::array kKinds = {"proved", "unproved", "wrong"};
  const Pipeline& whole = pipeline.for_tools();
  nb::list rows;
  const auto add_row = [&](const Stage::Rule& rule, const Proof& proof) {
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    rows.append(nb::make_tuple(
        rule.name, row_of(rule.location), kKinds.at(static_cast<std::size_t>(proof.kind)),
        text_of(proof.text), proof.counterexample, proof.axioms, text_of(to_string(rule, proof))));
  };
  {
    const nb::gil_scoped_release unlocked;
    engine::prove::prove_rules(whole, rules, bounds, add_row);
  }
  return rows;
}

nb::tuple results_of(const std::vector<std::filesystem::path>& paths, const TestOptions& options,
                     const nb::dict& functions, nb::handle registry) {
  const dsl::Host host = host_of(functions, registry);
  const TestReport report = [&] {
    const nb::gil_scoped_release unlocked;
    return engine::cases::run_suite(paths, options, host);
  }();
  const auto row = [](const CaseResult& result) {
    constexpr std::array kKinds = {"passed", "failed", "broken"};
    return nb::make_tuple(text_of(result.name), row_of(result.location),
                          kKinds.at(static_cast<std::size_t>(result.kind)), result.refreshed,
                          result.uncompared, text_of(result.text));
  };
  return nb::make_tuple(list_of(report.cases, row), rows_of(report.gaps), text_of(report.summary()),
                        report.junit());
}

}  // namespace

void bind_tools(nb::module_& module) {
  nb::class_<Stage::Rule>(module, "Rule")
      .def_ro("name", &Stage::Rule::name)
      .def_ro("set", &Stage::Rule::set)
      .def_ro("shipped", &Stage::Rule::shipped)
      .def_ro("enabled", &Stage::Rule::enabled);
  nb::class_<Bounds>(module, "Bounds")
      .def(nb::init<std::uint64_t, std::size_t, std::size_t, std::int64_t>());
  nb::class_<ProofBounds>(module, "ProofBounds")
      .def(nb::init<std::size_t, std::size_t, std::string>());
  nb::class_<TestOptions>(module, "TestOptions")
      .def(nb::init<bool, bool, std::vector<std::string>>());
  module.def("graph_text", &listing_of);
  module.def("graph_dot", [](const Mirror& mirror) { return print_dot(mirror.program); });
  module.def("graph_svg", [](const Mirror& mirror) { return draw_svg(mirror.program); });
  module.def("rules_of", &rules_of);
  module.def("match", &matches_in);
  module.def("cut_cases", &cases_in);
  module.def("explain", &explanations_of);
  module.def("trace", &trace_of);
  module.def("check", &verdict_on);
  module.def("prove", &proofs_of);
  module.def("run_cases", &results_of);
  module.def("add_cases", &add_cases);
  module.def("list_cases", [](const std::filesystem::path& path) {
    return list_of(engine::cases::read_cases(path).cases, [](const engine::cases::Case& item) {
      return nb::make_tuple(text_of(item.name), item.first_line);
    });
  });
}

}  // namespace reknit::python
