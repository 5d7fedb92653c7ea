// Least squares by the normal equations, (X^T W X + alpha I) coef = X^T W y, on centred columns.
// Callers come through choose_method.cpp. Where float64 is not enough this returns nothing, and is
// called again in double-double.
#include "models/least_squares/least_squares.hpp"

#include "data/checks.hpp"
#include "models/least_squares/describe.hpp"
#include "models/least_squares/precision.hpp"
#include "models/least_squares/standard_errors.hpp"

namespace linregc {

std::optional<LeastSquaresFit> solve_normal_equations(const Dataset& data,
                                                      const LeastSquaresOptions& options,
                                                      Precision precision, Job& job) {
  // Form X^T W X and X^T W y, in one pass over the rows.
  Moments moments = compute_moments(data, precision, job);
  require_some_weight(moments.rows);

  // Factor X^T W X + alpha I as L L^T, by Cholesky's method.
  const NormalEquations equations = factor_equations(moments, data, options, precision, job);
  if (!can_solve(equations, options)) return {};

  // Solve L L^T coef = X^T W y, by substituting forwards and then backwards.
  std::vector<ColumnFit> solutions = equations.solve(job);
  if (!can_refine(equations, solutions)) return {};

  // Refine: while the error may show, solve again for the true residuals and add that correction.
  equations.refine(data, solutions, job);

  // Report it in the caller's units, with its rank and standard errors.
  return describe_fit(equations, solutions, &data, options, job);
}

LeastSquaresFit least_squares(const MatrixView& X, const MatrixView& y,
                              const LeastSquaresOptions& options) {
  Job job(options);
  require_some_rows(X);
  require_parameters(X.cols, options.fit_intercept || !options.absorb.empty());
  require_non_negative("alpha", options.alpha);
  require_compatible_errors(options, !options.absorb.empty());
  for (const Index col : options.base_columns)
    require_option(col >= 0 && col < X.cols, "each of base_columns", real(col), "a column of X");
  Dataset data(X, y, options.sample_weight);
  set_weight_kind(options.weight_kind, data, job);
  if (options.positive && (is_robust(options) || !options.absorb.empty()))
    throw InputError(
        "a positive fit has no standard errors, and absorbs no factors; leave those options out");
  LeastSquaresFit fit;
  if (options.positive) {
    fit = non_negative_fit(&data, nullptr, options.alpha, options.fit_intercept, job);
    count_repeats(data, fit, job);
  } else if (has_correlated_rows(options) || !options.absorb.empty()) {
    fit = fit_related_rows(data, X.skipped_count > 0, options, job);
  } else {
    fit = fit_least_squares(data, options, job);
  }
  if (!is_classical(options.covariance)) fit.covariance = options.covariance;  // of ridge too
  fit.weight_kind = options.weight_kind;
  check_range_and_warn(fit, X, options);
  job.finish();
  return fit;
}

}  // namespace linregc
