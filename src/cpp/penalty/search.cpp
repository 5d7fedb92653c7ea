#include "penalty/search.hpp"

#include <algorithm>
#include <numeric>

namespace linregc {
namespace {

// A relative fall in the error that is too small to pursue. A larger one may lead to a column in
// smaller units, which has yet to come in.
constexpr double kFlat = 1e-9;

// The alphas tried so far, in order, with their errors in the units of the losses.
class Trials {
 public:
  Trials(const FoldLosses& losses, const std::vector<double>& alphas, bool keeps_folds)
      : losses_(losses),
        keeps_folds_(keeps_folds),
        total_weight_(std::accumulate(losses.weights.begin(), losses.weights.end(), 0.0)),
        weighted_folds_(std::count_if(losses.weights.begin(), losses.weights.end(),
                                      [](double weight) { return weight > 0; })) {
    if (total_weight_ == 0) throw InputError("the folds hold out no row of positive weight");
    insert(0, alphas);
  }

  [[nodiscard]] Index count() const { return length(trials_); }
  [[nodiscard]] double alpha(Index a) const { return trials_[a].alpha; }
  [[nodiscard]] double error(Index a) const { return trials_[a].error; }
  [[nodiscard]] Index best() const {
    const auto is_better = [](const Trial& a, const Trial& b) { return a.error < b.error; };
    return std::min_element(trials_.begin(), trials_.end(), is_better) - trials_.begin();
  }

  void insert(Index place, const std::vector<double>& alphas) {
    const Matrix<double> sums = losses_.at(alphas);
    for (Index a = 0; a < length(alphas); ++a)
      trials_.insert(trials_.begin() + place + a, trial_of(alphas[a], sums[a]));
  }
  void keep_first(Index kept) { trials_.resize(kept); }

  [[nodiscard]] ErrorCurve curve(Index chosen) const {
    const auto to_caller = [&](double value) { return times_two_to(value, losses_.exponent); };
    const double limit = error(chosen) + (weighted_folds_ > 1 ? trials_[chosen].standard_error : 0);
    ErrorCurve curve;
    curve.best = curve.within_one_stderr = chosen;
    for (Index a = 0; a < count(); ++a) {
      curve.alphas.push_back(alpha(a));
      curve.cv_error.push_back(to_caller(error(a)));
      curve.cv_stderr.push_back(to_caller(trials_[a].standard_error));
      for (const double each : trials_[a].by_fold) curve.fold_errors.push_back(to_caller(each));
      if (error(a) <= limit && alpha(a) > alpha(curve.within_one_stderr))
        curve.within_one_stderr = a;
    }
    return curve;
  }

 private:
  struct Trial {
    double alpha = 0;
    double error = 0;
    double standard_error = 0;
    std::vector<double> by_fold;
  };

  [[nodiscard]] Trial trial_of(double at, const double* sums) const {
    const std::vector<double>& weights = losses_.weights;
    Trial trial;
    trial.alpha = at;
    trial.error = std::accumulate(sums, sums + length(weights), 0.0) / total_weight_;
    double squares = 0;
    for (Index f = 0; f < length(weights); ++f) {
      const double own = weights[f] > 0 ? sums[f] / weights[f] : kNaN;
      if (weights[f] > 0) squares += weights[f] * square(own - trial.error);
      if (keeps_folds_) trial.by_fold.push_back(own);
    }
    trial.standard_error = std::sqrt(squares / total_weight_ / real(weighted_folds_ - 1));
    return trial;
  }

  const FoldLosses& losses_;
  bool keeps_folds_;
  double total_weight_;
  Index weighted_folds_;
  std::vector<Trial> trials_;
};

// Whether the tenfold fall in alpha that ends at `last` has gained next to nothing.
bool has_levelled_off(const Trials& trials, const FallingGrid& grid, Index last) {
  const Index before = std::max<Index>(0, last - grid.steps_in(1));
  return trials.error(before) <= trials.error(last) * (1 + kFlat);
}

}  // namespace

ErrorCurve search_alphas(const FoldLosses& losses, const std::vector<double>& alphas,
                         bool keep_fold_errors) {
  const Trials trials(losses, alphas, keep_fold_errors);
  return trials.curve(trials.best());
}

ErrorCurve search_downwards(const FoldLosses& losses, const FallingGrid& grid,
                            bool keep_fold_errors) {
  Trials trials(losses, grid.alphas(0, grid.count), keep_fold_errors);
  // Alphas are tried in batches that double, since each batch sets its solvers up again.
  double decades = 0.25;
  Index last = grid.count - 1;
  bool is_best = trials.best() == last;
  while (is_best && last + 1 < grid.longest() && !has_levelled_off(trials, grid, last)) {
    if (++last == trials.count()) {
      const Index end = std::min(last + grid.steps_in(decades), grid.longest());
      trials.insert(last, grid.alphas(last, end));
      decades *= 2;
    }
    is_best = trials.error(last) < trials.error(last - 1);
  }
  trials.keep_first(last + 1);
  return trials.curve(trials.best());
}

ErrorCurve search_both_ways(const FoldLosses& losses, const std::vector<double>& alphas,
                            bool keep_fold_errors) {
  constexpr Index kMore = 6;  // alphas a round, each a power of ten from the last
  constexpr int kMaxExtensions = 7;
  Trials trials(losses, alphas, keep_fold_errors);
  for (int round = 0;; ++round) {
    const Index best = trials.best();
    if (best > 0 && best + 1 < trials.count()) return trials.curve(best);
    const Index inner = best == 0 ? 1 : best - 1;
    const bool is_falling = trials.error(inner) > trials.error(best) * (1 + kFlat);
    const bool is_out_of_range = std::abs(std::log10(trials.alpha(best))) > kMaxAlphaPower;
    if (!is_falling || is_out_of_range || round == kMaxExtensions) return trials.curve(inner);
    std::vector<double> more(kMore);
    for (Index k = 0; k < kMore; ++k)
      more[k] = trials.alpha(best) * std::pow(10, real(best == 0 ? k - kMore : k + 1));
    trials.insert(best == 0 ? 0 : best + 1, more);
  }
}

}  // namespace linregc
