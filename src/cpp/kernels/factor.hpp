// The steps of a Cholesky factorisation, and of solving with it.
//
// High and low parts lie in separate arrays, and in float64 there are no low ones. Rows are padded
// with at least eight zeros, since most kernels run on to the end of a vector.
#pragma once

#include "kernels/panel.hpp"

namespace linregc::kernels {

struct FactorRows {
  const double* hi;
  const double* lo;
  Index stride;
};

// Sums over a vector v, of (v * norm)^2 and of |v| * rounding.
struct WeightedSums {
  double squares;
  double absolute;
};

struct FactorKernels {
  // out[j] += the sum over i < count of rows[i][column] * rows[i][j], for j < size.
  void (*add_rows)(const FactorRows& rows, Index count, Index column, Index size, Columns out);
  // out = in * multiplier
  void (*scale)(Columns in, DD multiplier, Index size, Columns out);
  // out -= the squares of `in`
  void (*subtract_squares)(Columns in, Index size, Columns out);

  WeightedSums (*weighted_sums)(const double* v, const double* norm, const double* rounding,
                                Index size);
  // The largest of a[j] * b[j], or 0.
  double (*largest_product)(const double* a, const double* b, Index size);

  // x = L^-1 x and x = L^-T x, in double-double. Row k of `rows` holds 1 / L[k][k] on the diagonal,
  // and then the rest of column k of L. `work` is for 2 * (size + 8) numbers.
  void (*forward)(const FactorRows& rows, Index size, DD* x, double* work);
  void (*backward)(const FactorRows& rows, Index size, DD* x, double* work);

  // next += M^T M v, where M is the high parts of one triangle of `rows`, with the reciprocal of
  // their diagonal if it is the upper. Returns |M v|^2.
  double (*power_step)(const FactorRows& rows, Index size, bool upper, const double* v,
                       double* next);
};

}  // namespace linregc::kernels
