#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/io/pt2/json_copier.h"
#include "engine/ops/op_table.h"

// How ExecuTorch spells the calls of an Edge program, for their reader and their writer.

namespace reknit::engine::pt2 {

inline constexpr std::string_view kOwnSpelling = "reknit_spelling";
inline constexpr std::string_view kPlainPrefix = "torch.ops.";

/// The first is for new calls in the schema of `exir.save`, and the second in PyTorch's.
inline constexpr auto kEdgePrefixes = std::to_array<std::string_view>(
    {"executorch.exir.dialects.edge.ops.", "executorch.exir.dialects.edge._ops.",
     "executorch.exir.dialects.backend.ops.", "executorch.exir.dialects.backend._ops."});

/// An op that takes a memory format, and the one that takes a dim order in its place.
struct FormatTwins {
  std::string_view by_format;
  std::string_view by_order;
};

const FormatTwins* twins_where(std::string_view FormatTwins::* side, std::string_view name);

/// The name of the op that a target wraps, such as `aten.add.Tensor`; empty if it wraps none.
std::string_view wrapped_name(std::string_view target);

using DimOrder = std::vector<std::int64_t>;
std::optional<DimOrder> order_of_format(MemoryFormat format, std::size_t rank);

/// A call of an Edge op as one of an op in the table.
struct Unwrapped {
  const Op* op = nullptr;
  std::vector<std::string_view> parameters;  // For each input; empty for one that means nothing.
  std::optional<MemoryFormat> format;        // What its dim order stands for.
};

/// Absent if the op is not in the table, or if its parameters are not those of the call.
std::optional<Unwrapped> unwrap(Json call);

/// Lets a subclass write the members of each call.
class CallCopier : public JsonCopier {
 protected:
  ~CallCopier() = default;

  virtual void write_call(Json call, Json graph) = 0;

  void copy_rest_of(Json call) {
    for (const Json member : call.members()) {
      const std::string_view key = member.key();
      if (key != "target" && key != "inputs" && key != "outputs" && key != kOwnSpelling)
        copy_member(member);
    }
  }

  /// The list of results, if that is all that a call returns.
  static std::optional<Json> listed_results(Json call) {
    const Json::Children outputs = call["outputs"].items();
    return outputs.count() == 1 ? (*outputs.begin()).find("as_tensors") : std::nullopt;
  }

 private:
  bool respell(Json member, Json object) final {
    if (!member.has_key("nodes") || !object.find("tensor_values")) return false;
    out().key("nodes").begin_list();
    for (const Json call : member.items()) {
      out().begin_object();
      write_call(call, object);
      out().end_object();
    }
    out().end_list();
    return true;
  }
};

}  // namespace reknit::engine::pt2
