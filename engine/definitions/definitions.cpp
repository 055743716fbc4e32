#include "engine/definitions/definitions.h"

#include "engine/interpret/codegen.h"
#include "engine/precompile/precompiled.h"

namespace reknit::engine {

const code::Definition& Definitions::Body::code() const {
  static_assert(sizeof(code::Definition) % sizeof(Image::Word) == 0);
  return image().at<code::Definition>(
      static_cast<std::uint32_t>(words.size_bytes() - sizeof(code::Definition)));
}

Definitions::Definitions(const std::deque<dsl::Definition>& own) {
  for (const dsl::Definition& definition : own)
    own_[definition.op].push_back(compile_definition(definition, true));
}

const Definitions& Definitions::prelude() {
  static const Definitions kPrelude({});
  return kPrelude;
}

std::vector<Definitions::Body> Definitions::bodies_of(const Op& op) const {
  std::vector<Body> bodies;
  if (const auto own = own_.find(&op); own != own_.end()) {
    for (const std::vector<Image::Word>& words : own->second) bodies.push_back({words});
  }
  for (const PrecompiledDefinition& shipped :
       std::ranges::equal_range(precompiled_prelude(), op.id, {}, &PrecompiledDefinition::op))
    bodies.push_back({shipped.words});
  return bodies;
}

bool Definitions::computes(const Op& op) const {
  return std::ranges::any_of(bodies_of(op),
                             [](const Body& body) { return body.code().is_fake == 0; });
}

}  // namespace reknit::engine
