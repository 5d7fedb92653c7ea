#include "models/robust/robust_problem.hpp"

#include <numeric>

#include "data/checks.hpp"
#include "likelihood/observations.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/likelihood_fit/scores.hpp"

namespace linregc {
namespace {

ErrorOptions robust_errors(ErrorOptions options) {
  if (options.covariance == Covariance::classical)
    throw InputError("this model has no classical errors; use hc0, hc1, hac or cluster");
  require_likelihood_errors(options, false);
  if (options.covariance == Covariance::automatic) options.covariance = Covariance::hc1;
  return options;
}

Dataset checked_rows(const MatrixView& X, const MatrixView& y, const MatrixView& sample_weight,
                     bool fit_intercept, WeightKind weight_kind, Job& job) {
  require_some_rows(X);
  require_parameters(X.cols, fit_intercept);
  require_vector("y", y, X);
  Dataset data(X, y, sample_weight);
  set_weight_kind(weight_kind, data, job);
  return data;
}

}  // namespace

RobustProblem::RobustProblem(const MatrixView& X, const MatrixView& y,
                             const MatrixView& sample_weight, bool fit_intercept, bool is_penalised,
                             const ErrorOptions& options, Job& job)
    : options_(robust_errors(options)),
      is_penalised_(is_penalised),
      job_(job),
      all_(checked_rows(X, y, sample_weight, fit_intercept, options.weight_kind, job)),
      rows_(all_, X.skipped_count > 0),
      grouping_(rows_, options_, job),
      data_(rows_.data()) {
  data_.grouping = &grouping_;
  data_.levels = levels_to_eliminate(data_, options_, is_penalised ? 1 : 0, job);
  require_memory(memory_to_solve(X.cols - data_.levels.count, 1, true),
                 "the cross products of the columns");
  rank_ = std::make_unique<ColumnRank>(final_moments(data_, job), &data_, fit_intercept, job);
  if (used_columns().empty()) throw InputError("X is all zero, and there is no intercept to fit");
}

PassRequest RobustProblem::request(const RobustLoss& loss) const {
  PassRequest request;
  request.scaling = scaling_of_features(columns());
  request.scaling.exponent.back() = 0;
  request.scaling.shift.back() = 0;
  request.levels = data_.levels;
  request.weight_kind = options_.weight_kind;
  request.robust = loss;
  return request;
}

std::vector<Index> RobustProblem::used_columns() const {
  std::vector<Index> used = columns().factor.basis;
  if (is_penalised_) {
    used.resize(data_.X.cols());
    std::iota(used.begin(), used.end(), 0);
  }
  for (Index& place : used) ++place;
  if (columns().fit_intercept) used.push_back(0);
  std::sort(used.begin(), used.end());
  return used;
}

void RobustProblem::describe(const RobustSolution& solution, const RobustLoss& loss,
                             LikelihoodFit& fit) const {
  // With the residuals as y, the fit is at coefficients of 0.
  Dataset rows = data_;
  rows.y = MatrixView(solution.residuals.data(), rows.rows());
  const auto pass = [&](const PassRequest& asked) { return answer_request(rows, asked, job_); };
  Objective objective(pass, request(loss), used_columns(), {});

  Matrix<DD> coef(1, objective.width() + 1);
  std::copy(solution.coef.begin(), solution.coef.end(), coef[0]);
  add_exact_coefficients(objective, coef, solution.exponent, is_penalised_ ? nullptr : rank_.get(),
                         solution.excess, fit, job_);
  require_representable(fit, data_.X);
  fit.n_iterations = solution.steps;
  fit.converged = solution.has_converged;
  fit.log_likelihood = {kNaN};
  Counts counts;
  counts.rows = rank_->moments.rows;
  counts.parameters = objective.free_parameters();
  counts.grouping = &grouping_;
  set_counts(options_, counts, fit);
  add_likelihood_warnings(data_.X, "", fit);
  if (is_penalised_ || !(loss.scale > 0) || fit.degrees_of_freedom == 0) return;

  const Parameters zeros(objective.width());
  // A score is of the size 1, and a curvature 1 over the scale.
  const FittedLikelihood fitted{objective,        zeros, *rank_, &rows, std::sqrt(loss.scale),
                                solution.exponent};
  add_likelihood_errors(fitted, options_, counts, fit, job_);
}

}  // namespace linregc
