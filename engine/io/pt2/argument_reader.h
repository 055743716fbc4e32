#pragma once

#include <optional>
#include <string_view>

#include "engine/io/pt2/json.h"
#include "engine/ops/op.h"

namespace reknit::engine::pt2 {

/// What the names and the subgraphs in an argument stand for.
class ArgumentContext {
 public:
  virtual Datum value_named(Json name) = 0;
  virtual BlockId subgraph(Json holder) = 0;

 protected:
  ~ArgumentContext() = default;
};

/// Lists are allocated in `arena`; text stays in the document's source.
Datum read_argument(Json argument, ArgumentContext& context, Arena& arena);

/// The type that an argument's tag spells, which with the datum gives the tag back.
SchemaType spelled_type(Json argument);

/// The name in `{"name": ...}` or `{"as_name": ...}`; absent for a literal.
std::optional<Json> name_in(Json reference);

/// Calls `visit` on each string under a key for a name, at any depth.
template <class Visit>
void for_each_name(Json json, const Visit& visit) {
  if (json.is_array()) {
    for (const Json item : json.items()) for_each_name(item, visit);
  } else if (json.is_object()) {
    if (const std::optional<Json> name = name_in(json); name && name->is_string()) visit(*name);
    for (const Json member : json.members()) for_each_name(member, visit);
  }
}

}  // namespace reknit::engine::pt2
