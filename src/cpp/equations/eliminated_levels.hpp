// The part of the normal equations that belongs to a large factor, factored in closed form.
//
// About zero its block is diagonal: D, with the penalty. About the means it is D - s s^T / T, for
// the levels' sums s and the total weight T. Either way it is eliminated exactly, in double-double,
// and leaves a small dense problem in the other features.
#pragma once

#include "linalg/cholesky.hpp"
#include "moments/moments.hpp"

namespace linregc {

// A vector "by level" has a number for every level, and one "by place" for every other column.
class EliminatedLevels {
 public:
  // `penalty` is empty, or has a number for every feature.
  EliminatedLevels(const Moments& moments, bool fit_intercept, const std::vector<double>& penalty,
                   const RankTest& test);

  // The products of the other features, once the levels are taken out of them.
  // In float64 they are quicker, but good only as the start of a refinement.
  [[nodiscard]] SymmetricMatrix remainder(Precision precision, Job& job) const;

  // For a root B of the levels' block: x = B^-1 x, and x = B^-T x.
  void forward(std::vector<DD>& by_level) const;
  void backward(std::vector<DD>& by_level) const;

  // The regression passes through this point: the other features' means where no level is on, or 0
  // without an intercept.
  [[nodiscard]] DD centre(Index col) const;
  // For a combination of the other features, about that point: the coefficient that each level
  // takes in its regression on them.
  [[nodiscard]] std::vector<DD> regress(const std::vector<DD>& by_place) const;
  // The same in float64, for the columns of a matrix with a row for each place.
  [[nodiscard]] Matrix<double> regress(const Matrix<double>& by_place, Job& job) const;
  // The same for the constant.
  [[nodiscard]] DD share_of_constant(Index level) const {
    return products_.sums[level] * reciprocal_[level];
  }

  std::vector<Index> taken;         // levels, ascending
  std::vector<Index> empty;         // those that no row has, unless a penalty settles them
  Index base = -1;                  // one that is left out because they add up to the constant
  std::vector<DD> reciprocal_root;  // of D, or 0 for a level that is not taken
  DD remaining_weight{};            // what the levels leave of the constant's squares

 private:
  void leave_out_base(const RankTest& test);
  void centre_root(std::vector<DD>& by_level) const;
  void subtract_products(Index first, Index last, SymmetricMatrix& sums, Job& job) const;
  void subtract_rounded_products(Index first, Index last, SymmetricMatrix& sums, Job& job) const;

  const Moments& moments_;
  const LevelProducts& products_;
  bool fit_intercept_;
  std::vector<DD> reciprocal_;
  std::vector<DD> scaled_sums_;  // s over the root of D
  std::vector<DD>
      with_constant_;  // by place: the products with what the levels leave of the constant
  std::vector<DD> from_origin_;  // by place: the centre less the origin
};

}  // namespace linregc
