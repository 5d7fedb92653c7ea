// What all models with standard errors share: the options that choose them, and the results.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "linregc/common.hpp"
#include "linregc/warnings.hpp"

namespace linregc {

// How standard errors are estimated. The robust kinds weigh each squared residual by 1 (hc0),
// n / dof (hc1), 1 / (1 - leverage) (hc2) or 1 / (1 - leverage)^2 (hc3). A row of leverage 1 has no
// residual to learn from, and takes the fit's sigma^2 instead. hac is Newey and West's.
//
// `automatic` is classical, unless the model has no dispersion to estimate and has relative weights
// or class weights. Then it is hc1, since the classical errors would depend on their scale. It is
// also hc1 for Poisson, and for a binomial with trials that is overdispersed.
enum class Covariance : std::uint8_t { classical, hc0, hc1, hc2, hc3, hac, automatic };

enum class WeightKind : std::uint8_t {
  relative,  // only the weights' ratios matter, and n counts rows
  frequency  // whole numbers: the fit is that of the table with each row repeated so many times
};

// A column of keys has one for every row of X, skipped rows included.
struct ErrorOptions {
  Covariance covariance = Covariance::automatic;
  WeightKind weight_kind = WeightKind::relative;
  // Errors allow for any correlation within the clusters of one column of keys, or of each of two.
  // With hc3, a linear model gets the jackknife over the clusters of one column.
  std::vector<const Index*> cluster;
  // These are for hac. Without `time`, lags count rows, in their order. With it they count steps
  // among the distinct times, and scores of the same time are summed (Driscoll and Kraay). With
  // `panel` too, only the rows of one unit are correlated.
  Index lags = -1;  // -1 means floor(4 (T / 100)^(2/9)), for T rows or times
  const Index* time = nullptr;
  const Index* panel = nullptr;
};

// The variance of the fitted mean of target t at a point x is
//   (scale[t] * |root * [1, x - centre]|)^2.
// A square root of the covariance loses half the digits that the covariance itself would.
struct Uncertainty {
  std::vector<double> centre;  // one for each feature
  // Matrices of features + 1 columns, row after row: one for all targets if `shared_root`, else one
  // for each. Empty where standard errors have no meaning.
  std::vector<double> root;
  std::vector<double> scale;  // one for each target
  std::vector<double> sigma;  // one for each target: the noise in an observation of weight 1
  bool shared_root = true;
  // So many last rows of each root subtract their squares, as two-way clusters need.
  Index negative_rows = 0;
  // Empty unless a large factor was eliminated. Then each root has a number o for each feature, and
  // o |o| (x[j] - centre[j])^2 is added to its square. NaN stands for a level that no row had.
  std::vector<double> own;
  // With correlated rows, the covariance of two features that both have such a number is not known.
  bool lacks_own_pairs = false;
  // A row [a, r, v] of features + 2 numbers for each dependency among the columns. The data say
  // nothing about a point unless |v . (x - centre)| <= a + r * sum of |v[j] * (x[j] - centre[j])|.
  std::vector<double> constraints;
  // Empty unless a target is fitted exactly, to within its rounding. Then, for each target, how far
  // that rounding alone could move the intercept and each coefficient: no test should claim more.
  std::vector<double> resolution;
};

// Coefficients, and what is known of their errors.
struct Estimates : LinearModel, Warnings {
  // Shaped like coef and intercept. NaN with a penalty, for a column that the data do not
  // determine or that rests on one cluster, and with no degrees of freedom left.
  std::vector<double> coef_stderr;
  std::vector<double> intercept_stderr;
  Uncertainty uncertainty;
  Covariance covariance = Covariance::classical;  // as it was chosen, so never automatic
  WeightKind weight_kind = WeightKind::relative;
  std::vector<Index> clusters;  // how many there are in each column
  Index lags = 0;
  Index times = 0;  // how many `time` has, and how many units `panel` has
  Index units = 0;
  // Those that could not be estimated if some one cluster were left out, ascending. With hac, that
  // is one time or one row. The residuals say nothing of such a coefficient's error.
  std::vector<Index> single_cluster_columns;
  std::vector<Index> dependent_columns;  // all that take part in a dependency, ascending

  std::vector<double> log_likelihood;  // one for each column of y
  Index n_samples = 0;                 // rows of positive weight, or the sum of their frequencies
  // For BIC: n_samples, or the total weight if there is no dispersion. The log likelihood then
  // grows with the weights. So if they are only relative, this is NaN, and so are AIC and BIC.
  double observations = 0;
  // Those that are free, for each column of y. Absorbed effects count, and sigma does not.
  Index parameters = 0;
  Index degrees_of_freedom = 0;  // of the residuals: n_samples less the parameters, or 0
  // Of Student's t, for tests and intervals. With clusters it is the fewest of them less 1, and so
  // with summed times. It is infinite for a model whose tests are normal.
  double test_degrees_of_freedom = 0;

  // Akaike's criterion and the Bayesian one, for a column of y.
  [[nodiscard]] double aic(Index column = 0) const {
    if (std::isnan(observations)) return observations;
    return (2 * static_cast<double>(parameters)) - (2 * log_likelihood.at(column));
  }
  [[nodiscard]] double bic(Index column = 0) const {
    const double penalty = static_cast<double>(parameters) * std::log(observations);
    return penalty - (2 * log_likelihood.at(column));
  }
};

}  // namespace linregc
