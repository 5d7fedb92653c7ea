#include "inference/standard_errors.hpp"

#include "inference/sandwich.hpp"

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
  const Scaling& scaling = equations.moments.scaling;
  const double rounding = kRoundingsInATarget * equations.moments.rounding(d + t);
  fit.uncertainty.resolution.resize(fit.targets() * (d + 1));
  double* out = &fit.uncertainty.resolution[t * (d + 1)];
  out[0] = scaling.to_caller(rounding * norm_of_row(classical, d + 1), d + t);
  for (Index j = 0; j < d; ++j)
    out[1 + j] = scaling.coef_to_caller(rounding * norm_of_row(classical, 1 + j), j, d + t);
}

void append_root(const Matrix<double>& columns, const Scaling& scaling, std::vector<double>& root,
                 Job& job) {
  const Index width = columns.rows() - 1;
  const Index start = length(root);
  root.resize(start + (columns.cols() * width));
  for (Index j = 0; j < width; ++j) {
    if (width > 256) job.checkpoint();
    const int units = j == 0 ? 0 : -scaling.exponent[j - 1];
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
                         const std::vector<ColumnFit>& regressions, const NullSpace& null_space,
                         const Dataset* data, Covariance covariance, LeastSquaresFit& fit,
                         Job& job) {
  leave_out_standard_errors(fit);
  if (fit.degrees_of_freedom == 0) return true;
  const Index d = equations.moments.features;
  const Scaling& scaling = equations.moments.scaling;
  const double freedom = real(fit.degrees_of_freedom);
  Uncertainty& uncertainty = fit.uncertainty;
  for (Index j = 0; j < d; ++j)
    uncertainty.centre[j] = scaling.to_caller(equations.centre(j).hi, j);

  const Matrix<double> classical = classical_root(equations);
  uncertainty.constraints = null_space.constraints();
  const bool robust = covariance != Covariance::classical;
  uncertainty.shared_root = !robust;
  if (!robust) append_root(classical, scaling, uncertainty.root, job);
  for (Index t = 0; t < fit.targets(); ++t) {
    const double sigma = std::sqrt(regressions[t].rss / freedom);
    double scale = sigma;
    Matrix<double> sandwich;
    if (robust) {
      auto found = robust_root(equations, classical, regressions[t], *data, covariance, job);
      if (!found) return false;
      sandwich = std::move(*found);
      append_root(sandwich, scaling, uncertainty.root, job);
      scale = covariance == Covariance::hc1 ? std::sqrt(real(fit.n_samples) / freedom) : 1;
    }
    const Matrix<double>& columns = robust ? sandwich : classical;
    const auto spread = [&](Index j) { return scale * norm_of_row(columns, j); };
    if (equations.fits_exactly(regressions[t])) note_resolution(equations, classical, t, fit);
    double* coef_stderr = &fit.coef_stderr[t * d];
    for (Index j = 0; j < d; ++j) coef_stderr[j] = scaling.coef_to_caller(spread(1 + j), j, d + t);
    for (const Index j : null_space.columns()) coef_stderr[j] = kNaN;
    if (equations.fit_intercept && !null_space.involves_intercept())
      fit.intercept_stderr[t] = scaling.to_caller(spread(d + 1), d + t);
    uncertainty.scale[t] = scaling.to_caller(scale, d + t);
    uncertainty.sigma[t] =
        times_two_to(sigma, scaling.exponent[d + t] + (scaling.weight_exponent / 2));
  }
  return true;
}

}  // namespace linregc
