// Least squares with more columns than rows, in O(n^2 + d) memory.
//
// The solution of least norm lies in the space that the rows span. Factoring the rows' products as
// L L^T gives each row's coordinates in an orthonormal basis of that space, so the problem becomes
// a regression on L, with the same norm and so the same ridge penalty.
#include <numeric>
#include <utility>

#include "data/caller_units.hpp"
#include "equations/chance.hpp"
#include "equations/penalty.hpp"
#include "linalg/cholesky.hpp"
#include "models/common/predict.hpp"
#include "models/least_squares/dual.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/standard_errors.hpp"
#include "models/least_squares/wide_rows.hpp"

namespace linregc {
namespace {

using Units = WideRows::Units;

// Steps of iterative refinement. A solve that needs more is not converging.
constexpr int kMaxSteps = 8;

// The factor of the rows' products, in common units, given how much each feature was rounded. Empty
// if those units hide some of the rank.
std::optional<Cholesky> row_space(const WideRows& rows, const std::vector<double>& epsilon,
                                  double tolerance, Index full_rank, Job& job) {
  const SymmetricMatrix gram = rows.products(Units::common, Precision::double_double, job);
  Cholesky factor(gram, RankTest::of(gram, tolerance, rows.rounding(Units::common, epsilon)),
                  Precision::double_double, job);
  if (factor.rank() == full_rank) return factor;

  // Whether rows are really dependent must not depend on the features' units.
  const SymmetricMatrix per_feature =
      rows.products(Units::per_feature, Precision::double_double, job);
  const Cholesky true_space(
      per_feature, RankTest::of(per_feature, tolerance, rows.rounding(Units::per_feature, epsilon)),
      Precision::double_double, job);
  RankTest test = RankTest::of(gram, kStrictRankTolerance);
  for (const Index i : true_space.dependent) test.rounding[i] = kInfinity;
  factor = Cholesky(gram, test, Precision::double_double, job);
  if (factor.rank() < true_space.rank()) return {};
  return factor;
}

// Weighted ridge regression on the rows' coordinates.
class CoordinateRidge {
 public:
  CoordinateRidge(const Cholesky& space, std::vector<DD> weights, bool fit_intercept, double alpha,
                  bool needs_no_factor, Job& job)
      : space_(space), weights_(std::move(weights)), fit_intercept_(fit_intercept), alpha_{alpha} {
    for (const DD& weight : weights_) total_ += weight;
    if (needs_no_factor) return;
    const Index rank = space.rank();
    const Index n = length(weights_);
    weighted_ = Matrix<DD>(rank, n);
    Matrix<DD> centred(rank, n);
    for (Index k = 0; k < rank; ++k) {
      for (Index i = 0; i < n; ++i) centred[k][i] = space.lower(i, k);
      centre(centred[k]);
      for (Index i = 0; i < n; ++i) weighted_[k][i] = weights_[i] * centred[k][i];
    }
    SymmetricMatrix gram(rank);
    job.parallel_for(rank, square(real(rank)) * real(n), [&](Index k) {
      for (Index j = 0; j <= k; ++j) gram[k][j] = dot(weighted_[k], centred[j], n);
      gram[k][k] += alpha_;
      job.checkpoint();
    });
    factor_.emplace(gram, RankTest::of(gram, kStrictRankTolerance), Precision::double_double, job);
  }

  [[nodiscard]] bool is_solvable() const { return !factor_ || factor_->rank() == space_.rank(); }
  [[nodiscard]] DD total_weight() const { return total_; }

  // Both return the weighted mean that they subtract. The second needs an intercept to do so.
  DD subtract_mean(DD* values) const {
    const DD mean = dot(weights_.data(), values, length(weights_)) / total_;
    for (Index i = 0; i < length(weights_); ++i) values[i] -= mean;
    return mean;
  }
  DD centre(DD* values) const { return fit_intercept_ ? subtract_mean(values) : DD{}; }

  [[nodiscard]] double sum_of_squares(const std::vector<DD>& values) const {
    double sum = 0;
    for (Index i = 0; i < length(values); ++i) sum += weights_[i].hi * square(values[i].hi);
    return sum;
  }

