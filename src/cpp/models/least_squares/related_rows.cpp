// Least squares on rows that belong together: in clusters, in time, or by the levels of a factor.
#include "models/least_squares/absorbed.hpp"
#include "models/least_squares/base_columns.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/standard_errors.hpp"

namespace linregc {
namespace {

void require_compatible(const LeastSquaresOptions& options) {
  const Covariance covariance = options.covariance;
  require_compatible_errors(options);
  if (!options.absorb.empty() && (covariance == Covariance::hc2 || covariance == Covariance::hc3)) {
    throw InputError(
        "hc2 and hc3 need the leverage of the absorbed dummies; use hc1, or pass the "
        "factors as features");
  }
  if (!options.absorb.empty() && options.keep_state)
    throw InputError("a fit that absorbs factors has no state to keep");
}

}  // namespace

LeastSquaresFit fit_related_rows(const Dataset& all, bool skips_rows, LeastSquaresOptions options,
                                 Job& job) {
  require_compatible(options);
  require_some_weight(all.rows());
  const UsedRows rows(all, skips_rows);
  Dataset data = rows.data();
  Grouping grouping;
  data.grouping = &grouping;
  grouping.set_clusters(rows, options.cluster, job);
  options.lags = lags_of(options, data.rows());

  LeastSquaresFit fit;
  if (options.absorb.empty()) {
    fit = fit_least_squares(data, options, job);
  } else {
    // By the theorem of Frisch, Waugh and Lovell, what the factors leave of X and y has the same
    // coefficients and residuals.
    Absorbed absorbed(rows, options.absorb, grouping, job);
    options.fit_intercept = false;
    fit = fit_with_base_columns(absorbed, options, job);
    absorbed.add_effects(fit, job);
  }
  set_counts(options, counts_of(fit, &grouping), fit);  // also of a fit without errors
  return fit;
}

}  // namespace linregc
