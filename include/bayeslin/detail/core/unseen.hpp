// Keeps code that a program cannot reach from the optimiser.
//
// At a virtual call, GCC optimises every override that it can see, and all that those reach, in case it can tell which
// is meant. For a program with white noise, that would double the work.
#pragma once

#include <memory>
#include <utility>

namespace bayeslin::detail {

/// Calls a virtual `member`.
template <class Member, class Object, class... Args>
decltype(auto) call_unseen(Member member, Object& object, const Args&... args) {
  return (object.*member)(args...);
}

/// As `std::make_shared`, whose own virtual call reaches the destructor of each type that is ever shared, and so all
/// the virtual functions of that type. Here the destructor is behind a plain pointer.
template <class T, class... Args>
std::shared_ptr<T> share_unseen(Args&&... args) {
  void (*const destroy)(const void*) = [](const void* object) { delete static_cast<const T*>(object); };
  T* const object = new T(std::forward<Args>(args)...);
  return {std::shared_ptr<const void>(static_cast<const void*>(object), destroy), object};
}

}  // namespace bayeslin::detail
