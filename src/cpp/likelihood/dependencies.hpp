// Exact dependencies among columns, such as two parts and their total.
//
// Along one of them only the penalty has any curvature, which float64 cannot see beside that of
// columns in large units. But the optimum is known there: it is the point of least norm.
#pragma once

#include "data/dataset.hpp"
#include "likelihood/objective.hpp"

namespace linregc {

class Dependencies {
 public:
  Dependencies() = default;
  // Among these columns of X.
  Dependencies(const Dataset& data, const std::vector<Index>& columns, const Objective& objective,
               Job& job);

  // The columns of X that the others can stand in for.
  [[nodiscard]] const std::vector<Index>& redundant() const { return redundant_; }
  // Moves one predictor's coefficients of X to the least norm. The predictor changes by a constant.
  void minimise_norm(double* coef) const;

 private:
  std::vector<Index> redundant_;
  std::vector<Index> involved_;
  Matrix<double> images_;  // what a coefficient of 1 on each involved column is moved to
};

}  // namespace linregc
