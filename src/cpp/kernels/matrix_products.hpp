// Products of a block of X with a few vectors, read where the block lies. Whether X is stored by
// rows or by columns, one of the two products is a set of dots and the other of combinations.
#pragma once

#include "kernels/dispatch.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

// The fewest numbers in each of the vectors: as many as the widest register holds.
constexpr Index kMinVectorLength = 8;

// Contiguous vectors of float64 or float32, each `stride` numbers after the last.
struct Vectors {
  const void* data;
  Dtype dtype;
  Index count;
  Index length;
  Index stride;
  Index ahead;  // the bytes from each number to the one that will be wanted next, or 0
};

// `count` rows of float64, `stride` apart.
struct Multipliers {
  const double* data;
  Index count;
  Index stride;
};

struct MatrixProductKernels {
  // out[c][i] += vector i . multipliers c
  void (*add_dots)(const Vectors& vectors, const Multipliers& multipliers, double* out,
                   Index out_stride);
  // out[c] += the sum over i of multipliers[c][i] * vector i
  void (*add_combinations)(const Vectors& vectors, const Multipliers& multipliers, double* out,
                           Index out_stride);
  // out[i] = vector i * scale - shift, or its squares, with the vectors one after another.
  void (*write_in_units)(const Vectors& vectors, const double* scale, const double* shift,
                         bool squared, double* out);
};

}  // namespace linregc::kernels
