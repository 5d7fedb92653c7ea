// With absorbed effects, each of Newton's steps is a least-squares fit that absorbs them. Its
// weights are the rows' curvatures, and its target is the predictor plus the residual over the
// curvature.
#include <numeric>
#include <utility>

#include "inference/sandwich.hpp"
#include "likelihood/observations.hpp"
#include "models/glm/certain_levels.hpp"
#include "models/glm/statistics.hpp"
#include "models/least_squares/base_columns.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/standard_errors.hpp"

namespace linregc {
namespace {

constexpr Index kMaxSweptSteps = 300;
// After a whole step that changed no predictor by more, about its square is left. That needs the
// true curvatures; with others the steps only shrink by a factor, and must reach the second size.
constexpr double kLastChange = 1e-5;
constexpr double kLastChangeIfRough = 1e-10;
// Early steps need no exact sweep. The last one needs at least the second tolerance.
constexpr double kRoughestSweep = 1e-4;
constexpr double kLastSweep = 1e-10;
// As Wanted::floor: after a step that was too long, and always, so that the targets keep their
// digits.
constexpr double kDampingFloor = 0.1;
constexpr double kLeastFloor = 1e-6;
// A row that is all but certain is separated if a step still moves it so far.
constexpr double kMinSeparatingMove = 1e-2;

class SweepingSolver final : public GlmSolver {
 public:
  SweepingSolver(const UsedRows& rows, const OutcomeTotals& totals, const GlmOptions& options,
                 Job& job)
      : data_(rows.data()),
        totals_(totals),
        options_(options),
        job_(job),
        grouping_(rows, options, job),
        absorbed_(rows, options.absorb, grouping_, job) {
    require_memory(7 * sizeof(double) * real(data_.rows()), "the predictors of the rows");
    for (std::vector<double>* column :
         {&predictors_, &before_, &weights_, &targets_, &complements_})
      column->resize(data_.rows());
  }

  bool solve(const Distribution& distribution) override {
    request_ = with_distribution({}, distribution, totals_);
    family_ = Family::of(distribution);
    grouping_.has_unit_noise = !distribution.has_dispersion();
    if (steps_ == 0) start_near_y(distribution);
    Loss loss = evaluate(Weighing::observed, steps_ == 0 ? kDampingFloor : kLeastFloor);
    if (!std::isfinite(loss.value)) return false;
    const double last_change = distribution.is_convex() ? kLastChange : kLastChangeIfRough;
    double tolerance = kRoughestSweep;
    has_ended_ = false;
    for (Index step = 0; step < kMaxSweptSteps && !has_ended_; ++step) {
      job_.set_steps(step, std::max<Index>(step + 2, 8));
      const bool is_whole = take_step(tolerance, loss);
      if (!std::isfinite(loss.value)) return false;
      const double change = largest_change();
      has_ended_ = is_whole && change <= last_change && tolerance <= kLastSweep;
      tolerance = std::clamp(1e-3 * std::pow(change, 3), kDemeaned, kRoughestSweep);
    }
    return true;
  }

  [[nodiscard]] std::vector<double> sum(Terms terms, double parameter) const override {
    return sum_terms(predicted(), terms, parameter, job_);
  }

  [[nodiscard]] PredictedRows predicted() const {
    const auto write = [this](Index row, Observations& rows) {
      std::copy_n(&predictors_[row], rows.count, rows.predictor[0]);
      add_offset(data_, row, rows);
    };
    return {data_, request_, real(data_.rows()), [write] { return write; }};
  }

  // One more step, under the expected information, has the standard errors of the model itself.
  void add_estimates(GlmFit& fit) override {
    evaluate(Weighing::expected, 0);
    absorbed_.sweep(working_rows(), job_);
    LeastSquaresOptions last = ridge_options(options_.alpha, false);
    last.base_columns = options_.base_columns;
    static_cast<ErrorOptions&>(last) = options_;
    LeastSquaresFit step = fit_with_base_columns(absorbed_, last, job_);
    absorbed_.add_effects(step, job_);
    Counts counts = counts_of(step, &grouping_);
    if (grouping_.has_unit_noise)
      counts.mean_weight = check_outcomes(data_, request_.distribution.value(), job_).mean_weight();
    fit.effects = std::move(step.effects);
    fit.separate_parts = std::move(step.separate_parts);
    fit.base_columns = step.base_columns;
    static_cast<Estimates&>(fit) = std::move(step);
    set_counts(options_, counts, fit);
    fit.n_iterations = steps_;
    fit.converged = has_ended_;
  }

