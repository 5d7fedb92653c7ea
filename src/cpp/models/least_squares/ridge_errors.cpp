#include "models/least_squares/ridge_errors.hpp"

#include "data/caller_units.hpp"
#include "data/checks.hpp"
#include "equations/coordinates.hpp"
#include "equations/penalty.hpp"
#include "equations/rounded_constants.hpp"
#include "inference/prediction_stderr.hpp"
#include "linalg/refined_solver.hpp"
#include "linalg/shifted_solver.hpp"
#include "models/least_squares/dual.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/standard_errors.hpp"
#include "models/least_squares/wide_rows.hpp"
#include "moments/squared_loss.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

double cycles_to_solve(Index size, Index targets) {
  return 1e4 + (square(real(size)) * ((real(size) / 50) + (4 * real(targets))));
}

// Whether one tridiagonal form should serve all of these alphas.
bool shares_a_form(Index size, const std::vector<double>& alphas) {
  return size <= kMaxShiftedSize && switches::alphas_by_factors.is_exceeded_by(length(alphas));
}

// solve(y) gives the coefficients of that column, in the moments' units, or nothing.
template <class Solve>
std::optional<LinearModel> model_by(const Moments& m, bool fit_intercept, Job& job,
                                    const Solve& solve) {
  const auto centre = [&](Index col) { return fit_intercept ? m.mean(col) : DD{}; };
  LinearModel model;
  for (Index y = m.features; y < m.columns(); ++y) {
    const std::optional<std::vector<DD>> coef = solve(y);
    if (!coef) return {};
    const auto coef_of = [&](Index j) { return ScaledCoef{coef.value()[j], centre(j)}; };
    append_in_caller_units(m.scaling, m.features, {m.scaling.exponent[y], centre(y)}, coef_of,
                           model);
    job.checkpoint();
  }
  return model;
}

std::vector<DD> products_with(const Moments& m, Index y, bool fit_intercept) {
  std::vector<DD> products(m.features);
  for (Index j = 0; j < m.features; ++j) products[j] = m.product(y, j, fit_intercept);
  return products;
}

// Ridge on one set of moments at any alpha, from one tridiagonal form. There must be no levels.
class RidgePath {
 public:
  RidgePath(const Moments& moments, bool fit_intercept, Job& job)
      : moments_(moments),
        fit_intercept_(fit_intercept),
        about_zero_(fit_intercept ? SymmetricMatrix() : moments.products_about_zero()),
        solver_(fit_intercept ? moments.centred : about_zero_, penalty_per_alpha(moments), 0, job) {
  }

  // Empty where alpha is too small for that form.
  std::optional<LinearModel> model(double alpha, Job& job) const {
    return model_by(moments_, fit_intercept_, job, [&](Index y) {
      return solver_.solve(alpha, products_with(moments_, y, fit_intercept_));
    });
  }

 private:
  // A column of zeros has no scale, and gets 0 under any penalty.
  static std::vector<double> penalty_per_alpha(const Moments& m) {
    std::vector<double> size =
        Penalty(1, m.scaling.exponent, m.scaling.weight_exponent, m.features).size;
    for (Index j = 0; j < m.features; ++j) size[j] = m.uncentred_norm(j) > 0 ? size[j] : 1;
    return size;
  }

  const Moments& moments_;
  bool fit_intercept_;
  SymmetricMatrix about_zero_;
  ShiftedSolver solver_;
};

