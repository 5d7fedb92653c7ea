// The lasso on sparse columns of which many come in, by the method of coordinates.hpp. Each
// solution is checked against residuals that are taken afresh from the rows.
#include <utility>

#include "data/caller_units.hpp"
#include "models/common/predict.hpp"
#include "models/lasso/coordinates.hpp"
#include "models/lasso/path.hpp"

namespace linregc {
namespace {

// A column whose mean is above its deviation is mostly filled in, and would lose digits about 0.
Scaling scaling_for_lists(const Summary& summary, bool fit_intercept) {
  Scaling scaling = summary.scaling;
  for (Index j = 0; fit_intercept && j < length(summary.mean); ++j) {
    if (std::abs(summary.mean[j].hi) > summary.deviation[j]) scaling.shift[j] = summary.mean[j].hi;
  }
  return scaling;
}

// The weights add up to 1. Vectors of coefficients, descents and penalties are for [1, X].
class SparsePath {
 public:
  SparsePath(const Dataset& data, const Net& net, Job& job)
      : net_(net),
        job_(job),
        d_(data.X.cols()),
        summary_(summarise_features(data, job)),
        scaling_(scaling_for_lists(summary_, net.fit_intercept)),
        model_{ColumnLists(data, scaling_, job), net.fit_intercept, net.positive, {}, {}},
        weights_(data.rows()),
        y_(data.rows()),
        factor_(d_ + 1),
        l1_unit_(d_ + 1),
        coef_(d_ + 1),
        descent_(d_ + 1) {
    require_some_weight(summary_.rows);
    for (Index row = 0; row < data.rows(); ++row) {
      weights_[row] = times_two_to(data.weight(row), -scaling_.weight_exponent) / summary_.weight;
      model_.root_curvature.push_back(std::sqrt(weights_[row]));
      if (weights_[row] > 0) y_[row] = scaling_.from_caller(data.y(row), d_) - scaling_.shift[d_];
    }
    for (Index j = 0; j <= d_; ++j) {
      const double mean = net.fit_intercept ? 0 : summary_.mean[j].hi;
      norm_.push_back(std::hypot(summary_.deviation[j], mean));
    }
    for (Index j = 0; j < d_; ++j) {
      factor_[1 + j] = net.factor(scaling_, j, summary_.deviation[j]);
      l1_unit_[1 + j] = net.multiplier(j) * factor_[1 + j];
    }
    model_.is_left_out = net.l1_ratio == 1
                             ? model_.columns.needless_copies(&l1_unit_[1], net.positive)
                             : std::vector<bool>(d_);
    for (Index j = 0; j < d_; ++j) {
      if (norm_[j] == 0) model_.is_left_out[j] = true;
    }
  }

  PartOfPath path(const ChooseAlphas& choose_alphas, const std::vector<double>& start) {
    find_descent();
    const std::vector<double> alphas = choose_alphas(largest_entry_penalty());
    if (!start.empty()) {
      for (Index j = 0; j < d_; ++j) coef_[1 + j] = scaling_.coef_from_caller(start[j], j, d_);
      find_descent();
    }
    alpha_ = largest_entry_penalty() / net_.l1_ratio;
    PartOfPath part;
    part.fit.n_samples = summary_.rows;
    part.fit.coef.reserve(alphas.size() * d_);
    for (const double alpha : alphas) {
      job_.set_steps(length(part.fit.alphas), length(alphas));
      if (!go_to(alpha)) break;
      add_model(alpha, part.fit);
    }
    part.alphas_left.assign(alphas.begin() + length(part.fit.alphas), alphas.end());
    return part;
  }

 private:
  // It also puts the intercept at its best.
  void find_descent() {
    std::vector<double> residuals = y_;
    for (Index j = 0; j < d_; ++j) {
      if (coef_[1 + j] != 0) model_.columns[j].add_to(-coef_[1 + j], residuals.data());
    }
    const ListedColumn weights{nullptr, weights_.data(), length(weights_)};
    coef_[0] = net_.fit_intercept ? weights.carefully_times(residuals.data()) : 0;
    mean_square_ = 0;
    for (Index row = 0; row < length(residuals); ++row) {
      const double residual = residuals[row] - coef_[0];
      residuals[row] = weights_[row] * residual;
      mean_square_ += residuals[row] * residual;
    }
    job_.for_each_row(d_, 2 * real(model_.columns.entries()), [&](Index j) {
      descent_[1 + j] = norm_[j] == 0 ? 0 : model_.columns[j].carefully_times(residuals.data());
    });
  }

  // The l1 penalty at which the next column would come in.
  [[nodiscard]] double largest_entry_penalty() const {
    double largest = 0;
    for (Index k = 1; k <= d_; ++k) {
      if (coef_[k] == 0 && l1_unit_[k] > 0)
        largest = std::max(largest, excess_descent(0, descent_[k], 0, net_.positive) / l1_unit_[k]);
    }
    return scaling_.to_caller(largest, d_);
  }

