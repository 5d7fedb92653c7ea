// Forward selection: the factorisation goes on among the dependent columns, each time with the one
// that explains the most, and the F test then says where it should have stopped.
#include "equations/needed_columns.hpp"

#include "equations/chance.hpp"

namespace linregc {
namespace {

// What the columns taken so far leave of another.
struct Remainder {
  Remainder(const Moments& moments, bool fit_intercept, const Cholesky& factor, Index col)
      : column(col), coordinates(factor.rank()) {
    const auto product = [&](Index i, Index j) { return moments.product(i, j, fit_intercept); };
    for (Index k = 0; k < factor.rank(); ++k) coordinates[k] = product(col, factor.basis[k]);
    factor.forward(coordinates.data());
    squares = product(col, col) - dot(coordinates.data(), coordinates.data(), factor.rank());
    std::vector<DD> coef = coordinates;
    factor.backward(coef.data());
    terms = product(col, col).hi;
    stored = square(moments.uncentred_norm(col));
    for (Index k = 0; k < factor.rank(); ++k) {
      terms += square(coef[k].hi) * product(factor.basis[k], factor.basis[k]).hi;
      stored += square(coef[k].hi * moments.uncentred_norm(factor.basis[k]));
    }
  }

  [[nodiscard]] DD product_with(const Remainder& other, DD whole) const {
    return whole - dot(coordinates.data(), other.coordinates.data(), length(coordinates));
  }

  void take_out(const Remainder& pivot, DD coordinate) {
    coordinates.push_back(coordinate);
    squares -= coordinate * coordinate;
    const double multiple = square(coordinate.hi) / pivot.squares.hi;
    terms += multiple * pivot.terms;
    stored += multiple * pivot.stored;
  }

  Index column;
  std::vector<DD> coordinates;
  DD squares{};
  double terms = 0;   // the squares that `squares` was left of, to which its error is proportional
  double stored = 0;  // the same about zero
  std::vector<DD> with_targets;
};

// A target after some steps: its residual sum of squares, and the fall in that which rounding could
// account for.
struct Standing {
  DD rss;
  double rounding;
};

class Selection {
 public:
  Selection(const Moments& moments, bool fit_intercept, const Cholesky& factor, Job& job)
      : moments_(moments),
        fit_intercept_(fit_intercept),
        freedom_(moments.rows - moments.absorbed - factor.rank() - (fit_intercept ? 1 : 0)) {
    for (const Index j : factor.dependent) {
      job.checkpoint();
      if (freedom_ < 2 || moments.product(j, j, fit_intercept).hi <= 0) continue;
      Remainder candidate(moments, fit_intercept, factor, j);
      if (!is_lost(candidate)) candidates_.push_back(std::move(candidate));
    }
    for (Index t = moments.features; t < moments.columns() && !candidates_.empty(); ++t) {
      job.checkpoint();
      targets_.emplace_back(moments, fit_intercept, factor, t);
      for (Remainder& candidate : candidates_)
        candidate.with_targets.push_back(product(candidate, targets_.back()));
    }
    note_standings();
    while (!candidates_.empty() && length(taken_) + 1 < freedom_) {
      job.checkpoint();
      take_the_best();
    }
  }

  [[nodiscard]] std::vector<Index> needed() const {
    Index count = 0;
    while (later_steps_matter(count)) ++count;
    return {taken_.begin(), taken_.begin() + count};
  }

 private:
  // Too small for the sums to show, or for float64 coefficients to make use of.
  [[nodiscard]] bool is_lost(const Remainder& r) const {
    return r.squares.hi <= square(moments_.resolution()) * r.terms ||
           r.squares.hi <= square(kEpsilon / 2) * r.stored;
  }
  [[nodiscard]] DD product(const Remainder& a, const Remainder& b) const {
    return a.product_with(b, moments_.product(a.column, b.column, fit_intercept_));
  }

  void note_standings() {
    std::vector<Standing>& now = standings_.emplace_back();
    for (const Remainder& y : targets_)
      now.push_back({y.squares, square(moments_.rounding(y.column)) + (moments_.error * y.terms)});
  }

  // The largest share of any target's residual that a candidate explains.
  [[nodiscard]] double merit(const Remainder& candidate) const {
    double best = 0;
    for (Index t = 0; t < length(targets_); ++t) {
      const Standing& now = standings_.back()[t];
      const double gain = square(candidate.with_targets[t].hi) / candidate.squares.hi;
      if (gain > 0) best = std::max(best, gain / (std::abs(now.rss.hi) + now.rounding));
    }
    return best;
  }

  void take_the_best() {
    const auto best = std::max_element(
        candidates_.begin(), candidates_.end(),
        [&](const Remainder& a, const Remainder& b) { return merit(a) < merit(b); });
    const Remainder pivot = std::move(*best);
    candidates_.erase(best);
    const DD reciprocal = DD{1} / square_root(pivot.squares);
    for (Index t = 0; t < length(targets_); ++t)
      targets_[t].take_out(pivot, pivot.with_targets[t] * reciprocal);
    for (Remainder& other : candidates_) {
      other.take_out(pivot, product(other, pivot) * reciprocal);
      for (Index t = 0; t < length(targets_); ++t)
        other.with_targets[t] -= other.coordinates.back() * targets_[t].coordinates.back();
    }
    candidates_.erase(std::remove_if(candidates_.begin(), candidates_.end(),
                                     [&](const Remainder& r) { return is_lost(r); }),
                      candidates_.end());
    taken_.push_back(pivot.column);
    note_standings();
  }

  // Whether any run of the steps after the first `count` explains more than chance.
  [[nodiscard]] bool later_steps_matter(Index count) const {
    const Index choices = length(taken_) + length(candidates_) - count;
    double log_choices = std::log(real(moments_.targets()));
    for (Index more = 1; count + more <= length(taken_); ++more) {
      log_choices += std::log(real(choices + 1 - more) / real(more));
      for (Index t = 0; t < length(targets_); ++t) {
        const Standing& before = standings_[count][t];
        const DD after = standings_[count + more][t].rss;
        const double gain = (before.rss - after).hi;
        if (gain > before.rounding && exceeds_chance(gain, more, std::max(after.hi, 0.0),
                                                     freedom_ - count - more, log_choices))
          return true;
      }
    }
    return false;
  }

  const Moments& moments_;
  bool fit_intercept_;
  Index freedom_;
  std::vector<Remainder> candidates_;
  std::vector<Remainder> targets_;
  std::vector<Index> taken_;
  std::vector<std::vector<Standing>> standings_;  // before the first step, and after each
};

}  // namespace

std::vector<Index> needed_columns(const Moments& moments, bool fit_intercept,
                                  const Cholesky& factor, Job& job) {
  if (factor.dependent.empty()) return {};
  return Selection(moments, fit_intercept, factor, job).needed();
}

}  // namespace linregc
