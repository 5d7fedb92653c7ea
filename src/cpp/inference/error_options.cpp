#include "inference/error_options.hpp"

#include "linalg/matrix.hpp"
#include "runtime/messages.hpp"

namespace linregc {
namespace {

constexpr Index kDefaultLags = -1;

void require_compatible_times(const ErrorOptions& options, bool absorbs) {
  if (options.covariance != Covariance::hac) {
    if (options.lags != kDefaultLags) throw InputError(R"(lags is for covariance="hac")");
    if (options.time != nullptr) throw InputError(R"(time is for covariance="hac")");
    if (options.panel != nullptr) throw InputError(R"(panel is for covariance="hac")");
    return;
  }
  if (options.time != nullptr) return;
  if (options.panel != nullptr)
    throw InputError("panel needs time, to order the rows of each unit");
  if (absorbs) {
    throw InputError(
        "with absorbed factors the rows are a panel, and their order means nothing; give hac each "
        "row's time, and its unit as panel if units are independent");
  }
}

}  // namespace

void require_compatible_errors(const ErrorOptions& options, bool absorbs) {
  const Covariance covariance = options.covariance;
  require_option(covariance <= Covariance::automatic, "covariance", static_cast<int>(covariance),
                 "automatic, classical, hc0 to hc3, or hac");
  if (options.cluster.empty()) {
    if (absorbs && (covariance == Covariance::hc2 || covariance == Covariance::hc3)) {
      throw InputError(
          "hc2 and hc3 need the leverage of the absorbed dummies; use hc1, or pass the "
          "factors as features");
    }
  } else if (covariance == Covariance::hc3) {
    if (options.cluster.size() > 1)
      throw InputError("hc3 with cluster is the jackknife, which takes one column of clusters");
  } else if (!is_classical(covariance) && covariance != Covariance::hc1) {
    throw InputError(
        "cluster gives errors of its own; leave out covariance, or pass hc3 for the jackknife");
  }
  require_compatible_times(options, absorbs);
}

Index lags_of(const ErrorOptions& options, Index steps) {
  if (options.covariance != Covariance::hac) return 0;
  if (options.lags == kDefaultLags) {
    const double newey_west_rule = 4 * std::pow(real(steps) / 100, 2.0 / 9);
    return std::min(steps - 1, static_cast<Index>(newey_west_rule));
  }
  if (options.lags < 0 || options.lags >= steps) {
    throw InputError("lags must be at least 0 and less than the " +
                     count_of(steps, options.time == nullptr ? "row" : "time") + ", not " +
                     std::to_string(options.lags));
  }
  return options.lags;
}

}  // namespace linregc