  // Returns false if the rounding of float64 is too much for the penalty of some column.
  bool set_penalty(double alpha, double accuracy) {
    constexpr double kLargest = 0x1p600;  // keeps a coefficient at 0 to every digit that shows
    const double ridge =
        net_.ridge(alpha, scaling_, d_, summary_.mean[d_].hi, summary_.deviation[d_]);
    for (auto* each : {&penalty_.l1, &penalty_.l2, &penalty_.tolerance}) each->resize(d_ + 1);
    double slack = kInfinity;  // the least l1 penalty for its column's norm
    double squares = 0;
    for (Index k = 1; k <= d_; ++k) {
      const double l1 = scaling_.from_caller(alpha * net_.l1_ratio * l1_unit_[k], d_);
      penalty_.l1[k] = std::min(kLargest, l1);
      penalty_.l2[k] = std::min(kLargest, ridge * factor_[k] * l1_unit_[k]);
      if (norm_[k - 1] > 0) slack = std::min(slack, penalty_.l1[k] / norm_[k - 1]);
      squares += square(coef_[k] * norm_[k - 1]);
    }
    for (Index k = 1; k <= d_; ++k) penalty_.tolerance[k] = accuracy * penalty_.l1[k];
    return kEpsilon * (std::sqrt(squares) + norm_[d_]) < accuracy * slack;
  }

  [[nodiscard]] bool is_optimal() const {
    for (Index k = 1; k <= d_; ++k) {
      const double descent = descent_[k] - (penalty_.l2[k] * coef_[k]);
      const double excess = excess_descent(coef_[k], descent, penalty_.l1[k], net_.positive);
      if (!(excess <= penalty_.tolerance[k])) return false;
    }
    return true;
  }

  // The path is straight until a sign changes, so the last two solutions point to the next.
  void extrapolate(double alpha) {
    std::vector<double> last = coef_;
    if (!coef_before_.empty() && alpha < alpha_ && alpha_ < alpha_before_) {
      const double stride = std::min(1.0, (alpha_ - alpha) / (alpha_before_ - alpha_));
      for (Index k = 1; k <= d_; ++k) {
        const double next = coef_[k] + (stride * (coef_[k] - coef_before_[k]));
        coef_[k] = next * coef_[k] > 0 ? next : 0;
      }
      find_descent();
    }
    coef_before_ = std::move(last);
    alpha_before_ = std::exchange(alpha_, alpha);
  }

  // `accuracy` is that of the optimality conditions, as a share of the l1 penalty.
  bool solve(double alpha, double accuracy) {
    constexpr int kMaxRounds = 20;
    // The first round is rough, since it may bring other columns near their penalties.
    constexpr double kFirstShare = 0.03;
    extrapolate(alpha);
    if (!set_penalty(alpha, accuracy)) return false;
    for (int round = 0; round < kMaxRounds; ++round) {
      if (is_optimal()) return set_penalty(alpha, accuracy);
      const double share = round == 0 ? kFirstShare : 0;
      if (!descend_by_coordinates(model_, descent_, penalty_, share, coef_, job_)) return false;
      find_descent();
    }
    return false;
  }

  // A long way is gone in rough stages, or far too many columns would come in at first.
  bool go_to(double alpha) {
    constexpr double kStage = 0.3;
    constexpr double kRoughAccuracy = 0.1;
    constexpr double kFinalAccuracy = kOptimality / 4;  // the rest of the promise is for rounding
    if (!(alpha_ < kInfinity) || !set_penalty(alpha, kFinalAccuracy)) return false;
    while (kStage * alpha_ > alpha) {
      if (!solve(kStage * alpha_, kRoughAccuracy)) return false;
    }
    return solve(alpha, kFinalAccuracy);
  }

  void add_model(double alpha, LassoFit& fit) const {
    const auto coef_of = [&](Index j) {
      const double coef = coef_[1 + j];
      return ScaledCoef{DD{coef}, DD{scaling_.shift[j]}, 0, std::abs(coef) > kCoefAccuracy};
    };
    const DD at_centre = exact_sum(scaling_.shift[d_], coef_[0]);
    append_in_caller_units(scaling_, d_, {scaling_.exponent[d_], at_centre}, coef_of, fit);
    fit.alphas.push_back(alpha);
    fit.in_sample_error.push_back(scaling_.square_to_caller(mean_square_, d_));
    fit.r2.push_back(r_squared(mean_square_, square(norm_[d_])));
  }

  const Net& net_;
  Job& job_;
  Index d_;
  Summary summary_;
  Scaling scaling_;
  RowModel model_;
  std::vector<double> weights_;
  std::vector<double> y_;
  std::vector<double> norm_;  // of each column of [X, y]
  std::vector<double> factor_;
  std::vector<double> l1_unit_;
  NetPenalty penalty_;

  double alpha_ = 0;  // of the last solution
  std::vector<double> coef_;
  std::vector<double> descent_;
  double mean_square_ = 0;  // of its residuals
  double alpha_before_ = 0;
  std::vector<double> coef_before_;
};

}  // namespace

bool gains_from_coordinates(const Dataset& data, const Net& net, Index alphas) {
  // Beside a large factor, each alpha factors the other columns a few times in double-double.
  constexpr double kFactoringsBesideLevels = 30;
  if (net.l1_ratio == 0 || net.keeps_some_feature() || data.y.cols() != 1) return false;
  if (data.y.has_long_integers()) return false;
  const double factorings = data.levels.is_empty() ? 1 / real(alphas) : kFactoringsBesideLevels;
  return gains_from_coordinates(data.X, data.X.cols() - data.levels.count, factorings);
}

PartOfPath path_by_coordinates(const Dataset& data, const Net& net,
                               const ChooseAlphas& choose_alphas, const std::vector<double>& start,
                               Job& job) {
  require_usable_values(data, job);
  return SparsePath(data, net, job).path(choose_alphas, start);
}

}  // namespace linregc
