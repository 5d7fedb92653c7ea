// Least squares on rows that belong together: in clusters, in time, or by the levels of a factor.
#include "models/least_squares/absorbed.hpp"
#include "models/least_squares/base_columns.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/standard_errors.hpp"

namespace linregc {

LeastSquaresFit fit_related_rows(const Dataset& all, bool skips_rows, LeastSquaresOptions options,
                                 Job& job) {
  if (!options.absorb.empty() && options.keep_state)
    throw InputError("a fit that absorbs factors has no state to keep");
  require_some_weight(all.rows());
  const UsedRows rows(all, skips_rows);
  Dataset data = rows.data();
  Grouping grouping(rows, options, job);
  data.grouping = &grouping;

  LeastSquaresFit fit;
  if (options.absorb.empty()) {
    fit = fit_least_squares(data, options, job);
  } else {
    // By the theorem of Frisch, Waugh and Lovell, what the factors leave of X and y has the same
    // coefficients and residuals.
    Absorbed absorbed(rows, options.absorb, grouping, job);
    absorbed.sweep(data, job);
    options.fit_intercept = false;
    fit = fit_with_base_columns(absorbed, options, job);
    absorbed.set_overall_r2(fit, job);
    absorbed.add_effects(fit, job);
  }
  set_counts(options, counts_of(fit, &grouping), fit);  // also of a fit without errors
  return fit;
}

}  // namespace linregc
