#include "effects/partial_cholesky.hpp"

#include <utility>

namespace linregc {
namespace {

// A pivot is rounding below this fraction of the largest weight that cancelled in it. That allows
// for 1e10 roundings of double-double.
constexpr double kLeastPivot = 1e-22;

// Makes one column of L D at a time, from the earlier ones: a left-looking factorisation. The
// largest factor's levels are its first pivots, so the system is never formed.
class LeftLooking {
 public:
  LeftLooking(ExactLevelSystem system, const EliminationOrder& order)
      : totals_(std::move(system.totals)),
        columns_(std::move(system.with_largest)),
        largest_(columns_.rows()),
        above_(std::move(system.among_others)),
        below_(transpose(above_, above_.rows())),
        sums_(above_.rows()),
        is_eliminated_(above_.rows()) {
    columns_.append(order.neighbours);
    columns_.values.resize(columns_.entries());
    columns_with_ = columns_.transposed(above_.rows());
    pivots_.reserve(columns_.rows());
    for (Index level = 0; level < largest_; ++level)
      pivots_.push_back({DD{1} / totals_[level], totals_[level].hi});
  }

  // Takes the order's next level. Returns the inverse of its pivot, or 0 if it has none.
  double eliminate(Index level, Ticker& tick) {
    sums_[level] = totals_[largest_ + level];
    double size = sums_[level].hi;
    add(above_, level, DD{1}, tick);
    add(below_, level, DD{1}, tick);
    for (Index at = columns_with_.starts[level]; at < columns_with_.starts[level + 1]; ++at) {
      const Index earlier = columns_with_.columns[at];
      const DD multiplier = entry(earlier, level) * pivots_[earlier].inverse;
      size = std::max(size, square(multiplier.hi) * pivots_[earlier].size);
      add(columns_, earlier, -multiplier, tick);
    }
    is_eliminated_[level] = 1;

    const Index own = length(pivots_);
    for (Index at = columns_.starts[own]; at < columns_.starts[own + 1]; ++at)
      columns_.values[at] = std::exchange(sums_[columns_.columns[at]], DD{});
    const DD pivot = sums_[level];
    pivots_.push_back({pivot.hi > kLeastPivot * size ? DD{1} / pivot : DD{}, size});
    return pivots_.back().inverse.hi;
  }

  // The entries of the order's columns.
  [[nodiscard]] std::vector<double> rounded() const {
    std::vector<double> values;
    values.reserve(columns_.entries() - columns_.starts[largest_]);
    for (Index at = columns_.starts[largest_]; at < columns_.entries(); ++at)
      values.push_back(columns_.values[at].hi);
    return values;
  }

 private:
  struct Pivot {
    DD inverse;
    double size;  // of what cancelled in it
  };

  [[nodiscard]] DD entry(Index column, Index level) const {
    Index at = columns_.starts[column];
    while (columns_.columns[at] != level) ++at;
    return columns_.values[at];
  }

  void add(const SparseRows<DD>& from, Index row, DD multiplier, Ticker& tick) {
    for (Index at = from.starts[row]; at < from.starts[row + 1]; ++at) {
      tick();
      const Index level = from.columns[at];
      if (is_eliminated_[level] == 0) sums_[level] += multiplier * from.values[at];
    }
  }

  std::vector<DD> totals_;
  SparseRows<DD> columns_;  // each is stored as a row
  Index largest_;
  SparseRows<DD> above_;
  SparseRows<DD> below_;
  SparsePattern columns_with_;  // for each level, the columns that have an entry for it
  std::vector<Pivot> pivots_;
  std::vector<DD> sums_;  // the column being made
  std::vector<std::int32_t> is_eliminated_;
};

}  // namespace

PartialCholesky::PartialCholesky(ExactLevelSystem system, const EliminationOrder& order, Job& job)
    : levels_(order.levels) {
  LeftLooking factor(std::move(system), order);
  Ticker tick(job);
  inverse_pivots_.reserve(levels_.size());
  for (const std::int32_t level : levels_) {
    inverse_pivots_.push_back(factor.eliminate(level, tick));
    if (inverse_pivots_.back() == 0) dependent_.push_back(level);
  }
  columns_ = {order.neighbours, factor.rounded()};
}

void PartialCholesky::forward(double* b) const {
  for (Index k = 0; k < length(levels_); ++k)
    add_row(columns_, k, -b[levels_[k]] * inverse_pivots_[k], b);
}

void PartialCholesky::backward(const double* b, double* x) const {
  for (Index k = length(levels_) - 1; k >= 0; --k)
    x[levels_[k]] = (b[levels_[k]] - row_times(columns_, k, x)) * inverse_pivots_[k];
}

void PartialCholesky::subtract_product(const double* v, double* out) const {
  for (Index k = 0; k < length(levels_); ++k) {
    const double product = row_times(columns_, k, v);
    if (product != 0) add_row(columns_, k, -product * inverse_pivots_[k], out);
  }
}

}  // namespace linregc
