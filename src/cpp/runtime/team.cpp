#include "runtime/team.hpp"

#include <cmath>
#include <cstdlib>
#include <exception>
#include <system_error>

#include "runtime/machine.hpp"

#if defined(__linux__) && !defined(__ANDROID__)
#define LINREGC_HAS_THREAD_AFFINITY
#include <pthread.h>
#include <sched.h>
#endif

namespace linregc {
namespace {

bool has_room_for_exception_state() {
  constexpr std::size_t kAmple = 16'384;  // it takes a page, and so may the table that points to it
  void* volatile room = std::malloc(kAmple);  // volatile, or the compiler drops the call
  const bool found = room != nullptr;
  std::free(room);
  return found;
}

// Linux often queues a new thread behind its busy parent, where it waits for milliseconds while
// another CPU is idle. Barring it from this CPU for an instant moves it at once.
void move_off_this_cpu([[maybe_unused]] std::thread& helper) {
#ifdef LINREGC_HAS_THREAD_AFFINITY
  cpu_set_t allowed;
  const int cpu = sched_getcpu();
  if (cpu < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(static_cast<std::size_t>(cpu), &others);
  if (pthread_setaffinity_np(helper.native_handle(), sizeof others, &others) == 0)
    pthread_setaffinity_np(helper.native_handle(), sizeof allowed, &allowed);
#endif
}

// Most waits are shorter than it takes to wake from a sleep.
template <class Condition>
void spin_briefly_until(const Condition& holds) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point soon = Clock::now() + std::chrono::microseconds(500);
  while (!holds() && Clock::now() < soon) std::this_thread::yield();
}

}  // namespace

void allocate_exception_state() { static_cast<void>(std::current_exception()); }

Team::~Team() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  opened_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

// Where memory can run out, helpers start one at a time and before any work, so that nothing takes
// the room that a helper has found for its exception state.
// Only such a helper can end early, and one that has ended must not be moved.
void Team::grow(int helpers) {
  const auto wanted = static_cast<std::size_t>(helpers);
  if (helpers_.size() >= wanted) return;
  const bool has_memory_limit = !std::isinf(address_space_limit());
  helpers_.reserve(wanted);
  try {
    while (helpers_.size() < wanted) {
      helpers_.emplace_back([this, has_memory_limit] { help(has_memory_limit); });
      if (!has_memory_limit) move_off_this_cpu(helpers_.back());
      while (has_memory_limit && started_ < helpers_.size()) std::this_thread::yield();
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
  }
}

void Team::open(int helpers, const std::function<void()>& work) {
  {
    const std::scoped_lock lock(mutex_);
    work_ = &work;
    openings_ = helpers;
  }
  opened_.notify_all();
}

bool Team::close(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  openings_ = 0;
  lock.unlock();
  const auto all_ended = [this] { return busy_ == 0; };
  spin_briefly_until(all_ended);
  if (all_ended()) return true;
  lock.lock();
  return ended_.wait_for(lock, timeout, all_ended);
}

void Team::help(bool has_memory_limit) {
  const bool can_throw = !has_memory_limit || has_room_for_exception_state();
  if (can_throw) allocate_exception_state();
  ++started_;
  if (!can_throw) return;
  const auto is_called = [this] { return openings_ > 0 || stopping_; };
  while (true) {
    spin_briefly_until(is_called);
    std::unique_lock lock(mutex_);
    opened_.wait(lock, is_called);
    if (stopping_) return;
    --openings_;
    ++busy_;
    const std::function<void()>& work = *work_;
    lock.unlock();
    work();
    lock.lock();
    openings_ = 0;  // whoever returns has found nothing left to do
    --busy_;
    ended_.notify_one();
  }
}

}  // namespace linregc
