#pragma once

#include "engine/io/pt2/names.h"
#include "engine/support/json_writer.h"

namespace reknit::engine::pt2 {

/// Writes data as the tagged unions that archives have for arguments.
class ArgumentWriter {
 public:
  ArgumentWriter(JsonWriter& out, const Names& names) : out_(&out), names_(&names) {}

  /// Anything but a subgraph. `type` settles what the datum leaves open, as an empty list does.
  void write(const Datum& datum, const SchemaType& type = {});
  /// `{"name": ...}`
  void write_name(const Datum& value);

 private:
  void write_other_value(const Datum& value);
  void write_list(const Datum& list, const SchemaType& type);
  void write_items(Arguments items, bool wrapped);
  void write_mapping(Arguments items);
  void write_literal(const Datum& literal);
  void write_wrapped(const Datum& item);

  JsonWriter* out_;
  const Names* names_;
};

}  // namespace reknit::engine::pt2
