#include "solvers/standard_errors.hpp"

#include "solvers/sandwich.hpp"

namespace linregc {
namespace {

double norm_of_row(const Matrix<double>& root, Index row) {
  return std::sqrt(dot(root[row], root[row], root.cols()));
}

// Residuals that are only rounding errors are not independent of the features, so they may shift an
// estimate by their whole norm.
void note_resolution(const NormalEquations& equations, const Matrix<double>& classical, Index t,
                     LeastSquaresFit& fit) {
  const Index d = equations.moments.features;
  const std::vector<int>& exponent = equations.moments.frame.exponent;
  const double rounding = kRoundingsInATarget * equations.moments.rounding(d + t);
  fit.uncertainty.resolution.resize(fit.targets() * (d + 1));
  double* out = &fit.uncertainty.resolution[t * (d + 1)];
  out[0] = times_two_to(rounding * norm_of_row(classical, d + 1), exponent[d + t]);
  for (Index j = 0; j < d; ++j)
    out[1 + j] =
        times_two_to(rounding * norm_of_row(classical, 1 + j), exponent[d + t] - exponent[j]);
}

void append_root(const Matrix<double>& columns, const Frame& frame, std::vector<double>& root,
                 Job& job) {
  const Index width = columns.rows() - 1;
  const Index start = length(root);
  root.resize(start + (columns.cols() * width));
  for (Index j = 0; j < width; ++j) {
    if (width > 256) job.checkpoint();
    const int units = j == 0 ? 0 : -frame.exponent[j - 1];
    for (Index k = 0; k < columns.cols(); ++k)
      root[start + (k * width) + j] = times_two_to(columns[j][k], units);
  }
}

}  // namespace

void leave_out_standard_errors(LeastSquaresFit& fit) {
  fit.coef_stderr.assign(fit.coef.size(), kNaN);
  fit.intercept_stderr.assign(fit.targets(), kNaN);
  fit.uncertainty = {
      std::vector<double>(fit.features()), {}, fit.intercept_stderr, fit.intercept_stderr};
}

bool add_standard_errors(const NormalEquations& equations,
                         const std::vector<Regression>& regressions, const NullSpace& null_space,
                         const Dataset* data, Covariance covariance, LeastSquaresFit& fit,
                         Job& job) {
  leave_out_standard_errors(fit);
  if (fit.degrees_of_freedom == 0) return true;
  const Index d = equations.moments.features;
  const Frame& frame = equations.moments.frame;
  const double freedom = real(fit.degrees_of_freedom);
  Uncertainty& uncertainty = fit.uncertainty;
  for (Index j = 0; j < d; ++j)
    uncertainty.centre[j] = times_two_to(equations.centre(j).hi, frame.exponent[j]);

  const Matrix<double> classical = classical_root(equations);
  uncertainty.constraints = null_space.constraints();
  const bool robust = covariance != Covariance::classical;
  uncertainty.shared_root = !robust;
  if (!robust) append_root(classical, frame, uncertainty.root, job);
  for (Index t = 0; t < fit.targets(); ++t) {
    const double sigma = std::sqrt(regressions[t].rss / freedom);
    double scale = sigma;
    Matrix<double> sandwich;
    if (robust) {
      auto found = robust_root(equations, classical, regressions[t], *data, covariance, job);
      if (!found) return false;
      sandwich = std::move(*found);
      append_root(sandwich, frame, uncertainty.root, job);
      scale = covariance == Covariance::hc1 ? std::sqrt(real(fit.n_samples) / freedom) : 1;
    }
    const Matrix<double>& columns = robust ? sandwich : classical;
    const auto spread = [&](Index j) { return scale * norm_of_row(columns, j); };
    if (equations.fits_exactly(regressions[t])) note_resolution(equations, classical, t, fit);
    const int units = frame.exponent[d + t];
    double* coef_stderr = &fit.coef_stderr[t * d];
    for (Index j = 0; j < d; ++j)
      coef_stderr[j] = times_two_to(spread(1 + j), units - frame.exponent[j]);
    for (const Index j : null_space.columns()) coef_stderr[j] = kNaN;
    if (equations.fit_intercept && !null_space.involves_intercept())
      fit.intercept_stderr[t] = times_two_to(spread(d + 1), units);
    uncertainty.scale[t] = times_two_to(scale, units);
    uncertainty.sigma[t] = times_two_to(sigma, units + (frame.weight_exponent / 2));
  }
  return true;
}

}  // namespace linregc
