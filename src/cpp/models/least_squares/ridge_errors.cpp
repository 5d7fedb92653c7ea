#include "models/least_squares/ridge_errors.hpp"

#include <numeric>

#include "data/checks.hpp"
#include "equations/penalty.hpp"
#include "linalg/refined_solver.hpp"
#include "models/least_squares/dual.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/wide_rows.hpp"
#include "moments/squared_loss.hpp"

namespace linregc {
namespace {

std::vector<double> summed_over_folds(const Matrix<double>& squares) {
  std::vector<double> sums(squares.rows());
  for (Index a = 0; a < squares.rows(); ++a)
    sums[a] = std::accumulate(squares[a], squares[a] + squares.cols(), 0.0);
  return sums;
}

double cycles_to_solve(Index size, Index targets) {
  return 1e4 + (square(real(size)) * ((real(size) / 50) + (4 * real(targets))));
}

// Only the coefficients of ridge. Empty where they depend on decisions of rank or of range.
std::optional<LinearModel> ridge_model(const Moments& m, double alpha, bool fit_intercept,
                                       Job& job) {
  const Index d = m.features;
  const Penalty penalty(alpha, m.scaling.exponent, m.scaling.weight_exponent, d);
  if (alpha == 0 || *std::max_element(penalty.excess.begin(), penalty.excess.end()) > 0) return {};
  const SymmetricMatrix about_zero = fit_intercept ? SymmetricMatrix() : m.products_about_zero();
  RefinedSolver solver(fit_intercept ? m.centred : about_zero, penalty.size, job);
  std::vector<DD> means(d);
  for (Index j = 0; j < d && fit_intercept; ++j) means[j] = m.mean(j);
  LinearModel model;
  std::vector<DD> right_side(d);
  for (Index y = d; y < m.columns(); ++y) {
    for (Index j = 0; j < d; ++j) right_side[j] = m.product(y, j, fit_intercept);
    const std::optional<std::vector<DD>> coef = solver.solve(right_side);
    if (!coef) return {};
    for (Index j = 0; j < d; ++j)
      model.coef.push_back(m.scaling.coef_to_caller((*coef)[j].hi, j, y));
    model.intercept.push_back(
        fit_intercept ? m.scaling.to_caller((m.mean(y) - dot(*coef, means)).hi, y) : 0);
    job.checkpoint();
  }
  return model;
}

// A fold's moments give its error under any model, and the other folds' moments, merged, give the
// model.
class ByMoments final : public RidgeErrors {
 public:
  ByMoments(const Dataset& data, const FoldRows& rows, bool fit_intercept, Job& job)
      : RidgeErrors(data, rows, fit_intercept, job),
        folds_(data, rows,
               job.threads_for(4 * rows.count(), kInfinity) *
                   memory_to_solve(data.X.cols(), data.y.cols(), true),
               job) {
    const std::vector<int>& exponents = folds_.all.scaling.exponent;
    exponent = *std::max_element(exponents.begin() + data.X.cols(), exponents.end());
    weight = folds_.all.weight.hi;
  }

  std::vector<double> squares(const std::vector<double>& alphas) override {
    const Index d = data_.X.cols();
    const Index tasks = length(alphas) * rows_.count();
    Matrix<double> each(length(alphas), rows_.count());
    job_.parallel_for(tasks, real(tasks) * cycles_to_solve(d, data_.y.cols()), [&](Index task) {
      const Index f = task / length(alphas);
      const Index a = task % length(alphas);
      if (folds_.held_out[f].rows == 0) return;
      const Moments& training = folds_.training[f];
      std::optional<LinearModel> model = ridge_model(training, alphas[a], fit_intercept_, job_);
      if (!model) model = fit_moments(training, nullptr, with_alpha(alphas[a]), job_);
      for (Index t = 0; t < data_.y.cols(); ++t) {
        each[a][f] += times_two_to(folds_.held_out_squares(f, *model, t),
                                   2 * (folds_.all.scaling.exponent[d + t] - exponent));
        job_.checkpoint();
      }
    });
    return summed_over_folds(each);
  }

