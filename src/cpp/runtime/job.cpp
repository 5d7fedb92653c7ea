#include "runtime/job.hpp"

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <system_error>
#include <vector>

#include "runtime/machine.hpp"
#include "runtime/messages.hpp"

namespace linregc {
namespace {

constexpr std::chrono::milliseconds kReportInterval{50};

// What it costs to start and join a thread. With t threads a job takes cycles / t + t * this, which
// is least at t = sqrt(cycles / this).
constexpr double kThreadCycles = 100e3;

// If the C++ runtime came in by dlopen, as under Python, glibc allocates a thread's exception state
// at its first use, and ends the process if it cannot. That use must not be to throw bad_alloc.
void allocate_exception_state() { static_cast<void>(std::current_exception()); }

bool has_room_for_exception_state() {
  constexpr std::size_t kAmple = 16'384;  // it takes a page, and so may the table that points to it
  void* volatile room = std::malloc(kAmple);  // volatile, or the compiler drops the call
  const bool found = room != nullptr;
  std::free(room);
  return found;
}

// Where memory can run out, helpers start one at a time and no task runs until all have, so that
// nothing takes the room that a helper has found for its exception state. Elsewhere nobody waits.
class StartingGate {
 public:
  // For a helper. False if it found no room, and must leave the tasks to the others.
  bool pass() {
    const bool able = open_ || has_room_for_exception_state();
    if (able) allocate_exception_state();
    ++arrived_;
    while (!open_) std::this_thread::yield();
    return able;
  }

  void wait_for(std::size_t helpers) const {
    while (!open_ && arrived_ < helpers) std::this_thread::yield();
  }
  void open() { open_ = true; }

 private:
  std::atomic<bool> open_{std::isinf(address_space_limit())};
  std::atomic<std::size_t> arrived_{0};
};

}  // namespace

Job::Job(const RunOptions& options) : options_(options) {
  require_option(options.threads >= 0, "threads", options.threads, "at least 1");
  allocate_exception_state();
}

int Job::threads_for(Index tasks, double cycles) const {
  const double useful = std::min(static_cast<double>(tasks), std::sqrt(cycles / kThreadCycles));
  if (useful < 2 || in_parallel_) return 1;
  const int allowed = options_.threads > 0 ? options_.threads : default_threads();
  return static_cast<int>(std::min<double>(useful, allowed));
}

void Job::run_on_threads(int threads, Index tasks, const std::function<void(Index)>& body) {
  std::atomic<Index> next{0};
  std::mutex mutex;
  std::condition_variable helper_ended;
  std::atomic<std::size_t> ended{0};
  std::exception_ptr error;

  // The first exception stops the other threads at their next checkpoint.
  const auto guarded = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      const std::scoped_lock lock(mutex);
      if (!error) error = std::current_exception();
      stopped_ = true;
    }
  };
  const auto take_tasks = [&] {
    for (Index task = next++; task < tasks && !stopped_; task = next++) body(task);
  };
  StartingGate gate;
  const auto help = [&] {
    if (gate.pass()) guarded(take_tasks);
    const std::scoped_lock lock(mutex);
    ++ended;
    helper_ended.notify_one();
  };

  std::vector<std::thread> helpers;
  helpers.reserve(threads - 1);
  in_parallel_ = true;
  guarded([&] {
    try {
      for (int i = 1; i < threads; ++i) {
        helpers.emplace_back(help);
        gate.wait_for(helpers.size());
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
    }
  });
  gate.open();
  guarded(take_tasks);
  // The others are seldom far behind, and waking from a sleep takes longer than that.
  const Clock::time_point soon = Clock::now() + std::chrono::microseconds(100);
  while (ended < helpers.size() && Clock::now() < soon) std::this_thread::yield();
  const auto all_ended = [&] {
    std::unique_lock lock(mutex);
    return helper_ended.wait_for(lock, kReportInterval, [&] { return ended == helpers.size(); });
  };
  while (!all_ended()) guarded([&] { checkpoint(); });
  for (std::thread& helper : helpers) helper.join();
  in_parallel_ = false;
  if (error) std::rethrow_exception(error);
}

void Job::checkpoint() {
  if (stopped_) throw Cancelled();
  if (!options_.progress || std::this_thread::get_id() != caller_) return;
  if (Clock::now() - last_report_ < kReportInterval) return;
  if (steps_total_ > 0) {
    report(steps_done_, steps_total_);
  } else {
    report(rows_done_, rows_total_);
  }
}

void Job::set_steps(Index done, Index total) {
  steps_done_.store(done, std::memory_order_relaxed);
  steps_total_.store(total, std::memory_order_relaxed);
}

void Job::finish() {
  const Index total = std::max<Index>(1, steps_total_ > 0 ? steps_total_ : rows_total_);
  if (options_.progress && !options_.progress(total, total)) throw Cancelled();
}

void Job::report(Index done, Index total) {
  total = std::max<Index>(total, 1);
  if (!options_.progress(std::min(done, total - 1), total)) throw Cancelled();
  last_report_ = Clock::now();
}

}  // namespace linregc