  [[nodiscard]] std::vector<bool> separated_rows() const {
    std::vector<bool> found(data_.rows());
    for (Index row = 0; row < data_.rows(); ++row)
      found[row] = complements_[row] < kCertain &&
                   std::abs(predictors_[row] - before_[row]) > kMinSeparatingMove;
    return found;
  }

 private:
  struct Loss {
    double value;
    double size;  // of its terms
  };

  // Half way from each y to their mean. No coefficients give those predictors.
  void start_near_y(const Distribution& distribution) {
    const auto start = [&](Index row, Observations& rows, double* /*sums*/) {
      for (Index i = 0; i < rows.count; ++i)
        predictors_[row + i] = distribution.predictor_near(
                                   (std::max(0.0, rows.y[i]) + distribution.typical_mean) / 2) -
                               rows.predictor[0][i];
    };
    sum_over_rows(predicted(), 0, start, job_);
  }

  // Sets the weights and the targets for the next step.
  Loss evaluate(Weighing weighing, double floor) {
    Wanted wanted;
    wanted.weighing = weighing;
    wanted.floor = floor;
    const double unit = times_two_to(1.0, request_.scaling.weight_exponent);
    const auto add = [&](Index row, Observations& rows, double* sums) {
      const kernels::ClassSums found = family_->evaluate(rows, 1);
      sums[0] += found.loss;
      sums[1] += found.size;
      family_->write_hessian_factor(rows, 0, wanted, &weights_[row]);
      for (Index i = 0; i < rows.count; ++i) {
        const double curvature = std::max(weights_[row + i], kMinSquare);
        targets_[row + i] = predictors_[row + i] + (rows.residual[0][i] / curvature);
        weights_[row + i] = curvature * unit;
        complements_[row + i] = rows.complement[i];
      }
    };
    const std::vector<double> sums = sum_over_rows(predicted(), 2, add, job_);
    const double penalty =
        options_.alpha == 0 ? 0 : options_.alpha * dot(coef_, coef_) / (2 * unit);
    return {sums[0] + penalty, std::abs(sums[0]) + sums[1] + penalty};
  }

  [[nodiscard]] Dataset working_rows() const {
    Dataset rows(data_.X, MatrixView(targets_.data(), data_.rows()),
                 MatrixView(weights_.data(), data_.rows()));
    rows.grouping = &grouping_;
    rows.has_frequencies = data_.has_frequencies;
    if (data_.has_frequencies) rows.frequencies = data_.counts();
    return rows;
  }

  // Returns whether it was a whole step of Newton's. It is halved while the loss rises.
  bool take_step(double tolerance, Loss& loss) {
    ++steps_;
    absorbed_.sweep(working_rows(), job_, tolerance);
    const Dataset within = absorbed_.within();
    std::vector<double> coef_before = std::exchange(
        coef_, fit_least_squares(within, ridge_options(options_.alpha, false), job_).coef);
    coef_before.resize(coef_.size());
    std::swap(before_, predictors_);
    const RowParts parts(data_.rows(), 32);
    job_.parallel_for(parts.count(), within.X.entries() + real(data_.rows()), [&](Index part) {
      std::array<double, kernels::kBlockRows> left;  // of the targets, by the effects alone
      parts.for_each_block(part, job_, [&](Index row, Index count) {
        within.X.multiply(row, count, coef_.data(), 0, &predictors_[row]);
        within.y.read_column(row, count, 0, left.data());
        for (Index i = 0; i < count; ++i) predictors_[row + i] += targets_[row + i] - left[i];
      });
    });
    const double limit = is_a_model_
                             ? loss.value + (kLossAccuracy * loss.size) + (tolerance * loss.size)
                             : kMaxSquare;
    loss = evaluate(Weighing::observed, kLeastFloor);
    const bool was_a_model = is_a_model_;
    if (loss.value <= limit) {
      is_a_model_ = true;
      return was_a_model;
    }
    constexpr int kMaxHalvings = 60;
    for (int halving = 0; halving < kMaxHalvings && !(loss.value <= limit); ++halving) {
      for (Index row = 0; row < data_.rows(); ++row)
        predictors_[row] = (predictors_[row] + before_[row]) / 2;
      for (Index j = 0; j < length(coef_); ++j) coef_[j] = (coef_[j] + coef_before[j]) / 2;
      loss = evaluate(Weighing::observed, kDampingFloor);
    }
    return false;
  }

