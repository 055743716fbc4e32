#pragma once

#include <string>

#include "engine/io/pt2/json.h"
#include "engine/support/json_writer.h"

namespace reknit::engine::pt2 {

/// Copies the JSON of a program, and lets a subclass spell some members in another way. Everything
/// keeps its place, so a message about the copy is true of the source.
class JsonCopier {
 public:
  std::string run(Json model);

 protected:
  ~JsonCopier() = default;

  /// Writes what takes the place of a member of `object`, or returns false to have it copied. It
  /// is asked only about keys of the schema, never about the name of a value or about metadata.
  virtual bool respell(Json member, Json object) = 0;

  void copy(Json json);
  void copy_member(Json member);

  JsonWriter& out() { return out_; }

 private:
  JsonWriter out_;
};

}  // namespace reknit::engine::pt2
