// The formulas of families whose mean is the exponential of the predictor, for a block of rows.
#pragma once

#include "kernels/softmax.hpp"

namespace linregc::kernels {

// exp(x) - 1 - x cancels below this size of x, where its series takes over.
constexpr double kNearTangent = 0.125;

template <class Number>
static inline Number series_beyond_tangent(Number x) {
  constexpr double kTaylor[] = {1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320,
                                1.0 / 5040,     1.0 / 720,     1.0 / 120,    1.0 / 24,
                                1.0 / 6,        1.0 / 2};
  Number sum{};
  for (const double coefficient : kTaylor) sum = (sum * x) + coefficient;
  return sum * x * x;
}

// `count` is a whole number of groups of rows.
struct LogLinkRows {
  Index count;
  const double* y;
  const double* weights;
  const double* predictors;
};

// A variance of mean^power. Curvatures are held above `least_share` of the information.
struct PowerFormula {
  double power;
  double least_share;
  double typical_information;
};

// As in likelihood/family.hpp's Observations.
struct RowDerivatives {
  double* residuals;
  double* curvatures;
  double* information;
  double* complements;
};

struct LogLinkKernels {
  void (*means)(const LogLinkRows& rows, double* out);
  ClassSums (*power_terms)(const LogLinkRows& rows, const PowerFormula& formula,
                           const RowDerivatives& out);
  // For what a step added to the predictors. Only a y of 0 or less has a margin that can rise.
  MarginChanges (*margin_changes)(const LogLinkRows& rows, const double* moved);
  // For a variance of mean^power and finite predictors, with every weight taken as 1.
  void (*half_deviances)(const LogLinkRows& rows, double power, double* out);
  // Of each y that is positive.
  void (*logarithms)(const LogLinkRows& rows, double* out);
};

}  // namespace linregc::kernels
