/// @file
/// The argument that asks a call to use several threads.
#pragma once

#include <type_traits>

#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/core/worker.hpp"

namespace bayeslin {

/// The most threads that a call may use, its caller's among them: `model.fit(x, y, Threads{4})`.
///
/// Results are the same bits for any number, and so is the error that bad data cause. The threads end before the call
/// returns. They all call the same basis, and what it throws reaches the caller.
class Threads {
 public:
  /// The caller's thread alone.
  Threads() = default;

#if BAYESLIN_THREADS
  /// @throws std::invalid_argument unless `count` is 1 to 1024.
  template <class Integer, class Thread = std::thread, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  explicit Threads(Integer count) : state_{static_cast<Index>(count), &detail::TeamWorker<Thread>::run} {
    if (count < 1 || state_.count < 1 || state_.count > 1024) {
      detail::refuse_shape("Threads", {"count is ", count, " but must be 1 to 1024"});
    }
  }
#endif

  /// The number of threads.
  [[nodiscard]] Index count() const { return state_.count; }

 private:
  friend detail::Access;

  struct State {
    Index count = 1;
    bool (*run)(Index threads, Index tasks, detail::Job job) = nullptr;  // So that only users of threads link them.
  };

  explicit Threads(State state) : state_(state) {}

  State state_;
};

}  // namespace bayeslin
