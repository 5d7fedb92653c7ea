// Small regressions side by side, one in each lane of a vector, all in double-double.
//
// Every array here holds `lanes` adjacent doubles for each of its entries.
#pragma once

#include "kernels/dispatch.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

// What the regressions have in common. Column j of [X, y] is read as x * scale[j] - shift[j].
struct SmallFitProblem {
  Index features;
  Index columns;  // features and targets
  bool fit_intercept;
  bool weighted;
  bool has_frequencies;  // a row then counts as many times as its weight
  bool has_low_parts;    // a row then has, after its columns, what float64 left out of each
  double weight_scale;
  const double* scale;
  const double* epsilon;
  const double* penalty;  // null without ridge

  // Where each part lies in a record of sums. First come the weighted products, each a high part
  // and then a low one: those of [1, X] as a lower triangle, and then each target's with [1, X] and
  // with itself.
  Index row_count_at;
  Index magnitudes_at;  // for each column, the sum of absolute values, which cannot underflow
  Index rounded_at;     // for each feature, how many values are not exact whole numbers
  Index record_size;
};

struct SmallFitKernels {
  Index lanes;

  // Each row is a weight and then the columns. Sets out[i * step] to the record `start` plus rows 0
  // to i; a step of 0 keeps only the last. Skips rows that are not finite or whose weight is not
  // positive, and returns whether any had a weight other than 0. `work` is as large as two records.
  bool (*add_rows)(const SmallFitProblem& problem, const double* shift, const double* rows,
                   Index count, const double* start, double* out, Index step, double* work);

  // Solves the sum of two records, or of one if `b` is null. For each target it writes the
  // coefficients, the intercept, the standard errors of those, R^2 and sigma. Returns a bit for
  // each lane that is clearly of full rank and accurate; the other lanes' results mean nothing.
  unsigned (*solve)(const SmallFitProblem& problem, const double* shift, const double* a,
                    const double* b, double* results, double* work);
};

}  // namespace linregc::kernels
