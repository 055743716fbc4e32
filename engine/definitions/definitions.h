#pragma once

#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "dsl/ir/expr.h"
#include "engine/interpret/bytecode.h"

namespace reknit::engine {

/// The bodies of ops: those in some rule files, and then the prelude's, which the build has
/// compiled. Several threads may share it.
class Definitions {
 public:
  struct Body {
    std::span<const Image::Word> words;

    Image image() const { return Image(words.data()); }
    const code::Definition& code() const;
  };

  /// They must outlive it.
  explicit Definitions(const std::deque<dsl::Definition>& own);
  /// The prelude alone.
  static const Definitions& prelude();

  /// In the order in which they are tried. A call takes the first that has a value for it.
  std::vector<Body> bodies_of(const Op& op) const;
  bool defines(const Op& op) const { return !bodies_of(op).empty(); }
  /// Whether a body says more than the types.
  bool computes(const Op& op) const;

 private:
  std::unordered_map<const Op*, std::vector<std::vector<Image::Word>>> own_;
};

}  // namespace reknit::engine
