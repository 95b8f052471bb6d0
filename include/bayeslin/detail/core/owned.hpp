// The state of a public object, which says so if it has been moved away.
#pragma once

#include <utility>

#include "bayeslin/detail/core/error.hpp"

namespace bayeslin::detail {

[[noreturn]] BAYESLIN_COLD inline void refuse_moved_from() {
  refuse_shape("std::move", {"this object has been moved from; assign to it first, or copy it instead of moving it"});
}

/// A `T` that refuses every use between a move from it and an assignment to it.
/// @tparam MoveEmpties false if moving a `T` only copies it, as with fixed sizes. Nothing is then checked.
template <class T, bool MoveEmpties = true>
class Owned {
 public:
  Owned(T&& value) : value_(std::move(value)) {}  // NOLINT(google-explicit-constructor)
  Owned(const T& value) : value_(value) {}        // NOLINT(google-explicit-constructor)
  template <class... Args>
  explicit Owned(std::in_place_t /*tag*/, Args&&... args) : value_(std::forward<Args>(args)...) {}

  BAYESLIN_INLINE const T& operator*() const {
    if (MoveEmpties && !present_.value) refuse_moved_from();
    return value_;
  }
  BAYESLIN_INLINE T& operator*() { return const_cast<T&>(*std::as_const(*this)); }
  BAYESLIN_INLINE const T* operator->() const { return &**this; }
  BAYESLIN_INLINE T* operator->() { return &**this; }

 private:
  /// True, until it is moved from: even onto itself, which may empty a container.
  struct Present {
    Present() = default;
    Present(const Present&) = default;
    Present& operator=(const Present&) = default;
    Present(Present&& other) noexcept : value(std::exchange(other.value, false)) {}
    Present& operator=(Present&& other) noexcept {
      value = other.value;
      other.value = false;
      return *this;
    }
    ~Present() = default;

    bool value = true;
  };

  T value_;
  Present present_;
};

/// What a member holds, whether or not it is `Owned`.
template <class T>
T& contents(T& member) {
  return member;
}

template <class T, bool MoveEmpties>
T& contents(Owned<T, MoveEmpties>& member) {
  return *member;
}

template <class T, bool MoveEmpties>
const T& contents(const Owned<T, MoveEmpties>& member) {
  return *member;
}

}  // namespace bayeslin::detail
