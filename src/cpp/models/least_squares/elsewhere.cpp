#include "models/least_squares/elsewhere.hpp"

#include <numeric>

#include "data/checks.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/standard_errors.hpp"
#include "moments/state.hpp"

namespace linregc {

Moments moments_in_parts(const std::vector<double>& state, bool needs_coordinates) {
  Moments moments = from_state(state.data(), length(state));
  require_some_weight(moments.rows);
  if (!needs_coordinates || !moments.has_levels()) return moments;
  require_memory(memory_to_solve(moments.features, moments.targets(), false),
                 "the robust errors of the levels");
  std::vector<Index> columns(moments.columns());
  std::iota(columns.begin(), columns.end(), 0);
  return rearranged(moments, moments.features, columns);
}

LeastSquaresFit least_squares_elsewhere(const std::vector<double>& state, const RowsElsewhere& rows,
                                        const char* const* names,
                                        const LeastSquaresOptions& options) {
  Job job(options);
  require_non_negative("alpha", options.alpha);
  require_compatible_errors(options, false);
  if (options.positive && is_robust(options))
    throw InputError("a positive fit has no standard errors; leave those options out");
  const Moments moments = moments_in_parts(state, is_robust(options) && options.alpha == 0);
  LeastSquaresFit fit = fit_accumulated(moments, names, options, &rows, job);
  if (is_robust(options)) set_counts(options, counts_of(fit, &rows.grouping), fit);  // of ridge too
  job.finish();
  return fit;
}

}  // namespace linregc
