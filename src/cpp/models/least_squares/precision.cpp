#include "models/least_squares/precision.hpp"

#include "runtime/switches.hpp"

namespace linregc {
namespace {

// Refining a suspected dependency costs a residual for each row. With more than one for so many
// features, double-double moments are cheaper.
constexpr Index kFeaturesForEachSuspect = 16;
// Before refinement, a dependency's residual may be so many times the sums' own error.
constexpr double kUnrefinedErrorFactor = 30;

// Adding rows only lessens the effect of errors in the sums so far. So float64 sums that need no
// refinement are as good as the exact sums of data that differs in its 13th digit.
bool can_take_more_rows(const NormalEquations& equations) {
  for (Index j = equations.moments.features; j < equations.moments.columns(); ++j) {
    if (!equations.is_accurate(equations.regress(j))) return false;
  }
  return equations.varying_dependents() == 0;
}

// Only double-double can weigh a dependency that is not exact against the targets.
bool dependencies_may_be_exact(const NormalEquations& equations,
                               const std::vector<ColumnFit>& solutions, double doubt) {
  return equations.precision == Precision::double_double ||
         std::all_of(solutions.begin(), solutions.end(), [&](const ColumnFit& fit) {
           return fit.column >= equations.moments.features || equations.may_be_exact(fit, doubt);
         });
}

}  // namespace

NormalEquations factor_equations(Moments& moments, const Dataset& data,
                                 const LeastSquaresOptions& options, Precision precision, Job& job,
                                 bool for_targets) {
  const auto factor = [&] {
    return NormalEquations(moments, options.fit_intercept, options.alpha, precision, job,
                           {true, for_targets ? kFloat64RankTolerance : kFloat64RankOnlyTolerance});
  };
  {
    // Whole numbers were never rounded. That takes a scan to learn, and seldom matters.
    NormalEquations equations = factor();
    if (equations.is_ridge() || !equations.rounding_may_decide()) return equations;
  }
  find_exact_features(data, moments, job);
  return factor();
}

bool can_solve(const NormalEquations& equations, const LeastSquaresOptions& options,
               bool for_targets) {
  if (equations.precision == Precision::double_double) return true;
  double allowed_error = kMaxFactorError;
  if (!for_targets)
    allowed_error = equations.varying_dependents() > 0 ? kMaxErrorToRefine : kMaxErrorForRank;
  if (equations.error > allowed_error) return false;
  if (equations.is_ridge()) return equations.factor.dependent.empty();
  if (equations.moments.precision == Precision::double_double) return true;
  const Index affordable_suspects = 1 + (equations.moments.features / kFeaturesForEachSuspect);
  if (equations.varying_dependents() > affordable_suspects) return false;
  return !options.keep_state || can_take_more_rows(equations);
}

bool can_refine(const NormalEquations& equations, const std::vector<ColumnFit>& solutions) {
  return dependencies_may_be_exact(equations, solutions,
                                   kUnrefinedErrorFactor * equations.unit_error);
}

bool can_report(const NormalEquations& equations, const std::vector<ColumnFit>& solutions) {
  return dependencies_may_be_exact(equations, solutions, 0);
}

// With few columns, one pass in double-double is quicker than one in float64 and then another to
// refine. Rows from all over the data show whether that second pass would come.
bool is_quicker_in_double_double(const Dataset& data, bool fit_intercept, Job& job) {
  constexpr Index kFewColumns = 18;  // past this, two passes in float64 are the quicker
  constexpr Index kSample = 256;     // rows
  constexpr Index kMinRowsToSample = 16 * kSample;  // so that the sample costs little
  // Sparse sums are in double-double anyway, so only the factor is in question.
  if (data.X.is_sparse())
    return !switches::factor_in_double_double.is_exceeded_by(data.columns() - data.levels.count);
  if (data.has_long_integers()) return true;
  const double products = real(data.rows()) * square(real(data.columns()));
  if (!switches::products_in_double_double.is_exceeded_by(products)) return true;
  if (data.columns() > kFewColumns || data.weighted() || data.rows() < kMinRowsToSample)
    return false;
  const Dataset sample = data.slice(0, kSample, (data.rows() / kSample) - 1);
  try {
    const Moments moments = compute_moments(sample, Precision::float64, job);
    const NormalEquations equations(moments, fit_intercept, 0, Precision::float64, job);
    // A column that is constant in the sample may only be a rare boolean.
    return equations.varying_dependents() > 0 ||
           !equations.is_accurate(equations.regress(data.X.cols()));
  } catch (const InputError&) {
    return false;  // the pass over all rows will name the first bad one
  }
}

}  // namespace linregc
