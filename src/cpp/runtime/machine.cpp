#include "runtime/machine.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <string>
#include <thread>

#include "linregc/common.hpp"
#include "runtime/cgroup.hpp"
#include "runtime/messages.hpp"

#ifdef _WIN32
#ifndef NOMINMAX  // MinGW's standard library defines it
#define NOMINMAX
#endif
#include <windows.h>
#else
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#endif

namespace linregc {
namespace {

constexpr std::size_t kCacheLine = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

std::atomic<int> thread_limit{0};

int usable_cpus() {
  // Not a guarded static: a fork during its first use would leave the child waiting on the guard.
  static std::atomic<double> quota{0};
  if (quota == 0) quota = std::max(1.0, std::ceil(cgroup_cpus()));
  double cpus = 0;
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) == 0) cpus = CPU_COUNT(&set);
#endif
  if (cpus == 0) cpus = std::max(1U, std::thread::hardware_concurrency());
  return static_cast<int>(std::min<double>(cpus, quota));
}

int unlimited_threads() {
  for (const char* name : {"LINREGC_NUM_THREADS", "OMP_NUM_THREADS"}) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): we never change the environment
    const char* text = std::getenv(name);
    const long count = text == nullptr ? 0 : std::strtol(text, nullptr, 10);
    if (count > 0) return static_cast<int>(std::min<long>(count, std::numeric_limits<int>::max()));
  }
  return usable_cpus();
}

double usable_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{sizeof(MEMORYSTATUSEX)};
  return GlobalMemoryStatusEx(&status) ? static_cast<double>(status.ullTotalPhys) : kUnlimited;
#else
  const double physical =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  return std::min({physical, cgroup_bytes(), address_space_limit()});
#endif
}

}  // namespace

int default_threads() {
  const int limit = thread_limit;
  return limit > 0 ? limit : unlimited_threads();
}

void set_thread_limit(int threads) { thread_limit = threads == unlimited_threads() ? 0 : threads; }

double address_space_limit() {
  double bytes = kUnlimited;
#ifndef _WIN32
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
#endif
  return bytes;
}

void require_memory(double bytes, const char* purpose) {
  // Finding the limits means reading files, which a smaller allocation is not worth.
  constexpr double kMinBytesToCheck = 64e6;
  if (bytes < kMinBytesToCheck) return;
  const double usable = usable_memory();
  if (bytes <= usable) return;
  throw OutOfMemory(std::string(purpose) + " would need " + format_number(bytes / 1e9, 3) +
                    " GB of memory, and there are " + format_number(usable / 1e9, 3) + " GB");
}

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr)
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

void* allocate_zeros(std::size_t count, std::size_t size) {
  // Without huge pages, reading a fresh page and then writing to it would fault twice.
  constexpr std::size_t kMaxBytesToClear = 2 * kHugePage;
  if (count > (SIZE_MAX / size) - (2 * kCacheLine)) throw std::bad_alloc();
  const std::size_t bytes = count * size;
  std::size_t space = bytes + kCacheLine + sizeof(void*);
  void* const block = bytes <= kMaxBytesToClear ? std::malloc(space) : std::calloc(space, 1);
  if (block == nullptr) throw std::bad_alloc();
  void* memory = static_cast<char*>(block) + sizeof(void*);
  std::align(kCacheLine, bytes, memory, space);
  static_cast<void**>(memory)[-1] = block;  // for FreeZeros
  if (bytes <= kMaxBytesToClear) std::memset(memory, 0, bytes);
  prefer_huge_pages(memory, bytes);
  return memory;
}

void FreeZeros::operator()(void* memory) const { std::free(static_cast<void**>(memory)[-1]); }

LargeBuffer::LargeBuffer(double bytes, const char* purpose) {
  require_memory(bytes, purpose);
  const auto size = static_cast<std::size_t>(bytes);
  const std::size_t alignment = size >= kHugePage ? kHugePage : kCacheLine;
  std::size_t space = size + alignment;
  storage_.reset(new char[space]);  // NOLINT(modernize-make-unique): not zeroed
  data_ = storage_.get();
  std::align(alignment, size, data_, space);
  prefer_huge_pages(data_, size);
}

}  // namespace linregc
