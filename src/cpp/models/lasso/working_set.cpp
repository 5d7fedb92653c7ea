// The lasso on very many columns. It is solved exactly on a few of them, for a few alphas at a
// time, and one pass over X then shows whether any other column would have come in.
#include "data/checks.hpp"
#include "data/column_copy.hpp"
#include "data/levels.hpp"
#include "data/rounding.hpp"
#include "data/transposed_product.hpp"
#include "models/lasso/path.hpp"
#include "moments/squared_loss.hpp"
#include "penalty/grids.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// This many alphas share one copy of the columns, and one pass over X to check them.
constexpr Index kAlphasAtOnce = 8;
// A column is a candidate once the penalty at which it would enter is this near the next one.
constexpr double kCandidateRatio = 0.8;
// The set may grow by half at a time, or by this many columns: more if X is very wide.
constexpr Index kMinGrowth = 64;
constexpr Index kMinGrowthIfWide = 200;

class WorkingSet {
 public:
  WorkingSet(const Dataset& data, const Net& net, Job& job)
      : data_(data),
        net_(net),
        job_(job),
        summary_(summarise_features(data, job)),
        shift_(data.X.cols()),
        weights_(data.rows()) {
    require_some_weight(summary_.rows);
    for (Index j = 0; j < data.X.cols(); ++j) {
      const bool is_centred = net.fit_intercept && !data.X.is_stored_sparse(j);
      if (is_centred) shift_[j] = summary_.scaling.to_caller(summary_.mean[j].hi, j);
    }
    for (Index row = 0; row < data.rows(); ++row)
      weights_[row] =
          times_two_to(data.weight(row), -summary_.scaling.weight_exponent) / summary_.weight;
  }

  LassoFit path(const ChooseAlphas& choose_alphas, const std::vector<double>& start) {
    const Index d = data_.X.cols();
    Matrix<double> residuals(1, data_.rows());
    to_weighted_residuals(residuals[0]);
    const Matrix<double> first = entry_penalties(residuals);
    entry_penalty_.assign(first[0], first[0] + d);
    coef_.assign(d, 0.0);
    if (net_.keeps_some_feature() && net_.l1_ratio > 0) fit_kept_features();
    double zeroing = 0;
    for (const double penalty : entry_penalty_)
      zeroing = std::max(zeroing, penalty < kInfinity ? penalty : 0);
    const std::vector<double> alphas = choose_alphas(zeroing);
    if (!start.empty()) start_from(start);
    LassoFit fit;
    reserve_large(fit.coef, length(alphas) * d);
    while (length(fit.alphas) < length(alphas)) {
      job_.set_steps(length(fit.alphas), length(alphas));
      const auto next = alphas.begin() + length(fit.alphas);
      if (is_most_of_tall_data(length(columns_))) {
        // One set of cross products then serves all the alphas that are left.
        const auto rest = [&](double /*zeroing*/) {
          return std::vector<double>(next, alphas.end());
        };
        append(fit, path_by_columns(data_, net_, rest, coef_, job_));
        break;
      }
      advance({next, next + std::min<Index>(kAlphasAtOnce, alphas.end() - next)}, fit);
    }
    return fit;
  }

 private:
  [[nodiscard]] bool is_most_of_tall_data(Index columns) const {
    return 2 * columns > data_.X.cols() && data_.rows() > data_.X.cols();
  }

  // The others' entry penalties are then those beside the features that have no penalty.
  void fit_kept_features() {
    LassoFit fit;
    while (fit.alphas.empty()) advance({std::pow(10, kMaxAlphaPower)}, fit);
  }

  [[nodiscard]] Net net_of_columns() const {
    Net part = net_;
    if (part.penalty_factor.empty()) return part;
    part.penalty_factor.clear();
    for (const Index j : columns_) part.penalty_factor.push_back(net_.penalty_factor[j]);
    return part;
  }

  void start_from(const std::vector<double>& start) {
    coef_ = start;
    columns_.clear();
    for (Index j = 0; j < length(coef_); ++j) {
      if (coef_[j] != 0) columns_.push_back(j);
    }
    Matrix<double> residuals(1, data_.rows());
    data_.X.multiply(0, data_.rows(), coef_.data(), 0, residuals[0]);
    to_weighted_residuals(residuals[0]);  // whose centring stands for the intercept
    const Matrix<double> penalties = entry_penalties(residuals);
    entry_penalty_.assign(penalties[0], penalties[0] + length(coef_));
  }

