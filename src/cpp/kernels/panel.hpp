// A panel holds one block of rows in cache, column after column, as float64. Whatever the layout
// and type of the data, it is packed into a panel once, and the other kernels read only that.
#pragma once

#include "kernels/dispatch.hpp"
#include "kernels/twofold.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

constexpr Index kBlockRows = 256;
// The distance between a panel's columns: not a power of two, so that they spread over cache sets.
constexpr Index kColumnStride = kBlockRows + 8;
// Kernels work on whole groups of this many rows. The rows that fill the last group hold zeros.
constexpr Index kRowGroup = 8;

// Columns of a panel in double-double. `lo` is null where all low parts are zero.
struct Columns {
  double* hi;
  double* lo;
};

struct PanelKernels {
  // out[j][i] = (view(row + i, j) * scale[j] - shift[j]) * factor[i], for i < count and j < cols.
  // `factor` may be null. Where it is 0 the result is 0, whatever the view holds.
  void (*pack)(const MatrixView& view, Index row, Index count, Index cols, const double* scale,
               const double* shift, const double* factor, double* out);

  // Replaces each weight w by sqrt(w * scale), and returns how many were not zero. If `cofactor` is
  // given, the root is rounded down to a power of two, and root^2 * rest is w * scale exactly.
  Index (*weight_roots)(double* weights, Index count, double scale, double* cofactor);

  // The sum of the logarithms of up to kBlockRows values, less any that are 0.
  double (*sum_logs)(const double* values, Index count);

  // column -= shift * factor, for powers of two in `factor`, keeping what rounding loses in the low
  // parts, which it adds to if `has_low`. Returns whether any is not zero.
  bool (*subtract_exactly)(Columns column, Index count, double shift, const double* factor,
                           bool has_low);

  // out = in * factor, row by row, for `cols` columns.
  void (*multiply_exactly)(Columns in, Index count, Index cols, const double* factor, Columns out);

  // Also reads the spare columns after the last, and writes their norms.
  void (*norms)(const double* panel, Index count, Index cols, double* out);

  // out = the sum of coef[j] * column j, to 1e-31 of the sum of |coef[j]| * norms[j].
  void (*combine_exactly)(Columns in, Index count, Index cols, const double* norms, const DD* coef,
                          Columns out);

  // sums[j] += column j . other, in double-double throughout.
  void (*add_exact_dots)(Columns in, Index count, Index cols, Columns other, DD* sums);
};

}  // namespace linregc::kernels
