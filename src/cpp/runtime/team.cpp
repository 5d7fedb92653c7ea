#include "runtime/team.hpp"

#include <cmath>
#include <cstdlib>
#include <exception>
#include <system_error>

#include "runtime/machine.hpp"

namespace linregc {
namespace {

bool has_room_for_exception_state() {
  constexpr std::size_t kAmple = 16'384;  // it takes a page, and so may the table that points to it
  void* volatile room = std::malloc(kAmple);  // volatile, or the compiler drops the call
  const bool found = room != nullptr;
  std::free(room);
  return found;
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
    dismissed_ = true;
  }
  opened_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

// Where memory can run out, helpers start one at a time and before any work, so that nothing takes
// the room that a helper has found for its exception state.
void Team::grow(int helpers) {
  const auto wanted = static_cast<std::size_t>(helpers);
  if (helpers_.size() >= wanted) return;
  const bool is_short_of_room = !std::isinf(address_space_limit());
  helpers_.reserve(wanted);
  try {
    while (helpers_.size() < wanted) {
      helpers_.emplace_back([this, is_short_of_room] { help(is_short_of_room); });
      while (is_short_of_room && started_ < helpers_.size()) std::this_thread::yield();
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
  }
}

void Team::open(int helpers, const std::function<void()>& work) {
  {
    const std::scoped_lock lock(mutex_);
    work_ = &work;
    seats_ = helpers;
  }
  opened_.notify_all();
}

bool Team::close(std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  seats_ = 0;
  lock.unlock();
  const auto all_ended = [this] { return busy_ == 0; };
  spin_briefly_until(all_ended);
  if (all_ended()) return true;
  lock.lock();
  return ended_.wait_for(lock, patience, all_ended);
}

void Team::help(bool is_short_of_room) {
  const bool able = !is_short_of_room || has_room_for_exception_state();
  if (able) allocate_exception_state();
  ++started_;
  const auto is_called = [this] { return seats_ > 0 || dismissed_; };
  while (able) {
    spin_briefly_until(is_called);
    std::unique_lock lock(mutex_);
    opened_.wait(lock, is_called);
    if (dismissed_) return;
    --seats_;
    ++busy_;
    const std::function<void()>& work = *work_;
    lock.unlock();
    work();
    lock.lock();
    seats_ = 0;  // whoever returns has found nothing left to do
    --busy_;
    ended_.notify_one();
  }
}

}  // namespace linregc
