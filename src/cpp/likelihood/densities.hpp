// Deviances and likelihoods of rows, written so that nothing cancels when y is large.
#pragma once

#include "likelihood/family.hpp"

namespace linregc {

using RowValues = std::array<double, kernels::kBlockRows>;

// Half of each row's deviance, as if its weight were 1. The binomial's y is a share.
RowValues half_deviances(const Distribution& distribution, const Observations& rows);

// The logarithm of y's density where the mean is y itself. Less half the deviance over the
// dispersion, it is the log-likelihood.
class SaturatedDensity {
 public:
  explicit SaturatedDensity(const Distribution& distribution);

  // A precision is the trials, or the weight over the dispersion. A row with none gets 0. They are
  // NaN for Tweedie's powers above 2, other than 3.
  [[nodiscard]] RowValues logs(const Observations& rows, const RowValues& precisions) const;

 private:
  [[nodiscard]] double log_of_count(double y, double precision) const;
  [[nodiscard]] double tweedie(double log_of_y, double log_of_precision) const;
  [[nodiscard]] double sum_by_ratios(Index count, double log_of_mean) const;
  [[nodiscard]] double log_of_term(double count, double mean_count, double log_of_mean) const;

  Distribution distribution_;
  double shape_ = 0;  // of each of the gamma amounts that a Tweedie y is the sum of
  double log_of_two_less_power_ = 0;
  // For small counts of those amounts: the logarithm, and the part of a term that depends on it
  // alone.
  std::vector<double> logs_;
  std::vector<double> constants_;
  std::vector<double> ratios_;  // of the next term to each, but for a power of the mean
};

// The slope of the negative binomial's log-likelihood in theta.
double theta_score(double theta, double y, double mean);

}  // namespace linregc
