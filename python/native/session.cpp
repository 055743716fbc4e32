#include "python/native/session.h"

#include <algorithm>

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/native/objects.h"

namespace reknit::python {

using namespace engine;  // NOLINT(google-build-using-namespace)

Session::Session(Mirror& mirror, nb::handle host)
    : program_(mirror.program), fallback_(mirror, host), fake_kernels_(mirror, host) {
  program_.host_metadata = [&mirror, host,
                            keys = nb::cast<std::vector<std::string>>(host.attr("BOOKKEEPING"))](
                               ValueId value, std::string_view key, Object::Heap heap) {
    if (std::ranges::count(keys, key) == 0) return Datum::unbound();
    const NodeId node = mirror.program.graph.producer(value);
    const nb::gil_scoped_acquire lock;
    const Mirror::Reading* reading = mirror.reading_of(node);
    const nb::object found =
        host.attr("metadata")(value.index(), reading != nullptr ? reading->source : nb::none(),
                              reading != nullptr && reading->node == node, key);
    return nb::len(found) == 0 ? Datum::unbound() : from_python(found[0], heap);
  };
}

dsl::Host host_of(const nb::dict& functions, nb::handle registry) {
  dsl::Host host;
  for (const auto [name, function] : functions)
    host.functions[nb::cast<std::string>(name)] = wrap(function);
  host.registry = [lookup = wrap(registry)](std::string_view space, std::string_view base) {
    // No `Datum` is converted, since that imports PyTorch, which the tools do without.
    const nb::gil_scoped_acquire lock;
    std::vector<dsl::Host::Registration> overloads;
    for (const nb::handle row : to_python(Datum::of(*lookup))(space, base)) {
      const auto trait_at = [&](std::size_t i, Trait trait) {
        return nb::cast<bool>(row[i]) ? bit_of(trait) : 0;
      };
      overloads.push_back({nb::cast<std::string>(row[0]), trait_at(1, Trait::Pointwise) |
                                                              trait_at(2, Trait::Random) |
                                                              trait_at(3, Trait::HiddenEffect)});
    }
    return overloads;
  };
  return host;
}

nb::dict fields_of(const Report& report) {
  nb::dict fields;
  fields["nodes_before"] = report.nodes_before;
  fields["nodes_after"] = report.nodes_after;
  fields["fired"] = report.fired;
  fields["copied_bytes_saved"] = report.copied_bytes_saved;
  fields["notes"] = report.notes;
  fields["warnings"] = report.warnings;
  nb::list profile;
  for (const auto& [name, set, attempts, matches, declines, firings, seconds] : report.profile)
    profile.append(nb::make_tuple(name, set, attempts, matches, declines, firings, seconds));
  fields["profile"] = profile;
  nb::list declined;
  for (const auto& [rule, set, node, reason] : report.declined)
    declined.append(nb::make_tuple(rule, set, node, reason));
  fields["declined"] = declined;
  return fields;
}

}  // namespace reknit::python
