// Without absorbed effects: Newton's method on the rows as they lie, with no copy of any column.
#include "data/checks.hpp"
#include "likelihood/minimise.hpp"
#include "likelihood/observations.hpp"
#include "models/glm/statistics.hpp"
#include "models/likelihood_fit/problem.hpp"

namespace linregc {
namespace {

class DirectSolver final : public GlmSolver {
 public:
  DirectSolver(const Problem& problem, const OutcomeTotals& totals, const GlmOptions& options,
               Job& job)
      : problem_(problem), data_(*problem.data), totals_(totals), options_(options), job_(job) {}

  bool solve(const Distribution& distribution) override {
    const PassRequest request = with_distribution(
        problem_.request(options_.fit_intercept, options_.weight_kind), distribution, totals_);
    penalty_ = Problem::penalty(options_.alpha, request);
    objective_ =
        std::make_unique<Objective>(problem_.objective(request, options_.fit_intercept, penalty_));
    const bool is_warm = !coef_.empty();
    if (!is_warm) {
      coef_.resize(request.size());
      if (options_.fit_intercept)
        coef_[0] = distribution.predictor_near(distribution.typical_mean) - totals_.mean_offset;
    }
    std::optional<NewtonResult> found =
        minimise(*objective_, coef_, is_warm ? -kInfinity : kInfinity, &data_,
                 problem_.workload(*objective_, data_.rows()), job_);
    if (!found) return false;
    coef_ = std::move(found->point.coef);
    outcome_ = found->outcome;
    steps_ += found->steps;
    return true;
  }

  [[nodiscard]] PredictedRows predicted() const override {
    const auto predictors =
        std::make_shared<LinearPredictors>(data_, objective_->request().scaling, coef_);
    return {data_, objective_->request(), data_.X.entries(),
            [predictors] { return predictors->make_writer(); }};
  }

  void add_estimates(GlmFit& fit) override {
    fit.converged = outcome_ == Outcome::converged;
    fit.separated = outcome_ == Outcome::separated;
    fit.n_iterations = steps_;
    add_coefficients(*objective_, coef_, problem_.rank.get(), penalty_.excess, fit, job_);
    require_representable(fit, problem_.names);
    if (fit.separated) count_separated();
    fit.uninformative_rows = certain_rows_;
    set_counts(error_options(), counts(), fit);
  }

  void add_errors(GlmFit& fit) override {
    if (!problem_.rank) return;
    const bool has_dispersion = !counts().total_weight;
    if (has_dispersion && fit.degrees_of_freedom == 0) return;
    const double variance =
        has_dispersion
            ? times_two_to(fit.dispersion, -objective_->request().scaling.weight_exponent)
            : 1;
    const FittedLikelihood fitted{*objective_, coef_, *problem_.rank, &data_, std::sqrt(variance)};
    add_likelihood_errors(fitted, error_options(), counts(), fit, job_);
  }

 private:
  // Rows that are fitted for certain have no residuals, and would make the dispersion and
  // the small-sample factors too small.
  void count_separated() {
    const auto family = Family::of(objective_->request());
    std::vector<char> is_certain(data_.grouping == nullptr ? 0 : data_.rows());
    const auto add = [&](Index row, Observations& rows, double* sums) {
      family->evaluate(rows, 1);
      for (Index i = 0; i < rows.count; ++i) {
        if (rows.weight[i] == 0 || rows.complement[i] >= kCertain) continue;
        sums[0] += data_.repeats(row + i);
        if (!is_certain.empty()) is_certain[row + i] = 1;
      }
    };
    certain_rows_ = std::llround(sum_over_rows(predicted(), 1, add, job_)[0]);
    free_directions_ = objective_->free_directions(coef_, job_);
    if (data_.grouping == nullptr) return;
    std::vector<Index> others;
    for (Index row = 0; row < data_.rows(); ++row) {
      if (is_certain[row] == 0) others.push_back(row);
    }
    grouping_ = std::make_unique<Grouping>(*data_.grouping);
    grouping_->count_clusters_among(others, job_);
    data_.grouping = grouping_.get();
  }

  [[nodiscard]] Counts counts() const {
    Counts counts;
    counts.rows = totals_.rows - certain_rows_;
    counts.parameters = objective_->free_parameters() - free_directions_;
    counts.grouping = data_.grouping;
    if (!objective_->request().distribution.value().has_dispersion())
      counts.total_weight = totals_.observations;
    return counts;
  }

  // A saturated model has no residuals to make robust errors of.
  [[nodiscard]] ErrorOptions error_options() const {
    ErrorOptions chosen = options_;
    if (!has_correlated_rows(chosen) && counts().rows <= counts().parameters)
      chosen.covariance = Covariance::classical;
    return chosen;
  }

  const Problem& problem_;
  Dataset data_;
  std::unique_ptr<Grouping> grouping_;  // in place of the caller's, if rows separate
  const OutcomeTotals& totals_;
  const GlmOptions& options_;
  Job& job_;
  Penalty penalty_;
  std::unique_ptr<Objective> objective_;
  Parameters coef_;
  Outcome outcome_ = Outcome::unfinished;
  Index steps_ = 0;
  Index certain_rows_ = 0;
  Index free_directions_ = 0;
};

}  // namespace

GlmFit fit_glm_directly(const Dataset& data, const Distribution& distribution,
                        const OutcomeTotals& totals, const GlmOptions& options, Job& job) {
  Dataset rows = data;
  rows.levels = levels_to_eliminate(data, options, options.alpha, job);
  Problem problem(rows, 2, job);
  GlmFit fit;
  const auto solve = [&] {
    DirectSolver solver(problem, totals, options, job);
    return fit_by(solver, distribution, options, fit, job);
  };
  problem.solve_in_some_scaling(options, solve, job);
  return fit;
}

double null_deviance(const Dataset& data, const Distribution& distribution,
                     const OutcomeTotals& totals, Job& job) {
  const double zero = 0;
  Dataset rows = data;
  rows.X = MatrixView(&zero, data.rows(), 0, 0, 0);
  rows.levels = {};
  const Scaling scaling{{0}, {0.0}, totals.weight_exponent};
  const bool has_offset = data.offset.given() || data.exposure.given();
  if (distribution.link == Link::identity || (!has_offset && distribution.link != Link::probit)) {
    const LinearPredictors predictors(
        rows, scaling, {distribution.predictor_near(totals.mean) - totals.mean_offset});
    PassRequest request;
    request.distribution = distribution;
    request.scaling = scaling;
    return deviance_of({rows, request, 0, [&] { return predictors.make_writer(); }}, job);
  }
  Problem problem(rows, 2, job);
  problem.scaling = scaling;
  const GlmOptions plain;
  DirectSolver solver(problem, totals, plain, job);
  return solver.solve(distribution) ? deviance_of(solver.predicted(), job) : kNaN;
}

}  // namespace linregc
