#include "runtime/cgroup.hpp"

#include <algorithm>
#include <fstream>

namespace linregc {
namespace {

// The first number in a file over the second, if it has two. No file, "max" and -1 mean no limit.
double read_limit(const std::string& path) {
  std::ifstream file(path);
  double amount = 0;
  double period = 0;
  if (!(file >> amount) || amount <= 0) return kUnlimited;
  return file >> period ? amount / period : amount;
}

// This process's path in the hierarchy of a v1 controller, or in that of v2 if `controller` is "".
std::string own_group(const std::string& root, const std::string& controller) {
  const std::string wanted = ',' + controller + ',';
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // such as 4:cpu,cpuacct:/slurm/job_7
    const std::size_t first = line.find(':') + 1;
    const std::size_t last = line.find(":/", first);
    if (last == std::string::npos) continue;
    const std::string controllers = ',' + line.substr(first, last - first) + ',';
    if (controllers.find(wanted) != std::string::npos) return line.substr(last + 1);
  }
  return "";
}

// The least limit_in(folder) from the process's group up to the mount point, which is where a
// container sees its own group.
template <class Limit>
double tightest(const std::string& root, const std::string& controller, const Limit& limit_in) {
  const std::string mount = root + "/sys/fs/cgroup/" + controller;
  double limit = limit_in(mount);
  for (std::string group = own_group(root, controller); !group.empty();
       group.erase(group.rfind('/'))) {
    limit = std::min(limit, limit_in(mount + group));
  }
  return limit;
}

}  // namespace

double cgroup_cpus(const std::string& root) {
  const auto v1 = [](const std::string& folder) {
    const double quota = read_limit(folder + "/cpu.cfs_quota_us");
    return quota == kUnlimited ? quota : quota / read_limit(folder + "/cpu.cfs_period_us");
  };
  const auto v2 = [](const std::string& folder) { return read_limit(folder + "/cpu.max"); };
  return std::min(tightest(root, "cpu", v1), tightest(root, "", v2));
}

double cgroup_bytes(const std::string& root) {
  const auto v1 = [](const std::string& folder) {
    return read_limit(folder + "/memory.limit_in_bytes");
  };
  const auto v2 = [](const std::string& folder) { return read_limit(folder + "/memory.max"); };
  return std::min(tightest(root, "memory", v1), tightest(root, "", v2));
}

}  // namespace linregc
