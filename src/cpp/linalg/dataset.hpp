// The rows of a regression, and the frame in which they are summed.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "linalg/matrix.hpp"
#include "runtime/job.hpp"

namespace linregc {

MatrixView rows_of(MatrixView view, Index first, Index count);
MatrixView columns_of(MatrixView view, Index first, Index count);

// Its columns are those of X and then those of y. Rows of weight 0 do not exist.
struct Dataset {
  // Checks the shapes. Values are checked by whatever first reads them.
  Dataset(const MatrixView& features, const MatrixView& targets, const MatrixView& sample_weight);

  // The same columns, for `count` rows from row `first` on.
  [[nodiscard]] Dataset slice(Index first, Index count) const;

  [[nodiscard]] Index rows() const { return X.rows; }
  [[nodiscard]] Index columns() const { return X.cols + y.cols; }
  [[nodiscard]] bool weighted() const { return weights.given(); }
  [[nodiscard]] double weight(Index row) const { return weighted() ? weights(row) : 1.0; }
  double operator()(Index row, Index col) const {
    return col < X.cols ? X(row, col) : y(row, col - X.cols);
  }

  MatrixView X;
  MatrixView y;
  MatrixView weights;
};

// The rows row_at(0) to row_at(count - 1), less any that are negative.
struct RowList {
  Index count;
  std::function<Index(Index)> row_at;
};

// A float64 copy of some rows, which remembers how they were rounded.
class CopiedRows {
 public:
  CopiedRows(const Dataset& from, const RowList& list);
  [[nodiscard]] Dataset data() const;

 private:
  const Dataset& from_;
  Index rows_ = 0;
  Matrix<double> values_;
  std::vector<double> epsilon_;
};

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
// Throws InputError unless some row has a positive weight.
void require_some_weight(Index rows_of_positive_weight);

// The machine epsilon of the type that a column of X was stored in.
double stored_epsilon(const MatrixView& X, Index col);
// Whether a value of a type of this epsilon is a whole number small enough to be exact in it.
inline bool is_exact_whole(double value, double epsilon) {
  return std::abs(value) * epsilon <= 2 && std::abs(value) <= 0x1p53 &&
         value == real(static_cast<Index>(value));
}
// For each column of X: its stored epsilon, or 0 if it holds only exact whole numbers.
std::vector<double> column_rounding(const Dataset& data, Job& job);

// Column j is summed as x * 2^-exponent[j] - shift[j], and a weight as w * 2^-weight_exponent. This
// keeps squares in range, and keeps a large mean from cancelling the digits of the variance.
struct Frame {
  std::vector<int> exponent;
  std::vector<double> shift;
  int weight_exponent = 0;  // even
};

enum class Precision : std::uint8_t { float64, double_double };

// A shift close enough to `mean` for a column of this standard deviation.
double choose_shift(double mean, double deviation, Precision precision);

// A frame from a few dozen rows, whose fitness the sums will show; or a sure one, from all rows.
Frame guess_frame(const Dataset& data, Precision precision, Job& job);
Frame survey_frame(const Dataset& data, Precision precision, Job& job);

}  // namespace linregc
