// The threads that help one job. They wait between its parallel loops, and end with it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace linregc {

// If the C++ runtime came in by dlopen, as under Python, glibc allocates a thread's exception state
// at its first use, and ends the process if it cannot. That use must not be to throw bad_alloc.
void allocate_exception_state();

class Team {
 public:
  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  // Starts helpers until there are so many, or the system refuses.
  void grow(int helpers);
  // Lets up to `helpers` of them each call `work`, which must not throw.
  void open(int helpers, const std::function<void()>& work);
  // Lets no more begin, and waits for those that have. False if they take longer than `timeout`.
  bool close(std::chrono::milliseconds timeout);

 private:
  void help(bool has_memory_limit);

  std::vector<std::thread> helpers_;
  std::mutex mutex_;
  std::condition_variable opened_;
  std::condition_variable ended_;
  const std::function<void()>* work_ = nullptr;
  std::atomic<int> openings_{0};  // how many more helpers may begin the current work
  std::atomic<int> busy_{0};
  std::atomic<std::size_t> started_{0};
  std::atomic<bool> stopping_{false};
};

}  // namespace linregc
