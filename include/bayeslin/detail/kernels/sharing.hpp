// Shares tasks, or blocks of rows, among the threads that the caller allows.
#pragma once

#include <algorithm>

#include "bayeslin/core/threads.hpp"
#include "bayeslin/detail/kernels/block.hpp"

namespace bayeslin::detail {

/// Runs `job` on as many threads as there is work for. False if it failed a task without throwing.
inline bool share_tasks(Threads threads, Index tasks, Job job) {
  const Index count = (std::min)(threads.count(), tasks);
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
    end_ = (std::min)(first_ + run_rows_, rows_);
    return true;
  }

  [[nodiscard]] Index first() const { return first_; }
  [[nodiscard]] Index rows() const { return (std::min)(block_rows, end_ - first_); }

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

}  // namespace bayeslin::detail
