// One pivot: the search along an edge, and the exchange of rows at its end.
#include "models/quantile/simplex.hpp"

namespace linregc {

int Simplex::pivot(Index slot, int side, double descent, double least_move) {
  // A row that depends on the other slots' rows moves only by noise, and must not join them.
  constexpr double kNoiseInMoves = 0x1p10 * kExactNoise;
  job_.checkpoint();
  edge_ = inverse_.edge(slot);
  if (side > 0) {
    for (DD& entry : edge_) entry = -entry;
  }
  rows_.multiply(edge_, moves_, job_);
  find_crossings(std::max(least_move, kNoiseInMoves * inverse_.edge_length(slot)));
  const Index passed = cross_while_descending(descent);
  if (passed < 0) return 0;

  const Crossing end = crossings_[passed];
  const int former_side = sides_[end.row];
  add_multiple(-end.step, moves_.data(), rows_.count(), residuals_.data());
  residuals_[end.row] = DD{};
  std::vector<DD> gradient(edge_.size());
  for (Index k = 0; k < passed; ++k)
    set_side(crossings_[k].row, -sides_[crossings_[k].row], gradient);
  set_side(end.row, 0, gradient);
  if (basis_[slot] >= 0) set_side(basis_[slot], side, gradient);
  add_to_duals(gradient);

  std::vector<DD> row(edge_.size());
  rows_.add_row(end.row, 1, row);
  inverse_.replace(slot, row, duals_, job_);
  basis_[slot] = end.row;
  ++pivots_;
  return former_side;
}

// Lists the rows that the edge moves towards, with their steps in float64.
void Simplex::find_crossings(double least_move) {
  crossings_.resize(rows_.count());
  Index count = 0;
  for (Index i = 0; i < rows_.count(); ++i) {
    crossings_[count].row = i;
    count += static_cast<Index>(sides_[i] * moves_[i].hi > least_move);
  }
  crossings_.resize(count);
  for (Crossing& crossing : crossings_) {
    const Index i = crossing.row;
    // Where rounding has swallowed the perturbation, a new one keeps each step above 0.
    if (sides_[i] * residuals_[i].hi <= 0)
      residuals_[i] = DD{sides_[i] * kExactNoise * problem_.small_target * (1 + random_.uniform())};
    crossing.step = DD{residuals_[i].hi / moves_[i].hi};
  }
}

// Each crossing takes something off the rate of descent. Puts the first crossings in order, and
// returns the place of the one that ends the descent, or -1.
Index Simplex::cross_while_descending(double descent) {
  constexpr Index kFirstBatch = 8;
  constexpr double kStepRounding = 0x1p-49;  // steps this close may be out of order in float64
  const auto is_earlier = [](const Crossing& a, const Crossing& b) {
    if (a.step.hi != b.step.hi) return a.step.hi < b.step.hi;
    return a.step.lo != b.step.lo ? a.step.lo < b.step.lo : a.row < b.row;
  };
  const Index count = length(crossings_);
  const auto first = crossings_.begin();
  DD remaining{descent};
  for (Index done = 0; done < count;) {
    const Index batch_end = std::min(count, (4 * done) + kFirstBatch);
    std::partial_sort(first + done, first + batch_end, crossings_.end(), is_earlier);
    const double limit = crossings_[batch_end - 1].step.hi * (1 + kStepRounding);
    const auto last = std::partition(first + batch_end, crossings_.end(),
                                     [&](const Crossing& each) { return each.step.hi <= limit; });
    for (auto each = first + done; each != last; ++each)
      each->step = residuals_[each->row] / moves_[each->row];
    std::sort(first + done, last, is_earlier);
    for (; first + done != last; ++done) {
      const Index i = crossings_[done].row;
      remaining -= exact_sum(rows_.cost_above[i], rows_.cost_below[i]) *
                   (sides_[i] > 0 ? moves_[i] : -moves_[i]);
      if (remaining.hi <= 0) return done;
    }
    job_.checkpoint();
  }
  // With no rows outside, the loss cannot fall past the last crossing, except by rounding.
  return has_outside_ ? -1 : count - 1;
}

}  // namespace linregc
