#pragma once

#include <type_traits>
#include <utility>

namespace kerf {

template <typename Signature>
class FunctionRef;

/// A callable passed by reference: unlike std::function it never allocates, and owns nothing.
template <typename Result, typename... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <typename Callable>
    requires std::is_invocable_r_v<Result, const Callable&, Arguments...>
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* target, Arguments... arguments) -> Result {
          return (*static_cast<const Callable*>(target))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace kerf
