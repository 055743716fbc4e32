#pragma once

#include <memory>
#include <string>

#include "engine/types/object.h"
#include "reknit/options.h"

namespace reknit::engine {

/// An embedder's function, as rules call it.
std::shared_ptr<const Object> as_object(std::string name, HostFunction function);

}  // namespace reknit::engine
