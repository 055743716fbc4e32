#include "engine/io/pt2/tags.h"

#include <charconv>
#include <optional>

#include "engine/support/json_writer.h"
#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

Datum read_tag(Json value, Arena& text) {
  if (value.is_null()) return Datum::none();
  if (value.is_bool()) return Datum::boolean(value.boolean());
  if (value.is_string()) return Datum::string(value.text());
  if (value.is_object()) return Datum::opaque(value.raw());
  if (value.is_array()) {
    std::vector<Datum> items;
    for (const Json item : value.items()) items.push_back(read_tag(item, text));
    return Datum::list(text.copy(Arguments(items)));
  }
  const std::string_view digits = value.raw();
  if (digits.find_first_not_of("-0123456789") != std::string_view::npos) {
    return Datum::real(value.number());
  }
  std::int64_t number = 0;
  const bool fits = std::from_chars(digits.begin(), digits.end(), number).ec == std::errc();
  return fits ? Datum::integer(number) : Datum::opaque(digits);
}

Tags read_tags(Json object, Arena& text) {
  Tags tags;
  for (const Json tag : object.members()) tags[std::string(tag.key())] = read_tag(tag, text);
  return tags;
}

void write_tag(JsonWriter& out, const Datum& tag) {
  using enum Datum::Kind;
  switch (tag.kind()) {
    case None: out.null(); break;
    case Bool: out.boolean(tag.as_bool()); break;
    case Int: out.integer(tag.as_int()); break;
    case Float: out.number(tag.as_float()); break;
    case String: out.text(tag.text()); break;
    case Opaque: out.raw(require_json(tag.text())); break;
    case List:
      out.begin_list();
      for (const Datum& item : tag.items()) write_tag(out, item);
      out.end_list();
      break;
    default: out.text(to_string(tag));
  }
}

std::string tags_json(const Tags& tags) {
  JsonWriter out;
  out.begin_object();
  for (const auto& [name, tag] : tags) write_tag(out.escaped_key(name), tag);
  return out.end_object().take();
}

/// Calls `read` on the object in `metadata["custom"]`, if there is one.
template <class Read>
void read_custom(Json metadata, Arena& text, const Read& read) {
  const std::optional<Json> custom = metadata.find(kCustomKey);
  if (!custom) return;
  const std::string_view json = custom->text();
  if (json.empty()) return;
  try {
    const JsonDocument document = JsonDocument::of_copy(json, "inside the string", text);
    if (document.root().is_object()) read(document.root());
  } catch (const Error& error) {
    custom->fail(error.what());
  }
}

/// `metadata` after `edit` has changed its custom members; as it was if nothing changed.
template <class Edit>
std::string edit_custom(std::string_view metadata, const Edit& edit) {
  Arena text;
  const JsonDocument document = JsonDocument::of_copy(metadata, "metadata", text);
  Tags before;
  read_custom(document.root(), text, [&](Json custom) { before = read_tags(custom, text); });
  Tags after = before;
  edit(after);
  if (after == before) return std::string(metadata);

  JsonWriter out;
  out.begin_object().raw(document.root().members_except(kCustomKey));
  if (!after.empty()) out.key(kCustomKey).text(tags_json(after));
  return out.end_object().take();
}

}  // namespace

Tags read_node_tags(Json metadata, Arena& text) {
  Tags tags;
  read_custom(metadata, text, [&](Json custom) { tags = read_tags(custom, text); });
  return tags;
}

TagsByName read_value_tags(Json metadata, Arena& text) {
  TagsByName tags;
  read_custom(metadata, text, [&](Json custom) {
    const std::optional<Json> values = custom.find(kValueTags);
    if (!values) return;
    for (const Json value : values->members()) tags.emplace(value.key(), read_tags(value, text));
  });
  return tags;
}

std::string with_node_tags(std::string_view metadata, const Tags& tags) {
  return edit_custom(metadata, [&](Tags& custom) {
    for (const auto& [name, tag] : tags) custom[name] = tag;
  });
}

std::string with_value_tags(std::string_view metadata, const TagsByName& tags) {
  JsonWriter out;
  out.begin_object();
  for (const auto& [name, own] : tags) out.escaped_key(name).raw(tags_json(own));
  const std::string json = out.end_object().take();
  return edit_custom(metadata, [&](Tags& custom) {
    custom.erase(std::string(kValueTags));
    if (!tags.empty()) custom.emplace(kValueTags, Datum::opaque(json));
  });
}

}  // namespace reknit::engine::pt2
