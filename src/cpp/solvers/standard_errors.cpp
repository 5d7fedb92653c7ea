// The Cholesky factor gives a map q from a row [1, x] to rank + 1 coordinates in which the data's
// columns are orthonormal. The classical variance of a fitted mean is sigma^2 |q(x)|^2. The robust
// one is q(x)^T M q(x), where M sums each row's squared residual times q q^T.
#include "solvers/standard_errors.hpp"

#include "linalg/cross_products.hpp"
#include "linalg/residuals.hpp"

namespace linregc {
namespace {

// A row of leverage 1 has no residual to learn from, and adds nothing to M.
constexpr double kFullLeverage = 1 - 1e-12;

// q at the point whose features, less their centres, are from_centre(j).
template <class FromCentre>
std::vector<DD> coordinates(const NormalEquations& equations, const FromCentre& from_centre) {
  const Cholesky& factor = equations.factor;
  std::vector<DD> q(factor.rank() + 1);
  if (equations.fit_intercept) q[0] = {1 / std::sqrt(equations.moments.weight.hi)};
  for (Index k = 0; k < factor.rank(); ++k) q[k + 1] = from_centre(factor.basis[k]);
  factor.forward(q.data() + 1);
  return q;
}

// Turns blocks of rows into blocks of q, each row scaled so that the products are M.
class ScoreReader {
 public:
  ScoreReader(const Dataset& data, const Frame& frame, const Matrix<DD>& combinations,
              Covariance covariance)
      : reader_(data, frame, Precision::double_double, combinations.cols()),
        combinations_(combinations),
        covariance_(covariance),
        size_(combinations.rows() - 1),
        values_(size_ + 2, kernels::kBlockRows) {}

  const kernels::Block& read(Index row, Index count) {
    const kernels::Block& rows = reader_.read(row, count);
    double* residual = values_[size_];
    double* spare = values_[size_ + 1];
    for (Index k = 0; k <= size_; ++k) {
      kernels::active<kernels::PanelKernels>().combine_exactly(
          rows.right, rows.count, combinations_.cols(), rows.norms, combinations_[k],
          {values_[k], spare});
    }
    std::fill_n(spare, count, 0.0);
    for (Index k = 0; k < size_; ++k) {
      for (Index i = 0; i < count; ++i) spare[i] += square(values_[k][i]);
    }
    for (Index i = 0; i < count; ++i) {
      const double weight = reader_.weight_rest() == nullptr ? 1 : reader_.weight_rest()[i];
      residual[i] *= weight * inflation(weight * spare[i]);
    }
    for (Index k = 0; k < size_; ++k) {
      for (Index i = 0; i < count; ++i) values_[k][i] *= residual[i];
    }
    block_ = {rows.count, {values_[0]}, {values_[0]}, nullptr, 1, rows.next};
    return block_;
  }

 private:
  [[nodiscard]] double inflation(double leverage) const {
    if (covariance_ < Covariance::hc2) return 1;
    if (leverage >= kFullLeverage) return 0;
    return 1 / (covariance_ == Covariance::hc2 ? std::sqrt(1 - leverage) : 1 - leverage);
  }

