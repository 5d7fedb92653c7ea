// A generalised linear model's family and link, with every choice made.
#pragma once

#include "data/dataset.hpp"
#include "linregc/likelihood.hpp"

namespace linregc {

struct Distribution {
  // Throws InputError if the options do not go together.
  explicit Distribution(const FamilyOptions& options);

  [[nodiscard]] bool is_binomial() const { return family == GlmFamily::binomial; }
  // The others are binomial, or have a finite theta.
  [[nodiscard]] bool has_power_variance() const { return !is_binomial() && theta == kInfinity; }
  [[nodiscard]] bool has_dispersion() const {
    return family == GlmFamily::gaussian || family == GlmFamily::gamma ||
           family == GlmFamily::tweedie;
  }
  // Whether the curvature is the expected information; and whether it is never negative.
  [[nodiscard]] bool is_canonical() const {
    return link == Link::logit || (has_power_variance() && power == 1);
  }
  [[nodiscard]] bool is_convex() const {
    return !has_power_variance() || (power >= 1 && power <= 2);
  }

  // Which way the predictor can go for ever while this y's loss falls: -1, 1, or 0 for neither.
  [[nodiscard]] double open_side(double y) const {
    if (y <= 0) return -1;
    return is_binomial() && y >= 1 ? 1 : 0;
  }
  [[nodiscard]] double mean_at(double predictor) const;
  // Exact, but only rough for the probit.
  [[nodiscard]] double predictor_near(double mean) const;

  GlmFamily family;
  Link link;
  double power = 0;          // of the mean in the variance, with a large theta
  double theta = kInfinity;  // as it stands while it is being estimated
  double typical_mean = 1;   // beside which a mean counts as next to 0
};

// Gives `data` the options' trials, offset and exposure, and checks their shapes.
void add_family_columns(const FamilyOptions& options, Dataset& data);

// In the means, trials multiply the weights.
struct OutcomeTotals {
  Index rows = 0;           // of positive weight, or the sum of their frequencies
  double observations = 0;  // the sum of the weights, without the trials
  int weight_exponent = 0;  // of a typical weight; it is even
  double mean = 0;
  double mean_offset = 0;

  [[nodiscard]] double mean_weight() const { return observations / real(rows); }
};
// Throws InputError, with the row, at any value of y, the weights, the trials, the offset or the
// exposure that the family cannot have.
OutcomeTotals check_outcomes(const Dataset& data, const Distribution& distribution, Job& job);

// The same in two steps, for rows in parts. The sums add up over the parts.
std::vector<double> sum_outcomes(const Dataset& data, const Distribution& distribution,
                                 int weight_exponent, Job& job);
OutcomeTotals totals_of(const std::vector<double>& sums, int weight_exponent);

}  // namespace linregc
