/// @file
/// The argument that asks a call to use several threads.
#pragma once

#include <algorithm>
#include <type_traits>

#include "bayeslin/core/access.hpp"
#include "bayeslin/core/checks.hpp"
#include "bayeslin/kernels/block.hpp"
#include "bayeslin/kernels/worker.hpp"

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
  } state_;
};

namespace detail {

/// Runs `job` on as many threads as there is work for. False if it failed a task without throwing.
inline bool share_tasks(Threads threads, Index tasks, Job job) {
  const Index count = std::min(threads.count(), tasks);
  if (count > 1) return Access::state(threads).run(count, tasks, job);
  Worker alone(tasks);
  return job(alone);
}

/// The blocks of rows that fall to one thread. They come in runs, along which prefetching works.
class BlockQueue {
 public:
  BlockQueue(Worker& worker, Index rows, Index run_rows) : worker_(worker), rows_(rows), run_rows_(run_rows) {}

  /// Moves to the next block, if there is one.
  bool advance() {
    first_ += block_rows;
    if (first_ < end_) return true;
    if (!worker_.advance()) return false;
    first_ = worker_.task() * run_rows_;
    end_ = std::min(first_ + run_rows_, rows_);
    return true;
  }

  [[nodiscard]] Index first() const { return first_; }
  [[nodiscard]] Index rows() const { return std::min(block_rows, end_ - first_); }

 private:
  Worker& worker_;
  Index rows_;
  Index run_rows_;
  Index first_ = 0;
  Index end_ = 0;
};

/// Calls `job` once on each thread, for work in which no block depends on another.
inline void share_blocks(Threads threads, Index rows, FunctionRef<void(BlockQueue&)> job) {
  constexpr Index runs_a_thread = 32;  // So that none is left idle for long at the end.
  const Index run_rows = round_up(rows / (runs_a_thread * threads.count()) + 1, block_rows);
  share_tasks(threads, (rows + run_rows - 1) / run_rows, [&](Worker& worker) {
    BlockQueue blocks(worker, rows, run_rows);
    job(blocks);
    return true;
  });
}

}  // namespace detail
}  // namespace bayeslin
