// Least squares: form the normal equations, solve them, and refine the answer where their error
// bound asks for it. Float64 is tried first, and double-double takes over when it will not do.
#include "solvers/least_squares.hpp"

#include "linalg/least_norm.hpp"
#include "linalg/moments_state.hpp"
#include "runtime/checks.hpp"
#include "runtime/machine.hpp"
#include "solvers/standard_errors.hpp"

namespace linregc {
namespace {

// Standard errors come from the factor itself, so refinement cannot mend an error above this.
constexpr double kMostFactorError = 1e-8;
// Up to this many products of two values, double-double costs no time that matters.
constexpr double kSmallProblem = 1e5;
constexpr Index kFewColumns = 18;
constexpr Index kFewestWideColumns = 128;
constexpr Index kMostColumnsForErrors = 500;
// Past this, forming the columns' products of wide data takes minutes and gigabytes.
constexpr Index kMostColumnsForFallback = 6000;

// The regressions of the targets, if asked for, and then of the dependent features. Empty if these
// equations are in float64 and that is not enough.
std::optional<std::vector<Regression>> solve(const NormalEquations& equations, bool for_targets,
                                             const Dataset* data, Job& job) {
  const Moments& moments = equations.moments;
  const std::vector<Index>& dependent = equations.factor.dependent;
  const bool rough = equations.precision == Precision::float64;
  if (rough && for_targets && equations.error > kMostFactorError) return {};
  if (rough && equations.is_ridge() && !dependent.empty()) return {};
  // A suspect costs a residual for each row. For many, double-double moments are cheaper.
  if (rough && equations.varying_dependents() > 1 + (moments.features / 16)) return {};

  std::vector<Regression> regressions;
  for (Index j = moments.features; for_targets && j < moments.columns(); ++j)
    regressions.push_back(equations.regress(j));
  for (const Index j : dependent) {
    job.checkpoint();
    regressions.push_back(equations.regress(j));
  }
  // Only double-double can weigh a dependency that is not exact against the targets.
  const auto are_exact = [&](double doubt) {
    return std::all_of(regressions.begin(), regressions.end(), [&](const Regression& r) {
      return r.column >= moments.features || equations.may_be_exact(r, doubt);
    });
  };
  if (rough && !are_exact(30 * moments.error)) return {};
  if (data != nullptr && (rough || for_targets)) equations.refine(*data, regressions, job);
  if (rough && !are_exact(0)) return {};
  return regressions;
}

// A row for each target, with an entry for every feature.
Matrix<DD> coefficients(const NormalEquations& equations,
                        const std::vector<Regression>& regressions) {
  Matrix<DD> coef(equations.moments.targets(), equations.moments.features);
  for (Index t = 0; t < coef.rows(); ++t) {
    for (Index k = 0; k < equations.factor.rank(); ++k)
      coef[t][equations.factor.basis[k]] = regressions[t].coef[k];
  }
  return coef;
}

// Fills in the coefficients, intercepts and errors, in the caller's units.
void report(const NormalEquations& equations, const std::vector<Regression>& regressions,
            const Matrix<DD>& coef, LeastSquaresFit& fit) {
  const Moments& moments = equations.moments;
  const Index d = moments.features;
  const double condition = equations.spectrum.largest / equations.spectrum.smallest;
  fit.coef.reserve(coef.rows() * d);
  for (Index t = 0; t < coef.rows(); ++t) {
    const int units = moments.frame.exponent[d + t];
    const double size = equations.size_of(regressions[t]);
    // In a perfect fit, what the solve leaves in place of a zero would be infinitely significant.
    const double noise = regressions[t].rss == 0 && !equations.is_ridge()
                             ? std::min(1e-16, 1e-28 * square(condition))
                             : 0;
    DD intercept = equations.centre(d + t) + regressions[t].level;
    double terms = size / std::sqrt(moments.weight.hi);
    for (Index j = 0; j < d; ++j) {
      const int excess = equations.is_ridge() ? equations.penalty.excess[j] : 0;
      const double part = std::abs(coef[t][j].hi) * equations.test.norm[j];
      const bool is_zero = part < noise * size && fit.rank == d;
      const DD at_centre = times_two_to(coef[t][j], -excess) * equations.centre(j);
      if (!is_zero) intercept -= at_centre;
      terms += std::abs(at_centre.hi);
      const bool matters =
          std::abs(times_two_to(coef[t][j].hi, -excess)) * std::sqrt(equations.sum_of_squares(j)) >
          1e-13 * size;
      fit.coef.push_back(in_range(is_zero ? 0 : coef[t][j].hi,
                                  units - moments.frame.exponent[j] - excess, matters));
    }
    fit.intercept.push_back(
        std::abs(intercept.hi) < noise * terms ? 0 : times_two_to(intercept.hi, units));
    fit.in_sample_error.push_back(times_two_to(regressions[t].rss / moments.weight.hi, 2 * units));
    fit.r2.push_back(
        r_squared(regressions[t].rss, moments.product(d + t, d + t, fit.has_constant).hi));
  }
}

void warn_if_inaccurate(const NormalEquations& equations, LeastSquaresFit& fit) {
  if (equations.error <= 1e-6) return;
  fit.accuracy_warning =
      "X has a condition number of about " +
      format_number(equations.spectrum.largest / equations.spectrum.smallest, 2) +
      ", so one pass cannot vouch for 6 digits; drop a nearly dependent column, or use "
      "least_squares";
}

// A ridge solution has no part in the null space of X. Where alpha is too small to keep rounding
// error out of it, that part is taken out as it is without ridge. Only exact dependencies count:
// columns that differ by their rounding do differ, and ridge may give that a coefficient.
void remove_null_part(const NormalEquations& ridge, const Dataset* data, Matrix<DD>& coef,
                      Job& job) {
  const NormalEquations strict(ridge.moments, ridge.fit_intercept, 0, ridge.precision, job,
                               {false});
  std::vector<Regression> dependent = solve(strict, false, data, job).value();
  if (data != nullptr) strict.refine(*data, dependent, job, true);
  std::vector<bool> inexact;
  inexact.reserve(dependent.size());
  for (const Regression& regression : dependent) {
    const Index j = regression.column;
    const bool is_solved = std::count(ridge.factor.basis.begin(), ridge.factor.basis.end(), j) > 0;
    inexact.push_back(is_solved && regression.rss > square(1e-24 * strict.size_of(regression)));
  }
  NullSpace(strict, dependent, job).without(inexact).minimise_norm(coef, job);
}

// `plain` holds the equations without ridge, which decide the rank. `data` may be null. The fit is
// given up if it takes more than float64, or unless will_do(equations, regressions).
template <class WillDo>
std::optional<LeastSquaresFit> fit_from(const NormalEquations& plain, const Dataset* data,
                                        const LeastSquaresOptions& options, Job& job,
                                        const WillDo& will_do) {
  const Moments& moments = plain.moments;
  auto regressions = solve(plain, options.alpha == 0, data, job);
  if (!regressions) return {};
  const NullSpace null_space(plain, *regressions, job);

  LeastSquaresFit fit;
  fit.n_samples = moments.rows;
  fit.rank = plain.factor.rank();
  fit.degrees_of_freedom = plain.degrees_of_freedom();
  fit.condition =
      fit.rank < moments.features ? kInfinity : plain.spectrum.largest / plain.spectrum.smallest;
  fit.dependent_columns = null_space.columns();
  fit.has_constant = plain.spans_constant();
  if (options.alpha == 0) {
    if (!will_do(plain, *regressions)) return {};
    Matrix<DD> coef = coefficients(plain, *regressions);
    if (!move_to_least_norm(plain, null_space, *regressions, coef, job)) return {};
    report(plain, *regressions, coef, fit);
    if (!add_standard_errors(plain, *regressions, null_space, data, options.covariance, fit, job))
      return {};
    if (data == nullptr) warn_if_inaccurate(plain, fit);
    return fit;
  }
  const NormalEquations ridge(moments, options.fit_intercept, options.alpha, plain.precision, job);
  const auto shrunk = solve(ridge, true, data, job);
  if (!shrunk || !will_do(ridge, *shrunk)) return {};
  Matrix<DD> coef = coefficients(ridge, *shrunk);
  const bool in_range =
      *std::max_element(ridge.penalty.excess.begin(), ridge.penalty.excess.end()) == 0;
  if (fit.rank < moments.features && plain.precision == Precision::double_double &&
      ridge.error > 1e-15 && in_range) {
    remove_null_part(ridge, data, coef, job);
  } else {
    NullSpace(ridge, *shrunk, job).minimise_norm(coef, job);
  }
  report(ridge, *shrunk, coef, fit);
  leave_out_standard_errors(fit);
  if (data == nullptr && (fit.rank == moments.features || !in_range))
    warn_if_inaccurate(ridge, fit);
  return fit;
}

bool always(const NormalEquations& /*equations*/, const std::vector<Regression>& /*regressions*/) {
  return true;
}

// Adding rows only lessens the effect of errors in the sums so far. So float64 sums that need no
// refinement are as good as the exact sums of data that differs in its 13th digit.
bool can_take_more_rows(const NormalEquations& equations) {
  for (Index j = equations.moments.features; j < equations.moments.columns(); ++j) {
    if (!equations.is_accurate(equations.regress(j))) return false;
  }
  return equations.varying_dependents() == 0;
}

std::optional<LeastSquaresFit> fit_in(Precision precision, const Dataset& data,
                                      const LeastSquaresOptions& options, std::vector<Index>& kept,
                                      Job& job) {
  Moments moments = compute_moments(data, precision, job);
  require_some_weight(moments.rows);
  std::optional<NormalEquations> equations;
  const auto factor = [&] {
    equations.emplace(moments, options.fit_intercept, 0, precision, job, RankPolicy{true, kept});
  };
  factor();
  const bool rough = precision == Precision::float64;
  if (options.keep_state && rough && !can_take_more_rows(*equations)) return {};
  // Whole numbers were never rounded. That takes a scan to learn, and seldom matters.
  if (equations->rounding_may_decide()) {
    find_exact_features(data, moments, job);
    factor();
  }
  std::optional<LeastSquaresFit> fit = fit_from(*equations, &data, options, job, always);
  if (!rough) kept = equations->test.kept;
  if (rough) moments.error = kDoubleDoubleError;
  if (fit && options.keep_state) fit->state = to_state(moments);
  return fit;
}

// With few columns, one pass in double-double is quicker than one in float64 and then another to
// refine. Rows from all over the data show whether that second pass would come.
bool is_quicker_in_double_double(const Dataset& data, bool fit_intercept, Job& job) {
  constexpr Index kSample = 256;
  if (real(data.rows()) * square(real(data.columns())) <= kSmallProblem) return true;
  if (data.columns() > kFewColumns || data.weighted() || data.rows() < 16 * kSample) return false;
  Dataset sample = data.slice(0, kSample);
  for (MatrixView* view : {&sample.X, &sample.y}) view->row_stride *= (data.rows() / kSample) - 1;
  try {
    const Moments moments = compute_moments(sample, Precision::float64, job);
    const NormalEquations equations(moments, fit_intercept, 0, Precision::float64, job);
    // A column that is constant in the sample may only be a rare flag.
    return equations.varying_dependents() > 0 ||
           !equations.is_accurate(equations.regress(data.X.cols));
  } catch (const InputError&) {
    return false;  // the pass over all rows will name the first bad one
  }
}

[[noreturn]] void refuse_wide_units(const Dataset& data, Job& job) {
  const std::vector<int> exponent = survey_frame(data, Precision::float64, job).exponent;
  const int largest = *std::max_element(exponent.begin(), exponent.begin() + data.X.cols);
  std::vector<Index> huge;
  for (Index j = 0; j < data.X.cols; ++j) {
    if (exponent[j] > largest - 10) huge.push_back(j);
  }
  throw InputError(
      "X has more columns than rows, and units too far apart to solve accurately; rescale " +
      describe_columns(data.X, huge) + " to the size of the others");
}

}  // namespace

// The moments, a factor and its inverse, and the roots or the null space. Ridge factors twice more.
double memory_to_solve(Index columns, bool ridge) {
  return (ridge ? 11 : 6) * sizeof(DD) * square(real(columns + 1));
}

LeastSquaresFit fit_least_squares(const Dataset& data, const LeastSquaresOptions& options,
                                  std::vector<Index>& kept, Job& job) {
  const Index d = data.X.cols;
  const bool wide = data.rows() < d && d >= kFewestWideColumns;
  if (wide) {
    require_memory(memory_to_solve(data.rows(), options.alpha > 0), "the products of the rows");
    auto fit = fit_wide(data, options, job);
    // Dependent rows leave degrees of freedom, and only the columns' products give standard errors.
    const bool wants_errors = fit && fit->degrees_of_freedom > 0 && options.alpha == 0;
    if (fit && (!wants_errors || d > kMostColumnsForErrors)) return std::move(*fit);
    if (d > kMostColumnsForFallback) refuse_wide_units(data, job);
  }
  require_memory(memory_to_solve(data.columns(), options.alpha > 0),
                 "the cross products of the columns");
  if (!wide && !is_quicker_in_double_double(data, options.fit_intercept, job)) {
    if (auto fit = fit_in(Precision::float64, data, options, kept, job)) return std::move(*fit);
  }
  return fit_in(Precision::double_double, data, options, kept, job).value();
}

LeastSquaresFit fit_moments(const Moments& moments, const Dataset* data,
                            const LeastSquaresOptions& options, Job& job) {
  const NormalEquations equations(moments, options.fit_intercept, 0, Precision::double_double, job);
  return fit_from(equations, data, options, job, always).value();
}

std::optional<LeastSquaresFit> fit_moments_if_accurate(const Moments& moments,
                                                       const LeastSquaresOptions& options,
                                                       const std::vector<double>& negligible,
                                                       Job& job) {
  const auto will_do = [&](const NormalEquations& equations,
                           const std::vector<Regression>& regressions) {
    // The least norm magnifies the last digits of a dependency.
    if (equations.error > (equations.varying_dependents() > 0 ? 1e-20 : 1e-13)) return false;
    for (Index t = 0; t < moments.targets() && equations.degrees_of_freedom() > 0; ++t) {
      const Regression& r = regressions[t];
      const double most = r.rss + (moments.error * square(equations.size_of(r)));
      if (!equations.knows_rss(r) && most > negligible[t]) return false;
    }
    return true;
  };
  const NormalEquations equations(moments, options.fit_intercept, 0, Precision::double_double, job);
  return fit_from(equations, nullptr, options, job, will_do);
}

void conclude(LeastSquaresFit& fit, const MatrixView& X, const LeastSquaresOptions& options) {
  require_representable(fit, X);
  if (options.alpha > 0 || fit.dependent_columns.empty()) return;
  const bool alone = fit.dependent_columns.size() == 1;
  const char* const lone_cause = options.fit_intercept ? " is constant" : " is all zero";
  fit.warning = "X has rank " + std::to_string(fit.rank) + ", not " +
                std::to_string(fit.features()) + ": " + describe_columns(X, fit.dependent_columns) +
                (alone ? lone_cause : " are linearly dependent") +
                (fit.n_samples <= fit.features() ? " (there are too few rows)" : "") +
                "; returning the solution of least norm that fits y";
}

LeastSquaresFit least_squares(const MatrixView& X, const MatrixView& y,
                              const LeastSquaresOptions& options) {
  Job job(options);
  require_features(X);
  require_non_negative("alpha", options.alpha);
  require_option(options.covariance <= Covariance::hc3, "covariance",
                 static_cast<int>(options.covariance), "classical, or hc0 to hc3");
  LeastSquaresFit fit = fit_in_batches_of_targets({X, y, options.sample_weight}, options, job);
  conclude(fit, X, options);
  job.finish();
  return fit;
}

}  // namespace linregc
