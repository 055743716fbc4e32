#pragma once

#include <functional>
#include <span>
#include <string>
#include <typeinfo>
#include <vector>

#include "dsl/ir/expr.h"
#include "engine/tools/prove/term.h"
#include "engine/types/object.h"

// What the names of a rule hold in a proof. Lists and constants are ordinary data, and the rest are
// these objects within them.

namespace reknit::engine::prove {

struct Scalar {
  enum class Kind : std::uint8_t { Bool, Int, Float, String, DType, Element };

  Kind kind = Kind::Int;
  Term term;
  Term dtype;  // Of an Element.

  bool is(Kind which) const { return kind == which; }
};

struct SymTensor;

struct SymCall {
  const Op* op = nullptr;
  std::vector<Datum> arguments;
  Datum result;
};

struct SymTensor {
  TermList shape;
  Term dtype;
  /// The element at an index, under the facts of the moment.
  std::function<Term(std::span<const Term> index)> at;

  const SymCall* call = nullptr;          // None for an input.
  const SymTensor* defined_as = nullptr;  // What the call's meaning has returned.
  bool is_input = false;
};

/// `indices(shape)`
struct IndexSpace {
  TermList shape;
};

/// A comprehension over an index space, which is evaluated for one index at a time.
struct Family {
  TermList shape;
  const dsl::Expr* loop = nullptr;
  std::vector<Datum> slots;
};

/// An argument that is chosen when it is first read. One that never is makes no cases.
struct Pending {
  std::function<Datum()> choose;
  mutable Datum chosen = Datum::unbound();
};

/// What proofs do not follow, such as the users of a value. A condition on it may go either way.
struct Anything {};

class Symbolic : public Object {
 public:
  std::string describe() const override { return "a symbolic value"; }
};

/// The object that holds one of the above.
template <class T>
class Boxed final : public Symbolic {
 public:
  explicit Boxed(T contents) : value(std::move(contents)) {}

  T value;  // NOLINT(misc-non-private-member-variables-in-classes)
};

/// Null unless the datum holds a `T`.
template <class T>
const T* as(const Datum& datum) {
  if (!datum.is(Datum::Kind::Object)) return nullptr;
  const Object& object = datum.as_object();
  return typeid(object) == typeid(Boxed<T>) ? &static_cast<const Boxed<T>&>(object).value : nullptr;
}

inline Datum anything() {
  static const Boxed<Anything> kAnything({});
  return Datum::of(kAnything);
}
inline bool is_anything(const Datum& datum) { return datum == anything(); }

}  // namespace reknit::engine::prove
