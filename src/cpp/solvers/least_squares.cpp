// Least squares: form the normal equations, solve them, and refine the answer where their error
// bound asks for it. Float64 is tried first, and double-double takes over when it will not do.
#include "solvers/least_squares.hpp"

#include "linalg/moments_state.hpp"
#include "linalg/null_space.hpp"
#include "runtime/checks.hpp"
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
  if (rough && !equations.suspects_are_plausible(regressions)) return {};
  if (data != nullptr && (rough || for_targets)) equations.refine(*data, regressions, job);
  const auto is_independent = [&](const Regression& r) {
    return r.column < moments.features && r.rss > square(equations.dependence_limit(r));
  };
  if (rough && std::any_of(regressions.begin(), regressions.end(), is_independent)) return {};
  return regressions;
}

// Fills in the coefficients, intercepts and errors, in the caller's units.
void report(const NormalEquations& equations, const std::vector<Regression>& regressions,
            NullSpace& null_space, LeastSquaresFit& fit, Job& job) {
  const Moments& moments = equations.moments;
  const Index d = moments.features;
  Matrix<DD> coef(moments.targets(), d);
  for (Index t = 0; t < coef.rows(); ++t) {
    for (Index k = 0; k < equations.factor.rank(); ++k)
      coef[t][equations.factor.basis[k]] = regressions[t].coef[k];
  }
  null_space.minimise_norm(coef, job);

  fit.coef.reserve(coef.rows() * d);
  for (Index t = 0; t < coef.rows(); ++t) {
    const int units = moments.frame.exponent[d + t];
    DD intercept = equations.centre(d + t) + regressions[t].level;
    for (Index j = 0; j < d; ++j) {
      const int excess = equations.is_ridge() ? equations.penalty.excess[j] : 0;
      intercept -= times_two_to(coef[t][j], -excess) * equations.centre(j);
      fit.coef.push_back(times_two_to(coef[t][j].hi, units - moments.frame.exponent[j] - excess) +
                         0.0);
    }
    fit.intercept.push_back(times_two_to(intercept.hi, units));
    fit.in_sample_error.push_back(times_two_to(regressions[t].rss / moments.weight.hi, 2 * units));
    fit.r2.push_back(r_squared(regressions[t].rss, equations.sum_of_squares(d + t)));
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

// `plain` holds the equations without ridge, which decide the rank. `data` may be null.
std::optional<LeastSquaresFit> fit_from(const NormalEquations& plain, const Dataset* data,
                                        const LeastSquaresOptions& options, Job& job) {
  const Moments& moments = plain.moments;
  const auto regressions = solve(plain, options.alpha == 0, data, job);
  if (!regressions) return {};
  NullSpace null_space(plain, *regressions, job);

  LeastSquaresFit fit;
  if (options.keep_state) fit.state = to_state(moments);
  fit.n_samples = moments.rows;
  fit.rank = plain.factor.rank();
  fit.degrees_of_freedom =
      std::max<Index>(0, fit.n_samples - fit.rank - (options.fit_intercept ? 1 : 0));
  fit.condition =
      fit.rank < moments.features ? kInfinity : plain.spectrum.largest / plain.spectrum.smallest;
  fit.dependent_columns = null_space.columns();
  if (options.alpha == 0) {
    report(plain, *regressions, null_space, fit, job);
    add_standard_errors(plain, *regressions, null_space, data, options.covariance, fit, job);
    if (data == nullptr) warn_if_inaccurate(plain, fit);
    return fit;
  }
  const NormalEquations ridge(moments, options.fit_intercept, options.alpha, plain.precision, job);
  const auto shrunk = solve(ridge, true, data, job);
  if (!shrunk) return {};
  // A ridge solution has no part in the null space of X. Where alpha is too small to keep rounding
  // error out of it, that part is taken out as it is without ridge.
  const bool in_range =
      *std::max_element(ridge.penalty.excess.begin(), ridge.penalty.excess.end()) == 0;
  if (fit.rank < moments.features && plain.precision == Precision::double_double &&
      ridge.error > 1e-15 && in_range) {
    // Columns that differ by their rounding do differ, and ridge may give that a coefficient.
    Moments unrounded = moments;
    unrounded.epsilon.assign(moments.features, 0);
    const NormalEquations strict(unrounded, options.fit_intercept, 0, plain.precision, job);
    NullSpace exact(strict, solve(strict, false, data, job).value(), job);
    report(ridge, *shrunk, exact, fit, job);
  } else {
    NullSpace unpenalised(ridge, *shrunk, job);
    report(ridge, *shrunk, unpenalised, fit, job);
  }
  leave_out_standard_errors(fit);
  if (data == nullptr && (fit.rank == moments.features || !in_range))
    warn_if_inaccurate(ridge, fit);
  return fit;
}

std::optional<LeastSquaresFit> fit_in(Precision precision, const Dataset& data,
                                      const LeastSquaresOptions& options, Job& job) {
  Moments moments = compute_moments(data, precision, job);
  require_some_weight(moments.rows);
  {
    const NormalEquations equations(moments, options.fit_intercept, 0, precision, job);
    // Whole numbers were never rounded. That takes a scan to learn, and seldom matters.
    if (!equations.rounding_may_decide()) return fit_from(equations, &data, options, job);
  }
  moments.epsilon = column_rounding(data, job);
  const NormalEquations equations(moments, options.fit_intercept, 0, precision, job);
  return fit_from(equations, &data, options, job);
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

LeastSquaresFit fit_least_squares(const Dataset& data, const LeastSquaresOptions& options,
                                  Job& job) {
  const Index d = data.X.cols;
  if (data.rows() < d && d >= kFewestWideColumns) {
    auto fit = fit_wide(data, options, job);
    // Dependent rows leave degrees of freedom, and only the columns' products give standard errors.
    const bool wants_errors = fit && fit->degrees_of_freedom > 0 && options.alpha == 0;
    if (fit && (!wants_errors || d > kMostColumnsForErrors)) return std::move(*fit);
    if (d > kMostColumnsForFallback) refuse_wide_units(data, job);
  } else if (!is_quicker_in_double_double(data, options.fit_intercept, job)) {
    if (auto fit = fit_in(Precision::float64, data, options, job)) return std::move(*fit);
  }
  return fit_in(Precision::double_double, data, options, job).value();
}

LeastSquaresFit fit_moments(const Moments& moments, const Dataset* data,
                            const LeastSquaresOptions& options, Job& job) {
  const NormalEquations equations(moments, options.fit_intercept, 0, Precision::double_double, job);
  return fit_from(equations, data, options, job).value();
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
                "; returning the solution of least norm";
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
