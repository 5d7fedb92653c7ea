#include "models/logistic/describe.hpp"

#include "data/caller_units.hpp"
#include "likelihood/observations.hpp"

namespace linregc {
namespace {

std::vector<ColumnFit> dependencies_of(const NormalEquations& equations, const Dataset* data,
                                       Job& job) {
  std::vector<ColumnFit> dependencies = equations.solve(job, false);
  if (data != nullptr) equations.refine(*data, dependencies, job);
  return dependencies;
}

// A row for each of the model's targets, with the intercept and then the coefficients. Those of
// several classes sum to zero. `coef` is as exact_rows() gives it.
Matrix<DD> as_targets(const Objective& objective, const Matrix<DD>& coef) {
  const PassRequest& request = objective.request();
  Matrix<DD> rows(coef.rows(), request.width());
  for (Index j = 0; j < rows.cols(); ++j) {
    DD mean{};
    if (rows.rows() > 1) {
      for (Index t = 0; t < rows.rows(); ++t) mean += coef[t][j];
      mean = mean / DD{real(rows.rows())};
    }
    for (Index t = 0; t < rows.rows(); ++t) rows[t][j] = coef[t][j] - mean;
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
                      Hessian& hessian, Job& job) {
  const SymmetricMatrix& matrix = hessian.matrix;
  Wanted wanted;
  if (!is_separated) {
    wanted.curvature = Curvature::full;
    hessian = objective.hessian(objective.at(coef, wanted), job);
    const RankTest test = RankTest::of(matrix, kFloat64RankTolerance);
    Cholesky factor(matrix, test, Precision::float64, job);
    const Cholesky::Spectrum spectrum = factor.spectrum(test.norm, job);
    if (factor.dependent.empty() &&
        kFloat64Error * spectrum.largest <= kMaxFactorError * square(spectrum.smallest))
      return factor;
  }
  wanted.curvature = Curvature::full_in_double_double;
  wanted.cutoff = is_separated ? kCertain : 0;
  hessian = objective.hessian(objective.at(coef, wanted), job);
  return {matrix, RankTest::of(matrix, kStrictRankTolerance), Precision::double_double, job};
}

// A direction among the Hessian's parameters, in the form that exact_rows() gives.
class Direction {
 public:
  Direction(const Objective& objective, const Hessian& hessian)
      : rows(objective.predictors(), objective.width() + 1), places_(hessian.places) {}

  DD& operator[](Index parameter) {
    const Index width = rows.cols() - 1;
    return rows[places_[parameter] / width][places_[parameter] % width];
  }

  Matrix<DD> rows;

 private:
  const std::vector<Index>& places_;
};

// Each row's gradient, in the coordinates that the rows of `inverse` give, times a power of its
// weight.
class ScoreReader {
 public:
  ScoreReader(const Split& split, const PassRequest& request, const Matrix<DD>& coef,
              const std::vector<Matrix<DD>>& inverse, ScoreWeight weight)
      : data_(split.whole),
        request_(request),
        coef_(coef),
        inverse_(inverse),
        weight_(weight),
        products_(split),
        rows_(request.predictors(), true) {}

  void read(Index row, Index count, double* out) {
    read_outcomes(data_, request_, row, count, rows_);
    products_.read(row, count);
    products_.multiply(coef_, rows_.predictor, rows_.predictor_low);
    add_offset(data_, row, rows_);
    Family::of(request_).evaluate(rows_, coef_.rows());
    const Index size = length(inverse_);
    std::fill_n(out, count * size, 0.0);
    std::array<double, kernels::kBlockRows> values;
    std::array<double, kernels::kBlockRows> low;
    for (Index c = 0; c < coef_.rows(); ++c) {
      double* residual = rows_.residual[c];
      if (weight_ == ScoreWeight::square_root) {
        for (Index i = 0; i < count; ++i) {
          if (rows_.weight[i] > 0) residual[i] /= std::sqrt(rows_.weight[i]);
        }
      }
      for (Index k = 0; k < size; ++k) {
        products_.multiply(inverse_[k][c], values.data(), low.data());
        for (Index i = 0; i < count; ++i) out[(i * size) + k] += residual[i] * values[i];
      }
    }
  }

 private:
  const Dataset& data_;
  const PassRequest& request_;
  const Matrix<DD>& coef_;
  const std::vector<Matrix<DD>>& inverse_;
  ScoreWeight weight_;
  ExactProducts products_;
  Observations rows_;
};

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
  LogisticSandwich(const Objective& objective, const Parameters& coef, const Hessian& hessian,
                   const Cholesky& factor, const Dataset* data, const LogisticFit& fit, Job& job)
      : Sandwich(shape_of(objective, factor, fit)),
        request_(objective.request()),
        coef_(exact_rows(coef, objective.width())),
        bread_(shape.rows, shape.cols()),
        inverse_(data == nullptr ? 0 : shape.rows) {
    if (data != nullptr) split_ = std::make_unique<Split>(*data, request_.scaling);
    job.for_each_row(shape.rows, 20 * square(real(objective.free_parameters())), [&](Index k) {
      Direction row(objective, hessian);
      for (Index i = 0; i <= k; ++i) row[factor.basis[i]] = factor.inverse(k, i);
      const Matrix<DD> targets = as_targets(objective, row.rows);
      for (Index t = 0; t < shape.targets; ++t) {
        double* block = bread_[k] + (t * shape.block());
        for (Index j = 0; j <= shape.features; ++j) block[j] = targets[t][j].hi;
        block[shape.features + 1] = block[0];  // the centre is the origin
      }
      if (data != nullptr) inverse_[k] = std::move(row.rows);
    });
  }

  void write_bread_row(Index k, double* out) const override {
    std::copy_n(bread_[k], bread_.cols(), out);
  }
  Scores scores(Index /*response*/, ScoreWeight weight) override {
    const auto make_reader = [this, weight]() -> Scores::Read {
      const auto reader = std::make_shared<ScoreReader>(*split_, request_, coef_, inverse_, weight);
      return [reader](Index row, Index count, double* out) { reader->read(row, count, out); };
    };
    const Design& X = split_->whole.X;
    return {X.rows(), shape.rows, X.entries() * real(shape.rows + 20), make_reader};
  }

 private:
  const PassRequest& request_;
  Matrix<DD> coef_;
  Matrix<double> bread_;
  std::vector<Matrix<DD>> inverse_;
  std::unique_ptr<Split> split_;
};

// Which of the intercept and the features take part in a direction that the Hessian leaves free.
std::vector<bool> undetermined(const Objective& objective, const Hessian& hessian,
                               const Cholesky& factor, Job& job) {
  std::vector<bool> found(objective.width());
  for (const Index free : factor.dependent) {
    job.checkpoint();
    std::vector<DD> others(factor.rank());
    for (Index k = 0; k < factor.rank(); ++k) others[k] = hessian.matrix(free, factor.basis[k]);
    factor.solve(others.data());
    const auto size_of = [&](Index k) {
      return std::sqrt(std::abs(hessian.matrix.diagonal(k).hi));
    };
    Direction direction(objective, hessian);
    direction[free] = {1};
    for (Index k = 0; k < factor.rank(); ++k) {
      if (std::abs(others[k].hi) * size_of(factor.basis[k]) > kMinFreePart * size_of(free))
        direction[factor.basis[k]] = -others[k];
    }
    const Matrix<DD> targets = as_targets(objective, direction.rows);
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
  Matrix<DD> targets = as_targets(objective, exact_rows(coef, objective.width()));
  if (rank != nullptr) move_to_least_norm(*rank, targets, job);
  const Scaling& scaling = objective.request().scaling;
  for (Index t = 0; t < targets.rows(); ++t) {
    const auto coef_of = [&](Index j) {
      ScaledCoef scaled;
      scaled.value = targets[t][1 + j];
      scaled.excess = excess.empty() ? 0 : excess[j];
      scaled.matters = scaled.excess == 0 && std::abs(scaled.value.hi) > kLikelihoodAccuracy;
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
  Hessian hessian;
  const Cholesky factor = final_factor(objective, coef, fit.separated, hessian, job);
  const std::vector<bool> is_free = undetermined(objective, hessian, factor, job);
  std::vector<Index> free_columns;
  for (Index j = 0; j < fit.features(); ++j) {
    if (is_free[1 + j]) free_columns.push_back(j);
  }
  if (fit.separated) fit.separating_columns = free_columns;
  if (factor.rank() == 0) return;

  LogisticSandwich sandwich(objective, coef, hessian, factor, is_robust(options) ? data : nullptr,
                            fit, job);
  estimate_errors(sandwich, options, counts, fit, job);
  clear_errors_of(free_columns, is_free[0] || !options.fit_intercept, fit);
  clear_errors_of(fit.dependent_columns, rank.null_space.involves_intercept(), fit);
}

}  // namespace linregc
