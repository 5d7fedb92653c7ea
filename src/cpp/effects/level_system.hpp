// The normal equations of several factors' dummies. The largest factor's block is diagonal, and is
// eliminated exactly. What is left is a sparse system in the other factors' levels.
#pragma once

#include "data/levels.hpp"

namespace linregc {

using Factors = std::vector<const Levels*>;  // the one of most levels first

struct SparseMatrix {
  [[nodiscard]] Index rows() const { return length(starts) - 1; }
  [[nodiscard]] double row_times(Index row, const double* v) const {
    std::array<double, 4> sums{};  // so that no addition waits for the last
    Index at = starts[row];
    for (; at + 4 <= starts[row + 1]; at += 4) {
      for (Index k = 0; k < 4; ++k) sums[k] += values[at + k] * v[columns[at + k]];
    }
    for (; at < starts[row + 1]; ++at) sums[0] += values[at] * v[columns[at]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  void add_row(Index row, double multiplier, double* out) const {
    for (Index at = starts[row]; at < starts[row + 1]; ++at)
      out[columns[at]] += multiplier * values[at];
  }
  void append(const SparseMatrix& more);

  std::vector<Index> starts{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
};

class LevelSystem {
 public:
  // `weights` has one for each row, or is empty.
  LevelSystem(const Factors& factors, const std::vector<double>& weights, Job& job);

  // The levels of all the factors, one factor after another.
  [[nodiscard]] Index levels() const { return first_.back(); }
  [[nodiscard]] Index first_level(Index factor) const { return first_[factor]; }
  // The norm of a column's projections on each dummy alone, given its weighted sums by level.
  [[nodiscard]] double norm(const std::vector<double>& sums) const;

  // The effects that these sums call for, until that norm is `tolerance`. Lowers `smallest` to an
  // estimate of the system's least eigenvalue.
  std::vector<double> solve(const std::vector<double>& sums, double tolerance, double& smallest,
                            Job& job) const;

  // The rank of all the dummies, if they are few enough for a dense factor.
  [[nodiscard]] std::optional<Index> rank(Job& job) const;

 private:
  [[nodiscard]] Index others() const { return levels() - first_[1]; }
  [[nodiscard]] double cycles_to_form() const;
  [[nodiscard]] SparseMatrix formed_rows(const SparseMatrix& transposed, Index first, Index last,
                                         Index step, Job& job) const;
  [[nodiscard]] SparseMatrix formed(const SparseMatrix& transposed, Job& job) const;
  void multiply(const double* v, double* out) const;

  std::vector<Index> first_{0};
  std::vector<double> totals_;  // each level's weight
  SparseMatrix with_largest_;   // the weight that each of its levels shares with each other level
  SparseMatrix among_others_;   // the same for the other factors with each other
  SparseMatrix whole_;          // the system, if it has fewer entries than those two
};

// The parts that the rows fall into, if those that share a level of either factor are joined.
struct Parts {
  Parts(const Levels& larger, const Levels& smaller);

  Index count;
  std::vector<Index> of_smaller;  // for each of its levels, the first level in the same part
};

// The rank of the factors' dummies, less only the dependencies that each has with one other.
Index rank_by_pairs(const Factors& factors, Job& job);
// That is exact for two factors. This is exact for more too, if all but the largest have few
// levels.
Index rank_of_dummies(const Factors& factors, Job& job);

}  // namespace linregc
