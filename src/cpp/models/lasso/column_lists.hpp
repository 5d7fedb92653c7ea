// A copy of X by columns, in a scaling's units, for a solver that takes one column at a time.
#pragma once

#include "data/scaling.hpp"

namespace linregc {

struct ListedColumn {
  // Its product with a vector that has a number for each row.
  [[nodiscard]] double times(const double* v) const {
    if (rows == nullptr) return dot(values, v, size);
    double even = 0;
    double odd = 0;
    Index at = 0;
    for (; at + 1 < size; at += 2) {
      even += values[at] * v[rows[at]];
      odd += values[at + 1] * v[rows[at + 1]];
    }
    if (at < size) even += values[at] * v[rows[at]];
    return even + odd;
  }
  // The same, with an error that does not grow with the rows.
  [[nodiscard]] double carefully_times(const double* v) const;

  // The sum of its squares, once each row is times its factor.
  [[nodiscard]] double squares_under(const double* factors) const {
    double sum = 0;
    for (Index at = 0; at < size; ++at) sum += square(values[at] * factors[row(at)]);
    return sum;
  }

  void add_to(double multiplier, double* v) const {
    if (rows == nullptr) {
      add_multiple(multiplier, values, size, v);
      return;
    }
    Index at = 0;
    for (; at + 1 < size; at += 2) {
      const double first = v[rows[at]] + (multiplier * values[at]);
      const double second = v[rows[at + 1]] + (multiplier * values[at + 1]);
      v[rows[at]] = first;
      v[rows[at + 1]] = second;
    }
    if (at < size) v[rows[at]] += multiplier * values[at];
  }
  [[nodiscard]] Index row(Index at) const { return rows == nullptr ? at : rows[at]; }

  const std::int32_t* rows;  // null if it has a value for every row
  const double* values;
  Index size;
};

// Rows of weight 0 count as zeros, whatever they hold.
class ColumnLists {
 public:
  static bool can_hold(const Design& X);
  ColumnLists(const Dataset& data, const Scaling& scaling, Job& job);

  [[nodiscard]] Index count() const { return length(is_full_); }
  [[nodiscard]] Index entries() const { return starts_.back(); }
  ListedColumn operator[](Index j) const {
    return {is_full_[j] != 0 ? nullptr : rows_.data() + starts_[j], values_.data() + starts_[j],
            starts_[j + 1] - starts_[j]};
  }

  // Loops over columns of the same length, one after another, end where the CPU expects.
  [[nodiscard]] const std::vector<Index>& by_length() const { return by_length_; }

  // Of columns that are multiples of each other, the lasso needs only the one with the least
  // penalty for its size, or the first of those. This marks the others.
  [[nodiscard]] std::vector<bool> needless_copies(const double* l1, bool positive) const;

 private:
  std::vector<std::uint8_t> is_full_;
  std::vector<Index> starts_;
  std::vector<Index> by_length_;
  Zeros<std::int32_t> rows_;
  Zeros<double> values_;
};

}  // namespace linregc