  BlockReader reader_;
  const Matrix<DD>& combinations_;  // one for each coordinate, then the residual
  Covariance covariance_;
  Index size_;
  Panel values_;
  kernels::Block block_{};
};

// The factor of M.
Cholesky robust_factor(const NormalEquations& equations, const Regression& regression,
                       const Dataset& data, Covariance covariance, Job& job) {
  const Cholesky& factor = equations.factor;
  const Index size = factor.rank() + 1;
  const Frame frame = exact_frame(equations.moments);
  Matrix<DD> combinations(size + 1, 1 + data.columns());
  const std::vector<DD> at_shift =
      coordinates(equations, [&](Index j) { return -equations.centre_from(frame.shift[j], j); });
  for (Index k = 0; k < size; ++k) {
    combinations[k][0] = at_shift[k];
    for (Index i = 0; i < k; ++i) combinations[k][1 + factor.basis[i]] = factor.inverse[i][k - 1];
  }
  equations.write_residual(regression, frame, combinations[size]);

  const Matrix<DD> sums = cross_products(
      data.rows(), size, Precision::float64, job, [&](Index /*cols*/, const auto& use) {
        ScoreReader reader(data, frame, combinations, covariance);
        use([&](Index row, Index count) -> const kernels::Block& {
          return reader.read(row, count);
        });
      });
  RankTest test{1e-8, std::vector<double>(size), std::vector<double>(size)};
  for (Index k = 0; k < size; ++k) test.norm[k] = std::sqrt(sums[k][k].hi);
  return {sums, test, Precision::float64, job};
}

// A row for each of: the reported centre, each feature's unit step, and the origin. It holds q for
// the first and last, and the change in q for the others.
Matrix<double> classical_columns(const NormalEquations& equations) {
  const Cholesky& factor = equations.factor;
  const Index d = equations.moments.features;
  Matrix<double> columns(d + 2, factor.rank() + 1);
  const auto centre = coordinates(
      equations, [&](Index j) { return -equations.centre_from(equations.centre(j).hi, j); });
  const auto origin = coordinates(equations, [&](Index j) { return -equations.centre(j); });
  for (Index k = 0; k < columns.cols(); ++k) {
    columns[0][k] = centre[k].hi;
    columns[d + 1][k] = origin[k].hi;
  }
  for (Index i = 0; i < factor.rank(); ++i) {
    for (Index k = i; k < factor.rank(); ++k)
      columns[1 + factor.basis[i]][k + 1] = factor.inverse[i][k].hi;
  }
  return columns;
}

// Each row times the factor of M.
Matrix<double> robust_columns(const Matrix<double>& classical, const Cholesky& factor, Job& job) {
  const Index size = classical.cols();
  Matrix<double> columns(classical.rows(), size);
  std::vector<double> column(size);
  for (Index k = 0; k < factor.rank(); ++k) {
    job.checkpoint();
    for (Index i = 0; i < size; ++i) column[i] = factor.lower[i][k].hi;
    for (Index j = 0; j < columns.rows(); ++j)
      columns[j][k] = dot(classical[j], column.data(), size);
  }
  return columns;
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

void add_standard_errors(const NormalEquations& equations,
                         const std::vector<Regression>& regressions, const NullSpace& null_space,
                         const Dataset* data, Covariance covariance, LeastSquaresFit& fit,
                         Job& job) {
  leave_out_standard_errors(fit);
  if (fit.degrees_of_freedom == 0) return;
  const Index d = equations.moments.features;
  const Frame& frame = equations.moments.frame;
  const double freedom = real(fit.degrees_of_freedom);
  Uncertainty& uncertainty = fit.uncertainty;
  for (Index j = 0; j < d; ++j)
    uncertainty.centre[j] = times_two_to(equations.centre(j).hi, frame.exponent[j]);

  const Matrix<double> classical = classical_columns(equations);
  const bool robust = covariance != Covariance::classical;
  uncertainty.shared_root = !robust;
  if (!robust) append_root(classical, frame, uncertainty.root, job);
  for (Index t = 0; t < fit.targets(); ++t) {
    const double sigma = std::sqrt(regressions[t].rss / freedom);
    double scale = sigma;
    Matrix<double> sandwich;
    if (robust) {
      sandwich = robust_columns(
          classical, robust_factor(equations, regressions[t], *data, covariance, job), job);
      append_root(sandwich, frame, uncertainty.root, job);
      scale = covariance == Covariance::hc1 ? std::sqrt(real(fit.n_samples) / freedom) : 1;
    }
    const Matrix<double>& columns = robust ? sandwich : classical;
    const auto spread = [&](Index j) {
      return scale * std::sqrt(dot(columns[j], columns[j], columns.cols()));
    };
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
}

}  // namespace linregc
