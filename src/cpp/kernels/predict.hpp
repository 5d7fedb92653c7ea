// Float64 products with the caller's rows. Every CPU rounds predictions alike, so that a saved fit
// gives the same anywhere.
#pragma once

#include "kernels/dispatch.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

// A product reads whole tiles, so it reads up to 7 rows of A and 23 columns of B that it does not
// use.
constexpr Index kProductRows = 8;
constexpr Index kProductColumns = 24;

struct Product {
  const double* a;
  Index a_row_step;
  Index a_col_step;
  const double* b;
  Index b_row_step;
  Index rows;
  Index depth;
  Index cols;
};

struct PredictKernels {
  // out[i] += X[row + i] . coef, for i < count. Each row's products are added left to right without
  // fusing, so every CPU and every layout gives what a plain loop gives.
  void (*add_products)(const MatrixView& X, Index row, Index count, const double* coef,
                       double* out);
  // The same for columns that lie apart.
  void (*add_columns)(const double* const* columns, Index cols, Index count, const double* coef,
                      double* out);
  // Returns whether all the sums are finite; they are not if their rows hold a NaN or an infinity.
  bool (*add_intercept)(double intercept, Index count, double* out);
  // out[j] += the sum of multipliers[i] * (X[row + i][j] - shift[j]), for i < count, in any order.
  void (*add_transposed)(const MatrixView& X, Index row, Index count, const double* shift,
                         const double* multipliers, double* out);
  // out = A B, each entry summed in the same way.
  void (*multiply)(const Product& product, double* out, Index out_row_step);
};

}  // namespace linregc::kernels
