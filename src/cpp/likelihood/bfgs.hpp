// Limited-memory BFGS: corrects an estimate of the inverse Hessian by the last few moves, and what
// each did to the gradient.
#pragma once

#include <deque>

#include "likelihood/objective.hpp"

namespace linregc {

class Bfgs {
 public:
  struct Move {
    Parameters step;
    Parameters change;  // of the gradient
    double curvature;   // step . change
  };

  explicit Bfgs(Index memory) : memory_(memory) {}

  [[nodiscard]] bool empty() const { return moves_.empty(); }
  [[nodiscard]] const Move& last() const { return moves_.back(); }
  void clear() { moves_.clear(); }

  // Returns false, and keeps nothing, if rounding has left the move without a positive curvature.
  bool add(const Point& from, const Point& to) {
    Move move{to.coef, from.sums.descent, 0};
    add_multiple(-1.0, from.coef.data(), length(move.step), move.step.data());
    add_multiple(-1.0, to.sums.descent.data(), length(move.step), move.change.data());
    move.curvature = dot(move.step, move.change);
    if (!(move.curvature > 0)) return false;
    if (static_cast<Index>(moves_.size()) == memory_) moves_.pop_front();
    moves_.push_back(std::move(move));
    return true;
  }

  // The two-loop recursion. `solve` applies the estimate to a vector, in place.
  template <class Solve>
  [[nodiscard]] Parameters step_for(Parameters descent, const Solve& solve) const {
    const Index size = length(descent);
    std::vector<double> amounts;
    for (auto move = moves_.rbegin(); move != moves_.rend(); ++move) {
      amounts.push_back(dot(move->step, descent) / move->curvature);
      add_multiple(-amounts.back(), move->change.data(), size, descent.data());
    }
    Parameters step = std::move(descent);
    solve(step);
    for (const Move& move : moves_) {
      const double amount = amounts.back() - (dot(move.change, step) / move.curvature);
      add_multiple(amount, move.step.data(), size, step.data());
      amounts.pop_back();
    }
    return step;
  }

 private:
  Index memory_;
  std::deque<Move> moves_;
};

}  // namespace linregc