  // The columns in use, and the likeliest of the others. If the last set missed a column, all
  // of its own stay.
  void choose_columns(double penalty) {
    const Index d = data_.X.cols();
    std::vector<bool> is_chosen(d);
    for (const Index j : columns_) is_chosen[j] = missed_a_column_ || coef_[j] != 0;
    std::vector<Index> others;
    for (Index j = 0; j < d; ++j) {
      if (!is_chosen[j] && entry_penalty_[j] > kCandidateRatio * penalty) others.push_back(j);
    }
    const bool is_wide = needs_working_set(data_);
    const Index kept = std::count(is_chosen.begin(), is_chosen.end(), true);
    const Index growth = std::max(is_wide ? kMinGrowthIfWide : kMinGrowth, kept / 2);
    const Index additions = std::min(length(others), growth);
    std::partial_sort(
        others.begin(), others.begin() + additions, others.end(), [&](Index a, Index b) {
          return entry_penalty_[a] != entry_penalty_[b] ? entry_penalty_[a] > entry_penalty_[b]
                                                        : a < b;
        });
    for (Index k = 0; k < additions; ++k) is_chosen[others[k]] = true;
    if (!is_wide && 2 * (kept + additions) > d) is_chosen.assign(d, true);
    columns_.clear();
    for (Index j = 0; j < d; ++j) {
      if (is_chosen[j]) columns_.push_back(j);
    }
    if (columns_.empty()) columns_.push_back(0);
  }

  // Adds as many of these alphas to the fit as the working set turns out to be enough for.
  void advance(const std::vector<double>& alphas, LassoFit& fit) {
    choose_columns(alphas.back() * net_.l1_ratio);
    const Index width = length(columns_);
    std::optional<ColumnCopy> chosen;
    if (width < data_.X.cols()) chosen.emplace(data_.X, columns_, job_);
    const Dataset part(chosen ? chosen->design() : data_.X, data_.y, data_.weights);
    std::vector<double> start(width);
    for (Index k = 0; k < width; ++k) start[k] = coef_[columns_[k]];
    const LassoFit found = path_by_columns(
        part, net_of_columns(), [&](double /*zeroing*/) { return alphas; }, start, job_);
    require_representable(found, part.X);
    Matrix<double> residuals(length(alphas), data_.rows());
    job_.parallel_for(length(alphas), real(length(alphas)) * part.X.entries(), [&](Index a) {
      part.X.multiply(0, data_.rows(), &found.coef[a * width], found.intercept[a], residuals[a]);
      to_weighted_residuals(residuals[a]);
    });
    Matrix<double> all = entry_penalties(residuals);
    missed_a_column_ = false;
    for (Index a = 0; a < length(alphas); ++a) {
      if (!missed_a_column_) {
        for (Index k = 0; k < width; ++k) coef_[columns_[k]] = found.coef[(a * width) + k];
        entry_penalty_.assign(all[a], all[a] + all.cols());
      }
      for (const Index j : columns_) all[a][j] = 0;
      const double allowed = alphas[a] * net_.l1_ratio * (1 + (kOptimality / 2));
      // With no penalty, a gradient is only as near to 0 as its rounding.
      const double noise =
          net_.l1_ratio * alphas[a] == 0
              ? kCoefAccuracy * std::sqrt(found.in_sample_error[a] + square(target_deviation()))
              : 0;
      missed_a_column_ = missed_a_column_ || largest_of(all[a], all.cols()) > allowed + noise;
      if (!missed_a_column_) {
        add_model(found, a, fit);
        continue;
      }
      // What the later alphas would let in is as good a guess as any.
      if (alphas[a] == 0) continue;
      for (Index j = 0; j < all.cols(); ++j)
        entry_penalty_[j] = std::max(entry_penalty_[j], all[a][j]);
    }
  }

  [[nodiscard]] double target_deviation() const {
    return summary_.scaling.to_caller(summary_.deviation.back(), data_.X.cols());
  }