  // The change in the coordinates `position` that these residuals, relative to the heaviest row's,
  // call for.
  [[nodiscard]] std::vector<DD> step(std::vector<DD> residuals,
                                     const std::vector<DD>& position) const {
    const Index rank = space_.rank();
    std::vector<DD> change(rank);
    if (!factor_) {
      for (Index k = 0; k < rank; ++k) change[k] = residuals[space_.basis[k]];
      space_.forward(change.data());
      return change;
    }
    centre(residuals.data());
    std::vector<DD> descent(rank);
    for (Index k = 0; k < rank; ++k) {
      const Index j = factor_->basis[k];
      descent[k] = dot(weighted_[j], residuals.data(), length(residuals)) - (alpha_ * position[j]);
    }
    factor_->solve(descent.data());
    for (Index k = 0; k < rank; ++k) change[factor_->basis[k]] = descent[k];
    return change;
  }

  // What the coordinates leave of these values, as a sum of squares.
  [[nodiscard]] double rss(std::vector<DD> values) const {
    const std::vector<DD> position = step(values, std::vector<DD>(space_.rank()));
    for (Index k = 0; k < space_.rank(); ++k) {
      for (Index i = 0; i < length(values); ++i) values[i] -= space_.lower(i, k) * position[k];
    }
    centre(values.data());
    return sum_of_squares(values);
  }

 private:
  const Cholesky& space_;
  std::vector<DD> weights_;
  bool fit_intercept_;
  DD alpha_;
  DD total_{};
  Matrix<DD> weighted_;             // each coordinate, centred and weighted
  std::optional<Cholesky> factor_;  // none if the fit passes through every row
};

// Given the residuals, how much of each row to add to the coefficients next.
using NextStep = std::function<std::vector<DD>(const std::vector<DD>& residuals)>;

NextStep on_coordinates(const Cholesky& space, const CoordinateRidge& on_basis) {
  return [&, position = std::vector<DD>(space.rank())](const std::vector<DD>& residuals) mutable {
    std::vector<DD> step = on_basis.step(residuals, position);
    for (Index k = 0; k < space.rank(); ++k) position[k] += step[k];
    space.backward(step.data());
    std::vector<DD> amount(residuals.size());
    for (Index k = 0; k < space.rank(); ++k) amount[space.basis[k]] = step[k];
    return amount;
  };
}

// Ridge on rows that are far from dependent, for which float64 products and refinement will do.
class DualRidge {
 public:
  DualRidge(const SymmetricMatrix& products, const Cholesky& space, const std::vector<DD>& weights,
            const WideRows& rows, bool fit_intercept, double alpha, Job& job)
      : dual_(products, chosen(space, rows, fit_intercept), weights, fit_intercept),
        alpha_(alpha),
        factor_(dual_.factor(alpha, kFloat64RankOnlyTolerance, Precision::float64,
                             Cholesky::Inverse::unwanted, job)) {}

  [[nodiscard]] bool is_solvable() const { return factor_.dependent.empty(); }

  [[nodiscard]] NextStep next_step() const {
    return [this,
            total = std::vector<DD>(dual_.rows.size())](const std::vector<DD>& residuals) mutable {
      const std::vector<DD> found = dual_.relative(residuals);
      const std::vector<DD> expected = dual_.residuals(total, alpha_);
      const std::vector<Index>& order = factor_.basis;
      std::vector<DD> step(order.size());
      for (Index k = 0; k < length(step); ++k) step[k] = found[order[k]] - expected[order[k]];
      factor_.solve(step.data());
      std::vector<DD> amount(residuals.size());
      for (Index k = 0; k < length(step); ++k) {
        amount[dual_.rows[order[k]]] = step[k];
        total[order[k]] += step[k];
      }
      return amount;
    };
  }

 private:
  static std::vector<Index> chosen(const Cholesky& space, const WideRows& rows,
                                   bool fit_intercept) {
    std::vector<Index> all = space.basis;
    if (fit_intercept) all.push_back(rows.heaviest());
    std::sort(all.begin(), all.end());
    return all;
  }

