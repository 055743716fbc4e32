#include "engine/io/pt2/json_copier.h"

#include <algorithm>
#include <array>

namespace reknit::engine::pt2 {
namespace {

/// Whether the keys inside a member are names that the program chose.
bool is_keyed_by_name(Json member) {
  constexpr auto kTables = std::to_array<std::string_view>(
      {"tensor_values", "sym_int_values", "sym_bool_values", "sym_float_values",
       "custom_obj_values", "range_constraints", "opset_version", "as_string_to_argument"});
  return member.is_object() &&
         std::ranges::any_of(kTables, [&](std::string_view key) { return member.has_key(key); });
}

}  // namespace

std::string JsonCopier::run(Json model) {
  copy(model);
  return out_.take();
}

void JsonCopier::copy(Json json) {
  if (json.is_array()) {
    out_.begin_list();
    for (const Json item : json.items()) copy(item);
    out_.end_list();
  } else if (json.is_object()) {
    out_.begin_object();
    for (const Json member : json.members()) {
      if (!respell(member, json)) copy_member(member);
    }
    out_.end_object();
  } else {
    out_.borrow(json.raw());
  }
}

void JsonCopier::copy_member(Json member) {
  out_.escaped_key(member.key());
  if (member.has_key("metadata")) {
    out_.borrow(member.raw());
  } else if (is_keyed_by_name(member)) {
    out_.begin_object();
    for (const Json entry : member.members()) {
      out_.escaped_key(entry.key());
      copy(entry);
    }
    out_.end_object();
  } else {
    copy(member);
  }
}

}  // namespace reknit::engine::pt2