  LeastSquaresFit fit(double alpha) override {
    return fit_moments(folds_.all, &data_, with_alpha(alpha), job_);
  }

 private:
  Folds folds_;
};

// A whole fit for each fold and alpha.
class ByRefitting : public RidgeErrors {
 public:
  ByRefitting(const Dataset& data, const FoldRows& rows, bool fit_intercept, Job& job)
      : RidgeErrors(data, rows, fit_intercept, job) {
    require_usable_values(data, job);
    const Summary targets = summarise({data.y, data.y, data.weights}, job);
    require_some_weight(targets.rows);
    exponent = *std::max_element(targets.scaling.exponent.begin(), targets.scaling.exponent.end());
    weight = targets.weight;
    weight_exponent_ = targets.scaling.weight_exponent;
    for (Index f = 0; f < rows.count(); ++f)
      require_weight_outside(targets.rows - length(held_out(f)));
  }

  std::vector<double> squares(const std::vector<double>& alphas) override {
    Matrix<double> each = quick_squares(alphas);
    for (Index f = 0; f < rows_.count(); ++f) {
      for (Index a = 0; a < length(alphas); ++a) {
        if (!std::isnan(each[a][f])) continue;
        job_.set_steps((f * length(alphas)) + a, rows_.count() * length(alphas));
        each[a][f] = refitted_squares(f, alphas[a]);
      }
    }
    return summed_over_folds(each);
  }

  LeastSquaresFit fit(double alpha) override {
    return fit_least_squares(data_, with_alpha(alpha), job_);
  }

 protected:
  // A row for each alpha and a column for each fold, with NaN where it takes a whole fit.
  virtual Matrix<double> quick_squares(const std::vector<double>& alphas) {
    Matrix<double> each(length(alphas), rows_.count());
    std::fill_n(each[0], each.rows() * each.cols(), kNaN);
    return each;
  }

  [[nodiscard]] std::vector<Index> held_out(Index fold) const {
    const RowList list = rows_.held_out(fold);
    std::vector<Index> rows;
    for (Index i = 0; i < list.count; ++i) {
      if (data_.weight(list.row_at(i)) > 0) rows.push_back(list.row_at(i));
    }
    return rows;
  }
  [[nodiscard]] double weight_of(Index row) const {
    return times_two_to(data_.weight(row), -weight_exponent_);
  }

 private:
  double refitted_squares(Index fold, double alpha) {
    const std::vector<Index> rows = held_out(fold);
    const std::vector<Index> others = rows_.training(fold);
    const ChosenRows test(data_, {length(rows), [&](Index i) { return rows[i]; }});
    const ChosenRows training(data_, {length(others), [&](Index i) { return others[i]; }});
    const LeastSquaresFit fit = fit_least_squares(training.data, with_alpha(alpha), job_);
    require_representable(fit, data_.X);
    std::vector<double> predictions(rows.size());
    double sum = 0;
    for (Index t = 0; t < fit.targets(); ++t) {
      test.data.X.multiply(0, length(rows), &fit.coef[t * fit.features()], fit.intercept[t],
                           predictions.data());
      for (Index i = 0; i < length(rows); ++i)
        sum += weight_of(rows[i]) *
               square(times_two_to(predictions[i] - test.data.y(i, t), -exponent));
    }
    return sum;
  }

  int weight_exponent_ = 0;
};

// For more columns than rows. The rows' products give every fold's model and its predictions.
class ByRows final : public ByRefitting {
 public:
  ByRows(const Dataset& data, const FoldRows& rows, bool fit_intercept, Job& job)
      : ByRefitting(data, rows, fit_intercept, job),
        wide_(data, fit_intercept, job),
        products_(wide_.products(WideRows::Units::common, Precision::double_double, job)),
        weights_(wide_.weights()) {
    for (Index t = 0; t < data.y.cols(); ++t) targets_.push_back(wide_.target(t));
  }

