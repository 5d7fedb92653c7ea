// Without absorbed effects: Newton's method on the rows as they lie, with no copy of any column.
#include "data/checks.hpp"
#include "likelihood/observations.hpp"
#include "models/glm/statistics.hpp"
#include "models/likelihood_fit/problem.hpp"

namespace linregc {
namespace {

// At the request's coefficients. Both arguments must outlive the result.
PredictedRows predicted_rows(const Dataset& data, const PassRequest& request) {
  const auto predictors = std::make_shared<LinearPredictors>(data, request.scaling, request.coef);
  return {data, request, data.X.entries(), [predictors] { return predictors->make_writer(); }};
}

std::vector<double> sum_at(const Problem& problem, const PassRequest& request, Terms terms,
                           double parameter, Job& job) {
  if (problem.data != nullptr)
    return sum_terms(predicted_rows(*problem.data, request), terms, parameter, job);
  const std::vector<double> details{real(static_cast<Index>(terms)), parameter};
  return problem.elsewhere->answer({Topic::glm_terms, request.serialised(), details}).sums;
}

// Counts the rows that are fitted for certain, and marks them unless `is_certain` is empty.
double count_certain(const Dataset& data, const PassRequest& request, std::vector<char>& is_certain,
                     Job& job) {
  const auto family = Family::of(request);
  const auto add = [&](Index row, Observations& rows, double* sums) {
    family->evaluate(rows, 1);
    for (Index i = 0; i < rows.count; ++i) {
      if (rows.weight[i] == 0 || rows.complement[i] >= kCertain) continue;
      sums[0] += data.repeats(row + i);
      if (!is_certain.empty()) is_certain[row + i] = 1;
    }
  };
  return sum_over_rows(predicted_rows(data, request), 1, add, job)[0];
}

class DirectSolver final : public GlmSolver {
 public:
  DirectSolver(const Problem& problem, const OutcomeTotals& totals, const GlmOptions& options,
               Job& job)
      : problem_(problem), totals_(totals), options_(options), job_(job) {
    if (problem.data != nullptr) {
      data_ = std::make_unique<Dataset>(*problem.data);
    } else {
      grouping_ = std::make_unique<Grouping>(problem.elsewhere->grouping);
    }
  }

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
        problem_.minimise_from(*objective_, options_.alpha, coef_, is_warm ? -kInfinity : kInfinity,
                               data_ ? data_->rows() : totals_.rows, job_);
    if (!found) return false;
    coef_ = std::move(found->point.coef);
    outcome_ = found->outcome;
    steps_ += found->steps;
    return true;
  }

  [[nodiscard]] std::vector<double> sum(Terms terms, double parameter) const override {
    return sum_at(problem_, at_solution(), terms, parameter, job_);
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
    if (!problem_.rank || (!options_.standard_errors && !fit.separated)) return;
    const bool has_dispersion = !counts().mean_weight;
    if (has_dispersion && fit.degrees_of_freedom == 0) return;
    const double variance =
        has_dispersion
            ? times_two_to(fit.dispersion, -objective_->request().scaling.weight_exponent)
            : 1;
    FittedLikelihood fitted{*objective_, coef_, *problem_.rank, data_.get(), std::sqrt(variance)};
    fitted.elsewhere = problem_.elsewhere;
    add_likelihood_errors(fitted, error_options(), counts(), fit, job_);
  }

 private:
  [[nodiscard]] PassRequest at_solution() const {
    PassRequest request = objective_->request();
    request.coef = coef_;
    return request;
  }

  // Rows that are fitted for certain have no residuals, and would make the dispersion and
  // the small-sample factors too small.
  void count_separated() {
    certain_rows_ = std::llround(data_ ? count_certain_here() : count_certain_elsewhere());
    free_directions_ = objective_->free_directions(coef_, job_);
  }

  // These two also count the clusters that have other rows.
  double count_certain_here() {
    std::vector<char> is_certain(data_->grouping == nullptr ? 0 : data_->rows());
    const double count = count_certain(*data_, at_solution(), is_certain, job_);
    if (data_->grouping == nullptr) return count;
    std::vector<Index> others;
    for (Index row = 0; row < data_->rows(); ++row) {
      if (is_certain[row] == 0) others.push_back(row);
    }
    grouping_ = std::make_unique<Grouping>(*data_->grouping);
    grouping_->count_clusters_among(others, job_);
    data_->grouping = grouping_.get();
    return count;
  }

