#include "models/likelihood_fit/problem.hpp"

#include "data/checks.hpp"
#include "models/least_squares/precision.hpp"
#include "models/likelihood_fit/row_span.hpp"
#include "models/likelihood_fit/scores.hpp"
#include "moments/squared_loss.hpp"

namespace linregc {
namespace {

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

// A column that differs from others only by rounding is kept if y needs it. The numbers of several
// classes mean nothing as a target, so then each class gets a target of its own.
std::unique_ptr<ColumnRank> rank_of(const Dataset& data, Index classes, bool fit_intercept,
                                    Job& job) {
  // The search for coefficients that rest on one cluster needs a factor in double-double.
  const bool tries_float64 =
      data.grouping == nullptr && !is_quicker_in_double_double(data, fit_intercept, job);
  const auto rank_for = [&](Dataset rows) {
    rows.has_frequencies = data.has_frequencies;
    if (tries_float64) {
      auto rank = std::make_unique<ColumnRank>(compute_moments(rows, Precision::float64, job),
                                               &rows, fit_intercept, job, Precision::float64);
      if (rank->is_settled()) return rank;
    }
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

}  // namespace

Problem::Problem(const Dataset& rows, Index class_count, Job& job)
    : data(&rows),
      names(rows.X),
      pass(
          [&rows, &job](const PassRequest& request) { return answer_request(rows, request, job); }),
      classes(class_count) {}

Problem::Problem(Moments moments, const char* const* column_names, Index class_count,
                 const RegressionOptions& options, WeightKind weight_kind, Job& job)
    : classes(class_count) {
  require_parameters(moments.features, options.fit_intercept);
  if (weight_kind == WeightKind::frequency) moments.take_weights_as_frequencies();
  MatrixView columns;
  columns.names = column_names;
  names = columns;
  scaling = exact_scaling(moments).with_targets(moments.features, 0, 1);
  if (options.alpha == 0)
    rank = std::make_unique<ColumnRank>(std::move(moments), nullptr, options.fit_intercept, job);
}

void Problem::ask(const RowsElsewhere& rows) {
  elsewhere = &rows;
  pass = [&rows](const PassRequest& request) { return rows.pass(request); };
}

void Problem::solve_in_some_scaling(const RegressionOptions& options,
                                    const std::function<bool()>& solve, Job& job) {
  const Index d = data->X.cols();
  if (options.alpha == 0) {
    if (is_past_cross_products(data->X) && data->levels.is_empty())
      throw InputError(
          "X has too many features to fit without a penalty; pass alpha > 0 (in scikit-learn, a "
          "finite C), or absorb its large factors");
    require_memory(4 * sizeof(DD) * square(real(d - data->levels.count) * real(classes - 1)),
                   "the Hessian");
    rank = rank_of(*data, classes, options.fit_intercept, job);
    scaling = exact_scaling(rank->moments).with_targets(d, 0, 1);
  } else {
    scaling = guess_scaling(*data, Precision::double_double, job);
    if (solve()) return;
    require_usable_values(*data, job);
    scaling = survey_scaling(*data, Precision::double_double, job);
  }
  if (solve()) return;
  if (data->offset.given())
    throw InputError(
        "the offset, or X, y or the weights, span too much for float64; an offset is added to the "
        "linear predictor as it is, and exposure takes the logarithm first");
  throw InputError("the values of X, y or the weights are too far apart for float64; rescale them");
}

PassRequest Problem::request(bool fit_intercept, WeightKind weight_kind) const {
  PassRequest request;
  request.weight_kind = weight_kind;
  request.scaling = scaling;
  std::vector<double>& shift = request.scaling.shift;
  if (data != nullptr) request.levels = data->levels;
  std::fill_n(shift.begin() + request.levels.first, request.levels.count, 0.0);
  if (!fit_intercept) std::fill(shift.begin(), shift.end(), 0.0);
  return request;
}

Penalty Problem::penalty(double alpha, const PassRequest& request) {
  if (alpha == 0) return {};
  return {alpha, request.scaling.exponent, request.scaling.weight_exponent, request.width() - 1};
}

Objective Problem::objective(const PassRequest& request, bool fit_intercept,
                             const Penalty& penalty) const {
  return {pass, request, used_columns(*this, request.width() - 1, fit_intercept), penalty.size};
}

Workload Problem::workload(const Objective& objective, Index rows) const {
  Workload workload;
  workload.rows = real(rows);
  workload.features = objective.width() - 1;
  workload.levels = objective.request().levels.count;
  workload.predictors = objective.predictors();
  workload.entries_in_row = real(workload.features);
  if (data != nullptr && data->X.is_sparse()) {
    // Design::entries() counts a sparse entry three times, for its index and its scattered sum.
    workload.entries_in_row = data->X.entries() / real(data->rows()) / 3;
    workload.is_sparse = true;
  }
  return workload;
}

std::optional<NewtonResult> Problem::minimise_from(Objective& objective, double alpha,
                                                   const Parameters& start,
                                                   double objective_at_start, Index rows,
                                                   Job& job) const {
  const Workload work = workload(objective, rows);
  if (data != nullptr && objective_at_start > -kInfinity) {
    if (const auto near = optimum_in_span_of_rows(*data, objective, alpha, start, work, job)) {
      if (auto found = minimise(objective, *near, -kInfinity, data, work, job)) return found;
    }
  }
  return minimise(objective, start, objective_at_start, data, work, job);
}

void require_likelihood_errors(const ErrorOptions& options, bool absorbs) {
  if (options.covariance == Covariance::hc2 || options.covariance == Covariance::hc3)
    throw InputError(
        "hc2, hc3 and the jackknife are for least squares; use hc0 or hc1, or cluster alone");
  require_compatible_errors(options, absorbs);
}

void add_likelihood_warnings(const Design& names, const std::string& certain, LikelihoodFit& fit,
                             bool suits_firth) {
  const bool absorbs = !fit.effects.empty();
  if (!fit.dependent_columns.empty()) {
    const char* const alone = absorbs ? " is explained by the absorbed factors" : " is constant";
    fit.warn(WarningKind::rank,
             "in X, " + describe_columns(names, fit.dependent_columns) +
                 (fit.dependent_columns.size() == 1 ? alone : " are linearly dependent") +
                 "; returning the solution of least norm");
  }
  if (fit.separated) {
    std::string columns = absorbs ? "the absorbed effects" : "X";
    if (!fit.separating_columns.empty())
      columns = describe_columns(names, fit.separating_columns) +
                (absorbs ? ", with the absorbed effects," : "");
    fit.warn(WarningKind::separation,
             columns + " can tell " + certain +
                 " for certain, so the likelihood has no maximum and those coefficients no limit; "
                 "pass " +
                 (suits_firth ? "firth=True or " : "") + "alpha > 0, or merge rare levels");
  } else if (!fit.converged) {
    fit.warn(WarningKind::convergence,
             "Newton's method did not converge in " + std::to_string(fit.n_iterations) +
                 " steps; pass a larger alpha, or look for columns in large units that nearly "
                 "repeat each other, and take their differences");
  }
}

}  // namespace linregc
