#pragma once

#include <map>
#include <string>
#include <string_view>

#include "engine/graph/program.h"
#include "engine/io/pt2/json.h"

// Tags live in `metadata["custom"]`, a JSON object inside a string. A node's hold for all of its
// results. Inputs have no metadata, so their tags, and those that only some results of a node have,
// are a map in the graph module's, under `kValueTags`. A value in a subgraph is `subgraph.name`.

namespace reknit::engine::pt2 {

constexpr std::string_view kCustomKey = "custom";
constexpr std::string_view kValueTags = "reknit_value_tags";

using TagsByName = std::map<std::string, Tags, std::less<>>;

/// The tags in a node's metadata. Their text is copied into `text`.
Tags read_node_tags(Json metadata, Arena& text);
/// The tags in the graph module's metadata.
TagsByName read_value_tags(Json metadata, Arena& text);

/// `metadata` with these tags set.
std::string with_node_tags(std::string_view metadata, const Tags& tags);
std::string with_value_tags(std::string_view metadata, const TagsByName& tags);

}  // namespace reknit::engine::pt2