// Corrects by the factor's solves until little is left to correct. Empty if they do not shrink
// quickly.
std::optional<std::vector<DD>> refined_ridge(const Moments& m, bool fit_intercept, Index y,
                                             const Factorisation& factor,
                                             const std::vector<double>& norm,
                                             const std::vector<double>& penalty) {
  constexpr double kLeastShrinkage = 1e-2;
  const Index d = m.features;
  const std::vector<DD> right_side = products_with(m, y, fit_intercept);
  std::vector<DD> coef(d);
  std::vector<DD> fitted(d);  // the products with the fitted values
  std::vector<DD> step(d);
  double first = 0;
  double last = kInfinity;
  while (true) {
    for (Index k = 0; k < d; ++k) {
      const Index j = factor.basis[k];
      step[k] = right_side[j] - fitted[j] - (DD{penalty[j]} * coef[j]);
    }
    factor.solve(step.data());
    double squares = 0;
    for (Index k = 0; k < d; ++k) {
      coef[factor.basis[k]] += step[k];
      squares += square(step[k].hi * norm[factor.basis[k]]);
    }
    const double size = std::sqrt(squares);
    if (!(size <= kLeastShrinkage * last)) return {};
    if (last == kInfinity) first = size;
    // The next step would be smaller by about the same factor.
    if (size == 0 || (last < kInfinity && size * (size / last) <= kCoefAccuracy * first))
      return coef;
    last = size;
    fitted = m.times(coef, fit_intercept);
  }
}

// Only the coefficients of ridge. Empty where they depend on decisions of rank or of range.
std::optional<LinearModel> ridge_model(const Moments& m, const std::vector<Index>& constants,
                                       double alpha, bool fit_intercept, Job& job) {
  const Index d = m.features;
  Penalty penalty(alpha, m.scaling.exponent, m.scaling.weight_exponent, d);
  if (alpha == 0) return {};
  // A level that the fold lacks has no scale, and gets 0 under any penalty.
  for (Index j = 0; j < d; ++j) {
    if (penalty.excess[j] > 0 && m.uncentred_norm(j) > 0) return {};
  }
  penalty.hold_at_zero(constants);
  if (!m.has_levels()) {
    const SymmetricMatrix about_zero = fit_intercept ? SymmetricMatrix() : m.products_about_zero();
    RefinedSolver solver(fit_intercept ? m.centred : about_zero, penalty.size, job);
    return model_by(m, fit_intercept, job,
                    [&](Index y) { return solver.solve(products_with(m, y, fit_intercept)); });
  }
  RankTest test{kStrictRankTolerance, std::vector<double>(d), std::vector<double>(d)};
  for (Index j = 0; j < d; ++j)
    test.norm[j] = std::sqrt(std::abs(m.product(j, j, fit_intercept).hi) + penalty.size[j]);
  for (const Precision precision : {Precision::float64, Precision::double_double}) {
    const Factorisation factor(m, fit_intercept, test, precision, job, penalty.size,
                               Cholesky::Inverse::unwanted, precision);
    if (factor.rank() < d) continue;
    const auto solve = [&](Index y) {
      return refined_ridge(m, fit_intercept, y, factor, test.norm, penalty.size);
    };
    if (auto model = model_by(m, fit_intercept, job, solve)) return model;
  }
  return {};
}

// A fold's moments give its error under any model, and the other folds' moments, merged, give the
// model.
class ByMoments final : public RidgeErrors {
 public:
  ByMoments(const Dataset& data, const FoldRows& rows, bool fit_intercept, Job& job)
      : RidgeErrors(data, rows, fit_intercept, job),
        folds_(data, rows, Precision::double_double,
               job.threads_for(4 * rows.count(), kInfinity) *
                   memory_to_solve(data.X.cols() - data.levels.count, data.y.cols(), true),
               job),
        constants_(rows.count()),
        paths_(rows.count()) {
    for (Index f = 0; f < rows.count() && fit_intercept; ++f)
      constants_[f] = rounded_constants_of(folds_.training[f], job);
  }

  Matrix<double> squares(const std::vector<double>& alphas) override {
    const Index tasks = length(alphas) * rows_.count();
    Matrix<double> each(length(alphas), rows_.count());
    const double cycles = cycles_to_solve(data_.X.cols(), data_.y.cols());
    if (data_.levels.is_empty() && shares_a_form(data_.X.cols(), alphas)) {
      job_.parallel_for(rows_.count(), real(tasks) * cycles, [&](Index f) {
        if (!paths_[f] && constants_[f].empty() && folds_.held_out[f].rows > 0)
          paths_[f].emplace(folds_.training[f], fit_intercept_, job_);
      });
    }
    job_.parallel_for(tasks, real(tasks) * cycles, [&](Index task) {
      const Index f = task / length(alphas);
      const Index a = task % length(alphas);
      if (folds_.held_out[f].rows == 0) return;
      const LinearModel model = model_of(f, alphas[a]);
      each[a][f] =
          sum_over_targets(a, f, [&](Index t) { return folds_.held_out_squares(f, model, t, t); });
    });
    return each;
  }

