// A matrix-vector product straight from the caller's array.
#pragma once

#include "kernels/dispatch.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

struct PredictKernels {
  // out[i] = X[row + i] . coef + intercept, for i < count. Each row's products are summed left to
  // right without fusing, so every CPU and every layout gives what a plain loop gives. Returns
  // whether all are finite; they are not if the rows hold a NaN or an infinity.
  bool (*scores)(const MatrixView& X, Index row, Index count, const double* coef, double intercept,
                 double* out);
};

}  // namespace linregc::kernels
