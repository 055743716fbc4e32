#pragma once

#include <type_traits>
#include <utility>

namespace reknit::engine {

template <class Signature>
class FunctionRef;

/// A callable that is borrowed for the length of a call, and so costs no allocation.
template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  template <class Callable>
    requires(!std::is_same_v<Callable, FunctionRef>)
  FunctionRef(const Callable& callable)  // NOLINT(google-explicit-constructor)
      : callable_(&callable), invoke_([](const void* self, Parameters... arguments) -> Result {
          return (*static_cast<const Callable*>(self))(std::forward<Parameters>(arguments)...);
        }) {}

  Result operator()(Parameters... arguments) const {
    return invoke_(callable_, std::forward<Parameters>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Parameters...);
};

}  // namespace reknit::engine
