// Shares numbered tasks among threads, so that the outcome is that of doing them in order on one.
#pragma once

#include <exception>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/compiler.hpp"
#include "bayeslin/detail/core/function_ref.hpp"
#include "bayeslin/detail/core/list.hpp"

#if BAYESLIN_THREADS
#include <condition_variable>
#include <mutex>
#include <thread>
#endif

namespace bayeslin::detail {

/// One thread's view of the tasks. As it stands, it is that of a thread that works alone.
class Worker {
 public:
  explicit Worker(Index tasks, bool is_caller = true) : tasks_(tasks), is_caller_(is_caller) {}

  /// Ends the current task and takes another. False if none is left that matters.
  virtual bool advance() { return ++task_ < tasks_; }
  /// Waits until every earlier task has had its turn, which lasts until `advance`. False if one of them failed.
  virtual bool await_turn() { return true; }

  [[nodiscard]] Index task() const { return task_; }
  [[nodiscard]] bool is_caller() const { return is_caller_; }

 protected:
  Index task_ = -1;

 private:
  Index tasks_;
  bool is_caller_;
};

/// Runs once on each thread and loops on `advance`. It fails its current task by returning false, or by throwing.
using Job = FunctionRef<bool(Worker&)>;

#if BAYESLIN_THREADS

/// A worker among others. Of several failures, that of the earliest task counts. It is a template only so that a
/// program that asks for no threads does not compile it.
template <class Thread = std::thread>
class TeamWorker final : public Worker {
 public:
  static bool run(Index threads, Index tasks, Job job) {
    Team team;
    team.end = tasks;
    List<Thread> others;
    others.reserve(threads);
    // If the system has no more threads to give, those that it gave do the work.
    for (Index k = 1; k < threads; ++k) {
      if (caught([&] { others.emplace_back([&] { TeamWorker(team, false).work(job); }); })) break;
    }
    TeamWorker(team, true).work(job);
    for (Thread& other : others) other.join();
    if (team.error) std::rethrow_exception(team.error);
    return team.end == tasks;
  }

  bool advance() override {
    const std::lock_guard lock(team_.mutex);
    if (team_.turn == task_) ++team_.turn;
    team_.changed.notify_all();
    task_ = team_.next++;
    return task_ < team_.end;
  }

  bool await_turn() override {
    std::unique_lock lock(team_.mutex);
    team_.changed.wait(lock, [this] { return team_.turn == task_ || team_.end < task_; });
    return team_.turn == task_;
  }

 private:
  struct Team {
    std::mutex mutex;
    std::condition_variable changed;
    Index next = 0;
    Index turn = 0;
    Index end = 0;  // The number of tasks, or the earliest that failed.
    std::exception_ptr error;
  };

  TeamWorker(Team& team, bool is_caller) : Worker(0, is_caller), team_(team) {}

  void work(Job job) {
    bool done = false;
    const std::exception_ptr error = caught([&] { done = job(*this); });
    const std::lock_guard lock(team_.mutex);
    if (done || task_ >= team_.end) return;
    team_.end = task_;
    team_.error = error;
    team_.changed.notify_all();
  }

  template <class Call>
  static std::exception_ptr caught(const Call& call) {
#if BAYESLIN_EXCEPTIONS
    try {
      call();
    } catch (...) {
      return std::current_exception();
    }
#else
    call();
#endif
    return nullptr;
  }

  Team& team_;
};

#endif

}  // namespace bayeslin::detail
