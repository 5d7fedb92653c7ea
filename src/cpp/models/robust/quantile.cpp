// Quantile regression: an exact minimum of the check loss, and Powell's standard errors.
#include "inference/quantiles.hpp"
#include "linregc/robust.hpp"
#include "models/quantile/check_loss.hpp"
#include "models/robust/robust_problem.hpp"
#include "models/robust/weighted_quantile.hpp"
#include "runtime/messages.hpp"

namespace linregc {
namespace {

double normal_quantile(double probability) { return t_quantile(probability, kInfinity); }

// Those beyond the quantile, on its nearer side.
double rows_in_tail(const RobustProblem& problem, double q) {
  return std::round(real(problem.columns().moments.rows) * std::min(q, 1 - q));
}

// With fewer, the fit rests on the extremes of y, and is far from normal.
bool has_rows_in_tail(const RobustProblem& problem, double q) {
  constexpr Index kLeastRowsInTail = 5;
  const Index needed = std::max(kLeastRowsInTail, length(problem.used_columns()));
  return rows_in_tail(problem, q) >= real(needed);
}

// Hall and Sheather's, for intervals of 95%. It is a range of probabilities, which a normal
// distribution with the residuals' spread turns into their units.
double bandwidth_of(const RobustProblem& problem, const std::vector<double>& residuals, double q,
                    Job& job) {
  constexpr double kTwoPi = 6.283185307179586;
  constexpr double kNormalQuartileRange = 1.34;
  const double z = normal_quantile(q);
  const double squared_density = std::exp(-square(z)) / kTwoPi;
  const double rows = real(problem.columns().moments.rows);
  double range = std::cbrt(square(normal_quantile(0.975)) * 1.5 * squared_density /
                           ((2 * square(z)) + 1) / rows);
  while (range >= std::min(q, 1 - q)) range /= 2;

  const double mean = problem.mean_over_rows([&](Index row) { return residuals[row]; });
  const double variance =
      problem.mean_over_rows([&](Index row) { return square(residuals[row] - mean); });
  const Design& weights = problem.data().weights;
  const double quartile_range = weighted_quantile(residuals, weights, 0.75, job) -
                                weighted_quantile(residuals, weights, 0.25, job);
  const double spread = std::min(quartile_range / kNormalQuartileRange, std::sqrt(variance));
  return spread * (normal_quantile(q + range) - normal_quantile(q - range));
}

}  // namespace

QuantileFit quantile(const MatrixView& X, const MatrixView& y, const QuantileOptions& options) {
  Job job(options);
  const double q = options.q;
  require_option(q > 0 && q < 1, "q", q, "between 0 and 1");
  require_non_negative("l1", options.l1);
  const RobustProblem problem(X, y, options.sample_weight, options.fit_intercept, options.l1 > 0,
                              options, job);
  const RobustSolution solution =
      minimise_check_loss(problem.data(), problem.columns(), q, options.l1, job);
  const std::vector<double>& residuals = solution.residuals;

  const double bandwidth =
      has_rows_in_tail(problem, q) ? bandwidth_of(problem, residuals, q, job) : kNaN;
  const auto kind = has_correlated_rows(options) ? RobustLoss::Kind::quantile
                                                 : RobustLoss::Kind::quantile_of_independent_rows;
  RobustLoss loss{kind, q, bandwidth};
  if (bandwidth > 0) {
    loss.usual_density =
        problem.mean_over_rows([&](Index row) { return loss.density_at(residuals[row]); });
  }
  QuantileFit fit;
  problem.describe(solution, loss, fit);
  // The density is estimated from about as many rows as the tail has, so the errors are that noisy.
  if (bandwidth > 0)
    fit.test_degrees_of_freedom = std::min(fit.test_degrees_of_freedom, rows_in_tail(problem, q));
  fit.bandwidth = times_two_to(bandwidth, solution.exponent);
  const auto check_loss = [&](Index row) {
    return std::max(q * residuals[row], (q - 1) * residuals[row]);
  };
  fit.in_sample_error = times_two_to(problem.mean_over_rows(check_loss), solution.exponent);
  job.finish();
  return fit;
}

}  // namespace linregc
