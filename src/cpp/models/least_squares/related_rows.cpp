// Least squares on rows that belong together: in clusters, in time, or by the levels of a factor.
#include "data/checks.hpp"
#include "models/absorb/absorb.hpp"
#include "models/least_squares/least_squares.hpp"

namespace linregc {
namespace {

void require_compatible(const LeastSquaresOptions& options) {
  const Covariance covariance = options.covariance;
  if (options.lags != -1 && covariance != Covariance::hac)
    throw InputError(R"(lags is for covariance="hac")");
  if (!options.cluster.empty() && covariance != Covariance::classical &&
      covariance != Covariance::hc1)
    throw InputError("cluster gives errors of its own; leave out covariance");
  if (!options.absorb.empty() && (covariance == Covariance::hc2 || covariance == Covariance::hc3)) {
    throw InputError(
        "hc2 and hc3 need the leverage of the absorbed dummies; use hc1, or pass the "
        "factors as features");
  }
  if (!options.absorb.empty() && options.keep_state)
    throw InputError("a fit that absorbs factors has no state to keep");
}

Index lags_for(Index rows, Index given) {
  if (given == -1)
    return std::min(rows - 1, static_cast<Index>(4 * std::pow(real(rows) / 100, 2.0 / 9)));
  if (given < 0 || given >= rows) {
    throw InputError("lags must be at least 0 and less than the " + std::to_string(rows) +
                     " rows, not " + std::to_string(given));
  }
  return given;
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
  options.lags = options.covariance == Covariance::hac ? lags_for(data.rows(), options.lags) : 0;

  LeastSquaresFit fit;
  if (options.absorb.empty()) {
    fit = fit_least_squares(data, options, job);
  } else {
    // By the theorem of Frisch, Waugh and Lovell, what the factors leave of X and y has the same
    // coefficients and residuals.
    const Absorbed absorbed(rows, options.absorb, grouping, job);
    options.fit_intercept = false;
    fit = fit_least_squares(absorbed.within(), options, job);
    absorbed.add_effects(fit, job);
  }
  fit.clusters = grouping.cluster_counts;
  fit.clusters.resize(options.cluster.size());
  fit.lags = options.lags;
  return fit;
}

}  // namespace linregc
