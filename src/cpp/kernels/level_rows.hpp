// The rows of a slab against a table that has a row for each level of a factor.
#pragma once

#include "kernels/slab.hpp"

namespace linregc::kernels {

// Row i of the slab goes with the `width` numbers at table + (level[i] - first_level) * width.
struct LevelTable {
  const std::int32_t* level;
  Index first_level;
  Index width;  // whole groups of columns, for a kernel
  double* table;
};

struct LevelRowKernels {
  // Adds each row, times its weight, to its level's. Adds each column's weighted squares too.
  void (*add)(const double* slab, Index rows, const double* weights, const LevelTable& sums,
              double* squares);
  // Subtracts its level's row from each.
  void (*subtract)(double* slab, Index rows, const LevelTable& effects);
};

}  // namespace linregc::kernels