  LeastSquaresFit fit(double alpha) override {
    return fit_moments(folds_.all, &data_, with_alpha(alpha), job_);
  }
  [[nodiscard]] const FoldWeights& weights() const override { return folds_.weights; }

 private:
  // By the quickest way that is accurate.
  [[nodiscard]] LinearModel model_of(Index fold, double alpha) const {
    const Moments& training = folds_.training[fold];
    std::optional<LinearModel> model;
    if (const auto& path = paths_[fold]) model = path->model(alpha, job_);
    if (!model) model = ridge_model(training, constants_[fold], alpha, fit_intercept_, job_);
    if (!model) model = fit_moments(training, nullptr, with_alpha(alpha), job_);
    return std::move(*model);
  }

  FoldMoments folds_;
  std::vector<std::vector<Index>> constants_;  // but for rounding, in each fold's training rows
  std::vector<std::optional<RidgePath>> paths_;
};

// A whole fit for each fold and alpha, unless a subclass has a quicker way.
class ByRefitting : public RidgeErrors {
 public:
  ByRefitting(const Dataset& data, const FoldRows& rows, bool fit_intercept, Job& job)
      : RidgeErrors(data, rows, fit_intercept, job), folds_(data, rows, job) {}

  Matrix<double> squares(const std::vector<double>& alphas) override {
    require_memory(real(length(alphas)) * real(rows_.count()) * sizeof(double),
                   "the errors of the folds");
    Matrix<double> each(length(alphas), rows_.count());
    for (Index a = 0; a < length(alphas); ++a) {
      for (Index f = 0; f < rows_.count(); ++f)
        each[a][f] = folds_.weights.of_fold[f] > 0 ? kNaN : 0;
    }
    fill_quickly(alphas, each);
    for (Index task = 0; task < rows_.count() * length(alphas); ++task) {
      const Index f = task % rows_.count();
      double& sum = each[task / rows_.count()][f];
      if (!std::isnan(sum)) continue;
      job_.set_steps(task, rows_.count() * length(alphas));
      sum = refitted_squares(f, task / rows_.count(), alphas[task / rows_.count()]);
    }
    if (residuals != nullptr) keep_residuals_of_unweighted_rows(alphas);
    return each;
  }

  LeastSquaresFit fit(double alpha) override {
    return fit_least_squares(data_, with_alpha(alpha), job_);
  }
  [[nodiscard]] const FoldWeights& weights() const override { return folds_.weights; }

 protected:
  // In the caller's units, for the alpha at the place a.
  void keep_residual(Index a, Index row, Index target, double residual) {
    if (residuals != nullptr)
      residuals[(((a * data_.rows()) + row) * data_.y.cols()) + target] = residual;
  }

  FoldData folds_;

 private:
  // `each` has a row for each alpha and a column for each fold. NaN is left where it takes a whole
  // fit.
  virtual void fill_quickly(const std::vector<double>& /*alphas*/, Matrix<double>& /*each*/) {}

  void keep_residuals_under(const LinearModel& model, Index a, Index row) {
    for (Index t = 0; t < model.targets(); ++t) {
      double predicted = 0;
      data_.X.multiply(row, 1, &model.coef[t * model.features()], model.intercept[t], &predicted);
      keep_residual(a, row, t, data_.y(row, t) - predicted);
    }
  }

  // Leaving out a row of weight 0 changes no fit.
  void keep_residuals_of_unweighted_rows(const std::vector<double>& alphas) {
    std::vector<Index> unweighted;
    for (Index row = 0; row < data_.rows(); ++row) {
      if (data_.weight(row) == 0) unweighted.push_back(row);
    }
    if (unweighted.empty()) return;
    for (Index a = 0; a < length(alphas); ++a) {
      const LeastSquaresFit whole = fit(alphas[a]);
      for (const Index row : unweighted) keep_residuals_under(whole, a, row);
    }
  }

