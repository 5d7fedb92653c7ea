#include "models/glm/solver.hpp"

#include "likelihood/observations.hpp"
#include "models/glm/statistics.hpp"
#include "models/glm/theta.hpp"

namespace linregc {

std::vector<double> sum_over_rows(const PredictedRows& rows, Index size, const AddBlock& add,
                                  Job& job) {
  constexpr double kCyclesForFormulas = 60;
  const RowParts parts(rows.data.rows(), 32);
  Matrix<DD> sums(parts.count(), size);
  job.parallel_for(parts.count(), rows.cycles + (kCyclesForFormulas * real(rows.data.rows())),
                   [&](Index part) {
                     const PredictedRows::Write write = rows.make_writer();
                     Observations block(1, false);
                     std::vector<double> of_block(size);
                     parts.for_each_block(part, job, [&](Index row, Index count) {
                       read_outcomes(rows.data, rows.request, row, count, block);
                       write(row, block);
                       std::fill(of_block.begin(), of_block.end(), 0.0);
                       add(row, block, of_block.data());
                       for (Index k = 0; k < size; ++k) sums[part][k] += DD{of_block[k]};
                     });
                   });
  for (Index part = 1; part < parts.count(); ++part) add_multiple(DD{1}, sums[part], size, sums[0]);
  return high_parts({sums[0], sums[0] + size});
}

PassRequest with_distribution(PassRequest request, const Distribution& distribution,
                              const OutcomeTotals& totals) {
  constexpr double kMaxExponent = 700;  // so that the weights stay in range
  request.distribution = distribution;
  request.scaling.weight_exponent = totals.weight_exponent;
  if (distribution.is_binomial()) return request;
  const double exponent =
      (2 - distribution.power) * std::log2(std::min(distribution.typical_mean, distribution.theta));
  request.scaling.weight_exponent +=
      2 * static_cast<int>(std::clamp(exponent, -kMaxExponent, kMaxExponent) / 2);
  return request;
}

bool fit_by(GlmSolver& solver, Distribution distribution, const GlmOptions& options, GlmFit& fit) {
  if (!solver.solve(distribution)) return false;
  const bool is_negative_binomial = distribution.family == GlmFamily::negative_binomial;
  const bool estimates_theta = is_negative_binomial && options.theta == 0;
  if (estimates_theta) distribution.theta = solve_for_theta(solver, distribution);
  fit.theta = is_negative_binomial ? distribution.theta : kNaN;
  solver.add_estimates(fit);
  add_statistics(solver, distribution, fit);
  solver.add_errors(fit);
  if (estimates_theta) ++fit.parameters;
  return true;
}

}  // namespace linregc
