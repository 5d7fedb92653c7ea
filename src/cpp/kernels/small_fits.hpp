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

// Where rows lose weight with age, a decayed record is three records long. The first is an ordinary
// one, whose weights have been multiplied by the decays. The second has the products of [1, X] with
// the decays squared, and then the sums of the decays and of their squares, each in two parts. The
// third has those products with the decays cubed.
constexpr Index kRecordsInDecayed = 3;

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

  // Makes the record at `sums` a decayed one, with decays of 1.
  void (*start_decay)(const SmallFitProblem& problem, double* sums);

  // Sets `out` to the decayed record `older`, its decays multiplied by `factor`, plus `newer`. It
  // may be either of them. The factor is a high part and a low one.
  void (*decay_and_add)(const SmallFitProblem& problem, const double* older, const double* factor,
                        const double* newer, double* out);

  // As `solve`, for one decayed record, with the errors of decayed_sums.hpp. `freedom` gets their
  // degrees of freedom. `scratch` is as large as a decayed record.
  unsigned (*solve_decayed)(const SmallFitProblem& problem, const double* shift, const double* sums,
                            double* results, double* freedom, double* work, double* scratch);
};

}  // namespace linregc::kernels
