// The formulas of families whose mean is the exponential of the predictor, for a block of rows.
#pragma once

#include "kernels/softmax.hpp"

namespace linregc::kernels {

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
};

}  // namespace linregc::kernels
