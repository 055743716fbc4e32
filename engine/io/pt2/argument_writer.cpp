#include "engine/io/pt2/argument_writer.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "engine/io/pt2/archive.h"
#include "engine/io/pt2/json.h"
#include "engine/io/pt2/type_writer.h"
#include "engine/types/unsigned_scalar.h"
#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

using Base = SchemaType::Base;

[[noreturn]] void refuse_argument(const Datum& datum) {
  throw Error(fmt::format("an archive cannot hold the argument {:.200}", to_string(datum)));
}

Base base_of(const Datum& leaf) {
  if (is_unsigned_scalar(leaf)) return Base::Int;
  using enum Datum::Kind;
  switch (leaf.kind()) {
    case None: return Base::Tensor;
    case Bool: return Base::Bool;
    case Int: return Base::Int;
    case Float: return Base::Float;
    case String: return Base::String;
    case DType: return Base::DType;
    case Layout: return Base::Layout;
    case MemoryFormat: return Base::MemoryFormat;
    case Device: return Base::Device;
    case Value: break;
    default: refuse_argument(leaf);
  }
  switch (leaf.type().kind) {
    case Type::Kind::Int: return Base::Int;
    case Type::Kind::Float: return Base::Float;
    case Type::Kind::Bool: return Base::Bool;
    default: return Base::Tensor;
  }
}

/// An empty tag does not exist.
struct TagFamily {
  std::string_view plain;
  std::string_view wrapped;  // As a name, or as a literal where a name could be.
  std::string_view list;
  std::string_view wrapped_list;
  std::string_view nested;
};

constexpr TagFamily family_of(Base base) {
  switch (base) {
    case Base::Int: return {"as_int", "as_sym_int", "as_ints", "as_sym_ints", "as_int_lists"};
    case Base::Float:
      return {"as_float", "as_sym_float", "as_floats", "as_sym_floats", "as_float_lists"};
    case Base::Bool: return {"as_bool", "as_sym_bool", "as_bools", "as_sym_bools"};
    case Base::String: return {"as_string", "", "as_strings"};
    case Base::DType: return {"as_scalar_type"};
    case Base::Layout: return {"as_layout"};
    case Base::MemoryFormat: return {"as_memory_format"};
    case Base::Device: return {"as_device"};
    default: return {"as_tensor", "", "as_tensors", "as_optional_tensors", "as_nested_tensors"};
  }
}

bool is_absent(const Datum& item) {
  return item.is_none() || (item.is_value() && item.type().kind == Type::Kind::None);
}

/// What decides a list's tag.
struct ListContent {
  Base base = Base::Any;
  bool mixed = false;
  bool values = false;
  bool literals = false;
  bool absent = false;
};

ListContent content_of(Arguments items, Base if_empty) {
  ListContent content;
  for_each_leaf(items, [&](const Datum& leaf) {
    const Base base = base_of(leaf);
    content.mixed |= content.base != Base::Any && content.base != base;
    content.base = base;
    content.absent |= is_absent(leaf);
    if (!is_absent(leaf)) (leaf.is_value() ? content.values : content.literals) = true;
  });
  if (content.base == Base::Any) content.base = if_empty;
  // The operands of a subgraph are "tensors" even if some of them are sizes.
  if (content.mixed && !content.literals)
    content = {.base = Base::Tensor, .absent = content.absent};
  return content;
}

}  // namespace

void ArgumentWriter::write(const Datum& datum, const SchemaType& type) {
  if (datum.is_tensor()) {
    out_->begin("as_tensor");
    write_name(datum);
    out_->end_object();
  } else if (is_absent(datum)) {
    out_->raw(R"({"as_none":true})");
  } else if (datum.is_value()) {
    write_other_value(datum);
  } else if (datum.is_list()) {
    write_list(datum, type);
  } else if (datum.is(Datum::Kind::Opaque) && !is_unsigned_scalar(datum)) {
    out_->raw(require_json(datum.text()));
  } else if (const TagFamily tags = family_of(base_of(datum));
             type.symbolic && !tags.wrapped.empty()) {
    out_->begin(tags.wrapped);
    write_wrapped(datum);
    out_->end_object();
  } else {
    out_->begin(tags.plain);
    write_literal(datum);
    out_->end_object();
  }
}

