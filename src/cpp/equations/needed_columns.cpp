// Forward selection: the factorisation goes on among the dependent columns, each time with the one
// that explains the most, and the F test then says where it should have stopped.
#include "equations/needed_columns.hpp"

#include "equations/chance.hpp"

namespace linregc {
namespace {

// A column's residual, after its regression on the columns taken so far.
struct Residual {
  Residual(const Moments& moments, bool fit_intercept, const Factorisation& factor, Index col)
      : column(col), coordinates(factor.rank()) {
    const auto product = [&](Index i, Index j) { return moments.product(i, j, fit_intercept); };
    for (Index k = 0; k < factor.rank(); ++k) coordinates[k] = product(col, factor.basis[k]);
    factor.forward(coordinates.data());
    squared_norm = product(col, col) - dot(coordinates.data(), coordinates.data(), factor.rank());
    std::vector<DD> coef = coordinates;
    factor.backward(coef.data());
    squared_terms = product(col, col).hi;
    uncentred_terms = square(moments.uncentred_norm(col));
    for (Index k = 0; k < factor.rank(); ++k) {
      squared_terms += square(coef[k].hi) * product(factor.basis[k], factor.basis[k]).hi;
      uncentred_terms += square(coef[k].hi * moments.uncentred_norm(factor.basis[k]));
    }
  }

  [[nodiscard]] DD product_with(const Residual& other, DD column_product) const {
    return column_product - dot(coordinates.data(), other.coordinates.data(), length(coordinates));
  }

  void project_out(const Residual& pivot, DD coordinate) {
    coordinates.push_back(coordinate);
    squared_norm -= coordinate * coordinate;
    const double multiple = square(coordinate.hi) / pivot.squared_norm.hi;
    squared_terms += multiple * pivot.squared_terms;
    uncentred_terms += multiple * pivot.uncentred_terms;
  }

  Index column;
  std::vector<DD> coordinates;  // in an orthonormal basis of the columns taken: its row of L
  DD squared_norm{};
  // The sum of squares of the terms that cancel in the residual. The error of `squared_norm` is
  // proportional to it.
  double squared_terms = 0;
  double uncentred_terms = 0;       // the same for the columns as they are stored, without centring
  std::vector<DD> target_products;  // with the residual of each target
};

// A target after some steps: its residual sum of squares, and the fall in that which rounding could
// account for.
struct TargetState {
  DD rss;
  double rounding;
};

class ForwardSelection {
 public:
  ForwardSelection(const Moments& moments, bool fit_intercept, const Factorisation& factor,
                   Job& job)
      : moments_(moments),
        fit_intercept_(fit_intercept),
        degrees_of_freedom_(moments.rows - moments.absorbed - factor.rank() -
                            (fit_intercept ? 1 : 0)) {
    for (const Index j : factor.dependent) {
      job.checkpoint();
      if (degrees_of_freedom_ < 2 || moments.product(j, j, fit_intercept).hi <= 0) continue;
      Residual candidate(moments, fit_intercept, factor, j);
      if (!is_negligible(candidate)) candidates_.push_back(std::move(candidate));
    }
    for (Index t = moments.features; t < moments.columns() && !candidates_.empty(); ++t) {
      job.checkpoint();
      targets_.emplace_back(moments, fit_intercept, factor, t);
      for (Residual& candidate : candidates_)
        candidate.target_products.push_back(product(candidate, targets_.back()));
    }
    record_states();
    while (!candidates_.empty() && length(taken_) + 1 < degrees_of_freedom_) {
      job.checkpoint();
      take_best_candidate();
    }
  }

  [[nodiscard]] std::vector<Index> needed() const {
    Index count = 0;
    while (later_steps_matter(count)) ++count;
    return {taken_.begin(), taken_.begin() + count};
  }

 private:
  // Too small for the sums to show, or for float64 coefficients to make use of.
  [[nodiscard]] bool is_negligible(const Residual& r) const {
    return r.squared_norm.hi <= square(moments_.resolution()) * r.squared_terms ||
           r.squared_norm.hi <= square(kEpsilon / 2) * r.uncentred_terms;
  }
  [[nodiscard]] DD product(const Residual& a, const Residual& b) const {
    return a.product_with(b, moments_.product(a.column, b.column, fit_intercept_));
  }

  void record_states() {
    std::vector<TargetState>& now = states_.emplace_back();
    for (const Residual& y : targets_)
      now.push_back({y.squared_norm,
                     square(moments_.rounding(y.column)) + (moments_.error * y.squared_terms)});
  }

  // The largest fraction of any target's residual that a candidate explains.
  [[nodiscard]] double explained_fraction(const Residual& candidate) const {
    double best = 0;
    for (Index t = 0; t < length(targets_); ++t) {
      const TargetState& now = states_.back()[t];
      const double gain = square(candidate.target_products[t].hi) / candidate.squared_norm.hi;
      if (gain > 0) best = std::max(best, gain / (std::abs(now.rss.hi) + now.rounding));
    }
    return best;
  }

  void take_best_candidate() {
    const auto best = std::max_element(candidates_.begin(), candidates_.end(),
                                       [&](const Residual& a, const Residual& b) {
                                         return explained_fraction(a) < explained_fraction(b);
                                       });
    const Residual pivot = std::move(*best);
    candidates_.erase(best);
    const DD reciprocal = DD{1} / square_root(pivot.squared_norm);
    for (Index t = 0; t < length(targets_); ++t)
      targets_[t].project_out(pivot, pivot.target_products[t] * reciprocal);
    for (Residual& other : candidates_) {
      other.project_out(pivot, product(other, pivot) * reciprocal);
      for (Index t = 0; t < length(targets_); ++t)
        other.target_products[t] -= other.coordinates.back() * targets_[t].coordinates.back();
    }
    candidates_.erase(std::remove_if(candidates_.begin(), candidates_.end(),
                                     [&](const Residual& r) { return is_negligible(r); }),
                      candidates_.end());
    taken_.push_back(pivot.column);
    record_states();
  }

  // Whether any run of the steps after the first `count` explains more than chance.
  [[nodiscard]] bool later_steps_matter(Index count) const {
    const Index choices = length(taken_) + length(candidates_) - count;
    double log_choices = std::log(real(moments_.targets()));
    for (Index more = 1; count + more <= length(taken_); ++more) {
      // Builds up the logarithm of the binomial coefficient (choices over more).
      log_choices += std::log(real(choices + 1 - more) / real(more));
      for (Index t = 0; t < length(targets_); ++t) {
        const TargetState& before = states_[count][t];
        const DD after = states_[count + more][t].rss;
        const double gain = (before.rss - after).hi;
        const bool exceeds_rounding = gain > before.rounding;
        const Index freedom_left = degrees_of_freedom_ - count - more;
        if (exceeds_rounding &&
            exceeds_chance(gain, more, std::max(after.hi, 0.0), freedom_left, log_choices))
          return true;
      }
    }
    return false;
  }

  const Moments& moments_;
  bool fit_intercept_;
  Index degrees_of_freedom_;
  std::vector<Residual> candidates_;
  std::vector<Residual> targets_;
  std::vector<Index> taken_;
  std::vector<std::vector<TargetState>> states_;  // before the first step, and after each
};

}  // namespace

std::vector<Index> needed_columns(const Moments& moments, bool fit_intercept,
                                  const Factorisation& factor, Job& job) {
  if (factor.dependent.empty()) return {};
  return ForwardSelection(moments, fit_intercept, factor, job).needed();
}

}  // namespace linregc
