#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dsl/sema/host.h"
#include "engine/ops/op.h"

namespace reknit::dsl {

/// The ops from outside PyTorch's table that some rules declare or name. A target has one schema.
class CustomOps {
 public:
  /// False if its target has another schema already.
  bool add(const std::shared_ptr<const engine::Op>& op);
  /// The overloads that the host has for a name, which are added when they are first asked for.
  std::vector<const engine::Op*> registered(std::string_view space, std::string_view base,
                                            const Host& host);

  const engine::Op& of(std::string_view target) const { return *by_target_.at(target); }
  const std::vector<const engine::Op*>& all() const { return all_; }

 private:
  std::vector<const engine::Op*> all_;
  std::map<std::string_view, std::shared_ptr<const engine::Op>> by_target_;
  std::map<std::pair<std::string, std::string>, std::vector<const engine::Op*>> by_name_;
};

}  // namespace reknit::dsl
