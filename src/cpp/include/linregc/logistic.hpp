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
};

// Its uncertainty is that of each target's intercept and coefficients in turn, as if they were
// those of a single target.
struct LogisticFit : LikelihoodFit {
  double null_log_likelihood = 0;  // of the classes' shares alone
  double weight = 0;               // of all the rows
  double in_sample_error = 0;      // the share of it that is misclassified
};

LINREGC_API LogisticFit logistic(const MatrixView& X, const MatrixView& y,
                                 const LogisticOptions& options = {});

// Writes X.rows x classes probabilities to `out`.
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
