#include "inference/standard_errors.hpp"

#include "inference/sandwich.hpp"

namespace linregc {
namespace {

// The norm of each column of a root, whose row k comes from write_row(k, out), and whose rows from
// `positive` on subtract their squares. It is NaN if they outweigh the others. Unless `kept` is
// null, the root is added to it in the caller's units, less its last column.
template <class WriteRow>
std::vector<double> column_norms(Index rows, Index positive, const NormalEquations& equations,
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
      squares[j] += k < positive ? square(row[j]) : -square(row[j]);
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

void note_vif(const Moments& moments, const std::vector<double>& classical,
              const NullSpace& null_space, LeastSquaresFit& fit) {
  for (Index j = 0; j < moments.features; ++j) {
    const bool centres = fit.has_constant && moments.centred.diagonal(j).hi > 0;
    fit.vif[j] = square(classical[1 + j]) * moments.product(j, j, centres).hi;
  }
  for (const Index j : null_space.columns()) fit.vif[j] = kInfinity;
}

// Target t's standard errors are `scale` times the norms of its root's columns.
void note_errors(const NormalEquations& equations, const std::vector<double>& norms, double scale,
                 const NullSpace& null_space, Index t, LeastSquaresFit& fit) {
  const Index d = equations.moments.features;
  const Scaling& scaling = equations.moments.scaling;
  double* coef_stderr = fit.coef_stderr.data() + (t * d);
  for (Index j = 0; j < d; ++j)
    coef_stderr[j] = scaling.coef_to_caller(scale * norms[1 + j], j, d + t);
  for (const Index j : null_space.columns()) coef_stderr[j] = kNaN;
  if (equations.fit_intercept && !null_space.involves_intercept())
    fit.intercept_stderr[t] = scaling.to_caller(scale * norms[d + 1], d + t);
}

// Wald's statistic that the fitted values are a constant, or zero if the model has none, from the
// covariance of their coordinates z. NaN if that is singular, as it is with too few clusters.
double robust_chi_squared(const NormalEquations& equations, Index target,
                          const SymmetricMatrix& meat, bool has_constant, Job& job) {
  const Moments& moments = equations.moments;
  const Cholesky& factor = equations.factor;
  const Index rank = factor.rank();
  SymmetricMatrix of_features(rank);
  for (Index k = 0; k < rank; ++k) std::copy_n(meat[k + 1] + 1, k + 1, of_features[k]);
  const Cholesky root(of_features, RankTest::of(of_features, kFloat64RankOnlyTolerance),
                      Precision::float64, job);
  if (root.rank() < rank) return kNaN;
  const auto whitened = [&](const auto& product_with) {
    std::vector<DD> coordinates(rank);
    for (Index k = 0; k < rank; ++k) coordinates[k] = product_with(factor.basis[k]);
    factor.forward(coordinates.data());
    std::vector<DD> white(rank);
    for (Index k = 0; k < rank; ++k) white[k] = coordinates[root.basis[k]];
    root.forward(white.data());
    return white;
  };
  std::vector<DD> z = whitened([&](Index j) { return moments.product(target, j, has_constant); });
  if (has_constant && !equations.fit_intercept) {
    const std::vector<DD> constant = whitened([&](Index j) { return moments.mean(j); });
    add_multiple(-(dot(z, constant) / dot(constant, constant)), constant.data(), rank, z.data());
  }
  return dot(z, z).hi;
}

double log_likelihood(const Moments& moments, const ColumnFit& regression) {
  constexpr double kLogOfTwoPi = 1.8378770664093453;
  constexpr double kLogOfTwo = 0.6931471805599453;
  if (moments.log_weights >= Moments::kUnknown) return kNaN;
  const Scaling& scaling = moments.scaling;
  const double n = real(moments.rows);
  const double log_variance =
      std::log(regression.rss / n) +
      (kLogOfTwo * (scaling.weight_exponent + (2 * scaling.exponent[regression.column])));
  return (moments.log_weights - (n * (kLogOfTwoPi + log_variance + 1))) / 2;
}

}  // namespace

Uncertainty unit_uncertainty(const NormalEquations& equations, Job& job) {
  Uncertainty uncertainty;
  for (Index j = 0; j < equations.moments.features; ++j)
    uncertainty.centre.push_back(equations.moments.scaling.to_caller(equations.centre(j).hi, j));
  uncertainty.scale = uncertainty.sigma = {1};
  const ClassicalRoot root(equations);
  column_norms(
      root.rows(), root.rows(), equations, [&](Index k, double* out) { root.write_row(k, out); },
      &uncertainty.root, job);
  return uncertainty;
}

void leave_out_standard_errors(LeastSquaresFit& fit) {
  fit.observations = real(fit.n_samples);
  fit.parameters = fit.n_samples - fit.degrees_of_freedom;
  fit.test_degrees_of_freedom = real(fit.degrees_of_freedom);
  fit.coef_stderr.assign(fit.coef.size(), kNaN);
  fit.vif.assign(fit.features(), kNaN);
  fit.intercept_stderr.assign(fit.targets(), kNaN);
  fit.f_statistic = fit.log_likelihood = fit.intercept_stderr;
  fit.uncertainty = {};
  fit.uncertainty.centre.resize(fit.features());
  fit.uncertainty.scale = fit.uncertainty.sigma = fit.intercept_stderr;
}

bool add_standard_errors(const NormalEquations& equations,
                         const std::vector<ColumnFit>& regressions, const NullSpace& null_space,
                         const Dataset* data, const LeastSquaresOptions& options,
                         LeastSquaresFit& fit, Job& job) {
  leave_out_standard_errors(fit);
  if (fit.degrees_of_freedom == 0) return true;
  const Moments& moments = equations.moments;
  const Index d = moments.features;
  const Scaling& scaling = moments.scaling;
  Uncertainty& uncertainty = fit.uncertainty;
  for (Index j = 0; j < d; ++j)
    uncertainty.centre[j] = scaling.to_caller(equations.centre(j).hi, j);

  const ClassicalRoot root(equations);
  uncertainty.constraints = null_space.constraints();
  const bool robust = options.covariance != Covariance::classical || !options.cluster.empty();
  uncertainty.shared_root = !robust;
  const std::vector<double> classical = column_norms(
      root.rows(), root.rows(), equations, [&](Index k, double* out) { root.write_row(k, out); },
      robust ? nullptr : &uncertainty.root, job);
  note_vif(moments, classical, null_space, fit);

  const Index tested = fit.rank - (fit.has_constant && !equations.fit_intercept ? 1 : 0);
  for (Index t = 0; t < fit.targets(); ++t) {
    const double variance = regressions[t].rss / real(fit.degrees_of_freedom);
    const double total = moments.product(d + t, d + t, fit.has_constant).hi;
    double chi_squared = std::max(0.0, total - regressions[t].rss) / variance;
    std::vector<double> norms;
    if (robust) {
      const auto sandwich = robust_sandwich(equations, root, regressions[t], *data, options, job);
      if (!sandwich) return false;
      const Matrix<double>& rows = sandwich->root;
      uncertainty.negative_rows = sandwich->negative_rows;
      norms = column_norms(
          rows.rows(), rows.rows() - sandwich->negative_rows, equations,
          [&](Index k, double* out) { std::copy_n(rows[k], d + 2, out); }, &uncertainty.root, job);
      chi_squared = robust_chi_squared(equations, d + t, sandwich->meat, fit.has_constant, job);
    }
    const double scale = robust ? 1 : std::sqrt(variance);
    if (equations.fits_exactly(regressions[t])) note_resolution(equations, classical, t, fit);
    note_errors(equations, robust ? norms : classical, scale, null_space, t, fit);
    uncertainty.scale[t] = scaling.to_caller(scale, d + t);
    uncertainty.sigma[t] =
        times_two_to(std::sqrt(variance), scaling.exponent[d + t] + (scaling.weight_exponent / 2));
    if (tested > 0) fit.f_statistic[t] = chi_squared / real(tested);
    fit.log_likelihood[t] = log_likelihood(moments, regressions[t]);
  }
  return true;
}

}  // namespace linregc