void ArgumentWriter::write_name(const Datum& value) {
  out_->begin("name").word(names_->values[value.id()]).end_object();
}

void ArgumentWriter::write_other_value(const Datum& value) {
  const Type& type = value.type();
  if (is_literal_type(type)) {
    out_->raw(require_json(type.text));
    return;
  }
  if (type.is_scalar()) {
    out_->begin(family_of(base_of(value)).wrapped);
    write_wrapped(value);
  } else {
    out_->begin("as_custom_obj").begin("name").word(names_->values[value.id()]);
    out_->key("class_fqn").text(type.text).end_object();
  }
  out_->end_object();
}

void ArgumentWriter::write_list(const Datum& list, const SchemaType& type) {
  const Arguments items = list.items();
  if (!items.empty() && items.front() == mapping_marker()) {
    write_mapping(items.subspan(1));
    return;
  }
  const ListContent content = content_of(items, type.base);
  const TagFamily tags = family_of(content.base);
  const bool nested = !items.empty() && items.front().is_list();
  const bool wrapped = content.base == Base::Tensor ? content.absent || type.optional_items
                                                    : content.values || type.symbolic;
  const std::string_view flat = wrapped ? tags.wrapped_list : tags.list;
  const std::string_view tag = nested ? tags.nested : flat;
  const auto has_other_depth = [&](const Datum& item) { return item.is_list() != nested; };
  if (content.mixed || tag.empty() || (nested && wrapped) ||
      std::ranges::any_of(items, has_other_depth)) {
    refuse_argument(list);
  }
  out_->begin(tag);
  write_items(items, wrapped);
  out_->end_object();
}

void ArgumentWriter::write_items(Arguments items, bool wrapped) {
  out_->begin_list();
  for (const Datum& item : items) {
    if (item.is_list()) {
      write_items(item.items(), wrapped);
    } else if (wrapped) {
      base_of(item) == Base::Tensor ? write(item) : write_wrapped(item);
    } else {
      item.is_value() ? write_name(item) : write_literal(item);
    }
  }
  out_->end_list();
}

void ArgumentWriter::write_mapping(Arguments items) {
  out_->begin("as_string_to_argument").begin_object();
  for (std::size_t i = 0; i < items.size(); i += 2) {
    if (i + 1 == items.size() || !items[i].is(Datum::Kind::String)) refuse_argument(items[i]);
    out_->escaped_key(items[i].text());
    write(items[i + 1]);
  }
  out_->end_object().end_object();
}

void ArgumentWriter::write_wrapped(const Datum& item) {
  if (item.is_value()) {
    out_->begin("as_name").word(names_->values[item.id()]);
  } else {
    out_->begin(family_of(base_of(item)).plain);
    write_literal(item);
  }
  out_->end_object();
}

void ArgumentWriter::write_literal(const Datum& literal) {
  using enum Datum::Kind;
  switch (literal.kind()) {
    case Bool: out_->boolean(literal.as_bool()); break;
    case Int: out_->integer(literal.as_int()); break;
    case Opaque: out_->raw(literal.text()); break;  // `base_of` lets only digits through.
    case String: out_->text(literal.text()); break;
    case DType: out_->integer(static_cast<std::int64_t>(literal.as_dtype())); break;
    case Layout: out_->integer(static_cast<std::int64_t>(literal.as_layout())); break;
    case MemoryFormat: out_->integer(static_cast<std::int64_t>(literal.as_format())); break;
    case Device: write_device(*out_, literal.as_device()); break;
    case Float:
      if (const double value = literal.as_float(); std::isfinite(value)) {
        out_->number(value);
      } else {
        out_->text(JsonWriter().number(value).take());
      }
      break;
    default: refuse_argument(literal);
  }
}

}  // namespace reknit::engine::pt2
