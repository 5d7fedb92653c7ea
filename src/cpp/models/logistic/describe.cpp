#include "models/logistic/describe.hpp"

#include "data/caller_units.hpp"
#include "models/logistic/class_reader.hpp"

namespace linregc {
namespace {

std::vector<ColumnFit> dependencies_of(const NormalEquations& equations, const Dataset* data,
                                       Job& job) {
  std::vector<ColumnFit> dependencies = equations.solve(job, false);
  if (data != nullptr) equations.refine(*data, dependencies, job);
  return dependencies;
}

// A row for each of the model's targets, with the intercept and then the coefficients.
Matrix<DD> as_targets(const Objective& objective, const Parameters& coef) {
  const PassRequest& request = objective.request();
  const Matrix<DD> contrasts = objective.spread(coef);
  const Index classes = request.classes();
  Matrix<DD> rows(classes == 2 ? 1 : classes, request.cols() - 1);
  for (Index j = 0; j < rows.cols(); ++j) {
    if (classes == 2) {
      rows[0][j] = contrasts[0][j];
    } else {
      // The contrasts are against class 0, and the targets must sum to zero.
      DD sum{};
      for (Index c = 1; c < classes; ++c) sum += contrasts[c - 1][j];
      const DD mean = sum / DD{real(classes)};
      rows[0][j] = -mean;
      for (Index c = 1; c < classes; ++c) rows[c][j] = contrasts[c - 1][j] - mean;
    }
  }
  for (Index t = 0; t < rows.rows(); ++t) {
    for (Index j = 1; j < rows.cols(); ++j)
      rows[t][0] -= rows[t][j] * DD{request.scaling.shift[j - 1]};
  }
  return rows;
}

// A dependency that is too noisy to move along without changing the predictions keeps its 0.
void move_to_least_norm(const ColumnRank& rank, Matrix<DD>& targets, Job& job) {
  const Index d = targets.cols() - 1;
  const auto& dependencies = rank.null_space.dependencies();
  if (dependencies.empty()) return;
  Matrix<DD> coef(targets.rows(), d);
  std::vector<bool> held(dependencies.size());
  std::vector<bool> before;
  while (held != before) {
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
                 const std::vector<Matrix<DD>>& inverse, bool by_root_weight) {
  const auto make_reader = [&split, &request, &inverse, by_root_weight]() -> Scores::Read {
    const auto reader = std::make_shared<ClassReader>(split, request);
    return [reader, &inverse, by_root_weight](Index row, Index count, double* out) {
      reader->read(row, count);
      const Index size = length(inverse);
      std::fill_n(out, count * size, 0.0);
      std::array<double, kernels::kBlockRows> weighted_residual;
      std::array<double, kernels::kBlockRows> values;
      for (Index a = 0; a < inverse[0].rows(); ++a) {
        for (Index i = 0; i < count; ++i)
          weighted_residual[i] =
              reader->residual(a + 1, i) *
              (by_root_weight ? std::sqrt(reader->weight[i]) : reader->weight[i]);
        for (Index k = 0; k < size; ++k) {
          reader->write_combination(inverse[k][a], values.data());
          for (Index i = 0; i < count; ++i) out[(i * size) + k] += weighted_residual[i] * values[i];
        }
      }
    };
  };
  return {split.whole.rows(), length(inverse), split.whole.X.entries() * real(length(inverse) + 20),
          make_reader};
}

BreadShape shape_of(const Objective& objective, const Cholesky& factor, const LogisticFit& fit) {
  BreadShape shape;
  shape.rows = factor.rank();
  shape.features = fit.features();
  shape.targets = fit.targets();
  shape.scaling = &objective.request().scaling;
  return shape;
}

// The bread is the inverse of the Hessian's factor, as coefficients of the targets.
class LogisticSandwich final : public Sandwich {
 public:
  // `data` is null unless the errors are robust.
  LogisticSandwich(const Objective& objective, const Cholesky& factor, const Dataset* data,
                   const LogisticFit& fit, Job& job)
      : Sandwich(shape_of(objective, factor, fit)),
        request_(objective.request()),
        bread_(shape.rows, shape.cols()),
        inverse_(data == nullptr ? 0 : shape.rows) {
    if (data != nullptr) split_ = std::make_unique<Split>(*data, request_.scaling);
    job.for_each_row(shape.rows, 20 * square(real(objective.size())), [&](Index k) {
      Parameters row(objective.size());
      for (Index i = 0; i <= k; ++i) row[factor.basis[i]] = factor.inverse(k, i);
      const Matrix<DD> targets = as_targets(objective, row);
      for (Index t = 0; t < shape.targets; ++t) {
        double* block = bread_[k] + (t * shape.block());
        for (Index j = 0; j <= shape.features; ++j) block[j] = targets[t][j].hi;
        block[shape.features + 1] = block[0];  // the centre is the origin
      }
      if (data != nullptr) inverse_[k] = objective.spread(row);
    });
  }

  void write_bread_row(Index k, double* out) const override {
    std::copy_n(bread_[k], bread_.cols(), out);
  }
  Scores scores(Index /*response*/, ScoreWeight weight) override {
    return scores_of(*split_, request_, inverse_, weight == ScoreWeight::square_root);
  }

 private:
  const PassRequest& request_;
  Matrix<double> bread_;
  std::vector<Matrix<DD>> inverse_;
  std::unique_ptr<Split> split_;
};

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
    for (Index t = 0; t < targets.rows(); ++t) {
      if (std::abs(targets[t][0].hi) > kMinFreePart) found[0] = true;
      for (Index j = 1; j < targets.cols(); ++j) {
        if (std::abs(targets[t][j].hi) > 0) found[j] = true;
      }
    }
  }
  return found;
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
    const auto coef_of = [&](Index j) {
      ScaledCoef scaled;
      scaled.value = targets[t][1 + j];
      scaled.excess = excess.empty() ? 0 : excess[j];
      scaled.matters = scaled.excess == 0 && std::abs(scaled.value.hi) > kLogisticAccuracy;
      return scaled;
    };
    append_in_caller_units(scaling, targets.cols() - 1, {0, targets[t][0]}, coef_of, fit);
  }
  clear_errors(1, fit);
  fit.uncertainty.scale = {1};
  fit.uncertainty.sigma = {1};
}

void add_logistic_errors(Objective& objective, const Parameters& coef, const ColumnRank& rank,
                         const Dataset* data, const LogisticOptions& options, const Counts& counts,
                         LogisticFit& fit, Job& job) {
  Objective::Hessian hessian;
  const Cholesky factor = final_factor(objective, coef, fit.separated, hessian, job);
  objective.make_exact();
  const std::vector<bool> is_free = undetermined(objective, hessian.matrix, factor, job);
  std::vector<Index> free_columns;
  for (Index j = 0; j < fit.features(); ++j) {
    if (is_free[1 + j]) free_columns.push_back(j);
  }
  if (fit.separated) fit.separating_columns = free_columns;
  if (factor.rank() == 0) return;

  LogisticSandwich sandwich(objective, factor, is_robust(options) ? data : nullptr, fit, job);
  estimate_errors(sandwich, options, counts, fit, job);
  clear_errors_of(free_columns, is_free[0] || !options.fit_intercept, fit);
  clear_errors_of(fit.dependent_columns, rank.null_space.involves_intercept(), fit);
}

}  // namespace linregc
