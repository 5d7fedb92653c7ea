// Least squares for callers that hold the moments already.
#include "models/least_squares/describe.hpp"
#include "models/least_squares/least_squares.hpp"

namespace linregc {

LeastSquaresFit fit_moments(const Moments& moments, const Dataset* data,
                            const LeastSquaresOptions& options, Job& job) {
  const NormalEquations equations(moments, options.fit_intercept, options.alpha,
                                  Precision::double_double, job);
  std::vector<ColumnFit> solutions = equations.solve(job);
  if (data != nullptr) equations.refine(*data, solutions, job);
  return describe_fit(equations, solutions, data, options, job).value();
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