  double refitted_squares(Index fold, Index a, double alpha) {
    job_.checkpoint();
    const ChosenRows training = folds_.training_rows(fold);
    const LeastSquaresFit fit = fit_least_squares(training.data, with_alpha(alpha), job_);
    require_representable(fit, data_.X);
    if (residuals != nullptr) keep_residuals_under(fit, a, fold);
    return sum_over_targets(a, fold,
                            [&](Index t) { return folds_.held_out_squares(fold, fit, t, t); });
  }
};

// Leaving out one row divides its residual by 1 less its leverage.
class ByLeverage final : public ByRefitting {
 public:
  ByLeverage(const Dataset& data, const FoldRows& rows, bool fit_intercept, Job& job)
      : ByRefitting(data, rows, fit_intercept, job), moments_(final_moments(data, job)) {}

  LeastSquaresFit fit(double alpha) override {
    return fit_moments(moments_, &data_, with_alpha(alpha), job_);
  }

 private:
  void fill_quickly(const std::vector<double>& alphas, Matrix<double>& each) override {
    for (Index a = 0; a < length(alphas); ++a) {
      job_.set_steps(a, length(alphas));
      const NormalEquations equations(moments_, fit_intercept_, alphas[a], Precision::double_double,
                                      job_);
      const std::vector<ColumnFit> solutions = equations.solve(job_);
      const std::vector<double> one_less_leverage = one_less_leverages(equations);
      for (Index row = 0; row < data_.rows(); ++row) {
        if (one_less_leverage[row] > 1 - kHighLeverage) each[a][row] = 0;
      }
      for (Index t = 0; t < data_.y.cols(); ++t)
        add_squares(RowCoordinates(equations, solutions[t], data_), one_less_leverage, a, t,
                    each[a]);
    }
  }

  std::vector<double> one_less_leverages(const NormalEquations& equations) {
    std::vector<double> one_less_leverage(data_.rows());
    write_prediction_errors(unit_uncertainty(equations, job_), data_.X, {},
                            one_less_leverage.data(), job_);
    for (Index row = 0; row < data_.rows(); ++row) {
      const double weight = times_two_to(data_.weight(row), -moments_.scaling.weight_exponent);
      one_less_leverage[row] = weight > 0 ? 1 - (weight * square(one_less_leverage[row])) : 1;
    }
    return one_less_leverage;
  }

  void add_squares(const RowCoordinates& rows, const std::vector<double>& one_less_leverage,
                   Index a, Index target, double* sums) {
    const int units = rows.scaling.exponent.back() - folds_.weights.exponent;
    const RowParts parts(data_.rows(), 64);
    job_.parallel_for(parts.count(), data_.X.entries(), [&](Index part) {
      RowCoordinates::Reader reader(rows);
      parts.for_each_block(part, job_, [&](Index first, Index count) {
        reader.read(first, count);
        const double* residual = reader.residuals();
        for (Index i = 0; i < count; ++i) {
          // The reader's weights are in other units, so only their roots are taken out.
          const double weight =
              times_two_to(data_.weight(first + i), -moments_.scaling.weight_exponent);
          if (weight == 0) continue;
          sums[first + i] +=
              folds_.weight_of(first + i) * reader.remaining_weight(i) / weight *
              square(times_two_to(residual[i] / one_less_leverage[first + i], units));
          if (residuals == nullptr) continue;
          const double unweighted = residual[i] * std::sqrt(reader.remaining_weight(i) / weight);
          keep_residual(a, first + i, target,
                        times_two_to(unweighted / one_less_leverage[first + i],
                                     rows.scaling.exponent.back()));
        }
      });
    });
  }

  Moments moments_;
};

