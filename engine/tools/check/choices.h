#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

namespace reknit::engine::check {

/// The same numbers on every platform, which the standard distributions do not promise.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next();
  std::size_t below(std::size_t count) { return next() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }

 private:
  std::uint64_t state_;
};

/// One decision that went into a graph: a rank, a size, an alternative. Zero is the simplest.
struct Choice {
  std::uint64_t key = 0;  // What was decided, so that it keeps its meaning when others change.
  std::uint32_t variant = 0;
  std::uint32_t value = 0;
  std::uint32_t count = 0;
  std::uint32_t common = 0;  // The values below this are gone through systematically.
  bool is_branch = false;    // Between the ops or the alternatives of a pattern.
};

/// All the decisions behind one graph. Searching and shrinking edit these, and never a graph.
using Recipe = std::vector<Choice>;

/// Answers a generator's questions from a recipe, and writes down the recipe that results. What the
/// old one leaves open is drawn from `random`, or without that is the simplest.
class Choices {
 public:
  struct Subject {
    const void* address = nullptr;
    std::size_t ordinal = 0;  // Among those at that address.
  };

  /// While it lives, questions are about `subject`. The same question gets the same answer.
  class Topic {
   public:
    Topic(Choices& choices, const Subject& subject, std::size_t part = 0);
    Topic(const Topic&) = delete;
    Topic& operator=(const Topic&) = delete;
    ~Topic() { choices_.next_key_ = outer_key_; }

   private:
    Choices& choices_;
    std::uint64_t outer_key_;
  };

  Choices(const Recipe& given, Random* random);

  /// A number below `count`, and most often below `common`.
  std::size_t pick(std::size_t count, std::size_t common);
  std::size_t pick(std::size_t count) { return pick(count, count); }
  std::size_t pick_branch(std::size_t count, std::size_t common);
  bool rarely() { return pick(2, 1) == 1; }

  template <class T>
  T among(std::initializer_list<T> values, std::size_t common = -1) {
    return values.begin()[pick(values.size(), common)];
  }
  template <class T>
  T among(const std::vector<T>& values, std::size_t common = -1) {
    return values[pick(values.size(), common)];
  }

  /// In a variant other than zero, questions get answers of their own, which tend to repeat those
  /// of variant zero. That makes the items of a run differ in little.
  std::uint32_t variant() const { return variant_; }
  void set_variant(std::uint32_t variant) { variant_ = variant; }

  Recipe finish() && { return std::move(made_); }

 private:
  std::size_t draw(const Choice& choice);

  const Recipe& given_;
  Random* random_;
  std::size_t odds_against_rare_;
  bool is_plain_;
  Recipe made_;
  std::uint64_t next_key_ = 0;
  std::uint32_t variant_ = 0;
};

}  // namespace reknit::engine::check
