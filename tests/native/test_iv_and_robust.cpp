// Instrumental variables, quantile regression and Huber's, on a few rows.
#include <algorithm>
#include <cmath>
#include <linregc/linregc.hpp>

#include "check.h"
#include "refusal.hpp"

namespace {

using linregc::Index;

constexpr Index kRows = 8;
constexpr double kSide[] = {0, 0, 0, 0, 1, 1, 1, 1};
constexpr double kDose[] = {0, 1, 2, 5, 10, 11, 12, 15};
constexpr double kResponse[] = {1, 2, 7, 10, 20, 25, 24, 71};
constexpr double kWeights[] = {1, 1, 4, 1, 4, 1, 1, 1};

linregc::MatrixView column(const double* values) { return {values, kRows}; }

bool is_near(double found, double expected) {
  return std::abs(found - expected) <= 1e-9 * (1 + std::abs(expected));
}

// The sides' mean doses are 2 and 12, and their mean responses 5 and 35.
void a_binary_instrument_gives_walds_estimator() {
  const auto fit = linregc::iv({}, column(kResponse), column(kDose), column(kSide));
  CHECK(fit.features() == 1 && is_near(fit.coef[0], 3) && is_near(fit.intercept[0], -1));
  CHECK(is_near(fit.first_stage_f[0], 200 / (28.0 / 6)));
  const auto set = linregc::anderson_rubin(fit.reduced_form);
  CHECK(set.size() == 1 && set[0].low < 3 && 3 < set[0].high);
}

// On each side, one row has more than half of the weight.
void quantile_regression_joins_the_sides_weighted_medians() {
  linregc::QuantileOptions options;
  options.sample_weight = column(kWeights);
  const auto fit = linregc::quantile(column(kSide), column(kResponse), options);
  CHECK(fit.converged && is_near(fit.intercept[0], 7) && is_near(fit.coef[0], 13));
  CHECK(is_near(fit.in_sample_error, (6 + 5 + 3 + 5 + 4 + 51) / 28.0));
}

void hubers_objective_is_flat_at_the_fit() {
  linregc::HuberOptions options;
  options.sample_weight = column(kWeights);
  options.alpha = 0.5;
  const auto fit = linregc::huber(column(kDose), column(kResponse), options);
  double by_intercept = 0;
  double by_coef = 2 * options.alpha * fit.coef[0];
  double by_scale = 0;
  for (Index i = 0; i < kRows; ++i) {
    const double residual = kResponse[i] - fit.intercept[0] - (fit.coef[0] * kDose[i]);
    const double pull = std::clamp(residual / fit.scale, -options.epsilon, options.epsilon);
    by_intercept -= 2 * kWeights[i] * pull;
    by_coef -= 2 * kWeights[i] * pull * kDose[i];
    by_scale += kWeights[i] * (1 - (pull * pull));
  }
  CHECK(fit.converged && fit.scale > 0);
  CHECK(is_near(by_intercept, 0) && is_near(by_coef, 0) && is_near(by_scale, 0));
}

void refusals_name_their_cause() {
  const linregc::MatrixView x = column(kDose);
  const linregc::MatrixView y = column(kResponse);
  linregc::QuantileOptions highest;
  highest.q = 1;
  linregc::HuberOptions narrow;
  narrow.epsilon = 0.5;
  CHECK(is_refused("instrument", [&] { linregc::iv(column(kSide), y, x, column(kSide)); }));
  CHECK(is_refused("q must", [&] { linregc::quantile(x, y, highest); }));
  CHECK(is_refused("epsilon must", [&] { linregc::huber(x, y, narrow); }));
}

}  // namespace

int main() {
  try {
    a_binary_instrument_gives_walds_estimator();
    quantile_regression_joins_the_sides_weighted_medians();
    hubers_objective_is_flat_at_the_fit();
    refusals_name_their_cause();
  } catch (const std::exception& error) {
    record_check(0, error.what(), 0);
  }
  return report_checks();
}
