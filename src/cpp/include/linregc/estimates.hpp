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
// residual to learn from, and takes the fit's sigma^2 instead. hac is Newey and West's, in row
// order.
enum class Covariance : std::uint8_t { classical, hc0, hc1, hc2, hc3, hac };

struct ErrorOptions {
  Covariance covariance = Covariance::classical;
  Index lags = -1;  // for hac; -1 means floor(4 (n / 100)^(2/9))
  // Columns of keys, each with one for every row of X, skipped rows included. Errors allow for any
  // correlation within the clusters of one column, or of each of two.
  std::vector<const Index*> cluster;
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
  // determine, and with no degrees of freedom left.
  std::vector<double> coef_stderr;
  std::vector<double> intercept_stderr;
  Uncertainty uncertainty;
  std::vector<Index> clusters;  // how many there are in each column
  Index lags = 0;
  std::vector<Index> dependent_columns;  // all that take part in a dependency, ascending

  std::vector<double> log_likelihood;  // one for each column of y
  Index n_samples = 0;                 // rows of positive weight
  double observations = 0;  // n_samples, or the sum of the weights if a weight of k means k rows
  // Those that are free, for each column of y. Absorbed effects count, and sigma does not.
  Index parameters = 0;
  Index degrees_of_freedom = 0;  // of the residuals: n_samples less the parameters, or 0
  // Of Student's t, for tests and intervals. With clusters it is the fewest of them less 1, and it
  // is infinite for a model whose tests are normal.
  double test_degrees_of_freedom = 0;

  // Akaike's criterion and the Bayesian one, for a column of y.
  [[nodiscard]] double aic(Index column = 0) const {
    return (2 * static_cast<double>(parameters)) - (2 * log_likelihood.at(column));
  }
  [[nodiscard]] double bic(Index column = 0) const {
    const double penalty = static_cast<double>(parameters) * std::log(observations);
    return penalty - (2 * log_likelihood.at(column));
  }
};

}  // namespace linregc