  void add_model(const LassoFit& found, Index a, LassoFit& fit) const {
    LassoFit model;
    model.coef = coef_;
    model.intercept = {found.intercept[a]};
    model.alphas = {found.alphas[a]};
    model.in_sample_error = {found.in_sample_error[a]};
    model.r2 = {found.r2[a]};
    model.n_samples = found.n_samples;
    append(fit, model);
  }

  // Turns predictions into residuals, scaled, centred if there is an intercept, and times their
  // weights.
  void to_weighted_residuals(double* values) const {
    const Index y = data_.X.cols();
    double mean = 0;
    for (Index row = 0; row < data_.rows(); ++row) {
      values[row] =
          weights_[row] == 0 ? 0 : summary_.scaling.from_caller(data_.y(row) - values[row], y);
      mean += net_.fit_intercept ? weights_[row] * values[row] : 0;
    }
    for (Index row = 0; row < data_.rows(); ++row)
      values[row] = weights_[row] * (values[row] - mean);
  }

  // For each residual, the l1 penalty at which each column would come in.
  [[nodiscard]] Matrix<double> entry_penalties(const Matrix<double>& residuals) const {
    const Index d = data_.X.cols();
    Matrix<double> out = transposed_product(data_.X, shift_, residuals, job_);
    const Scaling& scaling = summary_.scaling;
    job_.for_each_row(d, 10 * real(d) * real(out.rows()), [&](Index j) {
      const double factor = net_.multiplier(j) * net_.factor(scaling, j, summary_.deviation[j]);
      const bool is_constant = net_.fit_intercept && summary_.deviation[j] == 0;
      for (Index a = 0; a < out.rows(); ++a) {
        const double product =
            scaling.from_caller(net_.positive ? out[a][j] : std::abs(out[a][j]), j);
        out[a][j] = is_constant || product <= 0 ? 0 : scaling.to_caller(product / factor, d);
      }
    });
    return out;
  }

  const Dataset& data_;
  const Net& net_;
  Job& job_;
  Summary summary_;
  std::vector<double> shift_;    // in the caller's units
  std::vector<double> weights_;  // which add up to 1
  std::vector<Index> columns_;
  std::vector<double> coef_;
  std::vector<double> entry_penalty_;  // the l1 penalty at which each column would come in
  bool missed_a_column_ = false;
};

}  // namespace

Summary summarise_features(const Dataset& data, Job& job) {
  Summary summary = summarise(data, job);
  std::vector<double> epsilon;  // it takes a pass over X, which is seldom needed
  for (Index j = 0; j < data.X.cols(); ++j) {
    double& deviation = summary.deviation[j];
    if (!deviates_only_by_rounding(deviation, summary.mean[j].hi, data.X.epsilon(j))) continue;
    if (epsilon.empty()) epsilon = column_rounding(data, job);
    if (epsilon[j] > 0) deviation = 0;
  }
  return summary;
}

bool needs_working_set(const Dataset& data) {
  const Index d = data.X.cols();
  if (!data.levels.is_empty()) return false;
  return is_past_cross_products(data.X) ||
         (d > 2 * data.rows() && switches::wide_lasso_by_columns.is_exceeded_by(d));
}

bool gains_from_working_set(const Dataset& data) {
  constexpr Index kTooManyRowsToCopy = 200'000;  // of the columns in use
  return data.levels.is_empty() && data.rows() < kTooManyRowsToCopy && data.y.cols() == 1 &&
         switches::single_lasso_by_columns.is_exceeded_by(data.X.cols());
}

LassoFit path_by_working_set(const Dataset& data, const Net& net, const ChooseAlphas& choose_alphas,
                             const std::vector<double>& start, Job& job) {
  require_usable_values(data, job);
  LassoFit fit;
  for (Index t = 0; t < data.y.cols(); ++t) {
    // A row of weight 0 may hold anything.
    const Dataset all = data.with_targets(t, 1);
    const UsedRows rows(all, false);
    LassoFit path = WorkingSet(rows.data(), net, job).path(choose_alphas, start);
    if (data.y.cols() == 1) return path;
    append(fit, path);
  }
  return fit;
}

}  // namespace linregc
