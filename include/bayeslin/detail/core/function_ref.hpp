// A borrowed callable. It lets one compiled loop serve every basis and every Eigen expression.
#pragma once

#include <type_traits>
#include <utility>

namespace bayeslin::detail {

template <class Signature>
class FunctionRef;

/// Does not own its callable: use it as a parameter, never as a member that outlives the call.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F, std::enable_if_t<!std::is_same_v<F, FunctionRef>, int> = 0>
  FunctionRef(const F& callable)  // NOLINT(google-explicit-constructor)
      : callable_(&callable), call_([](const void* f, Args... args) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace bayeslin::detail
