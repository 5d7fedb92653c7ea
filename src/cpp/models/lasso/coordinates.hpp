// The problem of active_set.hpp for sparse columns, without their products or a factor of them.
//
// Coordinate descent lets columns in and out. Where it is slow, conjugate gradients solve for the
// coefficients that are not 0, with their signs fixed. The objective falls at each step of either.
// The caller checks the optimality conditions on the rows, and calls again until they hold.
#pragma once

#include "models/lasso/column_lists.hpp"

namespace linregc {

// Each has a number for each parameter that is in question.
struct NetPenalty {
  std::vector<double> l1;
  std::vector<double> l2;
  std::vector<double> tolerance;  // of its optimality condition
};

// By how much a coefficient misses its optimality condition. `descent` includes the l2 penalty's.
inline double excess_descent(double coef, double descent, double l1, bool is_positive) {
  if (coef != 0) return std::abs(descent - std::copysign(l1, coef));
  return (is_positive ? descent : std::abs(descent)) - l1;
}

// A quadratic loss whose Hessian is that of [1, X] under a curvature for each row. Coefficients,
// descents and penalties are for [1, X] too.
struct RowModel {
  ColumnLists columns;
  bool fit_intercept;
  bool positive;
  std::vector<bool> is_left_out;  // for each column of X: it never comes in
  std::vector<double> root_curvature;
};

// Moves `coef`, where the loss has this descent, until the worst miss of the optimality conditions
// has fallen to `share` of what it was, or within the tolerance. Returns false if that takes too
// many steps.
bool descend_by_coordinates(const RowModel& model, const std::vector<double>& descent,
                            const NetPenalty& penalty, double share, std::vector<double>& coef,
                            Job& job);

// Whether that is quicker than the active set, if up to `active` columns of X come in and the
// active set would factor them so many times for each alpha.
bool gains_from_coordinates(const Design& X, Index active, double factorings);

}  // namespace linregc