  // Among the rows that are not all but certain.
  [[nodiscard]] double largest_change() const {
    double largest = 0;
    for (Index row = 0; row < data_.rows(); ++row) {
      if (complements_[row] >= kCertain)
        largest = std::max(largest, std::abs(predictors_[row] - before_[row]));
    }
    return largest;
  }

  const Dataset& data_;
  const OutcomeTotals& totals_;
  const GlmOptions& options_;
  Job& job_;
  Grouping grouping_;
  Absorbed absorbed_;
  PassRequest request_;
  std::unique_ptr<const Family> family_;
  std::vector<double> coef_;
  // For each row. The predictors have no offset, and `before_` has those before the last step.
  std::vector<double> predictors_;
  std::vector<double> before_;
  std::vector<double> weights_;
  std::vector<double> targets_;
  std::vector<double> complements_;
  bool is_a_model_ = false;  // the predictors are those of some coefficients and effects
  bool has_ended_ = false;
  Index steps_ = 0;
};

// The rows that are not left out.
class RemainingRows {
 public:
  RemainingRows(const Dataset& all, const std::vector<bool>& is_left_out)
      : chosen_(all, {all.rows(), [&](Index row) {
                        return !is_left_out.empty() && is_left_out[row] ? -1 : row;
                      }}) {
    if (chosen_.data.rows() == 0)
      throw InputError(
          "the absorbed effects fit every row for certain, so nothing is left to estimate the "
          "coefficients from");
  }

  [[nodiscard]] const Dataset& data() const { return chosen_.data; }

  // `separated` gets a mark for each row.
  GlmFit fit(const Distribution& distribution, const OutcomeTotals& totals,
             const GlmOptions& options, std::vector<bool>& separated, Job& job) const {
    const UsedRows rows(chosen_.data, data().X.source_row(data().rows() - 1) != data().rows() - 1);
    SweepingSolver solver(rows, totals, options, job);
    GlmFit found;
    if (!fit_by(solver, distribution, options, found))
      throw InputError(
          "the values of y, the offset or the weights are too far apart for float64; rescale them");
    separated = solver.separated_rows();
    return found;
  }

 private:
  ChosenRows chosen_;
};

// `limit` is the fit of the rows that do not separate. It has the errors, and the limits of the
// coefficients that have any. The others must stay where they make the separated rows certain.
GlmFit with_separation(GlmFit drifting, GlmFit limit) {
  std::set_difference(limit.dependent_columns.begin(), limit.dependent_columns.end(),
                      drifting.dependent_columns.begin(), drifting.dependent_columns.end(),
                      std::back_inserter(limit.separating_columns));
  limit.separated = true;
  limit.converged = false;
  limit.n_iterations += drifting.n_iterations;
  limit.dependent_columns = std::move(drifting.dependent_columns);
  limit.coef = std::move(drifting.coef);
  limit.effects = std::move(drifting.effects);
  limit.separate_parts = std::move(drifting.separate_parts);
  return limit;
}

void mark_all_as_separating(GlmFit& fit) {
  fit.separated = true;
  fit.converged = false;
  fit.separating_columns.resize(fit.features());
  std::iota(fit.separating_columns.begin(), fit.separating_columns.end(), 0);
  clear_errors_of(fit.separating_columns, true, fit);
}

}  // namespace

GlmFit fit_glm_with_effects(const Dataset& data, bool skips_rows, const Distribution& distribution,
                            const OutcomeTotals& totals, const GlmOptions& options, Job& job) {
  const UsedRows rows(data, skips_rows);
  const CertainLevels certain(rows, options.absorb, distribution, job);
  const RemainingRows informative(rows.data(), certain.is_certain);
  std::vector<bool> separated;
  GlmFit fit = informative.fit(distribution, totals, options, separated, job);
  if (std::find(separated.begin(), separated.end(), true) != separated.end()) {
    GlmOptions same_bases = options;
    same_bases.base_columns = fit.base_columns;
    try {
      const RemainingRows rest(informative.data(), separated);
      GlmFit limit = rest.fit(distribution, totals, same_bases, separated, job);
      fit = with_separation(std::move(fit), std::move(limit));
    } catch (const InputError&) {
      mark_all_as_separating(fit);  // too few rows remain to estimate anything
    }
  }
  certain.add_effects(fit);
  fit.uninformative_rows = totals.rows - fit.n_samples;
  return fit;
}

}  // namespace linregc
