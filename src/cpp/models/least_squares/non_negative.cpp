// Least squares with no negative coefficient, which the lasso's active set solves.
#include "models/lasso/path.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/standard_errors.hpp"

namespace linregc {
namespace {

// The features that have a coefficient other than 0 for some target.
Index count_used_features(const LinearModel& model) {
  const Index d = model.features();
  Index count = 0;
  for (Index j = 0; j < d; ++j) {
    bool is_used = false;
    for (Index t = 0; t < model.targets(); ++t) {
      if (model.coef[(t * d) + j] != 0) is_used = true;
    }
    if (is_used) ++count;
  }
  return count;
}

}  // namespace

LeastSquaresFit non_negative_fit(const Dataset* data, const Moments* moments, double alpha,
                                 bool fit_intercept, Job& job) {
  LassoFit found = solve_non_negative(data, moments, alpha, fit_intercept, job);
  LeastSquaresFit fit;
  fit.coef = std::move(found.coef);
  fit.intercept = std::move(found.intercept);
  fit.in_sample_error = std::move(found.in_sample_error);
  fit.r2 = std::move(found.r2);
  fit.n_samples = found.n_samples;
  fit.has_constant = fit_intercept;
  fit.rank = count_used_features(fit);
  fit.degrees_of_freedom = std::max<Index>(0, fit.n_samples - fit.rank - (fit_intercept ? 1 : 0));
  fit.condition = kNaN;
  leave_out_standard_errors(fit);
  return fit;
}

}  // namespace linregc
