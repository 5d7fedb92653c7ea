// Each row's leverage, and what leaving it out would do.
#include "data/checks.hpp"
#include "data/large_factor.hpp"
#include "equations/coordinates.hpp"
#include "linregc/inference.hpp"
#include "models/least_squares/describe.hpp"
#include "models/least_squares/least_squares.hpp"

namespace linregc {
namespace {

void add_target(const NormalEquations& equations, const ColumnFit& regression, const Dataset& data,
                Influence& result, Job& job) {
  const RowCoordinates rows(equations, regression, data);
  const Index n = data.rows();
  const Index first = (regression.column - data.X.cols()) * n;
  const double freedom = real(equations.degrees_of_freedom());
  const double parameters = real(equations.moments.rows) - freedom;
  const auto root_weight = [&](Index row) {
    return std::sqrt(
        times_two_to(data.weight(row) / data.repeats(row), -rows.scaling.weight_exponent));
  };
  // `residual` comes times the root of its weight.
  const auto write = [&](Index row, double residual, double leverage, double one_less_leverage,
                         double rss_without) {
    const double variance_without = rss_without / (freedom - 1);
    const bool has_noise = freedom > 0 && !equations.fits_exactly(regression);
    result.residual[first + row] =
        rows.scaling.to_caller(residual / root_weight(row), data.X.cols());
    result.leverage[first + row] = leverage;
    result.studentized[first + row] =
        has_noise && freedom > 1 ? residual / std::sqrt(variance_without * one_less_leverage)
                                 : kNaN;
    result.cooks_distance[first + row] = has_noise
                                             ? square(residual / one_less_leverage) * leverage *
                                                   freedom / (parameters * regression.rss)
                                             : kNaN;
  };
  std::vector<char> is_extreme(n);  // in its leverage, or in its share of the squares
  const RowParts parts(n, 128);
  job.expect_rows(n);
  job.parallel_for(parts.count(), rows.cycles() + (40 * real(n)), [&](Index part) {
    RowCoordinates::Reader reader(rows);
    parts.for_each_block(part, job, [&](Index row, Index count) {
      reader.read(row, count);
      const double* of_all_repeats = reader.leverages(count);
      const double* residual = reader.residuals();
      for (Index i = 0; i < count; ++i) {
        const double repeats = data.repeats(row + i);
        if (repeats == 1 && reader.has_level_to_itself(i)) {
          write(row + i, 0, 1, 0, kNaN);
          continue;
        }
        const double leverage = of_all_repeats[i] / repeats;
        const double weighted = residual[i] * std::sqrt(reader.remaining_weight(i) / repeats);
        const double rss_without = regression.rss - (square(weighted) / (1 - leverage));
        write(row + i, weighted, leverage, 1 - leverage, rss_without);
        const bool is_outlier = rss_without < (1 - kHighLeverage) * regression.rss && freedom > 1 &&
                                !equations.fits_exactly(regression);
        is_extreme[row + i] = static_cast<char>(leverage > kHighLeverage || is_outlier);
      }
    });
  });
  std::vector<Index> high;
  for (Index row = 0; row < n; ++row) {
    if (is_extreme[row] != 0) high.push_back(row);
  }
  for (const RowCoordinates::HighRow& row : rows.high_rows(high, job)) {
    write(row.row, row.weighted_residual / root_weight(row.row), 1 - row.one_less_leverage,
          row.one_less_leverage, row.one_less_leverage > 0 ? rows.squares_without(row, job) : kNaN);
  }
}

}  // namespace

Influence influence(const MatrixView& X, const MatrixView& y, const RegressionOptions& options,
                    WeightKind weight_kind) {
  Job job(options);
  require_some_rows(X);
  require_parameters(X.cols, options.fit_intercept);
  require_option(options.alpha == 0, "alpha", options.alpha, "0, for influence");
  Dataset data(X, y, options.sample_weight);
  set_weight_kind(weight_kind, data, job);
  data.levels = find_large_factor(data.X, job);
  require_memory(memory_to_solve(X.cols - data.levels.count, y.cols, false),
                 "the cross products of the columns");
  const Moments moments = final_moments(data, job);
  require_some_weight(moments.rows);
  const NormalEquations equations(moments, options.fit_intercept, 0, Precision::double_double, job);
  std::vector<ColumnFit> solutions = equations.solve(job);
  equations.refine(data, solutions, job);

  Influence result;
  for (auto* each :
       {&result.residual, &result.leverage, &result.studentized, &result.cooks_distance})
    each->resize(data.rows() * y.cols);
  for (Index t = 0; t < y.cols; ++t) add_target(equations, solutions[t], data, result, job);
  const LeastSquaresOptions plain = ridge_options(0, options.fit_intercept);
  if (const auto fit = describe_fit(equations, solutions, &data, plain, job))
    result.model = static_cast<const LinearModel&>(*fit);
  job.finish();
  return result;
}

}  // namespace linregc
