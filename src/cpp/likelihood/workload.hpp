// About how many CPU cycles the parts of a fit take. The choice of a solver rests on this alone,
// and never on a clock, so that the same data always gives the same bits.
#pragma once

#include "linalg/matrix.hpp"
#include "runtime/switches.hpp"

namespace linregc {

struct Workload {
  static constexpr double kMultiplyAddsPerCycle = 12;
  static constexpr double kColumnsOfCachedPairs = 350;  // whose products take a megabyte

  double rows = 0;
  Index features = 0;
  Index levels = 0;  // of a large factor, among the features
  Index predictors = 1;
  double entries_in_row = 0;  // that are read
  bool is_sparse = false;
  Index most_in_block = std::numeric_limits<Index>::max();  // of a preconditioner's columns

  // For a gradient: reading each entry, two products with it, and the family's formulas.
  [[nodiscard]] double pass() const {
    const double k = real(predictors);
    const double for_entry = is_sparse ? 2 + (k / 4) : 0.8 + (2 * k / kMultiplyAddsPerCycle);
    return (rows * ((entries_in_row * for_entry) + (6 * k) + 10)) + (20 * k * real(features));
  }

  // For the whole Hessian and its factor.
  [[nodiscard]] double hessian() const {
    const double k = real(predictors);
    const double pairs = predictors == 1 ? 1 : k * (k - 1) / 2;
    const double parameters = real(features + 1 - levels) * std::max(1.0, k - 1);
    const double met_by_level = std::min(parameters, rows * entries_in_row / real(levels + 1));
    return (pairs * products()) + factor(parameters) + (real(levels) * square(met_by_level));
  }

  // For a preconditioner's block: its columns, the rows that it samples, and its cost.
  [[nodiscard]] Index leading_columns() const {
    if (most_in_block < features) return most_in_block;
    if (!is_sparse && !switches::whole_block.is_exceeded_by(features)) return features;
    return switches::partial_block.is_exceeded_by(features) ? switches::partial_block.limit()
                                                            : features;
  }
  [[nodiscard]] double sampled_rows() const {
    constexpr double kRowsForEachColumn = 16;  // the products are then right to a factor of 1.6
    const double least = kRowsForEachColumn * real(leading_columns());
    return std::min(rows, std::max(least, 2 * pass() / for_sampled_row()));
  }
  [[nodiscard]] double block() const {
    return (sampled_rows() * for_sampled_row()) + (2 * factor(real(leading_columns())));
  }

 private:
  // Of all the columns. Sparse ones are added in double-double, to tables that are cleared and
  // added up, and that may not fit the cache.
  [[nodiscard]] double products() const {
    const double pairs = square(entries_in_row) / 2;
    if (!is_sparse) return rows * ((pairs / kMultiplyAddsPerCycle) + entries_in_row + 5);
    const double columns = real(features - levels);
    const double for_pair = columns > kColumnsOfCachedPairs ? 8 : 2;
    return (rows * ((pairs * for_pair) + (5 * entries_in_row) + 40)) + (40 * square(columns));
  }
  [[nodiscard]] double for_sampled_row() const {
    const double columns = real(leading_columns());
    return (square(columns) / (2 * kMultiplyAddsPerCycle)) + (2 * (columns + entries_in_row)) + 100;
  }
  static double factor(double size) {
    return (std::pow(size, 3) / (6 * kMultiplyAddsPerCycle)) + (10 * square(size));
  }
};

}  // namespace linregc