  double count_certain_elsewhere() {
    const Answer answer =
        problem_.elsewhere->answer({Topic::certain_rows, at_solution().serialised()});
    std::vector<Index> counts;
    counts.reserve(answer.ways.size());
    for (const ClusterSums& others : answer.ways)
      counts.push_back(others.count() - std::count(others.sums.begin(), others.sums.end(), 0.0));
    if (!counts.empty() && counts[0] > 0) grouping_->set_cluster_counts(counts);
    return answer.sums.at(0);
  }

  [[nodiscard]] Counts counts() const {
    Counts counts;
    counts.rows = totals_.rows - certain_rows_;
    counts.parameters = objective_->free_parameters() - free_directions_;
    counts.grouping = data_ ? data_->grouping : grouping_.get();
    if (!objective_->request().distribution.value().has_dispersion())
      counts.mean_weight = totals_.mean_weight();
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
  std::unique_ptr<Dataset> data_;  // null if the rows are elsewhere
  std::unique_ptr<Grouping>
      grouping_;  // in place of the caller's, if rows separate or are elsewhere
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

// `problem` has no features, and lacks its scaling.
double deviance_of_intercept(Problem& problem, bool has_offset, const Distribution& distribution,
                             const OutcomeTotals& totals, Job& job) {
  problem.scaling = {{0}, {0.0}, totals.weight_exponent};
  if (distribution.link == Link::identity || (!has_offset && distribution.link != Link::probit)) {
    PassRequest request;
    request.distribution = distribution;
    request.scaling = problem.scaling;
    request.coef = {distribution.predictor_near(totals.mean) - totals.mean_offset};
    return sum_at(problem, request, Terms::deviance, 0, job)[0];
  }
  const GlmOptions plain;
  DirectSolver solver(problem, totals, plain, job);
  return solver.solve(distribution) ? solver.sum(Terms::deviance, 0)[0] : kNaN;
}

}  // namespace

GlmFit fit_glm_directly(const Dataset& data, const Distribution& distribution,
                        const OutcomeTotals& totals, const GlmOptions& options, Job& job) {
  Dataset rows = data;
  rows.levels = levels_to_eliminate(data, options, options.alpha, job);
  Problem problem(rows, 2, job);
  GlmFit fit;
  const auto solve = [&] {
    DirectSolver solver(problem, totals, options, job);
    return fit_by(solver, distribution, options, fit);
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
  Problem problem(rows, 2, job);
  return deviance_of_intercept(problem, data.offset.given() || data.exposure.given(), distribution,
                               totals, job);
}

GlmFit fit_glm_directly(const Problem& problem, const Distribution& distribution,
                        const OutcomeTotals& totals, const GlmOptions& options, Job& job) {
  DirectSolver solver(problem, totals, options, job);
  GlmFit fit;
  if (!fit_by(solver, distribution, options, fit))
    throw InputError(
        "the values of X, y, the weights or the offset are too far apart for float64; rescale "
        "them");
  return fit;
}

double null_deviance(const RowsElsewhere& rows, bool has_offset, const Distribution& distribution,
                     const OutcomeTotals& totals, Job& job) {
  Problem problem;
  problem.ask(rows);
  return deviance_of_intercept(problem, has_offset, distribution, totals, job);
}

// The details are the terms and their parameter.
Answer answer_glm_terms(const RowsOfPart& part, const Question& question, Job& job) {
  const PassRequest request = PassRequest::from(question.model);
  const auto terms = static_cast<Terms>(static_cast<Index>(question.details.at(0)));
  return {sum_terms(predicted_rows(part.data, request), terms, question.details.at(1), job)};
}

// Their count, and how many other rows each cluster has.
Answer answer_certain_rows(const RowsOfPart& part, const Question& question, Job& job) {
  const Index rows = part.data.rows();
  std::vector<char> is_certain(rows);
  const double certain =
      count_certain(part.data, PassRequest::from(question.model), is_certain, job);
  const auto make_reader = [&]() -> Scores::Read {
    return [&](Index row, Index count, double* out) {
      for (Index i = 0; i < count; ++i) out[i] = 1 - is_certain[row + i];
    };
  };
  return {{certain}, {}, part.sums_by_cluster({rows, 1, real(rows), make_reader}, job)};
}

}  // namespace linregc
