// Sets up the problem for likelihood/, for rows that are here or elsewhere.
#include "linregc/logistic.hpp"

#include <numeric>

#include "data/checks.hpp"
#include "inference/sandwich.hpp"
#include "likelihood/observations.hpp"
#include "models/common/iteration.hpp"
#include "models/least_squares/elsewhere.hpp"
#include "models/likelihood_fit/problem.hpp"
#include "models/likelihood_fit/scores.hpp"
#include "models/logistic/absorbed.hpp"
#include "models/logistic/elsewhere.hpp"
#include "models/logistic/firth.hpp"
#include "moments/state.hpp"

namespace linregc {
namespace {

// A mean loss below this says that separation is complete. It only chooses the warning's words.
constexpr double kMaxLossIfAllCertain = 1e-6;

// Sets the request's class weights, given each class's own weight. Returns their products.
std::vector<double> weigh_classes(const Problem& problem, const LogisticOptions& options,
                                  std::vector<double> totals, PassRequest& request) {
  if (!options.class_weight.empty() &&
      (options.balanced || length(options.class_weight) != problem.classes))
    throw InputError("class_weight must have one number for each class, or be balanced");
  const double all = std::accumulate(totals.begin(), totals.end(), 0.0);
  for (Index c = 0; c < problem.classes; ++c) {
    if (totals[c] == 0)
      throw InputError("class " + std::to_string(c) +
                       " of y, counting from 0, has no row of positive weight; drop its rows");
    double& multiplier = request.class_weight[c];
    if (options.balanced) multiplier = all / (real(problem.classes) * totals[c]);
    if (!options.class_weight.empty()) multiplier = options.class_weight[c];
    require_option(is_moderate(multiplier), "each class_weight", multiplier, "positive and finite");
    totals[c] *= multiplier;
  }
  return totals;
}

// Those of positive weight, or the sum of their frequencies.
Index count_rows(const PassSums& sums, const PassRequest& request) {
  if (request.weight_kind == WeightKind::relative) return static_cast<Index>(sums.rows);
  const double weight = std::accumulate(sums.class_totals.begin(), sums.class_totals.end(), 0.0);
  const double rows = times_two_to(weight, request.scaling.weight_exponent);
  require_countable(rows);
  return std::llround(rows);
}

// Checks the options, and chooses the covariance if it is automatic.
LogisticOptions settled(LogisticOptions options, bool has_weights) {
  require_non_negative("alpha", options.alpha);
  require_likelihood_errors(options, !options.absorb.empty());
  if (options.history && (options.firth || !options.absorb.empty()))
    throw InputError("a fit with absorb or firth keeps no history");
  const bool has_relative_weights = has_weights && options.weight_kind == WeightKind::relative;
  if (options.covariance == Covariance::automatic &&
      (has_relative_weights || options.balanced || !options.class_weight.empty()))
    options.covariance = Covariance::hc1;
  return options;
}

// The optimum of the intercepts alone: the logarithms of the classes' shares.
Parameters start_of(const Objective& objective, const std::vector<double>& totals) {
  Parameters start(objective.request().size());
  if (!objective.has_intercept()) return start;
  if (objective.predictors() == 1) {
    start[0] = std::log(totals[1] / totals[0]);
    return start;
  }
  double mean = 0;
  for (const double total : totals) mean += std::log(total) / real(length(totals));
  for (Index c = 0; c < length(totals); ++c)
    start[c * objective.width()] = std::log(totals[c]) - mean;
  return start;
}

// The loss of the classes' shares alone.
double null_loss_of(const std::vector<double>& totals) {
  const double weight = std::accumulate(totals.begin(), totals.end(), 0.0);
  double loss = 0;
  for (const double total : totals) loss += total * std::log(weight / total);
  return loss;
}

// For each column of [1, X], whether it has a coefficient that no dependency involves.
std::vector<bool> determined_parameters(const Objective& objective, const ColumnRank& rank) {
  std::vector<bool> is_determined(objective.width());
  for (const Index place : objective.used()) is_determined[place] = true;
  for (const Index col : rank.null_space.undetermined_columns()) is_determined[1 + col] = false;
  if (rank.null_space.involves_intercept()) is_determined[0] = false;
  return is_determined;
}

void add_logistic_warnings(const Design& names, bool suits_firth, LogisticFit& fit) {
  const bool is_complete =
      fit.in_sample_error == 0 && fit.log_likelihood[0] > -kMaxLossIfAllCertain * fit.weight;
  add_likelihood_warnings(names, is_complete ? "the classes" : "some rows' classes", fit,
                          suits_firth);
}

// Empty if the scaling does not suit the rows, or they hold a value that cannot be used.
std::optional<LogisticFit> solve(const Problem& problem, const LogisticOptions& options, Job& job) {
  LogisticFit fit;
  PassRequest request = problem.request(options.fit_intercept, options.weight_kind);
  request.class_weight.assign(problem.classes, 1.0);
  const PassSums unweighed = problem.pass(request);
  const std::vector<double> totals =
      weigh_classes(problem, options, unweighed.class_totals, request);
  const double weight = std::accumulate(totals.begin(), totals.end(), 0.0);
  const int units = request.scaling.weight_exponent;

  const Penalty penalty = Problem::penalty(options.alpha, request);
  Objective objective = problem.objective(request, options.fit_intercept, penalty);
  const double null_loss = null_loss_of(totals);
  const double loss_at_start =
      options.fit_intercept ? null_loss : weight * std::log(real(problem.classes));
  fit.weight = times_two_to(weight, units);
  Parameters last_kept;
  const auto keep_step = [&](const Point& point) {
    if (point.coef == last_kept) return;  // one solver has taken over from another
    last_kept = point.coef;
    LikelihoodFit step;
    add_coefficients(objective, point.coef, problem.rank.get(), penalty.excess, step, job);
    append_step(fit.history.steps, step);
    fit.history.in_sample_error.push_back(point.sums.mistakes / weight);
    fit.step_log_loss.push_back(point.sums.loss.hi / weight);
  };
  if (options.history) objective.watch = keep_step;
  Point optimum;
  if (options.firth) {
    optimum = maximise_firth(*problem.data, objective,
                             determined_parameters(objective, *problem.rank), fit, job);
  } else {
    std::optional<NewtonResult> found =
        problem.minimise_from(objective, options.alpha, start_of(objective, totals), loss_at_start,
                              static_cast<Index>(unweighed.rows), job);
    if (!found) return {};
    fit.converged = found->outcome == Outcome::converged;
    fit.separated = found->outcome == Outcome::separated;
    fit.n_iterations = found->steps;
    optimum = std::move(found->point);
    if (options.history) keep_step(optimum);
  }

  fit.log_likelihood = {-times_two_to(optimum.sums.loss.hi, units)};
  fit.null_log_likelihood = -times_two_to(null_loss, units);
  fit.in_sample_error = optimum.sums.mistakes / weight;
  add_coefficients(objective, optimum.coef, problem.rank.get(), penalty.excess, fit, job);
  require_representable(fit, problem.names);
  Counts counts;
  counts.rows = count_rows(unweighed, request);
  counts.parameters = objective.free_parameters();
  counts.mean_weight = fit.weight / real(counts.rows);
  counts.grouping = problem.data == nullptr ? nullptr : problem.data->grouping;
  if (problem.elsewhere != nullptr) counts.grouping = &problem.elsewhere->grouping;
  set_counts(options, counts, fit);
  if (problem.rank) {
    FittedLikelihood fitted{objective, optimum.coef, *problem.rank, problem.data};
    fitted.elsewhere = problem.elsewhere;
    add_likelihood_errors(fitted, options, counts, fit, job);
  }
  const bool suits_firth = fit.separated && problem.data != nullptr &&
                           !obstacle_to_firth(*problem.data, problem.classes, options);
  add_logistic_warnings(problem.names, suits_firth, fit);
  return fit;
}

void require_classes(Index classes) {
  if (classes < 2)
    throw InputError("y has only one class among the rows used; it needs two or more");
}

Index checked_classes(const Dataset& data, const LogisticOptions& options, Job& job) {
  const Index classes = last_class(data, data.rows() + 1, job) + 1;
  require_some_weight(classes);
  require_classes(classes);
  if (!options.firth) return classes;
  if (const auto obstacle = obstacle_to_firth(data, classes, options)) throw InputError(*obstacle);
  return classes;
}

LogisticFit fit_absorbing(const Dataset& data, bool skips_rows, const LogisticOptions& options,
                          Job& job) {
  for (const Index col : options.base_columns)
    require_option(col >= 0 && col < data.X.cols(), "each of base_columns", real(col),
                   "a column of X");
  const Index classes = checked_classes(data, options, job);
  if (classes > 2)
    throw InputError("absorb needs two classes, but y has " + std::to_string(classes) +
                     "; give the factors as features instead");
  require_usable_values(data, job);
  Problem problem(data, classes, job);
  problem.scaling = guess_scaling(data, Precision::double_double, job);
  PassRequest request = problem.request(true, options.weight_kind);
  request.class_weight.assign(classes, 1.0);
  const std::vector<double> totals =
      weigh_classes(problem, options, problem.pass(request).class_totals, request);
  LogisticFit fit = logistic_with_effects(data, skips_rows, request.class_weight, options, job);
  const int units = request.scaling.weight_exponent;
  fit.weight = times_two_to(totals[0] + totals[1], units);
  fit.null_log_likelihood = -times_two_to(null_loss_of(totals), units);
  add_logistic_warnings(data.X, false, fit);
  return fit;
}

LogisticFit fit_rows(Dataset data, const LogisticOptions& options, Job& job) {
  const Index classes = checked_classes(data, options, job);
  if (classes == 2 && !options.firth)
    data.levels = levels_to_eliminate(data, options, options.alpha, job);
  Problem problem(data, classes, job);
  std::optional<LogisticFit> fit;
  problem.solve_in_some_scaling(
      options, [&] { return (fit = solve(problem, options, job)).has_value(); }, job);
  return std::move(fit).value();
}

LogisticFit solve_elsewhere(const Problem& problem, const LogisticOptions& options, Job& job) {
  std::optional<LogisticFit> fit = solve(problem, options, job);
  if (!fit) throw InputError("the rows have changed since they were accumulated");
  job.finish();
  return std::move(*fit);
}

}  // namespace

LogisticFit logistic(const MatrixView& X, const MatrixView& y, const LogisticOptions& options) {
  Job job(options);
  const LogisticOptions chosen = settled(options, options.sample_weight.given());
  require_some_rows(X);
  require_parameters(X.cols, options.fit_intercept || !options.absorb.empty());
  require_vector("y", y, X);
  Dataset all(X, y, options.sample_weight);
  set_weight_kind(options.weight_kind, all, job);
  LogisticFit fit;
  if (!options.absorb.empty()) {
    fit = fit_absorbing(all, X.skipped_count > 0, chosen, job);
  } else if (!has_correlated_rows(options)) {
    fit = fit_rows(all, chosen, job);
  } else {
    const UsedRows rows(all, X.skipped_count > 0);
    Dataset data = rows.data();
    const Grouping grouping(rows, options, job);
    data.grouping = &grouping;
    fit = fit_rows(data, chosen, job);
  }
  job.finish();
  return fit;
}

LogisticFit logistic_in_parts(const std::vector<double>& state, Index classes,
                              const AskEachPart& ask, const char* const* names,
                              const LogisticOptions& options) {
  Job job(options);
  if (has_correlated_rows(options))
    throw InputError("rows in several places have only classical, hc0 and hc1 standard errors");
  if (options.firth || !options.absorb.empty())
    throw InputError("absorb and firth need all the rows in one place");
  Moments moments = from_state(state.data(), length(state));
  require_some_weight(moments.rows);
  const double total_weight = times_two_to(moments.weight.hi, moments.scaling.weight_exponent);
  const bool has_weights = moments.log_weights != 0 || total_weight != real(moments.rows);
  const LogisticOptions chosen = settled(options, has_weights);
  require_classes(classes);
  Problem problem(std::move(moments), names, classes, options, options.weight_kind, job);
  problem.pass = [&](const PassRequest& request) {
    PassSums total(request);
    for (const std::vector<double>& answer : ask(request.serialised()))
      total.add_serialised(answer);
    return total;
  };
  return solve_elsewhere(problem, chosen, job);
}

LogisticFit logistic_elsewhere(const std::vector<double>& state, Index classes,
                               const RowsElsewhere& rows, const char* const* names,
                               const LogisticOptions& options) {
  Job job(options);
  const LogisticOptions chosen = settled(options, options.sample_weight.given());
  require_classes(classes);
  Problem problem(moments_in_parts(state, !options.cluster.empty() && options.alpha == 0), names,
                  classes, options, options.weight_kind, job);
  problem.ask(rows);
  return solve_elsewhere(problem, chosen, job);
}

std::vector<double> logistic_pass(const MatrixView& X, const MatrixView& y,
                                  const MatrixView& sample_weight,
                                  const std::vector<double>& request, const RunOptions& options) {
  Job job(options);
  const PassRequest wanted = PassRequest::from(request);
  require_fitted_columns(X, wanted.width() - 1);
  require_vector("y", y, X);
  Dataset data(X, y, sample_weight);
  set_weight_kind(wanted.weight_kind, data, job);
  std::vector<double> answer = answer_request(data, wanted, job).serialised();
  job.finish();
  return answer;
}

}  // namespace linregc
