// Deviances and likelihoods of single rows, written so that nothing cancels when y is large.
#pragma once

#include "likelihood/distribution.hpp"

namespace linregc {

// Half the deviance of a row of weight 1. The binomial's y is a share.
double half_deviance(const Distribution& distribution, double y, double predictor);

// The logarithm of y's density where the mean is y itself. Less half the deviance over the
// dispersion, it is the log-likelihood.
class SaturatedDensity {
 public:
  explicit SaturatedDensity(const Distribution& distribution);

  // `precision` is the trials, or the weight over the dispersion. NaN for Tweedie's powers above 2,
  // other than 3.
  [[nodiscard]] double log_at(double y, double precision) const;

 private:
  [[nodiscard]] double tweedie(double y, double precision) const;
  [[nodiscard]] double log_of_term(double count, double mean_count, double log_of_mean) const;

  Distribution distribution_;
  double shape_ = 0;  // of each of the gamma amounts that a Tweedie y is the sum of
  // For small counts of those amounts: the logarithm, and the part of a term that depends on it
  // alone.
  std::vector<double> logs_;
  std::vector<double> constants_;
};

// The slope of the negative binomial's log-likelihood in theta.
double theta_score(double theta, double y, double mean);

}  // namespace linregc