 private:
  Matrix<double> quick_squares(const std::vector<double>& alphas) override {
    Matrix<double> each = ByRefitting::quick_squares(alphas);
    const double cycles = real(length(alphas)) * cycles_to_solve(data_.rows(), data_.y.cols());
    // Either the folds or each one's alphas share the threads.
    const bool by_folds = rows_.count() > length(alphas);
    job_.parallel_for(rows_.count(), by_folds ? cycles * real(rows_.count()) : 0, [&](Index f) {
      std::vector<Index> training = rows_.training(f);
      training.erase(std::remove_if(training.begin(), training.end(),
                                    [&](Index row) { return data_.weight(row) == 0; }),
                     training.end());
      const Dual dual(products_, std::move(training), weights_, fit_intercept_);
      const std::vector<Index> rows = held_out(f);
      std::vector<std::vector<DD>> products(rows.size());
      for (Index i = 0; i < length(rows); ++i) products[i] = dual.products_of(rows[i]);
      if (!is_precise(dual)) return;
      job_.parallel_for(length(alphas), cycles, [&](Index a) {
        each[a][f] = dual_squares(dual, rows, products, alphas[a]);
        job_.checkpoint();
      });
    });
    return each;
  }

  // Products that are taken relative to an outlier, which this fold holds out, may have lost the
  // differences between the other rows.
  [[nodiscard]] bool is_precise(const Dual& dual) const {
    const SymmetricMatrix relative = dual.matrix(0);
    double largest = 0;
    double stored = 0;
    for (Index i = 0; i < relative.rows(); ++i) {
      largest = std::max(largest, relative.diagonal(i).hi);
      stored = std::max(stored, products_.diagonal(dual.rows[i]).hi);
    }
    return stored <= kMaxCancellation * largest;
  }

  double dual_squares(const Dual& dual, const std::vector<Index>& rows,
                      const std::vector<std::vector<DD>>& products, double alpha) {
    const Scaling& scaling = wide_.scaling();
    const Penalty penalty(alpha, scaling.exponent, scaling.weight_exponent, 1);
    if (alpha == 0 || penalty.excess[0] > 0) return kNaN;
    const SymmetricMatrix matrix = dual.matrix(penalty.size[0]);
    RefinedSolver solver(matrix, dual.diagonal(penalty.size[0]), job_);
    double sum = 0;
    for (Index t = 0; t < length(targets_); ++t) {
      const std::vector<DD>& y = targets_[t];
      const std::optional<std::vector<DD>> amount = solver.solve(dual.relative(y));
      if (!amount) return kNaN;
      const DD level = dual.level(y, *amount, penalty.size[0]);
      const int units = scaling.exponent[data_.X.cols() + t] - exponent;
      for (Index i = 0; i < length(rows); ++i) {
        const DD residual = y[rows[i]] - level - dot(products[i], *amount);
        sum += weight_of(rows[i]) * square(times_two_to(residual.hi, units));
      }
    }
    return sum;
  }

  WideRows wide_;
  SymmetricMatrix products_;
  std::vector<DD> weights_;
  std::vector<std::vector<DD>> targets_;
};

}  // namespace

std::unique_ptr<RidgeErrors> RidgeErrors::of(const Dataset& data, const FoldRows& rows,
                                             bool fit_intercept, Job& job) {
  if (is_past_cross_products(data.X))
    return std::make_unique<ByRefitting>(data, rows, fit_intercept, job);
  if (!is_wide(data)) return std::make_unique<ByMoments>(data, rows, fit_intercept, job);
  require_memory(
      job.threads_for(4 * rows.count(), kInfinity) * memory_to_solve(data.rows(), 1, false),
      "the products of the rows");
  return std::make_unique<ByRows>(data, rows, fit_intercept, job);
}

}  // namespace linregc
