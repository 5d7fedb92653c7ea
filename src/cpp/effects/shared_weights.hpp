// The weight that each level of one factor shares with each level of the smaller factors. The
// entries are found once, so new weights take one pass over the rows.
#pragma once

#include "data/levels.hpp"
#include "effects/sparse_rows.hpp"

namespace linregc {

using Factors = std::vector<const Levels*>;  // the one of most levels first

// A row for each level of factors[own]. The columns count the levels of all factors but the first.
class SharedWeights {
 public:
  SharedWeights() = default;
  SharedWeights(const Factors& factors, Index own, Job& job);

  // `weights` has one for each row of the data, or is empty.
  void weigh(const std::vector<double>& weights) { add_up(weights, matrix_.values); }
  [[nodiscard]] SparseRows<DD> in_double_double(const std::vector<double>& weights) const;

  [[nodiscard]] const SparseMatrix& matrix() const { return matrix_; }

  [[nodiscard]] double row_times(Index row, const double* v) const {
    const double* values = matrix_.values.data() + matrix_.starts[row];
    const double* of_full = v + first_full_;
    std::array<double, 2> sums{};
    for (Index k = 0; k + 2 <= full_; k += 2) {
      sums[0] += values[k] * of_full[k];
      sums[1] += values[k + 1] * of_full[k + 1];
    }
    if (full_ % 2 == 1) sums[0] += values[full_ - 1] * of_full[full_ - 1];
    return (sums[0] + sums[1]) + linregc::row_times(matrix_, row, v, full_);
  }
  void add_row(Index row, double multiplier, double* out) const {
    const double* values = matrix_.values.data() + matrix_.starts[row];
    for (Index k = 0; k < full_; ++k) out[first_full_ + k] += multiplier * values[k];
    linregc::add_row(matrix_, row, multiplier, out, full_);
  }

 private:
  struct Partner {
    const Levels* levels;
    Index first_column;
    // For each row of the data, its entry's place within its level's row. Empty in full columns.
    std::vector<std::int32_t> place;
  };

  void find_entries(Job& job);
  template <class T>
  void add_up(const std::vector<double>& weights, std::vector<T>& values) const;

  const Levels* own_ = nullptr;
  std::vector<Partner> partners_;
  // Every row begins with the `full_` columns from `first_full_` on, which are the last.
  Index first_full_ = 0;
  Index full_ = 0;
  SparseMatrix matrix_;
};

}  // namespace linregc
