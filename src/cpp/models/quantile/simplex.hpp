// Barrodale and Roberts's simplex method for the check loss, in double-double. A pivot releases one
// of the rows that the fit interpolates, and follows that edge for as long as the loss falls.
#pragma once

#include "models/quantile/basis_inverse.hpp"
#include "models/quantile/working_rows.hpp"
#include "runtime/random.hpp"

namespace linregc {

// A linear function of the coefficients, to be minimised among the minima of the loss.
struct TieBreak {
  std::vector<DD> gradient;
  double unit;  // the most that it changes, if typical predictions move by 1
};

class Simplex {
 public:
  // `outside` is the sum of score * row over the rows that are not among these. They are taken to
  // stay on their sides of the fit. It is empty if there are none.
  Simplex(const QuantileProblem& problem, const WorkingRows& rows, std::vector<DD> start,
          const std::vector<DD>& outside, Job& job);

  // Each returns false if no working row ends some edge. That edge is then ray().
  bool minimise();
  bool break_ties();  // after minimise()

  // The coefficients that interpolate these targets, in the rows of the basis.
  [[nodiscard]] std::vector<DD> vertex(const std::vector<DD>& targets) const;
  [[nodiscard]] const std::vector<DD>& ray() const { return edge_; }
  [[nodiscard]] const std::vector<Index>& basis() const { return basis_; }
  [[nodiscard]] Index pivots() const { return pivots_; }

 private:
  // Where an edge takes a row's residual through 0.
  struct Crossing {
    DD step;
    Index row;
  };

  [[nodiscard]] double score(Index row) const;
  // Of the loss, as a slot's row is released to a side: 1 for above the fit, or -1.
  [[nodiscard]] double slope(Index slot, int side) const;
  // The largest slope that counts as 0.
  [[nodiscard]] double flat_slope(Index slot) const;

  bool reach_vertex();
  bool descend();
  bool refresh_residuals();
  bool descend_among_ties(const TieBreak& rule, std::vector<int>& free_side);

  // Returns the side that the slot's new row came from, or 0 if there is none.
  int pivot(Index slot, int side, double descent, double least_move);
  void find_crossings(double least_move);
  Index cross_while_descending(double descent);
  void set_side(Index row, int side, std::vector<DD>& gradient);
  void add_to_duals(const std::vector<DD>& gradient);

  const QuantileProblem& problem_;
  const WorkingRows& rows_;
  Job& job_;
  bool has_outside_;
  std::vector<DD> start_;
  BasisInverse inverse_;
  std::vector<Index> basis_;   // each slot's row, or -1 while it holds a coefficient at its start
  std::vector<int> sides_;     // of each row, and 0 in the basis
  std::vector<DD> residuals_;  // of the perturbed targets
  // The sum of score * row outside the basis, times each slot's edge.
  std::vector<DD> duals_;
  Index pivots_ = 0;
  Random random_{0};

  // Of the current pivot.
  std::vector<DD> edge_;
  std::vector<DD> moves_;  // of each row's prediction
  std::vector<Crossing> crossings_;
};

}  // namespace linregc
