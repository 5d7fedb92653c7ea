// Half of the deviance plus the penalty, as a function of the free parameters: for each class but
// the first, the coefficients of the columns in use.
#pragma once

#include <utility>

#include "equations/penalty.hpp"
#include "linalg/cholesky.hpp"
#include "models/logistic/pass.hpp"

namespace linregc {

using Parameters = std::vector<DD>;

struct Point {
  Parameters coef;
  double loss = 0;  // without the penalty
  double objective = 0;
  double mistakes = 0;
  Parameters descent;  // minus the objective's gradient
  // If that was asked: whether the step that led here lowered no row's margin, and those that it
  // raised are now all but certain.
  bool step_separates = false;
};

class Objective {
 public:
  using Pass = std::function<PassSums(const PassRequest&)>;

  // `used` lists places among [1, X], ascending.
  Objective(Pass pass, PassRequest request, std::vector<Index> used, Penalty penalty);

  [[nodiscard]] Index size() const { return (request_.classes() - 1) * length(used_); }
  [[nodiscard]] const std::vector<Index>& used() const { return used_; }
  [[nodiscard]] const PassRequest& request() const { return request_; }
  [[nodiscard]] bool is_penalised() const { return !penalty_.size.empty(); }
  // From now on, scores and gradients are taken in double-double. Returns whether they were not.
  bool make_exact() { return std::exchange(request_.is_rough, false); }
  // As a request holds them.
  [[nodiscard]] Matrix<DD> spread(const Parameters& coef) const;

  struct Hessian {
    Precision precision = Precision::float64;
    double damping = 0;  // these two as in a request
    double negligible = 0;
    SymmetricMatrix matrix;
  };
  // Also sets the matrix of `hessian`, if that is given.
  Point at(Parameters coef, Hessian* hessian = nullptr, const Parameters* step = nullptr);
  // The Hessian at `coef` times v.
  Parameters curvature(const Parameters& coef, const Parameters& v);
  // The penalty's part in the Hessian, between two classes' coefficients of one of the used
  // columns.
  [[nodiscard]] DD penalty(Index a, Index b, Index column) const;

 private:
  [[nodiscard]] Parameters gathered(PassSums& sums) const;
  [[nodiscard]] Parameters penalty_times(const Parameters& v) const;
  [[nodiscard]] SymmetricMatrix assembled(PassSums& sums) const;

  Pass pass_;
  PassRequest request_;
  std::vector<Index> used_;
  Penalty penalty_;
};

}  // namespace linregc
