#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/module_plan.h"
#include "engine/io/pt2/names.h"
#include "engine/support/json_writer.h"

namespace reknit::engine::pt2 {

/// Writes `module_call_graph`: how the program and its submodules are called from Python.
class CallWriter {
 public:
  CallWriter(const Program& program, const Archive& archive, const Names& names);

  /// Whether the program takes the arguments that it did, so that samples and guards still hold.
  bool keeps_arguments() const { return added_inputs_ == 0U; }
  void write(JsonWriter& out, const ModulePlan& modules) const;

 private:
  std::string with_current_names(const ModuleCall& call, const ModulePlan& modules) const;
  void write_root(JsonWriter& out, std::string_view read) const;

  const Archive* archive_;
  const Names* names_;
  std::vector<std::string_view> inputs_;
  std::size_t output_count_ = 0;
  /// How many inputs stand ahead of the archive's; absent if they differ in another way.
  std::optional<std::size_t> added_inputs_;
  bool keeps_outputs_ = false;
};

}  // namespace reknit::engine::pt2