// For more columns than rows. The rows' products give every fold's model and its predictions.
class ByRows final : public ByRefitting {
 public:
  ByRows(const Dataset& data, const FoldRows& rows, bool fit_intercept, Job& job)
      : ByRefitting(data, rows, fit_intercept, job),
        wide_(data, fit_intercept, true, job),
        products_(wide_.products(WideRows::Units::common, Precision::double_double, job)),
        weights_(wide_.weights()) {
    for (Index t = 0; t < data.y.cols(); ++t) targets_.push_back(wide_.target(t));
  }

 private:
  struct Fold {
    Index number;
    Dual dual;
    std::vector<Index> held_out;
    std::vector<std::vector<DD>> products;  // of each of those rows with the dual's
    std::optional<ShiftedSolver> solver;
  };

  void fill_quickly(const std::vector<double>& alphas, Matrix<double>& each) override {
    const double cycles = real(length(alphas)) * cycles_to_solve(data_.rows(), data_.y.cols());
    if (rows_.leave_one_out()) {
      std::vector<Index> all;
      for (Index row = 0; row < data_.rows(); ++row) {
        if (data_.weight(row) > 0) all.push_back(row);
      }
      const Dual dual(products_, std::move(all), weights_, fit_intercept_);
      job_.parallel_for(length(alphas), cycles,
                        [&](Index a) { leave_each_out(dual, a, alphas[a], each[a]); });
      return;
    }
    // A few folds at a time hold their systems, and all of their alphas share the threads.
    const Index at_once = Index{3} * job_.threads_for(rows_.count(), kInfinity);
    for (Index first = 0; first < rows_.count(); first += at_once) {
      std::vector<std::optional<Fold>> some(std::min(at_once, rows_.count() - first));
      job_.parallel_for(length(some), real(length(some)) * cycles,
                        [&](Index k) { set_up(first + k, alphas, some[k]); });
      job_.parallel_for(length(some) * length(alphas), real(length(some)) * cycles,
                        [&](Index task) {
                          const Index k = task / length(alphas);
                          const Index a = task % length(alphas);
                          if (const auto& fold = some[k])
                            each[a][first + k] = dual_squares(*fold, a, alphas[a]);
                        });
    }
  }

  // It leaves `fold` empty if that takes whole fits.
  void set_up(Index f, const std::vector<double>& alphas, std::optional<Fold>& fold) const {
    job_.checkpoint();
    Dual dual(products_, folds_.training(f), weights_, fit_intercept_);
    if (!is_precise(dual)) return;
    Fold& made = fold.emplace(Fold{f, std::move(dual), folds_.held_out(f)});
    for (const Index row : made.held_out) made.products.push_back(made.dual.products_of(row));
    if (shares_a_form(length(made.dual.rows), alphas)) made.solver.emplace(made.dual.solver(job_));
  }

  // Products that are taken relative to an outlier, which this fold holds out, may have lost the
  // differences between the other rows.
  [[nodiscard]] bool is_precise(const Dual& dual) const {
    const SymmetricMatrix& relative = dual.relative_products();
    double largest = 0;
    double stored = 0;
    for (Index i = 0; i < relative.rows(); ++i) {
      largest = std::max(largest, relative.diagonal(i).hi);
      stored = std::max(stored, products_.diagonal(dual.rows[i]).hi);
    }
    return stored <= kMaxCancellation * largest;
  }

  // In the rows' units, or 0 if it takes a whole fit.
  [[nodiscard]] double penalty_for(double alpha) const {
    const Penalty penalty(alpha, wide_.scaling().exponent, wide_.scaling().weight_exponent, 1);
    return penalty.excess[0] > 0 ? 0 : penalty.size[0];
  }
  [[nodiscard]] double weighted_square(Index row, Index target, DD residual) const {
    const int units = wide_.scaling().exponent[data_.X.cols() + target] - folds_.weights.exponent;
    return folds_.weight_of(row) * square(times_two_to(residual.hi, units));
  }

