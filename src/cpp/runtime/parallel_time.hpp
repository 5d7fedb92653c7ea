// How long this process has spent in work that threads share. The benchmarks read it, to find the
// part of a fit that more cores would not speed up.
#pragma once

#include <atomic>
#include <cstdint>

namespace linregc::parallel_time {

inline std::atomic<std::int64_t> nanoseconds{0};
// The same, with each stretch divided by the threads that shared it.
inline std::atomic<std::int64_t> nanoseconds_over_threads{0};

}  // namespace linregc::parallel_time
