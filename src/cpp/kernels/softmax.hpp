// Probabilities from scores, for a block of rows.
#pragma once

#include "kernels/panel.hpp"

namespace linregc::kernels {

struct ClassSums {
  double loss;      // of minus the logarithm of each row's own probability
  double mistakes;  // a tie goes to the first class
  double size;      // of any terms that cancel in the loss
};

// As in likelihood/request.hpp's Movement.
struct MarginChanges {
  double rise;
  double fall;
  double change;
};

struct SoftmaxKernels {
  // Turns a panel of scores, with a column for each class, into probabilities, and writes to `rest`
  // 1 less that of each row's label. All keep their digits however small they are, and every CPU
  // rounds them alike. The sums are weighted. `count` is a whole number of groups of rows.
  ClassSums (*softmax)(double* scores, Index classes, Index count, const double* labels,
                       const double* weights, double* rest);
  // Then, for the class of this number: out = weight * (whether it is the label, less its
  // probability).
  void (*residuals)(const double* probabilities, double number, Index count, const double* labels,
                    const double* weights, const double* rest, double* out);
  // Both of those for two classes, from the log odds of the second. It turns them into the
  // probabilities of the labels.
  ClassSums (*logistic)(double* log_odds, Index count, const double* labels, const double* weights,
                        double* rest, double* residuals);
  // For panels of the scores and of what a step added to them. One column is log odds.
  MarginChanges (*margin_changes)(const double* scores, const double* moved, Index columns,
                                  Index count, const double* labels, const double* weights);
};

}  // namespace linregc::kernels
