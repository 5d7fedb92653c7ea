#include "runtime/job.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <mutex>

#include "runtime/messages.hpp"
#include "runtime/parallel_time.hpp"
#include "runtime/team.hpp"

namespace linregc {
namespace {

constexpr std::chrono::milliseconds kReportInterval{50};

// What it costs to start and join a thread. With t threads a job takes cycles / t + t * this, which
// is least at t = sqrt(cycles / this).
constexpr double kThreadCycles = 100e3;
// The same for handing work to a thread that has started already.
constexpr double kHandOverCycles = 15e3;

}  // namespace

Job::Job(const RunOptions& options) : options_(options) {
  require_option(options.threads >= 0, "threads", options.threads, "at least 1");
  allocate_exception_state();
}

Job::~Job() = default;

// A job of many short loops starts its threads once, when its work so far would have repaid them.
double Job::useful_threads(Index tasks, double cycles) const {
  return std::min({static_cast<double>(tasks), std::sqrt((cycles_done_ + cycles) / kThreadCycles),
                   std::sqrt(cycles / kHandOverCycles)});
}

int Job::threads_for(Index tasks, double cycles) const {
  if (in_parallel_) return 1;
  const double useful = useful_threads(tasks, cycles);
  if (useful < 2) return 1;
  const int allowed = options_.threads > 0 ? options_.threads : default_threads();
  return static_cast<int>(std::min<double>(useful, allowed));
}

void Job::run_on_threads(Index tasks, double cycles, const std::function<void(Index)>& body) {
  const int threads = threads_for(tasks, cycles);
  std::atomic<Index> next{0};
  std::mutex mutex;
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
  const std::function<void()> take_tasks = [&] {
    guarded([&] {
      for (Index task = next++; task < tasks && !stopped_; task = next++) body(task);
    });
  };

  const Clock::time_point start = Clock::now();
  if (!team_) team_ = std::make_unique<Team>();
  team_->grow(threads - 1);
  in_parallel_ = true;
  team_->open(threads - 1, take_tasks);
  take_tasks();
  while (!team_->close(kReportInterval)) guarded([&] { checkpoint(); });
  in_parallel_ = false;
  const auto spent = std::chrono::duration_cast<std::chrono::nanoseconds>(Clock::now() - start);
  parallel_time::nanoseconds += spent.count();
  parallel_time::nanoseconds_over_threads += spent.count() / threads;
  cycles_done_ += cycles;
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
