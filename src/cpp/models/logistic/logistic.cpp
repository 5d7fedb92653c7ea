// Sets up the problem for likelihood/, for rows that are here or elsewhere.
#include "linregc/logistic.hpp"

#include <numeric>

#include "data/checks.hpp"
#include "data/large_factor.hpp"
#include "equations/penalty.hpp"
#include "inference/sandwich.hpp"
#include "likelihood/minimise.hpp"
#include "likelihood/observations.hpp"
#include "likelihood/scores.hpp"
#include "models/logistic/describe.hpp"
#include "moments/squared_loss.hpp"
#include "moments/state.hpp"

namespace linregc {
namespace {

// A mean loss below this says that separation is complete. It only chooses the warning's words.
constexpr double kMaxLossIfAllCertain = 1e-6;

struct Problem {
  const Dataset* data = nullptr;  // null if the rows are elsewhere
  Design names;
  Objective::Pass pass;
  Scaling scaling;
  Index classes = 0;
  std::unique_ptr<ColumnRank> rank;  // without a penalty
};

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
    require_option(multiplier > kMinSquare && multiplier < kMaxSquare, "each class_weight",
                   multiplier, "positive and finite");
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
  if (options.covariance == Covariance::hc2 || options.covariance == Covariance::hc3)
    throw InputError(
        "hc2, hc3 and the jackknife are for least squares; use hc0 or hc1, or cluster alone");
  require_compatible_errors(options, false);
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

Workload workload_of(const Problem& problem, const Objective& objective, Index rows) {
  Workload workload;
  workload.rows = real(rows);
  workload.features = objective.width() - 1;
  workload.levels = objective.request().levels.count;
  workload.predictors = objective.predictors();
  workload.entries_in_row = real(workload.features);
  if (problem.data != nullptr && problem.data->X.is_sparse()) {
    // Design::entries() counts a sparse entry three times, for its index and its scattered sum.
    workload.entries_in_row = problem.data->X.entries() / real(problem.data->rows()) / 3;
    workload.is_sparse = true;
  }
  return workload;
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
    fit.warn(WarningKind::convergence,
             "Newton's method did not converge in " + std::to_string(fit.n_iterations) +
                 " steps; pass a larger alpha, or look for columns in large "
                 "units that nearly repeat each other, and take their differences");
  }
}

// The columns of [1, X] that get a coefficient, ascending.
std::vector<Index> used_columns(const Problem& problem, Index d, bool fit_intercept) {
  std::vector<Index> used;
  if (fit_intercept) used.push_back(0);
  if (problem.rank) {
    const Factorisation& factor = problem.rank->equations.factor;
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
  request.weight_kind = options.weight_kind;
  request.scaling = problem.scaling;
  if (problem.data != nullptr) request.levels = problem.data->levels;
  std::fill_n(request.scaling.shift.begin() + request.levels.first, request.levels.count, 0.0);
  if (!options.fit_intercept) request.scaling.shift.assign(d + 1, 0.0);
  request.class_weight.assign(problem.classes, 1.0);
  const PassSums unweighed = problem.pass(request);
  const std::vector<double> totals =
      weigh_classes(problem, options, unweighed.class_totals, request);
  const double weight = std::accumulate(totals.begin(), totals.end(), 0.0);
  const int units = request.scaling.weight_exponent;

  const Penalty penalty =
      problem.rank ? Penalty() : Penalty(options.alpha, request.scaling.exponent, units, d);
  Objective objective(problem.pass, request, used_columns(problem, d, options.fit_intercept),
                      penalty.size);
  double null_loss = 0;
  for (const double total : totals) null_loss += total * std::log(weight / total);
  const double loss_at_start =
      options.fit_intercept ? null_loss : weight * std::log(real(problem.classes));
  const std::optional<NewtonResult> found =
      minimise(objective, start_of(objective, totals), loss_at_start, problem.data,
               workload_of(problem, objective, static_cast<Index>(unweighed.rows)), job);
  if (!found) return {};
  const NewtonResult& result = *found;

  fit.converged = result.outcome == Outcome::converged;
  fit.separated = result.outcome == Outcome::separated;
  fit.n_iterations = result.steps;
  fit.weight = times_two_to(weight, units);
  fit.log_likelihood = {-times_two_to(result.point.sums.loss.hi, units)};
  fit.null_log_likelihood = -times_two_to(null_loss, units);
  fit.in_sample_error = result.point.sums.mistakes / weight;
  add_coefficients(objective, result.point.coef, problem.rank.get(), penalty.excess, fit, job);
  require_representable(fit, problem.names);
  Counts counts;
  counts.rows = count_rows(unweighed, request);
  counts.parameters = objective.free_parameters();
  counts.total_weight = fit.weight;
  counts.grouping = problem.data == nullptr ? nullptr : problem.data->grouping;
  set_counts(options, counts, fit);
  if (problem.rank) {
    fit.dependent_columns = problem.rank->null_space.undetermined_columns();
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

// A column that differs from others only by rounding is kept if y needs it. The numbers of several
// classes mean nothing as a target, so then each class gets a target of its own.
std::unique_ptr<ColumnRank> rank_of(const Dataset& data, Index classes, bool fit_intercept,
                                    Job& job) {
  const auto rank_for = [&](Dataset rows) {
    rows.has_frequencies = data.has_frequencies;
    return std::make_unique<ColumnRank>(final_moments(rows, job), &rows, fit_intercept, job);
  };
  if (classes == 2) return rank_for(data);
  // Without a target, nothing speaks for such a column.
  const double zero = 0;
  auto rank = rank_for({data.X, Design::constant(&zero, data.rows()), data.weights});
  if (rank->equations.factor.dependent.empty()) return rank;
  require_memory(real(data.rows()) * real(classes), "the classes' indicators");
  Matrix<std::uint8_t> is_of_class(data.rows(), classes);
  for (Index row = 0; row < data.rows(); ++row) {
    const double label = data.y(row);
    if (label >= 0 && label < real(classes)) is_of_class[row][static_cast<Index>(label)] = 1;
  }
  return rank_for({data.X, MatrixView(is_of_class[0], data.rows(), classes), data.weights});
}

LogisticFit fit_rows(Dataset data, const LogisticOptions& options, Job& job) {
  const Index d = data.X.cols();
  Problem problem;
  problem.data = &data;
  problem.names = data.X;
  problem.pass = [&](const PassRequest& request) { return answer_request(data, request, job); };
  problem.classes = last_class(data, data.rows() + 1, job) + 1;
  require_some_weight(problem.classes);
  require_classes(problem.classes);
  const bool wants_pairs = has_correlated_rows(options) && options.alpha == 0;
  if (problem.classes == 2 && (!wants_pairs || is_past_cross_products(data.X)))
    data.levels = find_large_factor(data.X, job);
  if (options.alpha == 0) {
    if (is_past_cross_products(data.X) && data.levels.is_empty())
      throw InputError("X has too many features to fit without a penalty; pass alpha > 0");
    require_memory(4 * sizeof(DD) * square(real(d - data.levels.count) * real(problem.classes - 1)),
                   "the Hessian");
    problem.rank = rank_of(data, problem.classes, options.fit_intercept, job);
    problem.scaling = exact_scaling(problem.rank->moments).with_targets(d, 0, 1);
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
  const LogisticOptions chosen = settled(options, options.sample_weight.given());
  require_some_rows(X);
  require_parameters(X.cols, options.fit_intercept);
  require_vector("y", y, X);
  Dataset all(X, y, options.sample_weight);
  set_weight_kind(options.weight_kind, all, job);
  LogisticFit fit;
  if (!has_correlated_rows(options)) {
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
  Moments moments = from_state(state.data(), length(state));
  require_some_weight(moments.rows);
  const double total_weight = times_two_to(moments.weight.hi, moments.scaling.weight_exponent);
  const bool has_weights = moments.log_weights != 0 || total_weight != real(moments.rows);
  const LogisticOptions chosen = settled(options, has_weights);
  if (options.weight_kind == WeightKind::frequency) moments.take_weights_as_frequencies();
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
    for (const std::vector<double>& answer : ask(request.serialised()))
      total.add_serialised(answer);
    return total;
  };
  std::optional<LogisticFit> fit = solve(problem, chosen, job);
  if (!fit) throw InputError("the rows have changed since they were accumulated");
  job.finish();
  return std::move(*fit);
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
