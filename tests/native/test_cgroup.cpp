// Reads the limits from made-up /proc and /sys trees.
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>

#include "check.h"
#include "runtime/cgroup.hpp"

namespace {

struct Limits {
  double cpus;
  double bytes;
};

// `groups` is /proc/self/cgroup, and `files` are under /sys/fs/cgroup.
Limits limits_of(const std::string& groups, const std::map<std::string, std::string>& files) {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / ("linregc-" + std::to_string(getpid()));
  const auto write = [](const fs::path& path, const std::string& text) {
    fs::create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  const Limits limits{linregc::cgroup_cpus(root), linregc::cgroup_bytes(root)};
  fs::remove_all(root);
  return limits;
}

void v1_limits_come_from_the_group_and_those_above_it() {
  const Limits limits =
      limits_of("5:cpuset:/other\n4:memory:/slurm/job/step\n3:cpuacct,cpu:/slice/unit\n0::/",
                {{"memory/memory.limit_in_bytes", "9223372036854771712"},
                 {"memory/slurm/job/memory.limit_in_bytes", "2000"},
                 {"memory/slurm/job/step/memory.limit_in_bytes", "3000"},
                 {"cpu/cpu.cfs_quota_us", "-1"},
                 {"cpu/other/cpu.cfs_quota_us", "1000"},
                 {"cpu/other/cpu.cfs_period_us", "1000"},
                 {"cpu/slice/unit/cpu.cfs_quota_us", "125000"},
                 {"cpu/slice/unit/cpu.cfs_period_us", "50000"}});
  CHECK(limits.cpus == 2.5 && limits.bytes == 2000);
}

void a_container_finds_its_limits_at_the_mount_point() {
  const Limits limits = limits_of("4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc",
                                  {{"memory/memory.limit_in_bytes", "4000"},
                                   {"cpu/cpu.cfs_quota_us", "300000"},
                                   {"cpu/cpu.cfs_period_us", "100000"}});
  CHECK(limits.cpus == 3 && limits.bytes == 4000);
}

void v2_limits_come_from_the_group_and_those_above_it() {
  const Limits limits =
      limits_of("1:name=systemd:/other\n0::/slice/a:b", {{"slice/cpu.max", "150000 100000"},
                                                         {"slice/memory.max", "max"},
                                                         {"slice/a:b/cpu.max", "max 100000"},
                                                         {"slice/a:b/memory.max", "5000"}});
  CHECK(limits.cpus == 1.5 && limits.bytes == 5000);
}

void without_groups_there_is_no_limit() {
  const Limits limits = limits_of("", {});
  CHECK(std::isinf(limits.cpus) && std::isinf(limits.bytes));
}

}  // namespace

int main() try {
  v1_limits_come_from_the_group_and_those_above_it();
  a_container_finds_its_limits_at_the_mount_point();
  v2_limits_come_from_the_group_and_those_above_it();
  without_groups_there_is_no_limit();
  return report_checks();
} catch (const std::exception& error) {
  printf("uncaught: %s\n", error.what());
  return 1;
}
