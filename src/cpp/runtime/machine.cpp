#include "runtime/machine.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>
#include <thread>

#include "linregc/common.hpp"
#include "runtime/checks.hpp"

#ifdef _WIN32
#define NOMINMAX
#include <windows.h>
#else
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace linregc {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

std::atomic<int> thread_limit{0};

// The first number in a file over the second, if it has two. No file, "max" and -1 mean no limit.
double read_limit(const std::string& path) {
  std::ifstream file(path);
  double amount = 0;
  double period = 0;
  if (!(file >> amount) || amount <= 0) return kUnlimited;
  return file >> period ? amount / period : amount;
}

// The tightest limit in a cgroup v2 file of this process's group and the groups above it.
double cgroup_limit(const char* file) {
  std::ifstream groups("/proc/self/cgroup");
  std::string group;
  for (std::string line; std::getline(groups, line);) {
    if (line.rfind("0::/", 0) == 0) group = line.substr(3);
  }
  double limit = read_limit(std::string("/sys/fs/cgroup/") + file);
  for (; !group.empty(); group.erase(group.rfind('/'))) {
    limit = std::min(limit, read_limit("/sys/fs/cgroup" + group + '/' + file));
  }
  return limit;
}

double cpu_quota() {
  const double v1 = read_limit("/sys/fs/cgroup/cpu/cpu.cfs_quota_us");
  if (v1 == kUnlimited) return cgroup_limit("cpu.max");
  return v1 / read_limit("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
}

int usable_cpus() {
  // Not a guarded static: a fork during its first use would leave the child waiting on the guard.
  static std::atomic<double> quota{0};
  if (quota == 0) quota = std::max(1.0, std::ceil(cpu_quota()));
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
  return std::min({physical, cgroup_limit("memory.max"),
                   read_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes")});
#endif
}

}  // namespace

int default_threads() {
  const int limit = thread_limit;
  return limit > 0 ? limit : unlimited_threads();
}

void set_thread_limit(int threads) { thread_limit = threads == unlimited_threads() ? 0 : threads; }

void require_memory(double bytes, const char* purpose) {
  if (bytes < 64e6) return;  // not worth reading files for
  const double usable = usable_memory();
  if (bytes <= usable) return;
  throw OutOfMemory(std::string(purpose) + " would need " + format_number(bytes / 1e9, 3) +
                    " GB of memory, and there are " + format_number(usable / 1e9, 3) + " GB");
}

LargeBuffer::LargeBuffer(double bytes, const char* purpose) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  require_memory(bytes, purpose);
  const auto size = static_cast<std::size_t>(bytes);
  const std::size_t alignment = size >= kHugePage ? kHugePage : 64;
  std::size_t space = size + alignment;
  storage_.reset(new char[space]);  // NOLINT(modernize-make-unique): not zeroed
  data_ = storage_.get();
  std::align(alignment, size, data_, space);
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(data_, size, MADV_HUGEPAGE);
#endif
}

}  // namespace linregc
