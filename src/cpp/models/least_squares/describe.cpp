#include "models/least_squares/describe.hpp"

#include "data/caller_units.hpp"
#include "equations/least_norm.hpp"
#include "models/common/predict.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/precision.hpp"
#include "models/least_squares/standard_errors.hpp"
#include "moments/state.hpp"

namespace linregc {
namespace {

// Estimates of rounding error are good only to an order of magnitude.
constexpr double kSafetyFactor = 10;

double condition_of(const NormalEquations& equations) {
  return equations.spectrum.largest / equations.spectrum.smallest;
}

// A row for each target, with an entry for every feature.
Matrix<DD> coefficients(const NormalEquations& equations,
                        const std::vector<ColumnFit>& regressions) {
  Matrix<DD> coef(equations.moments.targets(), equations.moments.features);
  for (Index t = 0; t < coef.rows(); ++t) {
    for (Index k = 0; k < equations.factor.rank(); ++k)
      coef[t][equations.factor.basis[k]] = regressions[t].coef[k];
  }
  return coef;
}

// In an exact fit, what the solve leaves in place of a zero would be infinitely significant. So a
// term below this share of the fit's size is taken as zero.
double share_taken_as_zero(const NormalEquations& equations, const ColumnFit& regression) {
  if (regression.rss != 0 || equations.is_ridge()) return 0;
  return std::min(kFullAccuracy, kSafetyFactor * kResidualFloor * square(condition_of(equations)));
}

// Appends target t's coefficients and intercept, in the caller's units.
void append_target(const NormalEquations& equations, const ColumnFit& regression, Index t,
                   const DD* coef, LeastSquaresFit& fit) {
  const Moments& moments = equations.moments;
  const Index d = moments.features;
  const double size = equations.size_of(regression);
  const double zero_share = share_taken_as_zero(equations, regression);
  double intercept_terms = size / std::sqrt(moments.weight.hi);  // the sum of their magnitudes
  const auto coef_of = [&](Index j) {
    ScaledCoef scaled;
    scaled.centre = equations.centre(j);
    scaled.excess = equations.is_ridge() ? equations.penalty.excess[j] : 0;
    const DD value = times_two_to(coef[j], -scaled.excess);
    intercept_terms += std::abs((value * scaled.centre).hi);
    scaled.matters =
        std::abs(value.hi) * std::sqrt(equations.sum_of_squares(j)) > kCoefAccuracy * size;
    const double term = std::abs(coef[j].hi) * equations.test.norm[j];
    const bool is_zero = term < zero_share * size && fit.rank == d;
    if (!is_zero) scaled.value = coef[j];
    return scaled;
  };
  const ScaledTarget target{moments.scaling.exponent[d + t],
                            equations.centre(d + t) + regression.level};
  const double intercept = append_in_caller_units(moments.scaling, d, target, coef_of, fit);
  if (std::abs(intercept) < zero_share * intercept_terms) fit.intercept.back() = 0;
}

// Fills in the coefficients, the intercepts, the mean squared errors and r2.
void fill_estimates(const NormalEquations& equations, const std::vector<ColumnFit>& regressions,
                    const Matrix<DD>& coef, LeastSquaresFit& fit) {
  const Moments& moments = equations.moments;
  fit.coef.reserve(coef.rows() * moments.features);
  for (Index t = 0; t < coef.rows(); ++t) {
    append_target(equations, regressions[t], t, coef[t], fit);
    const Index y = moments.features + t;
    const double rss = regressions[t].rss;
    fit.in_sample_error.push_back(moments.scaling.square_to_caller(rss / moments.weight.hi, y));
    fit.r2.push_back(r_squared(rss, moments.product(y, y, fit.has_constant).hi));
  }
}

void warn_if_inaccurate(const NormalEquations& equations, LeastSquaresFit& fit) {
  if (equations.error <= kOnePassWarning) return;
  fit.warn(WarningKind::accuracy,
           "X has a condition number of about " + format_number(condition_of(equations), 2) +
               ", so one pass cannot vouch for 6 digits; drop a nearly dependent column, or use "
               "least_squares");
}

// A ridge solution has no part in the null space of X. Where alpha is too small to keep rounding
// error out of it, that part is taken out as it is without ridge. Only exact dependencies count:
// columns that differ by their rounding do differ, and ridge may give that a coefficient.
void remove_null_part(const NormalEquations& ridge, const Dataset* data, Matrix<DD>& coef,
                      Job& job) {
  const NormalEquations strict(ridge.moments, ridge.fit_intercept, 0, ridge.precision, job,
                               {false});
  std::vector<ColumnFit> dependent = strict.solve(job, false);
  if (data != nullptr) strict.refine(*data, dependent, job, true);
  std::vector<bool> inexact;
  inexact.reserve(dependent.size());
  for (const ColumnFit& regression : dependent) {
    const Index j = regression.column;
    const bool is_solved = std::count(ridge.factor.basis.begin(), ridge.factor.basis.end(), j) > 0;
    inexact.push_back(is_solved && regression.rss > square(kSafetyFactor * kDependencyAccuracy *
                                                           strict.size_of(regression)));
  }
  NullSpace(strict, dependent, job).without(inexact).minimise_norm(coef, job);
}

// `plain` holds the equations without ridge.
LeastSquaresFit with_rank(const NormalEquations& plain, const NullSpace& null_space,
                          const LeastSquaresOptions& options) {
  LeastSquaresFit fit;
  fit.n_samples = plain.moments.rows;
  fit.rank = plain.factor.rank();
  fit.degrees_of_freedom = plain.degrees_of_freedom();
  fit.condition = fit.rank < plain.moments.features ? kInfinity : condition_of(plain);
  fit.dependent_columns = null_space.undetermined_columns();
  fit.has_constant = plain.spans_constant();
  if (options.keep_state) {
    Moments moments = plain.moments;  // float64 ones are here only if they can take more rows
    if (moments.precision == Precision::float64) moments.error = kDoubleDoubleError;
    fit.state = to_state(moments);
  }
  return fit;
}

// The same for ridge, which has not yet factored those equations.
std::optional<LeastSquaresFit> ridge_with_rank(const NormalEquations& ridge, const Dataset* data,
                                               const LeastSquaresOptions& options, Job& job) {
  LeastSquaresOptions without = options;
  without.alpha = 0;
  Moments moments = ridge.moments;
  const NormalEquations plain =
      data != nullptr ? factor_equations(moments, *data, without, ridge.precision, job, false)
                      : NormalEquations(moments, ridge.fit_intercept, 0, ridge.precision, job);
  if (!can_solve(plain, options, false)) return {};
  std::vector<ColumnFit> dependencies = plain.solve(job, false);
  if (!can_refine(plain, dependencies)) return {};
  if (data != nullptr && plain.precision == Precision::float64)
    plain.refine(*data, dependencies, job);
  if (!can_report(plain, dependencies)) return {};
  return with_rank(plain, NullSpace(plain, dependencies, job), options);
}

}  // namespace

std::optional<LeastSquaresFit> describe_fit(const NormalEquations& equations,
                                            std::vector<ColumnFit>& solutions, const Dataset* data,
                                            const LeastSquaresOptions& options, Job& job,
                                            const RowsElsewhere* elsewhere) {
  if (!can_report(equations, solutions)) return {};
  NullSpace null_space(equations, solutions, job);
  Matrix<DD> coef = coefficients(equations, solutions);
  if (options.alpha == 0) {
    LeastSquaresFit fit = with_rank(equations, null_space, options);
    if (!move_to_least_norm(equations, null_space, solutions, coef, job)) return {};
    fill_estimates(equations, solutions, coef, fit);
    if (!add_standard_errors(equations, solutions, null_space, data, options, fit, job, elsewhere))
      return {};
    if (data == nullptr) warn_if_inaccurate(equations, fit);
    return fit;
  }
  std::optional<LeastSquaresFit> fit = ridge_with_rank(equations, data, options, job);
  if (!fit) return {};
  const std::vector<int>& excess = equations.penalty.excess;
  const bool dependent =
      fit->rank < coef.cols() && *std::max_element(excess.begin(), excess.end()) == 0;
  if (dependent && equations.precision == Precision::double_double &&
      equations.error > kSafetyFactor * kFullAccuracy) {
    remove_null_part(equations, data, coef, job);
  } else {
    null_space.minimise_norm(coef, job);
  }
  fill_estimates(equations, solutions, coef, *fit);
  leave_out_standard_errors(*fit);
  if (data == nullptr && !dependent) warn_if_inaccurate(equations, *fit);
  return fit;
}

void check_range_and_warn(LeastSquaresFit& fit, const Design& X,
                          const LeastSquaresOptions& options) {
  require_representable(fit, X);
  const Index fitted = fit.features() - length(fit.base_columns);
  if (options.alpha > 0 || options.positive || fit.rank == fitted ||
      fit.has_warning(WarningKind::rank))
    return;
  if (fit.dependent_columns.empty()) {
    fit.warn(WarningKind::rank,
             "X has too few rows for its columns; returning the solution of least norm");
    return;
  }
  const bool absorbs = !options.absorb.empty();
  std::string message = "X has rank " + std::to_string(fit.rank) + ", not " +
                        std::to_string(fitted) + ": " + describe_columns(X, fit.dependent_columns);
  if (fit.dependent_columns.size() > 1) {
    message += " are linearly dependent";
    if (absorbs) message += ", given the absorbed factors";
  } else if (absorbs) {
    message += " is explained by the absorbed factors";
  } else {
    message += options.fit_intercept ? " is constant" : " is all zero";
  }
  if (fit.n_samples <= fitted) message += " (there are too few rows)";
  fit.warn(WarningKind::rank, message + "; returning the solution of least norm that fits y");
}

}  // namespace linregc
