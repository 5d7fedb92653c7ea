// One call's threads, progress and cancellation.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include "linregc/common.hpp"

namespace linregc {

class Team;

// Threads live only as long as the job, so a fork or a second caller meets no shared pool.
class Job {
 public:
  explicit Job(const RunOptions& options);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  // Runs body(0) to body(tasks - 1), on as many threads as work of about `cycles` CPU cycles
  // repays. To keep results independent of the thread count, cut the tasks by the problem's size
  // alone and combine their results in order. A nested call runs on the thread that makes it.
  template <class Body>
  void parallel_for(Index tasks, double cycles, const Body& body) {
    if (threads_for(tasks, cycles) > 1) {
      run_on_threads(tasks, cycles, std::cref(body));
      return;
    }
    if (tasks > 1 && !in_parallel_) cycles_done_ += cycles;
    for (Index task = 0; task < tasks; ++task) body(task);
  }

  // The same for body(row) on many rows, a few dozen to a task, and the last rows first.
  template <class Body>
  void for_each_row(Index rows, double cycles, const Body& body) {
    constexpr Index kRows = 32;
    parallel_for((rows + kRows - 1) / kRows, cycles, [&](Index task) {
      const Index last = rows - (task * kRows);
      for (Index row = last > kRows ? last - kRows : 0; row < last; ++row) body(row);
      if (rows > kRows) checkpoint();
    });
  }

  [[nodiscard]] int threads_for(Index tasks, double cycles) const;

  // Throws Cancelled once the call should stop. Any thread may call it; a loop must, every 50 ms.
  void checkpoint();

  // Progress is reported in steps if an algorithm counts any, and otherwise in rows read.
  void set_steps(Index done, Index total);
  void expect_rows(Index rows) { rows_total_ += rows; }
  void finish_rows(Index rows) { rows_done_ += rows; }

  // Makes the last report, with done == total.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] double useful_threads(Index tasks, double cycles) const;
  void run_on_threads(Index tasks, double cycles, const std::function<void(Index)>& body);
  void report(Index done, Index total);

  const RunOptions& options_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point last_report_ = Clock::now();
  std::unique_ptr<Team> team_;
  bool in_parallel_ = false;
  double cycles_done_ = 0;  // of the work so far that threads could have shared
  std::atomic<bool> stopped_{false};
  std::atomic<Index> rows_done_{0};
  std::atomic<Index> rows_total_{0};
  std::atomic<Index> steps_done_{0};
  std::atomic<Index> steps_total_{0};
};

// For a loop whose steps are too short for a checkpoint each. Call it at every step, on one thread.
class Ticker {
 public:
  explicit Ticker(Job& job) : job_(job) {}

  void operator()() {
    constexpr Index kStepsPerCheckpoint = 65'536;  // about a millisecond of the shortest steps
    if (++steps_ % kStepsPerCheckpoint == 0) job_.checkpoint();
  }

 private:
  Job& job_;
  Index steps_ = 0;
};

}  // namespace linregc
