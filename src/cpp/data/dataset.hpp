// The rows of a regression: features, targets and weights.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "data/design.hpp"
#include "linregc/estimates.hpp"
#include "runtime/job.hpp"

namespace linregc {

struct Grouping;

// Its columns are those of X and then those of y. Rows of weight 0 do not exist.
struct Dataset {
  // Checks the shapes. Values are checked by whatever first reads them.
  Dataset(const Design& features, const Design& targets, const Design& sample_weight);

  // The same columns, for `count` rows, `step` apart, from row `first` on.
  [[nodiscard]] Dataset slice(Index first, Index count, Index step = 1) const;

  [[nodiscard]] Dataset with_targets(Index first, Index count) const {
    Dataset chosen(X, y.column_range(first, count), weights);
    chosen.has_frequencies = has_frequencies;
    chosen.frequencies = frequencies;
    chosen.levels = levels;
    return chosen;
  }

  [[nodiscard]] Index rows() const { return X.rows(); }
  [[nodiscard]] Index columns() const { return X.cols() + y.cols(); }
  [[nodiscard]] bool weighted() const { return weights.given(); }
  [[nodiscard]] double weight(Index row) const { return weighted() ? weights(row) : 1.0; }
  [[nodiscard]] bool has_long_integers() const {
    return X.has_long_integers() || y.has_long_integers();
  }
  // Writes the weights of a block of rows.
  void read_weights(Index row, Index count, double* out) const;
  // How many rows of the repeated table a row stands for: its frequency, or else 1.
  [[nodiscard]] double repeats(Index row) const {
    return has_frequencies ? std::max(1.0, counts()(row)) : 1.0;
  }
  [[nodiscard]] const Design& counts() const { return frequencies.given() ? frequencies : weights; }
  // Calls visit(i, column, value, weight) for the entries of a block's rows of positive weight, as
  // Design::for_each_entry gives them.
  template <class Visit>
  void for_each_entry(Index row, Index count, SparseBuffer& buffer, const Visit& visit) const {
    std::array<double, kernels::kBlockRows> row_weights;
    read_weights(row, count, row_weights.data());
    for (const Design* view : {&X, &y}) {
      const Index first = view == &X ? 0 : X.cols();
      view->for_each_entry(row, count, buffer, [&](Index i, Index col, double value) {
        if (row_weights[i] > 0) visit(i, first + col, value, row_weights[i]);
      });
    }
  }
  [[nodiscard]] Design column(Index col) const {
    return col < X.cols() ? X.column_range(col, 1) : y.column_range(col - X.cols(), 1);
  }
  double operator()(Index row, Index col) const {
    return col < X.cols() ? X(row, col) : y(row, col - X.cols());
  }

  Design X;
  Design y;
  Design weights;
  bool has_frequencies = false;
  Design frequencies;  // only if they are not the weights themselves
  LevelRange levels;   // if a solver has asked for a large factor to be kept apart
  // Optional, for a likelihood: as in FamilyOptions.
  Design trials;
  Design offset;
  Design exposure;
  const Grouping* grouping = nullptr;  // of all these rows, so no part of them has it
};

// The rows row_at(0) to row_at(count - 1), less any that are negative.
struct RowList {
  Index count;
  std::function<Index(Index)> row_at;
};

// The same rows, as a dataset.
class ChosenRows {
 public:
  ChosenRows(const Dataset& from, const RowList& list);
  ChosenRows(const ChosenRows&) = delete;
  ChosenRows& operator=(const ChosenRows&) = delete;
  ~ChosenRows() = default;

  Dataset data;

 private:
  std::vector<Index> rows_;
  std::array<std::vector<Index>, 7> room_;  // for each of the dataset's views
};

// How many parts to cut a pass into, where each has its own sums for every column, at the price of
// `cost` entries a column. It is a power of two, which threads share evenly.
inline Index parts_for_column_sums(double entries, Index cols, double cost) {
  return Index{1} << std::clamp(safe_exponent(entries / (cost * real(cols))), 1, 5);
}

// The exponent of the median size in a sample of value(0) to value(rows - 1), which no outlier
// moves.
template <class Value>
int typical_exponent(Index rows, const Value& value) {
  std::array<int, 9> found{};
  Index count = 0;
  for (Index row = 0; row < rows; row += divide_up(rows, found.size())) {
    const double size = std::abs(value(row));
    if (size > 0 && size < kInfinity) found[count++] = safe_exponent(size);
  }
  std::nth_element(found.begin(), found.begin() + (count / 2), found.begin() + count);
  return found[count / 2];
}
inline int typical_exponent(const Dataset& data, Index col) {
  return typical_exponent(data.rows(),
                          [&](Index row) { return data.weight(row) > 0 ? data(row, col) : 0; });
}

// Throws InputError at the first weight or value that cannot be used. With `skip_nan`, a row that
// holds a NaN is passed over.
void require_usable_values(const Dataset& data, Job& job, bool skip_nan = false);
// Sets has_frequencies, and throws InputError if they are not whole numbers. A NaN is left for
// whatever reads the rows.
void set_weight_kind(WeightKind kind, Dataset& data, Job& job);
// The sum of the frequencies.
Index count_repeated_rows(const Dataset& data, Job& job);
// Throws InputError if such a sum is too large to be exact.
void require_countable(double total_frequency);
// Whether a chosen column of [X, y] is other than zero in some row of positive weight.
bool has_nonzero(const Dataset& data, const std::vector<bool>& chosen, Job& job);
// The sum of the logarithms of the positive weights.
double sum_log_weights(const Dataset& data, Job& job);
// Throws InputError unless some row has a positive weight.
void require_some_weight(Index rows_of_positive_weight);

// Whether a value of a type of this epsilon is a whole number small enough to be exact in it.
inline bool is_exact_whole(double value, double epsilon) {
  return std::abs(value) * epsilon <= 2 && std::abs(value) <= 0x1p53 &&
         value == real(static_cast<Index>(value));
}
// For each column of X: its stored epsilon, or 0 if it holds only exact whole numbers.
std::vector<double> column_rounding(const Dataset& data, Job& job);

}  // namespace linregc