  double dual_squares(const Fold& fold, Index a, double alpha) {
    const double penalty = penalty_for(alpha);
    if (penalty == 0) return kNaN;
    const Dual& dual = fold.dual;
    // These wait until the fold's own solver fails.
    SymmetricMatrix matrix;
    std::optional<RefinedSolver> factored;
    const auto solve = [&](const std::vector<DD>& y) {
      if (fold.solver && !factored) {
        if (auto amount = fold.solver->solve(penalty, y)) return amount;
      }
      if (factored) return factored->solve(y);
      matrix = dual.matrix(penalty);
      return factored.emplace(matrix, dual.diagonal(penalty), job_).solve(y);
    };
    return sum_over_targets(a, fold.number, [&](Index t) {
      const std::vector<DD>& y = targets_[t];
      const std::optional<std::vector<DD>> amount = solve(dual.relative(y));
      if (!amount) return kNaN;
      const DD level = dual.level(y, *amount, penalty);
      double sum = 0;
      for (Index i = 0; i < length(fold.held_out); ++i) {
        const Index row = fold.held_out[i];
        sum += weighted_square(row, t, y[row] - level - dot(fold.products[i], *amount));
      }
      return sum;
    });
  }

  // A row's residual when it is left out is its amount, over its diagonal entry in the system's
  // inverse.
  void leave_each_out(const Dual& dual, Index a, double alpha, double* sums) {
    const double penalty = penalty_for(alpha);
    const Cholesky factor = dual.factor(penalty, kSearchTolerance, Precision::double_double,
                                        Cholesky::Inverse::wanted, job_);
    if (!factor.dependent.empty() || (penalty == 0 && alpha > 0)) return;
    const Index size = factor.rank();
    std::vector<double> inverse(size + 1);  // the last is the heaviest row's
    for (Index k = 0; k < size; ++k) {
      DD total{};
      for (Index i = 0; i <= k; ++i) {
        inverse[i] += square(factor.inverse(k, i).hi);
        total += factor.inverse(k, i);
      }
      inverse[size] += square(total.hi);
    }
    const auto row_at = [&](Index k) {
      return k < size ? dual.rows[factor.basis[k]] : wide_.heaviest();
    };
    const Index count = size + (fit_intercept_ ? 1 : 0);
    for (Index k = 0; k < count; ++k) sums[row_at(k)] = 0;
    for (Index t = 0; t < length(targets_); ++t) {
      job_.checkpoint();
      const std::vector<DD> y = dual.relative(targets_[t]);
      std::vector<DD> amount(size + 1);
      for (Index k = 0; k < size; ++k) amount[k] = y[factor.basis[k]];
      factor.solve(amount.data());
      for (Index k = 0; k < size; ++k) amount[size] -= amount[k];
      for (Index k = 0; k < count; ++k) {
        const DD residual = amount[k] / DD{inverse[k]};
        sums[row_at(k)] += weighted_square(row_at(k), t, residual);
        keep_residual(a, row_at(k), t, wide_.scaling().to_caller(residual.hi, data_.X.cols() + t));
      }
    }
  }

  WideRows wide_;
  SymmetricMatrix products_;
  std::vector<DD> weights_;
  std::vector<std::vector<DD>> targets_;
};

}  // namespace

std::unique_ptr<RidgeErrors> RidgeErrors::of(const Dataset& data, const FoldRows& rows,
                                             bool fit_intercept, Job& job) {
  const bool has_levels = !data.levels.is_empty();
  if (!has_levels && is_past_cross_products(data.X) &&
      (!is_wide(data) || switches::ridge_cv_by_rows.is_exceeded_by(data.rows()))) {
    if (rows.leave_one_out())
      throw InputError(
          "to leave one row out, sparse X may have at most 2,500 rows, or features beside its "
          "largest factor; use a few "
          "folds");
    return std::make_unique<ByRefitting>(data, rows, fit_intercept, job);
  }
  if (!has_levels && is_wide(data)) {
    require_memory(
        job.threads_for(4 * rows.count(), kInfinity) * memory_to_solve(data.rows(), 1, false),
        "the products of the rows");
    return std::make_unique<ByRows>(data, rows, fit_intercept, job);
  }
  if (rows.leave_one_out()) return std::make_unique<ByLeverage>(data, rows, fit_intercept, job);
  return std::make_unique<ByMoments>(data, rows, fit_intercept, job);
}

}  // namespace linregc
