#include "models/likelihood_fit/describe.hpp"

#include "data/caller_units.hpp"
#include "inference/left_out_clusters.hpp"
#include "likelihood/observations.hpp"
#include "models/likelihood_fit/scores.hpp"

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
Factorisation final_factor(Objective& objective, const Parameters& coef, bool is_separated,
                           Hessian& hessian, Precision& precision, Job& job) {
  Wanted wanted;
  wanted.weighing = Weighing::expected;
  precision = Precision::float64;
  if (!is_separated) {
    wanted.curvature = Curvature::full;
    hessian = objective.hessian(objective.at(coef, wanted), job);
    Factorisation factor = hessian.factor(kFloat64RankTolerance, Precision::float64, job);
    const Cholesky::Spectrum spectrum = factor.spectrum(hessian.test(0).norm, job);
    if (factor.dependent.empty() &&
        kFloat64Error * spectrum.largest <= kMaxFactorError * square(spectrum.smallest))
      return factor;
  }
  precision = Precision::double_double;
  wanted.curvature = Curvature::full_in_double_double;
  wanted.cutoff = is_separated ? kCertain : 0;
  hessian = objective.hessian(objective.at(coef, wanted), job);
  return hessian.factor(kStrictRankTolerance, Precision::double_double, job);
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

// D A D^T in float64, for rows of D that are padded with zeros to whole vectors. It skips the zeros
// at their ends, which are half of a triangle.
SymmetricMatrix products_along(const SymmetricMatrix& A, const Matrix<double>& D, Job& job) {
  constexpr Index kBand = 24;  // rows, of which two bands stay in the cache
  const Index stride = D.cols();
  Matrix<double> whole(stride, stride);
  job.for_each_row(A.rows(), 4 * square(real(stride)), [&](Index i) {
    for (Index j = 0; j < A.rows(); ++j) whole[i][j] = A(i, j).hi;
  });
  const Index bands = divide_up(D.rows(), kBand);
  const auto rows_in = [&](Index band) { return std::min(kBand, D.rows() - (band * kBand)); };
  std::vector<Index> used(bands);  // the columns that are not zero in a band, or in one before it
  Index last = 1;
  for (Index k = 0; k < D.rows(); ++k) {
    for (Index j = last; j < stride; ++j) last = D[k][j] != 0 ? j + 1 : last;
    used[k / kBand] = round_up(last, kernels::kMinVectorLength);
  }

  const auto add_dots = kernels::active<kernels::MatrixProductKernels>().add_dots;
  SymmetricMatrix products(D.rows());
  job.parallel_for(bands, real(D.rows()) * square(real(stride)) / 16, [&](Index task) {
    job.checkpoint();
    const Index band = bands - 1 - task;
    const Index first = band * kBand;
    const Index count = rows_in(band);
    Matrix<double> images(count, stride);
    for (Index top = 0; top < used[band]; top += kBand) {
      add_dots(
          {whole[top], Dtype::float64, std::min(kBand, used[band] - top), used[band], stride, 0},
          {D[first], count, stride}, images[0] + top, stride);
    }
    Matrix<double> found(count, stride);
    for (Index other = 0; other <= band; ++other) {
      add_dots({D[other * kBand], Dtype::float64, rows_in(other), used[other], stride, 0},
               {images[0], count, stride}, found[0] + (other * kBand), stride);
    }
    for (Index k = first; k < first + count; ++k) {
      for (Index l = 0; l <= k; ++l) products[k][l] = {found[k - first][l]};
    }
  });
  return products;
}

BreadShape shape_of(const Objective& objective, const Factorisation& factor,
                    const LikelihoodFit& fit) {
  BreadShape shape;
  shape.rows = factor.dense.rank();
  shape.features = fit.features();
  shape.targets = fit.targets();
  shape.scaling = &objective.request().scaling;
  return shape;
}

// The bread is the inverse of the Hessian's factor, as coefficients of the targets.
class LikelihoodSandwich final : public Sandwich {
 public:
  // `precision` is that which the factor needed.
  LikelihoodSandwich(const FittedLikelihood& fitted, const Hessian& hessian,
                     const Factorisation& factor, Precision precision, bool is_robust,
                     const LikelihoodFit& fit, Job& job)
      : Sandwich(shape_of(fitted.objective, factor, fit), fitted.rank.equations, fitted.data),
        fitted_(fitted),
        precision_(precision),
        request_(fitted.objective.request()),
        bread_(shape.rows, shape.cols()) {
    elsewhere = fitted.elsewhere;
    request_.coef = fitted.coef;
    request_.wanted = {};
    request_.wanted.noise = fitted.noise;
    if (factor.levels) {
      own_.resize(shape.features);
      for (const Index level : factor.levels->taken)
        own_[hessian.places[hessian.products.levels.range.first + level] - 1] =
            factor.levels->reciprocal_root[level].hi;
    }
    if (is_robust) request_.wanted.directions.resize(2 * shape.rows * request_.size());
    const double cycles = 20 * real(shape.rows) * real(fitted.objective.free_parameters());
    job.for_each_row(shape.rows, cycles, [&](Index k) { set_row(k, hessian, factor); });
  }

  void write_bread_row(Index k, double* out) const override {
    std::copy_n(bread_[k], bread_.cols(), out);
  }
  [[nodiscard]] std::vector<double> own_bread() const override { return own_; }
  [[nodiscard]] Noise noise(Index /*response*/) const override {
    return {fitted_.noise, fitted_.exponent};
  }
  [[nodiscard]] bool scores_add_to_zero() const override {
    return !request_.robust || request_.robust->is_huber();
  }
  Scores scores(Index /*response*/, Job& job) override {
    return scores_.emplace(*data, request_, own_).scores(job);
  }
  [[nodiscard]] std::optional<Question> question_for_scores(Index /*response*/) const override {
    return Question{Topic::likelihood_scores, request_.serialised()};
  }

  std::optional<Meat> meat_of_rows(Index /*response*/, double correction, Job& job) override {
    Meat meat;
    if (data == nullptr) {
      add_multiple(correction, fitted_.objective.pass(request_).products.at(0), meat.plus);
      return meat;
    }
    if (precision_ == Precision::float64 && shape.targets == 1 && own_.empty()) {
      add_multiple(correction, products_of_scores(job), meat.plus);
      if (!is_nearly_singular(meat.plus, square(fitted_.noise), shape.rows, job)) return meat;
    }
    const Scores each = scores_.emplace(*data, request_, own_, fitted_.noise).scores(job);
    meat = independent_meat(each, *data, correction, job);
    if (!own_.empty()) meat.own = independent_own_meat(each, *data, correction, job);
    return meat;
  }

 private:
  void set_row(Index k, const Hessian& hessian, const Factorisation& factor) {
    Direction row(fitted_.objective, hessian);
    for (Index i = 0; i <= k; ++i) row[factor.basis[i]] = factor.dense.inverse(k, i);
    const std::vector<DD> at_levels =
        factor.levels ? factor.inverse_at_levels(k) : std::vector<DD>();
    for (Index level = 0; level < length(at_levels); ++level)
      row[hessian.products.levels.range.first + level] = at_levels[level];
    const Matrix<DD> targets = as_targets(fitted_.objective, row.rows);
    for (Index t = 0; t < shape.targets; ++t) {
      double* block = bread_[k] + (t * shape.block());
      for (Index j = 0; j <= shape.features; ++j) block[j] = targets[t][j].hi;
      block[shape.features + 1] = block[0];  // the centre is the origin
    }
    if (!request_.wanted.directions.empty()) set_direction(k, row.rows, request_);
  }

  // From the products of the columns, which is far quicker than each row's scores.
  [[nodiscard]] SymmetricMatrix products_of_scores(Job& job) const {
    PassRequest request = request_;
    request.wanted = {Curvature::full, Weighing::squared_score};
    const PassSums sums = fitted_.objective.pass(request);
    const Index width = request.width();
    const double* parts = request_.wanted.directions.data();
    Matrix<double> directions(shape.rows, round_up(width, kernels::kMinVectorLength));
    for (Index k = 0; k < shape.rows; ++k) {
      for (Index j = 0; j < width; ++j) directions[k][j] = parts[2 * ((k * width) + j)];
    }
    return products_along(sums.products[0], directions, job);
  }

  const FittedLikelihood& fitted_;
  Precision precision_;
  PassRequest request_;
  Matrix<double> bread_;
  std::vector<double> own_;
  std::optional<LikelihoodScores> scores_;
};

// Which of the intercept and the features take part in a direction that the Hessian leaves free.
std::vector<bool> undetermined(const Objective& objective, const Hessian& hessian,
                               const Factorisation& factor, Job& job) {
  std::vector<bool> found(objective.width());
  if (factor.levels) {
    for (const Index level : factor.levels->empty)
      found[hessian.places[hessian.products.levels.range.first + level]] = true;
  }
  for (const Index free : factor.dependent) {
    job.checkpoint();
    std::vector<DD> others(factor.rank());
    for (Index k = 0; k < factor.rank(); ++k)
      others[k] = hessian.products.product(free, factor.basis[k], true);
    factor.solve(others.data());
    const auto size_of = [&](Index k) {
      return std::sqrt(std::abs(hessian.products.centred_squares(k)));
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

ColumnRank::ColumnRank(Moments of_columns, const Dataset* data, bool fit_intercept, Job& job,
                       Precision precision)
    : moments(std::move(of_columns)),
      equations(moments, fit_intercept, 0, precision, job),
      null_space(equations,
                 is_settled() ? dependencies_of(equations, data, job) : std::vector<ColumnFit>(),
                 job) {}

void add_coefficients(const Objective& objective, const Parameters& coef, const ColumnRank* rank,
                      const std::vector<int>& excess, LikelihoodFit& fit, Job& job) {
  add_exact_coefficients(objective, exact_rows(coef, objective.width()), 0, rank, excess, fit, job);
}

void add_exact_coefficients(const Objective& objective, const Matrix<DD>& coef, int exponent,
                            const ColumnRank* rank, const std::vector<int>& excess,
                            LikelihoodFit& fit, Job& job) {
  Matrix<DD> targets = as_targets(objective, coef);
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
    append_in_caller_units(scaling, targets.cols() - 1, {exponent, targets[t][0]}, coef_of, fit);
  }
  if (rank != nullptr) fit.dependent_columns = rank->null_space.undetermined_columns();
  clear_errors(1, fit);
  fit.uncertainty.scale = {1};
  fit.uncertainty.sigma = {1};
}

void add_likelihood_errors(const FittedLikelihood& fitted, const ErrorOptions& options,
                           const Counts& counts, LikelihoodFit& fit, Job& job) {
  Objective& objective = fitted.objective;
  const ColumnRank& rank = fitted.rank;
  Hessian hessian;
  Precision precision{};
  const Factorisation factor =
      final_factor(objective, fitted.coef, fit.separated, hessian, precision, job);
  const std::vector<bool> is_free = undetermined(objective, hessian, factor, job);
  std::vector<Index> free_columns;
  for (Index j = 0; j < fit.features(); ++j) {
    if (is_free[1 + j]) free_columns.push_back(j);
  }
  if (fit.separated) fit.separating_columns = free_columns;
  if (factor.dense.rank() == 0 && !factor.levels) return;
  require_memory(8 * sizeof(DD) * real(factor.dense.rank()) * real(objective.request().size()),
                 "the standard errors");

  LikelihoodSandwich sandwich(fitted, hessian, factor, precision, is_robust(options), fit, job);
  estimate_errors(sandwich, options, counts, fit, job);
  clear_errors_of(free_columns, is_free[0] || !objective.has_intercept(), fit);
  clear_errors_of(fit.dependent_columns, rank.null_space.involves_intercept(), fit);
}

}  // namespace linregc
