// The limits that Linux control groups, v1 or v2, put on this process.
#pragma once

#include <limits>
#include <string>

namespace linregc {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// Each is the tightest limit of the process's group and the groups above it, or infinity. /proc and
// /sys are looked for under `root`.
double cgroup_cpus(const std::string& root = "");
double cgroup_bytes(const std::string& root = "");

}  // namespace linregc
