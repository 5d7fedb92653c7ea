// A matrix-vector product straight from the caller's array.
#pragma once

#include "kernels/dispatch.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

struct PredictKernels {
  // out[i] += X[row + i] . coef, for i < count. Each row's products are added left to right without
  // fusing, so every CPU and every layout gives what a plain loop gives.
  void (*add_products)(const MatrixView& X, Index row, Index count, const double* coef,
                       double* out);
  // Returns whether all the sums are finite; they are not if their rows hold a NaN or an infinity.
  bool (*add_intercept)(double intercept, Index count, double* out);
};

}  // namespace linregc::kernels
