#include "dsl/sema/custom_ops.h"

#include "engine/ops/op_table.h"
#include "reknit/error.h"

namespace reknit::dsl {

bool CustomOps::add(const std::shared_ptr<const engine::Op>& op) {
  const engine::Op* added = op.get();
  const auto [known, is_new] = by_target_.try_emplace(added->target, op);
  if (is_new) all_.push_back(added);
  return known->second->schema == added->schema;
}

std::vector<const engine::Op*> CustomOps::registered(std::string_view space, std::string_view base,
                                                     const Host& host) {
  if (!host.registry) return {};
  const auto [entry, is_new] = by_name_.try_emplace({std::string(space), std::string(base)});
  if (!is_new) return entry->second;
  for (const auto& [schema, traits] : host.registry(space, base)) {
    try {
      const std::shared_ptr<const engine::Op> op =
          engine::declare_op(schema, traits | bit_of(engine::Trait::Registered));
      add(op);
      entry->second.push_back(&of(op->target));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): no rule could call this overload.
    }
  }
  return entry->second;
}

}  // namespace reknit::dsl
