// What every model needs to judge its predictions.
#pragma once

#include "data/linear_predictor.hpp"
#include "linregc/predict.hpp"

namespace linregc {

// Throws unless the model is well formed and X has its columns.
void require_model_fits(const LinearModel& model, const Design& X);

// 1 - rss / tss; for a constant target, 1 if the fit is exact and otherwise 0.
inline double r_squared(double rss, double tss) {
  if (tss > 0) return 1 - (rss / tss);
  return rss == 0 ? 1 : 0;
}

}  // namespace linregc
