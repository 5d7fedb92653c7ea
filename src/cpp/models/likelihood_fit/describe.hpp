// From the end of Newton's method to the fit that a caller sees.
#pragma once

#include "data/levels.hpp"
#include "equations/null_space.hpp"
#include "inference/sandwich.hpp"
#include "likelihood/objective.hpp"
#include "linregc/likelihood.hpp"

namespace linregc {

// What least squares makes of the columns, which a fit without a penalty needs.
struct ColumnRank {
  // `data` is null if the rows are elsewhere. In float64 it is of use only if it is_settled().
  ColumnRank(Moments of_columns, const Dataset* data, bool fit_intercept, Job& job,
             Precision precision = Precision::double_double);
  ColumnRank(const ColumnRank&) = delete;
  ColumnRank& operator=(const ColumnRank&) = delete;
  ~ColumnRank() = default;

  // Float64 can show only that the columns that vary are far from dependent.
  [[nodiscard]] bool is_settled() const {
    return equations.precision == Precision::double_double ||
           (equations.varying_dependents() == 0 && equations.error <= kMaxFactorError);
  }

  Moments moments;
  NormalEquations equations;
  NullSpace null_space;
};

// `rank` is null with a penalty.
void add_coefficients(const Objective& objective, const Parameters& coef, const ColumnRank* rank,
                      const std::vector<int>& excess, LikelihoodFit& fit, Job& job);
// The same for coefficients as exact_rows() gives them, whose predictor is in units of 2^exponent.
void add_exact_coefficients(const Objective& objective, const Matrix<DD>& coef, int exponent,
                            const ColumnRank* rank, const std::vector<int>& excess,
                            LikelihoodFit& fit, Job& job);

// The end of a fit without a penalty.
struct FittedLikelihood {
  Objective& objective;
  const Parameters& coef;
  const ColumnRank& rank;
  const Dataset* data;  // null if the rows are elsewhere
  double noise = 1;     // the root of the dispersion, in the units of the objective's weights
  int exponent = 0;     // of the predictor's unit
  const RowsElsewhere* elsewhere = nullptr;  // for clusters, in place of `data`
};

// Also finds the columns that separate.
void add_likelihood_errors(const FittedLikelihood& fitted, const ErrorOptions& options,
                           const Counts& counts, LikelihoodFit& fit, Job& job);

}  // namespace linregc
