// Instrumental variables, by two-stage least squares.
#pragma once

#include <vector>

#include "linregc/least_squares.hpp"

namespace linregc {

// Each is as in LeastSquaresOptions. hc2 and hc3 take the leverages of the second stage.
struct IvOptions : RunOptions, ErrorOptions {
  MatrixView sample_weight;
  bool fit_intercept = true;
  std::vector<const Index*> absorb;
  std::vector<Index> base_columns;  // of X
};

// The regressions on the instruments of each endogenous feature, and then of the fit's residual.
// The instruments are made orthonormal, and orthogonal to X.
struct ReducedForm {
  std::vector<double> coef;  // a row for each regression, with a number for each instrument
  // Of those numbers. If it is classical, it has only a row and a column for each regression.
  std::vector<double> covariance;
  double freedom = 0;  // the denominator's, in an F test
  // With one endogenous feature: its coefficient, and that coefficient's unit in these regressions.
  double estimate = 0;
  double unit = 0;
};

// Its features are those of X, and then the endogenous ones. It has no likelihood. It warns of weak
// instruments if some conditional F is below 10.
struct IvFit : LeastSquaresFit {
  Index endogenous = 0;
  Index instruments = 0;  // that are independent of each other
  // For each endogenous feature, with the fit's covariance. hc2 and hc3 count as hc1 here, and the
  // jackknife as plain clusters.
  std::vector<double> first_stage_f;
  // Sanderson and Windmeijer's: of what the other endogenous features leave of each.
  std::vector<double> conditional_f;
  // Sargan's statistic, or Hansen's with robust errors: chi-squared, with a degree of freedom for
  // each spare instrument. It is NaN if there is none.
  double overidentification = 0;
  ReducedForm reduced_form;
};

// y has one column. X may have none, or be left out. All must skip the same rows. Throws InputError
// if the instruments are too few, or if the other features explain one.
LINREGC_API IvFit iv(const MatrixView& X, const MatrixView& y, const MatrixView& endogenous,
                     const MatrixView& instruments, const IvOptions& options = {});

struct Interval {
  double low;
  double high;
};

// The values of a single endogenous feature's coefficient that Anderson and Rubin's test does not
// reject, ascending. They hold the true one with the probability `level`, however weak the
// instruments are. An end may be infinite. There are none if the instruments contradict each other.
LINREGC_API std::vector<Interval> anderson_rubin(const ReducedForm& reduced_form,
                                                 double level = 0.95,
                                                 const RunOptions& options = {});

}  // namespace linregc
