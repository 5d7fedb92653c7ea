// SplitMix64: a generator short enough to restate in any language, and the same on every platform.
#pragma once

#include <cstdint>

#include "linregc/common.hpp"

namespace linregc {

class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  // In [0, 1), from the top 53 bits of the next output.
  double uniform() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return static_cast<double>(static_cast<Index>((z ^ (z >> 31)) >> 11)) * 0x1p-53;
  }

  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

 private:
  std::uint64_t state_;
};

}  // namespace linregc
