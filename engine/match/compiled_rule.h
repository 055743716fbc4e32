#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "dsl/ir/rule.h"
#include "engine/match/code.h"

namespace reknit::engine {

/// A rule that is ready to be tried at a node.
class CompiledRule {
 public:
  enum class Purpose : std::uint8_t {
    Tools,  // It runs as it is written, and each step knows its place in the text.
    Speed,
  };

  /// Throws Error, with the place in the rule, if no order of steps reaches the whole pattern.
  explicit CompiledRule(const dsl::Rule& rule, Purpose purpose = Purpose::Tools);
  /// With the `words` of one that was compiled for speed, perhaps by another process. Neither the
  /// pattern nor the rewrite of `rule` is read.
  CompiledRule(const dsl::Rule& rule, std::span<const Image::Word> words);
  CompiledRule(CompiledRule&&) = default;
  CompiledRule& operator=(CompiledRule&&) = default;
  CompiledRule(const CompiledRule&) = delete;
  CompiledRule& operator=(const CompiledRule&) = delete;
  ~CompiledRule() = default;

  const dsl::Rule& rule() const { return *rule_; }
  std::span<const Image::Word> words() const { return words_; }
  Image image() const { return Image(words_.data()); }
  const code::Rule& code() const { return *code_; }
  /// No other in the process has it, and those that are made together have neighbouring ones.
  std::uint64_t serial() const { return serial_; }

 private:
  void adopt(std::span<const Image::Word> words);

  const dsl::Rule* rule_;
  std::vector<Image::Word> own_words_;
  std::span<const Image::Word> words_;
  const code::Rule* code_ = nullptr;  // The last record.
  std::uint64_t serial_ = 0;
};

}  // namespace reknit::engine
