#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/support/arena.h"
#include "engine/types/datum.h"

namespace reknit::engine {

using Objects = std::vector<std::shared_ptr<const Object>>;

/// Something of the host's that rules pass around, such as a Python object in a node's metadata.
/// Each question gives an unbound datum if the object has no answer.
class Object {
 public:
  /// Where answers live: lists and text for one attempt, and objects as long as the program.
  struct Heap {
    Arena& arena;
    Objects& objects;

    Datum keep(std::shared_ptr<const Object> object) const {
      return Datum::of(*objects.emplace_back(std::move(object)));
    }
  };

  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  /// A few words for messages.
  virtual std::string describe() const = 0;
  virtual bool equals(const Object& other) const { return this == &other; }
  virtual bool is_true() const { return true; }

  virtual Datum attribute(std::string_view /*name*/, Heap /*heap*/) const {
    return Datum::unbound();
  }
  virtual Datum item(const Datum& /*key*/, Heap /*heap*/) const { return Datum::unbound(); }
  /// The list that a loop over it sees.
  virtual Datum items(Heap /*heap*/) const { return Datum::unbound(); }
  virtual Datum call(Arguments /*arguments*/, Heap /*heap*/) const { return Datum::unbound(); }
};

/// Whether it means the same in any graph: a literal, an object, or a list of those.
bool is_detached(const Datum& datum);

}  // namespace reknit::engine
