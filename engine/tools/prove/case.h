#pragma once

#include <deque>
#include <exception>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/interpret/workspace.h"
#include "engine/tools/prove/facts.h"
#include "engine/tools/prove/values.h"
#include "reknit/tools.h"

namespace reknit::engine::prove {

/// The case has no instance within the bounds.
class Vacuous : public std::exception {};
/// An expression has no value, or a call raises.
class NoValue : public std::exception {};
/// An element depends on a condition that the facts leave open.
struct Undecided : std::exception {
  explicit Undecided(Term open) : condition(open) {}
  Term condition;
};

/// The choices that lead to one case. Each run replays those of the last, but for its final one.
class Trail {
 public:
  std::size_t choose(std::size_t count);
  /// Returns false once every case has had its run.
  bool advance();

 private:
  struct Step {
    std::size_t taken;
    std::size_t count;
  };

  std::vector<Step> steps_;
  std::size_t next_ = 0;
};

/// How elements are modelled.
enum class Domain : std::uint8_t {
  Opaque,  // Not at all, which covers every dtype at once and is enough for what only moves them.
  Exact,   // As IEEE floats and integers that wrap, one dtype at a time.
  Reals,
};

/// What lasts for all the cases of a proof.
struct Context {
  ProofBounds bounds;
  bool over_reals = false;
  Terms terms;
  Facts::Ptr no_facts = std::make_shared<const Facts>();
  Trail trail;
  Workspace workspace;
  std::set<std::string> axioms;  // That some case has used.
};

/// One way for a rule to match and to rewrite. It fixes ranks, dimensions, lengths and branches,
/// and leaves sizes, offsets and values to its facts.
class Case {
 public:
  /// An element of an input that has been read.
  struct Read {
    const SymTensor* input;
    TermList index;
    Term element;
  };

  explicit Case(Context& context);

  Context& context() const { return context_; }
  Terms& terms() const { return context_.terms; }
  Workspace& workspace() { return workspace_; }
  const Facts::Ptr& facts() const { return facts_; }

  /// Makes a case for each number below `count`.
  std::size_t choose(std::size_t count);
  /// Throws Vacuous if that contradicts the facts.
  void assume(Term condition);
  /// Whether a condition holds. If that is open, it makes a case for either answer; or, once
  /// elements are read, throws Undecided.
  bool branch(Term condition);
  /// The same for an integer, of which only the values from `least` to `most` are told apart. Any
  /// other is given as one beyond those.
  std::int64_t enumerate(Term integer, std::int64_t least, std::int64_t most);
  DType enumerate_dtype(Term dtype);

  /// `branch`, except that while there are `presumptions` it says yes, and adds to those.
  bool presume(Term condition);
  std::optional<TermList>& presumptions() { return presumptions_; }

  /// Ends the making of cases. From here on, elements are read under these facts.
  void read_under(Facts::Ptr facts, Domain domain);
  bool reads_elements() const { return domain_.has_value(); }
  Domain domain() const { return domain_.value_or(Domain::Opaque); }
  std::vector<Read>& reads() { return reads_; }
  /// A normal integer in which no choice between sizes is left.
  Term settled(Term integer);

  Term fresh(Kind kind, Sort sort = Sort::Int);
  std::size_t next_ordinal() { return ordinals_++; }
  /// That of a Python float.
  Sort float_sort() const { return context_.over_reals ? Sort::Real : Sort::Double; }

  template <class T>
  Datum box(T value) {
    return Datum::of(*objects_.emplace_back(std::make_unique<Boxed<T>>(std::move(value))));
  }
  /// A constant becomes an ordinary datum.
  Datum datum_of(const Scalar& scalar);
  Datum integer(Term term) { return datum_of({Scalar::Kind::Int, term}); }
  Datum boolean(Term term) { return datum_of({Scalar::Kind::Bool, term}); }
  Datum dtype(Term term) { return datum_of({Scalar::Kind::DType, term}); }
  Datum integers(std::span<const Term> terms);
  std::optional<Scalar> scalar_of(const Datum& datum) const;
  /// These throw NoValue for a datum of another kind.
  Term term_of(const Datum& datum, Scalar::Kind kind) const;
  TermList integers_of(const Datum& list) const;
  /// With all that is pending in it chosen.
  Datum forced(const Datum& datum);

  SymCall& add_call(const Op& op, Arguments arguments);

 private:
  Context& context_;
  Facts::Ptr facts_;
  std::optional<Domain> domain_;
  std::vector<Read> reads_;
  std::optional<TermList> presumptions_;
  std::size_t ordinals_ = 0;

  Workspace& workspace_;
  std::vector<std::unique_ptr<const Object>> objects_;
  std::deque<SymCall> calls_;
};

}  // namespace reknit::engine::prove
