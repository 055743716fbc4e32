#include "engine/ops/record.h"

#include <algorithm>
#include <cassert>

#include "engine/ops/semantics.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine {
namespace {

/// They are true of an op but not of its in-place or copying twin.
constexpr std::uint64_t kUnsharedTraits = bit_of(Trait::Pointwise) | bit_of(Trait::Commutative) |
                                          bit_of(Trait::StrictView) | bit_of(Trait::MultiView) |
                                          bit_of(Trait::MovesData) | bit_of(Trait::ReadsNoData);

const OpRecord* record_named(const std::string& name) {
  static const auto kByName = [] {
    using namespace inferring;  // NOLINT(google-build-using-namespace)
    FlatMap<std::string_view, const OpRecord*> all(2048);
    for (const auto family : {view_records, join_records, pointwise_records, factory_records,
                              reduction_records, indexing_records, layer_records, window_records,
                              scalar_records, own_records, other_records}) {
      for (const OpRecord& record : family()) {
        // Every run pays for this, so it makes no list of the names.
        for (std::string_view names = record.names; !names.empty();) {
          const std::string_view op = names.substr(0, names.find(' '));
          names.remove_prefix(std::min(op.size() + 1, names.size()));
          [[maybe_unused]] const bool is_new = all.emplace(op, &record).second;
          assert(is_new);
        }
      }
    }
    return all;
  }();
  const auto found = kByName.find(name);
  return found == kByName.end() ? nullptr : found->second;
}

void merge(const OpRecord* part, bool is_of_twin, OpRecord& whole) {
  if (part == nullptr) return;
  if (part->infer != nullptr) whole.infer = part->infer;
  whole.traits |= is_of_twin ? part->traits & ~kUnsharedTraits : part->traits;
  whole.roles |= part->roles;
  whole.layout_need = std::min(whole.layout_need, part->layout_need);
  if (is_of_twin) return;
  if (part->sharing) whole.sharing = part->sharing;
  whole.lacks |= part->lacks;
  whole.layout_rule = std::max(whole.layout_rule, part->layout_rule);
  whole.check = std::max(whole.check, part->check);
  whole.core_form = std::max(whole.core_form, part->core_form);
  whole.control = std::max(whole.control, part->control);
  whole.arithmetic = std::max(whole.arithmetic, part->arithmetic);
  whole.shapes = std::max(whole.shapes, part->shapes);
}

}  // namespace

OpRecord record_of(const Op& op) {
  OpRecord whole;
  // An op that is only named like one of PyTorch's may be anything.
  if (op.is(Trait::Opaque) ? !op.is(Trait::HigherOrder)
                           : op.is(Trait::Declared) && op.space != "python")
    return whole;
  const auto add = [&](const std::string& base, bool is_of_twin) {
    const std::string name = op.space == "aten" ? base : op.space + "::" + base;
    merge(record_named(name), is_of_twin, whole);
    merge(record_named(name + '.' + op.overload), is_of_twin, whole);
  };
  add(op.base, false);
  const std::string twin = functional_base(op);
  if (twin != op.base && (whole.lacks & bit_of(Trait::ViewCopy)) == 0) add(twin, true);
  return whole;
}

}  // namespace reknit::engine
