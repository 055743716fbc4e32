#include "engine/io/pt2/argument_reader.h"

#include <array>

#include <fmt/format.h>

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/type_reader.h"
#include "engine/types/unsigned_scalar.h"

namespace reknit::engine::pt2 {
namespace {

struct ArgumentTag {
  std::string_view name;
  SchemaType::Base base;
  int depth = 0;         // Of lists.
  bool wrapped = false;  // Each item is a union: a name or a literal, a tensor or None.
};

/// The commonest come first.
constexpr auto kArgumentTags = [] {
  using enum SchemaType::Base;
  return std::to_array<ArgumentTag>({
      {"as_tensor", Tensor},
      {"as_int", Int},
      {"as_ints", Int, 1},
      {"as_tensors", Tensor, 1},
      {"as_float", Float},
      {"as_bool", Bool},
      {"as_scalar_type", DType},
      {"as_device", Device},
      {"as_layout", Layout},
      {"as_memory_format", MemoryFormat},
      {"as_sym_int", Int, 0, true},
      {"as_sym_ints", Int, 1, true},
      {"as_string", String},
      {"as_strings", String, 1},
      {"as_floats", Float, 1},
      {"as_bools", Bool, 1},
      {"as_sym_float", Float, 0, true},
      {"as_sym_floats", Float, 1, true},
      {"as_sym_bool", Bool, 0, true},
      {"as_sym_bools", Bool, 1, true},
      {"as_optional_tensor", Tensor, 0, true},
      {"as_optional_tensors", Tensor, 1, true},
      {"as_nested_tensors", Tensor, 2},
      {"as_int_lists", Int, 2},
      {"as_float_lists", Float, 2},
  });
}();

const ArgumentTag* find_tag(Json chosen) {
  for (const ArgumentTag& tag : kArgumentTags) {
    if (chosen.has_key(tag.name)) return &tag;
  }
  return nullptr;
}

Datum read_plain(Json item, SchemaType::Base base, ArgumentContext& context) {
  using Base = SchemaType::Base;
  switch (base) {
    case Base::Int:
      return spells_unsigned_scalar(item.raw()) ? Datum::opaque(item.raw())
                                                : Datum::integer(item.integer());
    case Base::Float: return Datum::real(read_float(item));
    case Base::Bool: return Datum::boolean(item.boolean());
    case Base::String: return Datum::string(item.text());
    case Base::DType: return Datum::of(static_cast<DType>(read_enum(item)));
    case Base::Layout: return Datum::of(static_cast<Layout>(read_enum(item)));
    case Base::MemoryFormat: return Datum::of(static_cast<MemoryFormat>(read_enum(item)));
    case Base::Device: return Datum::of(read_device(item));
    default: return context.value_named(item["name"]);
  }
}

Datum read_nested(Json json, const ArgumentTag& tag, int depth, ArgumentContext& context,
                  Arena& arena) {
  if (depth > 0) {
    const std::span<Datum> items = arena.allocate<Datum>(json.items().count());
    auto next = items.begin();
    const bool holds_plain = depth == 1 && !tag.wrapped;
    for (const Json item : json.items()) {
      *next++ = holds_plain ? read_plain(item, tag.base, context)
                            : read_nested(item, tag, depth - 1, context, arena);
    }
    return Datum::list(items);
  }
  if (!tag.wrapped) return read_plain(json, tag.base, context);
  const Json chosen = json.choice();
  if (chosen.has_key("as_name")) return context.value_named(chosen);
  return chosen.has_key("as_none") ? Datum::none() : read_plain(chosen, tag.base, context);
}

Datum read_mapping(Json mapping, ArgumentContext& context, Arena& arena) {
  std::vector<Datum> items = {mapping_marker()};
  for (const Json member : mapping.members()) {
    items.push_back(Datum::string(member.key()));
    items.push_back(read_argument(member, context, arena));
  }
  return Datum::list(arena.copy(Arguments(items)));
}

}  // namespace

Datum read_argument(Json argument, ArgumentContext& context, Arena& arena) {
  const Json chosen = argument.choice();
  if (chosen.has_key("as_tensor")) return context.value_named(chosen["name"]);  // Most are.
  if (chosen.has_key("as_none")) return Datum::none();
  if (const ArgumentTag* tag = find_tag(chosen)) {
    return read_nested(chosen, *tag, tag->depth, context, arena);
  }
  if (chosen.has_key("as_graph")) return Datum::of(context.subgraph(chosen));
  if (chosen.has_key("as_custom_obj")) return context.value_named(chosen["name"]);
  if (chosen.has_key("as_string_to_argument")) return read_mapping(chosen, context, arena);
  // A use that is hidden in passed-through text would not keep its value alive.
  for_each_name(chosen, [&](Json /*name*/) {
    argument.fail(fmt::format(
        "`{}` names values in a way that is newer than this version of reknit", chosen.key()));
  });
  return Datum::opaque(argument.raw());
}

SchemaType spelled_type(Json argument) {
  const ArgumentTag* tag = find_tag(argument.choice());
  if (tag == nullptr) return {};
  const bool of_tensors = tag->base == SchemaType::Base::Tensor;
  return {.base = tag->base,
          .list = tag->depth > 0,
          .optional_items = tag->wrapped && of_tensors && tag->depth > 0,
          .symbolic = tag->wrapped && !of_tensors};
}

std::optional<Json> name_in(Json reference) {
  if (!reference.is_object()) return std::nullopt;
  const std::optional<Json> name = reference.find("name");
  return name ? name : reference.find("as_name");
}

}  // namespace reknit::engine::pt2
