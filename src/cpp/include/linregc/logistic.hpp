// Logistic regression, which minimises the deviance + alpha * |coef|^2.
//
// y holds each row's class, as a number from 0 to k - 1. Two classes give a model of one target,
// the log odds of class 1. More give a target for each class, and those sum to zero.
#pragma once

#include <functional>
#include <vector>

#include "linregc/likelihood.hpp"

namespace linregc {

// The covariance cannot be hc2 or hc3. If it is classical, any weight of k counts as k rows.
struct LogisticOptions : RegressionOptions, ErrorOptions {
  std::vector<double> class_weight;  // optional, one for each class
  bool balanced = false;             // in its place, give every class the same total weight
  // As in LeastSquaresOptions, for two classes.
  std::vector<const Index*> absorb;
  std::vector<Index> base_columns;
  // For two classes: adds half the logarithm of the information's determinant to the likelihood,
  // which makes the estimates finite. It goes with no alpha, absorbed factor or robust covariance,
  // and with no weights but frequencies.
  bool firth = false;
  bool history = false;  // not with `absorb` or `firth`
};

// Its uncertainty is that of each target's intercept and coefficients in turn, as if they were
// those of a single target.
struct LogisticFit : LikelihoodFit {
  double null_log_likelihood = 0;  // of the classes' shares alone
  double weight = 0;               // of all the rows
  double in_sample_error = 0;      // the share of it that is misclassified

  // These two are for `firth`, and number the intercept 0 and the coefficients from 1. A signed
  // root is that of twice the fall in the penalised likelihood when a parameter is held.
  // Each one's signed root at 0, with its estimate's sign. It is standard normal under that null.
  std::vector<double> profile_statistics;
  // Rows of a parameter, its distance from its estimate in standard errors, the signed root there,
  // and that root's slope.
  std::vector<double> profile;

  // With many rows, it starts from the optimum of a sample of them.
  History history;
  std::vector<double> step_log_loss;  // the weighted mean at each of its rows, without the penalty
};

LINREGC_API LogisticFit logistic(const MatrixView& X, const MatrixView& y,
                                 const LogisticOptions& options = {});

// For a fit with `firth`: the low and the high limit of the intercept, and then of each
// coefficient. `level` is at most 0.999999.
LINREGC_API std::vector<double> profile_intervals(const LogisticFit& fit, double level = 0.95);

// Writes X.rows x classes probabilities to `out`. It adds no absorbed effects.
LINREGC_API void predict_probabilities(const LinearModel& model, const MatrixView& X, double* out,
                                       const RunOptions& options = {},
                                       Missing missing = Missing::raise);

struct ClassScore {
  double log_loss = 0;  // the mean of minus the logarithm of each row's probability
  double error = 0;     // the share misclassified
};
LINREGC_API ClassScore evaluate_classes(const LinearModel& model, const MatrixView& X,
                                        const MatrixView& y, const RunOptions& options = {});

// For rows that lie in several places. `state` is that of an Accumulator of them all, with any y.
// `ask` must give a request to logistic_pass() in each place, and return their answers. The
// covariance may be classical, hc0 or hc1.
using AskEachPart =
    std::function<std::vector<std::vector<double>>(const std::vector<double>& request)>;
LINREGC_API LogisticFit logistic_in_parts(const std::vector<double>& state, Index classes,
                                          const AskEachPart& ask, const char* const* names,
                                          const LogisticOptions& options = {});
LINREGC_API std::vector<double> logistic_pass(const MatrixView& X, const MatrixView& y,
                                              const MatrixView& sample_weight,
                                              const std::vector<double>& request,
                                              const RunOptions& options = {});

}  // namespace linregc
