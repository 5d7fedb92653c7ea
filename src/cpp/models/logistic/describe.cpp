#include "models/logistic/describe.hpp"

#include "inference/sandwich.hpp"
#include "models/logistic/class_reader.hpp"

namespace linregc {
namespace {

std::vector<ColumnFit> dependencies_of(const NormalEquations& equations, const Dataset* data,
                                       Job& job) {
  std::vector<ColumnFit> dependencies = equations.solve(job, false);
  if (data != nullptr) equations.refine(*data, dependencies, job);
  return dependencies;
}

// A row for each of the model's targets, with the score at x = 0 and then the coefficients.
Matrix<DD> as_targets(const Objective& objective, const Parameters& coef) {
  const PassRequest& request = objective.request();
  const Matrix<DD> contrasts = objective.spread(coef);
  const Index classes = request.classes();
  Matrix<DD> rows(classes == 2 ? 1 : classes, request.cols() - 1);
  for (Index j = 0; j < rows.cols(); ++j) {
    DD mean{};
    for (Index a = 0; a < classes - 1 && classes > 2; ++a) mean += contrasts[a][j];
    mean = mean / DD{real(classes)};
    if (classes > 2) rows[0][j] = -mean;
    for (Index a = 0; a < classes - 1; ++a)
      rows[classes == 2 ? 0 : a + 1][j] = contrasts[a][j] - mean;
    for (Index t = 0; t < rows.rows() && j > 0; ++t)
      rows[t][0] -= rows[t][j] * DD{request.scaling.shift[j - 1]};
  }
  return rows;
}

// A dependency that is too noisy to move along without changing the scores keeps its 0.
void move_to_least_norm(const ColumnRank& rank, Matrix<DD>& targets, Job& job) {
  const Index d = targets.cols() - 1;
  const auto& dependencies = rank.null_space.dependencies();
  if (dependencies.empty()) return;
  Matrix<DD> coef(targets.rows(), d);
  for (std::vector<bool> held(dependencies.size()), before; held != before;) {
    before = held;
    for (Index t = 0; t < coef.rows(); ++t) std::copy_n(targets[t] + 1, d, coef[t]);
    rank.null_space.without(held).minimise_norm(coef, job);
    for (Index v = 0; v < length(dependencies); ++v) {
      const double noise =
          (dependencies[v].residual + dependencies[v].rounding) / std::sqrt(rank.moments.weight.hi);
      for (Index t = 0; t < coef.rows(); ++t)
        held[v] = held[v] ||
                  std::abs(coef[t][dependencies[v].column].hi) * noise > kMaxLostFromInterpolation;
    }
  }
  for (Index t = 0; t < coef.rows(); ++t) {
    for (Index j = 0; j < d; ++j) {
      targets[t][0] += (targets[t][1 + j] - coef[t][j]) * rank.equations.centre(j);
      targets[t][1 + j] = coef[t][j];
    }
  }
}

// Standard errors come from the factor itself, and so need it to 8 digits. At the limit of a
// separated fit, the rows that are all but certain have no curvature.
Cholesky final_factor(Objective& objective, const Parameters& coef, bool is_separated,
                      Objective::Hessian& hessian, Job& job) {
  const SymmetricMatrix& matrix = hessian.matrix;
  if (!is_separated) {
    objective.at(coef, &hessian);
    const RankTest test = RankTest::of(matrix, kFloat64RankTolerance);
    Cholesky factor(matrix, test, Precision::float64, job);
    const Cholesky::Spectrum spectrum = factor.spectrum(test.norm, job);
    if (factor.dependent.empty() &&
        kFloat64Error * spectrum.largest <= kMaxFactorError * square(spectrum.smallest))
      return factor;
  }
  hessian.precision = Precision::double_double;
  hessian.negligible = is_separated ? kCertain : 0;
  objective.at(coef, &hessian);
  return {matrix, RankTest::of(matrix, kStrictRankTolerance), Precision::double_double, job};
}

// Each row's gradient, in the coordinates that the rows of `inverse` give, times a power of its
// weight.
Scores scores_of(const Split& split, const PassRequest& request,
                 const std::vector<Matrix<DD>>& inverse, bool by_root) {
  const auto make_reader = [&split, &request, &inverse, by_root]() -> Scores::Read {
    const auto reader = std::make_shared<ClassReader>(split, request);
    return [reader, &inverse, by_root](Index row, Index count, double* out) {
      reader->read(row, count);
      const Index size = length(inverse);
      std::fill_n(out, count * size, 0.0);
      std::array<double, kernels::kBlockRows> by;
      std::array<double, kernels::kBlockRows> values;
      for (Index a = 0; a < inverse[0].rows(); ++a) {
        for (Index i = 0; i < count; ++i)
          by[i] = reader->residual(a + 1, i) *
                  (by_root ? std::sqrt(reader->weight[i]) : reader->weight[i]);
        for (Index k = 0; k < size; ++k) {
          reader->write_combination(inverse[k][a], values.data());
          for (Index i = 0; i < count; ++i) out[(i * size) + k] += by[i] * values[i];
        }
      }
    };
  };
  return {split.whole.rows(), length(inverse), split.whole.X.entries() * real(length(inverse) + 20),
          make_reader};
}

Meat meat_of(const Objective& objective, const std::vector<Matrix<DD>>& inverse,
             const Dataset& data, const LogisticOptions& options, const LogisticFit& fit,
             Job& job) {
  const Split split(data, objective.request().scaling);
  const bool is_independent = options.cluster.empty() && options.covariance != Covariance::hac;
  const Scores scores = scores_of(split, objective.request(), inverse, is_independent);
  const double k = real(fit.parameters);
  // The weights may have been normalised, and then do not count rows.
  const double n = fit.weight > k ? fit.weight : real(fit.n_samples);
  if (!options.cluster.empty())
    return clustered_meat(scores, *data.grouping, (n - 1) / (n - k), job);
  const double units =
      is_independent ? times_two_to(1.0, -objective.request().scaling.weight_exponent) : 1;
  return newey_west_meat(scores, fit.lags,
                         units * (options.covariance == Covariance::hc0 ? 1 : n / (n - k)), job);
}

// The sum of squares of each column of a root, whose last `negative` rows subtract theirs.
std::vector<double> variances_of(const Matrix<double>& root, Index negative) {
  std::vector<double> variances(root.cols());
  for (Index k = 0; k < root.rows(); ++k) {
    for (Index j = 0; j < root.cols(); ++j)
      variances[j] += (k < root.rows() - negative ? 1 : -1) * square(root[k][j]);
  }
  return variances;
}

// Which of the intercept and the features take part in a direction that the Hessian leaves free.
std::vector<bool> undetermined(const Objective& objective, const SymmetricMatrix& hessian,
                               const Cholesky& factor, Job& job) {
  std::vector<bool> found(objective.request().cols() - 1);
  for (const Index free : factor.dependent) {
    job.checkpoint();
    std::vector<DD> others(factor.rank());
    for (Index k = 0; k < factor.rank(); ++k) others[k] = hessian(free, factor.basis[k]);
    factor.solve(others.data());
    const auto size_of = [&](Index k) { return std::sqrt(std::abs(hessian.diagonal(k).hi)); };
    Parameters direction(objective.size());
    direction[free] = {1};
    for (Index k = 0; k < factor.rank(); ++k) {
      if (std::abs(others[k].hi) * size_of(factor.basis[k]) > kMinFreePart * size_of(free))
        direction[factor.basis[k]] = -others[k];
    }
    const Matrix<DD> targets = as_targets(objective, direction);
    for (Index k = 0; k < targets.rows() * targets.cols(); ++k) {
      const Index j = k % targets.cols();
      found[j] = found[j] || std::abs(targets[0][k].hi) > (j == 0 ? kMinFreePart : 0);
    }
  }
  return found;
}

// Gives the fit that root in the caller's units, and the standard errors that are not `unknown`.
void store_root(const Matrix<double>& root, const Scaling& scaling, bool robust,
                const std::vector<bool>& unknown, LogisticFit& fit) {
  const Index d = fit.features();
  Uncertainty& uncertainty = fit.uncertainty;
  const std::vector<double> variances = variances_of(root, uncertainty.negative_rows);
  uncertainty.root.resize(root.rows() * root.cols());
  for (Index k = 0; k < root.cols(); ++k) {
    const Index j = k % (d + 1);
    const int units =
        (j == 0 ? 0 : -scaling.exponent[j - 1]) - (robust ? 0 : scaling.weight_exponent / 2);
    for (Index i = 0; i < root.rows(); ++i)
      uncertainty.root[(i * root.cols()) + k] = times_two_to(root[i][k], units);
    double& error =
        j == 0 ? fit.intercept_stderr[k / (d + 1)] : fit.coef_stderr[k - 1 - (k / (d + 1))];
    if (!unknown[j]) error = times_two_to(std::sqrt(variances[k]), units);
  }
}

}  // namespace

ColumnRank::ColumnRank(Moments of_columns, const Dataset* data, bool fit_intercept, Job& job)
    : moments(std::move(of_columns)),
      equations(moments, fit_intercept, 0, Precision::double_double, job),
      null_space(equations, dependencies_of(equations, data, job), job) {}

void add_coefficients(const Objective& objective, const Parameters& coef, const ColumnRank* rank,
                      const std::vector<int>& excess, LogisticFit& fit, Job& job) {
  Matrix<DD> targets = as_targets(objective, coef);
  if (rank != nullptr) move_to_least_norm(*rank, targets, job);
  const Scaling& scaling = objective.request().scaling;
  for (Index t = 0; t < targets.rows(); ++t) {
    fit.intercept.push_back(targets[t][0].hi + 0.0);
    for (Index j = 0; j + 1 < targets.cols(); ++j) {
      const double value = targets[t][1 + j].hi;
      const int penalised = excess.empty() ? 0 : excess[j];
      fit.coef.push_back(unless_lost(times_two_to(value, -scaling.exponent[j] - penalised),
                                     penalised == 0 && std::abs(value) > kLogisticAccuracy));
    }
  }
  fit.coef_stderr.assign(fit.coef.size(), kNaN);
  fit.intercept_stderr.assign(fit.targets(), kNaN);
  fit.uncertainty.centre.resize((targets.rows() * targets.cols()) - 1);
  fit.uncertainty.scale = fit.uncertainty.sigma = {1};
}

void add_logistic_errors(Objective& objective, const Parameters& coef, const ColumnRank& rank,
                         const Dataset* data, const LogisticOptions& options, LogisticFit& fit,
                         Job& job) {
  Objective::Hessian hessian;
  const Cholesky factor = final_factor(objective, coef, fit.separated, hessian, job);
  objective.make_exact();
  const PassRequest& request = objective.request();
  const Index d = fit.features();
  const bool robust = options.covariance != Covariance::classical || !options.cluster.empty();
  Matrix<double> root(factor.rank(), fit.targets() * (d + 1));
  std::vector<Matrix<DD>> inverse(robust ? factor.rank() : 0);
  job.for_each_row(factor.rank(), 20 * square(real(objective.size())), [&](Index k) {
    Parameters row(objective.size());
    for (Index i = 0; i <= k; ++i) row[factor.basis[i]] = factor.inverse(k, i);
    const Matrix<DD> targets = as_targets(objective, row);
    for (Index j = 0; j < root.cols(); ++j) root[k][j] = targets[0][j].hi;
    if (robust) inverse[k] = objective.spread(row);
  });

  std::vector<bool> unknown = undetermined(objective, hessian.matrix, factor, job);
  for (Index j = 0; j < d && fit.separated; ++j) {
    if (unknown[1 + j]) fit.separating_columns.push_back(j);
  }
  for (const Index j : rank.null_space.columns()) unknown[1 + j] = true;
  unknown[0] = unknown[0] || !options.fit_intercept || rank.null_space.involves_intercept();
  if (factor.rank() == 0 || (robust && fit.n_samples <= fit.parameters)) return;

  if (robust) {
    const Meat meat = meat_of(objective, inverse, *data, options, fit, job);
    root = sandwich_root(root, meat, 0, job);
    fit.uncertainty.negative_rows = meat.minus.rows();
  }
  store_root(root, request.scaling, robust, unknown, fit);
}

}  // namespace linregc
