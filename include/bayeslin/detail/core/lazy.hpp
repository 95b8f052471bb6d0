// A value that is made when it is first needed.
#pragma once

#include <atomic>
#include <utility>

#include "bayeslin/detail/core/compiler.hpp"

namespace bayeslin::detail {

/// Threads may ask for it at once: each may then make one, and the first is kept.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy& other) {
    if (const T* value = other.value_.load(std::memory_order_acquire)) set(T(*value));
  }
  Lazy(Lazy&& other) noexcept : value_(other.release()) {}
  Lazy& operator=(Lazy other) noexcept {
    delete release();
    value_.store(other.release(), std::memory_order_relaxed);
    return *this;
  }
  ~Lazy() { delete release(); }

  /// For its owner, before it is shared.
  void set(T&& value) { value_.store(new T(std::move(value)), std::memory_order_relaxed); }

  template <class Make>
  BAYESLIN_INLINE const T& get(const Make& make) const {
    const T* value = value_.load(std::memory_order_acquire);
    return value != nullptr ? *value : made(make);
  }

 private:
  const T* release() {
    const T* value = value_.load(std::memory_order_relaxed);
    value_.store(nullptr, std::memory_order_relaxed);
    return value;
  }

  template <class Make>
  BAYESLIN_COLD const T& made(const Make& make) const {
    const T* fresh = new T(make());
    const T* first = nullptr;
    if (value_.compare_exchange_strong(first, fresh, std::memory_order_acq_rel)) return *fresh;
    delete fresh;
    return *first;
  }

  mutable std::atomic<const T*> value_{nullptr};
};

}  // namespace bayeslin::detail
