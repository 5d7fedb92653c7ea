// Least squares for callers that hold the moments already.
#include "models/least_squares/describe.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/precision.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

std::optional<LeastSquaresFit> fit_in(Precision precision, const Moments& moments,
                                      const Dataset* data, const LeastSquaresOptions& options,
                                      Job& job, const RowsElsewhere* elsewhere) {
  const NormalEquations equations(moments, options.fit_intercept, options.alpha, precision, job);
  if (!can_solve(equations, options)) return {};
  std::vector<ColumnFit> solutions = equations.solve(job);
  if (!can_refine(equations, solutions)) return {};
  if (data != nullptr) equations.refine(*data, solutions, job);
  return describe_fit(equations, solutions, data, options, job, elsewhere);
}

}  // namespace

LeastSquaresFit fit_moments(const Moments& moments, const Dataset* data,
                            const LeastSquaresOptions& options, Job& job,
                            const RowsElsewhere* elsewhere) {
  if (data != nullptr && switches::factor_in_double_double.is_exceeded_by(
                             moments.features - moments.levels.range.count)) {
    if (auto fit = fit_in(Precision::float64, moments, data, options, job, nullptr))
      return std::move(*fit);
  }
  return fit_in(Precision::double_double, moments, data, options, job, elsewhere).value();
}

std::optional<LeastSquaresFit> fit_moments_if_accurate(const Moments& moments,
                                                       const LeastSquaresOptions& options,
                                                       const std::vector<double>& negligible,
                                                       Job& job) {
  const NormalEquations equations(moments, options.fit_intercept, options.alpha,
                                  Precision::double_double, job);
  const bool dependent = equations.varying_dependents() > 0;
  if (equations.error > (dependent ? kSmallFitDependencyAccuracy : kCoefAccuracy)) return {};
  std::vector<ColumnFit> solutions = equations.solve(job);
  for (Index t = 0; t < moments.targets() && equations.degrees_of_freedom() > 0; ++t) {
    const double at_most =
        solutions[t].rss + (moments.error * square(equations.size_of(solutions[t])));
    if (!equations.knows_rss(solutions[t]) && at_most > negligible[t]) return {};
  }
  return describe_fit(equations, solutions, nullptr, options, job);
}

}  // namespace linregc
