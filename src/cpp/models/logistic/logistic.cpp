// Sets up the problem for newton.cpp, for rows that are here or elsewhere.
#include "linregc/logistic.hpp"

#include <numeric>

#include "data/checks.hpp"
#include "inference/sandwich.hpp"
#include "models/logistic/describe.hpp"
#include "moments/squared_loss.hpp"
#include "moments/state.hpp"

namespace linregc {
namespace {

constexpr Index kMaxSteps = 300;
constexpr Index kMaxFormedParameters = 4000;  // past this, the Hessian is too large to form
constexpr Index kMinWideColumns = 500;  // with fewer, forming it is quick however few the rows
// A mean loss below this says that separation is complete. It only chooses the warning's words.
constexpr double kMaxLossIfAllCertain = 1e-6;
// Unscaled values below 2^200 leave room in float64 for their squares and their sums.
constexpr int kMaxUnscaledExponent = 200;

struct Problem {
  const Dataset* data = nullptr;  // null if the rows are elsewhere
  Design names;
  Objective::Pass pass;
  Scaling scaling;
  Index classes = 0;
  std::unique_ptr<ColumnRank> rank;  // without a penalty
  std::vector<double> mean_squares;  // of [1, X], if the Hessian is too large to form
};

// Sets the request's class weights and the fit's counts. Returns each class's weight with them.
std::vector<double> weigh_classes(const Problem& problem, const LogisticOptions& options,
                                  PassRequest& request, LogisticFit& fit) {
  request.wanted = PassRequest::Wanted::totals;
  request.class_weight.assign(problem.classes, 1.0);
  request.coef = Matrix<DD>(problem.classes - 1, request.cols());
  PassSums sums = problem.pass(request);
  fit.n_samples = static_cast<Index>(sums(PassSums::along));
  if (!options.class_weight.empty() &&
      (options.balanced || length(options.class_weight) != problem.classes))
    throw InputError("class_weight must have one number for each class, or be balanced");
  std::vector<double> totals(problem.classes);
  for (Index c = 0; c < problem.classes; ++c) totals[c] = sums.totals()[c].hi;
  const double all = std::accumulate(totals.begin(), totals.end(), 0.0);
  for (Index c = 0; c < problem.classes; ++c) {
    if (totals[c] == 0)
      throw InputError("class " + std::to_string(c) +
                       " of y, counting from 0, has no row of positive weight; drop its rows");
    double& multiplier = request.class_weight[c];
    if (options.balanced) multiplier = all / (real(problem.classes) * totals[c]);
    if (!options.class_weight.empty()) multiplier = options.class_weight[c];
    require_option(multiplier > kMinSquare && multiplier < kMaxSquare, "each class_weight",
                   multiplier, "positive and finite");
    totals[c] *= multiplier;
  }
  return totals;
}

// With many rows, the optimum of a few of them is a start that costs next to nothing.
std::optional<Parameters> start_from_sample(const Dataset& data, const Objective& whole,
                                            const Parameters& start, double weight, Penalty penalty,
                                            Job& job) {
  constexpr Index kEvery = 31;  // a prime, so that periodic data seldom falls in step with it
  // A smaller sample's optimum is too far from the whole's to save a step.
  constexpr Index kMinSample = 1000;
  constexpr Index kMinRowsForEachParameter = 20;
  // It is only a start, and sampling moves it by more than this.
  constexpr double kStartAccuracy = 1e-3;
  constexpr Index kMaxStartSteps = 12;
  if (data.rows() < kEvery * std::max(kMinSample, kMinRowsForEachParameter * whole.size()))
    return {};
  const Dataset sample = data.slice(0, data.rows() / kEvery, kEvery);
  // A trace of a penalty, since a sample may be separable.
  penalty.size.resize(data.X.cols());
  for (double& size : penalty.size) size = std::max(size / kEvery, kFloat64Error);
  Objective objective([&](const PassRequest& request) { return sum_rows(sample, request, job); },
                      whole.request(), whole.used(), penalty);
  Stepper stepper(objective, weight / kEvery, {}, job);
  Point first = stepper.start_at(start);
  if (!std::isfinite(first.objective)) return {};
  NewtonResult result =
      newton(stepper, std::move(first), true, kStartAccuracy, kMaxStartSteps, job);
  if (result.outcome != Outcome::converged) return {};
  return std::move(result.point.coef);
}

void add_warnings(const Problem& problem, LogisticFit& fit) {
  if (!fit.dependent_columns.empty()) {
    fit.warn(WarningKind::rank,
             "in X, " + describe_columns(problem.names, fit.dependent_columns) +
                 (fit.dependent_columns.size() == 1 ? " is constant" : " are linearly dependent") +
                 "; returning the solution of least norm");
  }
  if (fit.separated) {
    const std::string columns = fit.separating_columns.empty()
                                    ? "X"
                                    : describe_columns(problem.names, fit.separating_columns);
    const bool is_complete =
        fit.in_sample_error == 0 && fit.log_likelihood[0] > -kMaxLossIfAllCertain * fit.weight;
    fit.warn(WarningKind::separation,
             columns + " can tell " + (is_complete ? "the" : "some rows'") +
                 " classes for certain, so the likelihood has no maximum and those coefficients no "
                 "limit; pass alpha > 0, or merge rare levels");
  } else if (!fit.converged) {
    fit.warn(WarningKind::convergence, "Newton's method did not converge in " +
                                           std::to_string(fit.n_iterations) +
                                           " steps; pass a larger alpha");
  }
}

// The columns of [1, X] that get a coefficient, ascending.
std::vector<Index> used_columns(const Problem& problem, Index d, bool fit_intercept) {
  std::vector<Index> used;
  if (fit_intercept) used.push_back(0);
  if (problem.rank) {
    const Cholesky& factor = problem.rank->equations.factor;
    for (Index k = 0; k < factor.rank(); ++k) used.push_back(1 + factor.basis[k]);
  } else {
    for (Index j = 0; j < d; ++j) used.push_back(1 + j);
  }
  if (used.empty()) throw InputError("X is all zero, and there is no intercept to fit");
  std::sort(used.begin(), used.end());
  return used;
}

// Empty if the scaling does not suit the rows, or they hold a value that cannot be used.
std::optional<LogisticFit> solve(const Problem& problem, const LogisticOptions& options, Job& job) {
  const Index d = length(problem.scaling.exponent) - 1;
  LogisticFit fit;
  PassRequest request;
  request.scaling = problem.scaling;
  if (!options.fit_intercept) request.scaling.shift.assign(d + 1, 0.0);
  const auto is_moderate = [](int exponent) { return std::abs(exponent) < kMaxUnscaledExponent; };
  request.is_rough =
      problem.data != nullptr && !problem.data->X.is_sparse() && problem.mean_squares.empty() &&
      std::count(request.scaling.shift.begin(), request.scaling.shift.begin() + d, 0.0) == d &&
      std::all_of(request.scaling.exponent.begin(), request.scaling.exponent.end(), is_moderate);
  const std::vector<double> totals = weigh_classes(problem, options, request, fit);
  const double weight = std::accumulate(totals.begin(), totals.end(), 0.0);
  const int units = request.scaling.weight_exponent;

  const std::vector<Index> used = used_columns(problem, d, options.fit_intercept);
  std::vector<double> mean_squares;
  if (!problem.mean_squares.empty()) {
    for (const Index col : used) mean_squares.push_back(problem.mean_squares[col]);
  }
  const Penalty penalty =
      problem.rank ? Penalty() : Penalty(options.alpha, request.scaling.exponent, units, d);
  Objective objective(problem.pass, request, used, penalty);

  Parameters start(objective.size());
  double null_loss = 0;
  for (Index c = 0; c < problem.classes; ++c) {
    null_loss += totals[c] * std::log(weight / totals[c]);
    if (c > 0 && options.fit_intercept)
      start[(c - 1) * length(used)] = {std::log(totals[c] / totals[0])};
  }
  Stepper stepper(objective, weight, mean_squares, job);
  std::optional<Point> first;
  if (problem.data != nullptr && mean_squares.empty()) {
    if (auto near = start_from_sample(*problem.data, objective, start, weight, penalty, job))
      first = stepper.start_at(std::move(*near));
  }
  if (!first || !(first->objective < weight * std::log(real(problem.classes))))
    first = stepper.start_at(start);
  if (!std::isfinite(first->objective) || !stepper.is_in_range()) return {};
  const NewtonResult result = newton(stepper, std::move(*first), objective.is_penalised(),
                                     kLogisticAccuracy, kMaxSteps, job);

  fit.converged = result.outcome == Outcome::converged;
  fit.separated = result.outcome == Outcome::separated;
  fit.n_iterations = result.steps;
  fit.weight = times_two_to(weight, units);
  fit.log_likelihood = {-times_two_to(result.point.loss, units)};
  fit.null_log_likelihood = -times_two_to(null_loss, units);
  fit.in_sample_error = result.point.mistakes / weight;
  add_coefficients(objective, result.point.coef, problem.rank.get(), penalty.excess, fit, job);
  require_representable(fit, problem.names);
  Counts counts;
  counts.rows = fit.n_samples;
  counts.parameters = objective.size();
  counts.total_frequency = fit.weight;
  counts.grouping = problem.data == nullptr ? nullptr : problem.data->grouping;
  counts.has_normal_tests = true;
  set_counts(options, counts, fit);
  if (problem.rank) {
    fit.dependent_columns = problem.rank->null_space.columns();
    add_logistic_errors(objective, result.point.coef, *problem.rank, problem.data, options, counts,
                        fit, job);
  }
  add_warnings(problem, fit);
  return fit;
}

void require_classes(Index classes) {
  if (classes < 2)
    throw InputError("y has only one class among the rows used; it needs two or more");
}

LogisticFit fit_rows(const Dataset& data, const LogisticOptions& options, Job& job) {
  const Index d = data.X.cols();
  Problem problem;
  problem.data = &data;
  problem.names = data.X;
  problem.pass = [&](const PassRequest& request) { return sum_rows(data, request, job); };
  problem.classes = last_class(data, data.rows() + 1, job) + 1;
  require_some_weight(problem.classes);
  require_classes(problem.classes);
  const bool is_large = is_past_cross_products(data.X);
  if (options.alpha == 0) {
    if (is_large)
      throw InputError("X has too many features to fit without a penalty; pass alpha > 0");
    require_memory(4 * sizeof(DD) * square(real(d) * real(problem.classes - 1)), "the Hessian");
    problem.rank =
        std::make_unique<ColumnRank>(final_moments(data, job), &data, options.fit_intercept, job);
    problem.scaling = exact_scaling(problem.rank->moments);
  } else if (is_large || (problem.classes - 1) * d > kMaxFormedParameters ||
             (d > kMinWideColumns && d > 2 * data.rows())) {
    require_usable_values(data, job);
    const Summary summary = summarise(data, job);
    problem.scaling = summary.scaling;
    problem.mean_squares = {1};
    for (Index j = 0; j < d; ++j) {
      const bool centres = options.fit_intercept && !data.X.is_stored_sparse(j);
      const Precision precision = centres ? Precision::float64 : Precision::double_double;
      const double shift = options.fit_intercept
                               ? choose_shift(summary.mean[j].hi, summary.deviation[j], precision)
                               : 0;
      problem.scaling.shift[j] = shift;
      problem.mean_squares.push_back(square(summary.deviation[j]) +
                                     square(summary.mean[j].hi - shift));
    }
  } else {
    problem.scaling = guess_scaling(data, Precision::double_double, job);
    if (auto fit = solve(problem, options, job)) return std::move(*fit);
    require_usable_values(data, job);
    problem.scaling = survey_scaling(data, Precision::double_double, job);
  }
  if (auto fit = solve(problem, options, job)) return std::move(*fit);
  throw InputError("the values of X or the weights are too far apart for float64; rescale them");
}

}  // namespace

LogisticFit logistic(const MatrixView& X, const MatrixView& y, const LogisticOptions& options) {
  Job job(options);
  require_some_rows(X);
  require_parameters(X.cols, options.fit_intercept);
  require_non_negative("alpha", options.alpha);
  require_vector("y", y, X);
  const Covariance covariance = options.covariance;
  require_option(covariance <= Covariance::hc1 || covariance == Covariance::hac, "covariance",
                 static_cast<int>(covariance), "classical, hc0, hc1 or hac");
  require_compatible_errors(options);
  const Dataset all(X, y, options.sample_weight);
  LogisticFit fit;
  if (!has_correlated_rows(options)) {
    fit = fit_rows(all, options, job);
  } else {
    const UsedRows rows(all, X.skipped_count > 0);
    Dataset data = rows.data();
    Grouping grouping;
    data.grouping = &grouping;
    grouping.set_clusters(rows, options.cluster, job);
    fit = fit_rows(data, options, job);
  }
  job.finish();
  return fit;
}

LogisticFit logistic_in_parts(const std::vector<double>& state, Index classes,
                              const AskEachPart& ask, const char* const* names,
                              const LogisticOptions& options) {
  Job job(options);
  require_non_negative("alpha", options.alpha);
  if (is_robust(options))
    throw InputError("rows in several places have only classical standard errors");
  Moments moments = from_state(state.data(), length(state));
  require_some_weight(moments.rows);
  require_parameters(moments.features, options.fit_intercept);
  require_classes(classes);
  Problem problem;
  MatrixView columns;
  columns.names = names;
  problem.names = columns;
  problem.classes = classes;
  problem.scaling = exact_scaling(moments).with_targets(moments.features, 0, 1);
  if (options.alpha == 0)
    problem.rank =
        std::make_unique<ColumnRank>(std::move(moments), nullptr, options.fit_intercept, job);
  problem.pass = [&](const PassRequest& request) {
    PassSums total(request);
    for (const std::vector<double>& answer : ask(request.serialised())) {
      if (answer.size() != 2 * total.values.size())
        throw InputError("an answer is not one that logistic_pass gave");
      for (Index k = 0; k < length(total.values); ++k)
        total.values[k] += DD{answer[2 * k], answer[(2 * k) + 1]};
    }
    return total;
  };
  std::optional<LogisticFit> fit = solve(problem, options, job);
  if (!fit) throw InputError("the rows have changed since they were accumulated");
  job.finish();
  return std::move(*fit);
}

std::vector<double> logistic_pass(const MatrixView& X, const MatrixView& y,
                                  const MatrixView& sample_weight,
                                  const std::vector<double>& request, const RunOptions& options) {
  Job job(options);
  const PassRequest wanted = PassRequest::from(request);
  require_fitted_columns(X, wanted.cols() - 2);
  require_vector("y", y, X);
  const Dataset data(X, y, sample_weight);
  const PassSums sums = data.rows() == 0 ? PassSums(wanted) : sum_rows(data, wanted, job);
  std::vector<double> answer;
  for (const DD& value : sums.values) answer.insert(answer.end(), {value.hi, value.lo});
  job.finish();
  return answer;
}

}  // namespace linregc
