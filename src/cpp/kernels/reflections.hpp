// The steps of Householder's reduction of a symmetric matrix to tridiagonal form.
//
// Rows and vectors are padded with zeros to a multiple of kReflectionPadding numbers.
#pragma once

#include "kernels/dispatch.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

constexpr Index kReflectionPadding = 8;

// Both take the first `size` rows of a lower triangle, `stride` apart.
struct ReflectionKernels {
  // A -= v w^T + w v^T, and then out += A u, in one pass over A. Entries of A above the diagonal
  // are zeros, and stay so.
  void (*update_and_multiply)(double* A, Index stride, Index size, const double* v, const double* w,
                              const double* u, double* out);
  // x -= (u . x) u for each row u, from the last to the first or else `upwards` from the first.
  void (*reflect)(const double* reflectors, Index stride, Index size, bool upwards, double* x);
};

}  // namespace linregc::kernels
