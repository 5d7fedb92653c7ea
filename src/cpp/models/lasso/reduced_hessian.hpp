// The curvature in the other features, once the active levels of a large factor are eliminated.
#pragma once

#include "moments/moments.hpp"

namespace linregc {

// A quadratic model in the other features, in which the intercept follows them.
struct ReducedModel {
  Matrix<DD> gram;
  // The intercept's row of the Hessian, over its diagonal entry, and the reciprocal of that entry.
  // All are 0 without an intercept.
  std::vector<DD> with_intercept;
  DD intercept_reciprocal{};
};

// The other features are about their means, or about 0 without an intercept. Levels are about 0.
class ReducedHessian {
 public:
  ReducedHessian(const Moments& moments, bool fit_intercept);

  // Eliminates a level, given the reciprocal of its curvature. The negative of that puts it back.
  void eliminate(Index level, DD reciprocal);
  void put_all_back() { eliminated_ = SymmetricMatrix(others_ + 1); }

  // Whether a sparse column is a combination of the eliminated levels.
  [[nodiscard]] bool is_spanned(Index place) const;
  // The share `damping` of what the levels take away is left in.
  [[nodiscard]] ReducedModel model(double damping, Job& job) const;

  // The products of the other features, before any level is eliminated, times v.
  [[nodiscard]] std::vector<DD> products_times(const std::vector<DD>& v) const;

 private:
  const Moments& moments_;
  bool fit_intercept_;
  Index others_;
  SymmetricMatrix products_;
  // The sum of r r^T / curvature. A level's r is its sparse row of products, and then its sum.
  SymmetricMatrix eliminated_;
  std::vector<DD> row_;  // room for one r, which is all zero between calls
};

}  // namespace linregc
