#include "inference/standard_errors.hpp"

#include "inference/sandwich.hpp"

namespace linregc {
namespace {

// The norm of each column of a root, whose row k comes from write_row(k, out). Unless `kept` is
// null, the root is added to it in the caller's units, less its last column.
template <class WriteRow>
std::vector<double> column_norms(Index rows, const NormalEquations& equations,
                                 const WriteRow& write_row, std::vector<double>* kept, Job& job) {
  const Index width = equations.moments.features + 1;
  std::vector<double> norms(3 * (width + 1));
  double* const squares = norms.data();
  double* const row = squares + width + 1;
  double* const scale = row + width + 1;
  for (Index j = 0; j < width; ++j) scale[j] = j == 0 ? 1 : equations.moments.scaling.scale(j - 1);
  if (kept != nullptr && kept->empty()) {
    kept->reserve(rows * width);
    prefer_huge_pages(kept->data(), rows * width * sizeof(double));
  }
  for (Index k = 0; k < rows; ++k) {
    if (width > 256) job.checkpoint();
    write_row(k, row);
    for (Index j = 0; j <= width; ++j) {
      squares[j] += square(row[j]);
      row[j] *= scale[j];
    }
    if (kept != nullptr) kept->insert(kept->end(), row, row + width);
  }
  norms.resize(width + 1);
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

// Residuals that are only rounding errors are not independent of the features, so they may shift an
// estimate by their whole norm.
void note_resolution(const NormalEquations& equations, const std::vector<double>& classical,
                     Index t, LeastSquaresFit& fit) {
  const Index d = equations.moments.features;
  const Scaling& scaling = equations.moments.scaling;
  const double rounding = kRoundingsInATarget * equations.moments.rounding(d + t);
  fit.uncertainty.resolution.resize(fit.targets() * (d + 1));
  double* out = &fit.uncertainty.resolution[t * (d + 1)];
  out[0] = scaling.to_caller(rounding * classical[d + 1], d + t);
  for (Index j = 0; j < d; ++j)
    out[1 + j] = scaling.coef_to_caller(rounding * classical[1 + j], j, d + t);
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

  const ClassicalRoot root(equations);
  uncertainty.constraints = null_space.constraints();
  const bool robust = covariance != Covariance::classical;
  uncertainty.shared_root = !robust;
  const std::vector<double> classical = column_norms(
      root.rows(), equations, [&](Index k, double* out) { root.write_row(k, out); },
      robust ? nullptr : &uncertainty.root, job);
  for (Index t = 0; t < fit.targets(); ++t) {
    const double sigma = std::sqrt(regressions[t].rss / freedom);
    double scale = sigma;
    std::vector<double> sandwich;
    if (robust) {
      const auto found = robust_root(equations, root, regressions[t], *data, covariance, job);
      if (!found) return false;
      const Matrix<double>& rows = *found;
      sandwich = column_norms(
          rows.rows(), equations, [&](Index k, double* out) { std::copy_n(rows[k], d + 2, out); },
          &uncertainty.root, job);
      scale = covariance == Covariance::hc1 ? std::sqrt(real(fit.n_samples) / freedom) : 1;
    }
    const auto spread = [&](Index j) { return scale * (robust ? sandwich : classical)[j]; };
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