  Dual dual_;
  double alpha_;
  Cholesky factor_;
};

// Steps from coef = 0, where the residuals are the targets. Returns whether the steps converged.
bool solve(const WideRows& rows, const NextStep& next, std::vector<DD>& coef,
           std::vector<DD>& residuals, Job& job) {
  const std::vector<DD> y = residuals;
  std::vector<DD> fitted(y.size());
  double change = 1;
  for (int steps = 0; steps < kMaxSteps; ++steps) {
    const double last = change;
    change = rows.advance(next(residuals), coef, fitted, job);
    for (Index i = 0; i < length(y); ++i) residuals[i] = y[i] - fitted[i];
    // Errors shrink geometrically, so the next change would be smaller by the same factor.
    if (!(change > kFullAccuracy) ||
        (change < kRssAccuracy / 2 && change * change < kFullAccuracy / 100 * last))
      return true;
  }
  return false;
}

// A direction as small as X's rounding is kept if y needs it. Of the directions in `space`, the
// first `rank` are clear of the rows' rounding. Returns how many it takes for the rest to explain
// no more of any target than chance.
Index needed_rank(const Dataset& data, const WideRows& rows, const std::vector<DD>& weights,
                  bool fit_intercept, Cholesky space, Index rank, Index full_rank, Job& job) {
  const std::vector<Index> basis = space.basis;
  const auto rss_at_rank = [&](Index count) {
    space.basis.assign(basis.begin(), basis.begin() + count);
    const CoordinateRidge on_basis(space, weights, fit_intercept, 0, false, job);
    std::vector<double> sums(data.y.cols(), kNaN);
    if (!on_basis.is_solvable()) return sums;
    for (Index t = 0; t < data.y.cols(); ++t) sums[t] = on_basis.rss(rows.target(t));
    return sums;
  };
  const Scaling& scaling = rows.scaling();
  std::vector<double> rounding;
  for (Index t = 0; t < data.y.cols(); ++t) {
    const int units = scaling.exponent[data.X.cols() + t];
    rounding.push_back(
        times_two_to(2 * data.y.epsilon(t), typical_exponent(data, data.X.cols() + t) - units));
  }
  const Index most = std::min(length(basis), full_rank - 1);
  const std::vector<double> total = rss_at_rank(0);
  std::vector<double> before = rss_at_rank(rank);
  for (Index trial = rank; trial < most;) {
    trial = std::min(most, trial + std::max<Index>(1, trial - rank));
    const std::vector<double> after = rss_at_rank(trial);
    for (Index t = 0; t < data.y.cols() && rank < trial; ++t) {
      const double gain = before[t] - after[t];
      const double from_rounding =
          std::min(real(full_rank) * square(rounding[t]), square(kMaxTargetRounding) * total[t]);
      const double log_targets = std::log(real(data.y.cols()));
      if (gain > from_rounding &&
          exceeds_chance(gain, trial - rank, after[t], full_rank - trial, log_targets))
        rank = trial;
    }
    if (rank == trial) before = after;
  }
  return rank;
}

// The space that the solution lies in, in double-double. Empty if the features' units hide some of
// it.
std::optional<Cholesky> solution_space(const Dataset& data, const WideRows& rows,
                                       const std::vector<DD>& weights,
                                       const std::vector<double>& epsilon,
                                       const LeastSquaresOptions& options, Index full_rank,
                                       Job& job) {
  const auto of_stored_numbers = [&] {
    return row_space(rows, std::vector<double>(data.X.cols()), kStrictRankTolerance, full_rank,
                     job);
  };
  if (options.alpha > 0) return of_stored_numbers();
  std::optional<Cholesky> clear = row_space(rows, epsilon, kRankTolerance, full_rank, job);
  if (!clear || clear->rank() + 1 >= full_rank) return clear;
  std::optional<Cholesky> stored = of_stored_numbers();
  if (!stored || stored->rank() <= clear->rank()) return clear;
  const Index rank = needed_rank(data, rows, weights, options.fit_intercept, *stored, clear->rank(),
                                 full_rank, job);
  if (rank == clear->rank()) return clear;
  stored->basis.resize(rank);
  return stored;
}

Index rows_of_positive_weight(const Dataset& data) {
  Index count = 0;
  for (Index i = 0; i < data.rows(); ++i) count += data.weight(i) > 0 ? 1 : 0;
  return count;
}

// Appends target t to the fit. The rows are centred on the heaviest, where the prediction is
// `at_heaviest`.
void append_target(const Design& X, const WideRows& rows, const LeastSquaresOptions& options,
                   const std::vector<DD>& coef, Index t, int excess, DD at_heaviest,
                   LeastSquaresFit& fit) {
  const Index d = X.cols();
  const Scaling& scaling = rows.scaling();
  const double largest = std::abs(std::max_element(coef.begin(), coef.end(), [](DD a, DD b) {
                                    return std::abs(a.hi) < std::abs(b.hi);
                                  })->hi);
  const auto coef_of = [&](Index j) {
    const double centre = options.fit_intercept ? X(rows.heaviest(), j) : 0;
    const bool matters = options.alpha == 0 && largest > 0 && std::abs(coef[j].hi) == largest;
    return ScaledCoef{coef[j], DD{scaling.from_caller(centre, j)}, excess, matters};
  };
  append_in_caller_units(scaling, d, {scaling.exponent[d + t], at_heaviest}, coef_of, fit);
}

}  // namespace

std::optional<LeastSquaresFit> fit_wide(const Dataset& data, const LeastSquaresOptions& options,
                                        Job& job) {
  const Index n = data.rows();
  const Index d = data.X.cols();
  const WideRows rows(data, options.fit_intercept, options.alpha > 0, job);
  const Scaling& scaling = rows.scaling();
  LeastSquaresFit fit;
  const std::vector<DD> weights = rows.weights();
  fit.n_samples = rows_of_positive_weight(data);
  const Index full_rank = fit.n_samples - (options.fit_intercept ? 1 : 0);
  const Penalty penalty(options.alpha, scaling.exponent, scaling.weight_exponent, 1);
  const int excess = penalty.excess[0];
  const std::vector<double> epsilon =
      options.alpha > 0 ? std::vector<double>(d) : column_rounding(data, job);

  // Refinement makes float64 enough for rows that are far from dependent.
  std::optional<Cholesky> space;
  std::optional<DualRidge> ridge;
  const SymmetricMatrix products = rows.products(Units::common, Precision::float64, job);
  space.emplace(products,
                RankTest::of(products, kFloat64RowTolerance, rows.rounding(Units::common, epsilon)),
                Precision::float64, job);
  if (space->rank() == full_rank && options.alpha > 0) {
    ridge.emplace(products, *space, weights, rows, options.fit_intercept, penalty.size[0], job);
    if (!ridge->is_solvable()) ridge.reset();
  }
  if (space->rank() < full_rank || (options.alpha > 0 && !ridge))
    space = solution_space(data, rows, weights, epsilon, options, full_rank, job);
  if (!space) return {};
  fit.rank = space->rank();
  fit.degrees_of_freedom = full_rank - fit.rank;

  const bool interpolates = options.alpha == 0 && fit.rank == full_rank;
  const CoordinateRidge on_basis(*space, weights, options.fit_intercept, penalty.size[0],
                                 interpolates || ridge, job);
  if (!on_basis.is_solvable()) return {};
  if (!options.fit_intercept && fit.rank < full_rank) {
    const CoordinateRidge plain(*space, weights, false, 0, false, job);
    const double rounding = 4 * std::max(kRankTolerance, data.X.epsilon(0));
    fit.has_constant = plain.is_solvable() && plain.rss(std::vector<DD>(n, {1})) <=
                                                  square(rounding) * plain.total_weight().hi;
  }

  for (Index t = 0; t < data.y.cols(); ++t) {
    std::vector<DD> y = rows.target(t);
    std::vector<DD> coef(d);
    std::vector<DD> residuals = y;
    const NextStep next = ridge ? ridge->next_step() : on_coordinates(*space, on_basis);
    if (!solve(rows, next, coef, residuals, job)) return {};

    const DD at_heaviest = DD{scaling.shift[d + t]} + on_basis.centre(residuals.data());
    append_target(data.X, rows, options, coef, t, excess, at_heaviest, fit);
    if (fit.has_constant) on_basis.subtract_mean(y.data());
    const double rss = interpolates ? 0 : on_basis.sum_of_squares(residuals);
    fit.in_sample_error.push_back(
        scaling.square_to_caller(rss / on_basis.total_weight().hi, d + t));
    fit.r2.push_back(r_squared(rss, on_basis.sum_of_squares(y)));
  }
  fit.condition = kInfinity;
  fit.dependent_columns.resize(d);
  std::iota(fit.dependent_columns.begin(), fit.dependent_columns.end(), 0);
  leave_out_standard_errors(fit);
  return fit;
}

}  // namespace linregc
