// Reads the rows' coordinates and residuals, one cluster after another.
#pragma once

#include "equations/coordinates.hpp"
#include "inference/meat.hpp"

namespace linregc {

// Three numbers for each row: its leverage, its weight in the coordinates' units, and its weighted
// squared residual.
Scores row_measures(const RowCoordinates& rows);

// The weighted products of [q, residual] over all the rows.
SymmetricMatrix products_of_rows(const RowCoordinates& rows, Job& job);

// The rows of some clusters, one cluster after another.
class RowsByCluster {
 public:
  RowsByCluster(const Dataset& all, const Levels& clusters, const std::vector<Index>& chosen,
                Job& job);

  [[nodiscard]] const Dataset& data() const { return rows_->data; }

  std::vector<Index> first{0};  // the place of each chosen cluster's first row, and then the end
  std::vector<Index> numbers;   // of the rows, in `all`

 private:
  std::unique_ptr<ChosenRows> rows_;
};

// Holds a stretch of one cluster's rows, each times the root of its weight. Q is their coordinates.
class ClusterRows {
 public:
  // The coordinates are those of sorted.data().
  ClusterRows(const RowCoordinates& coordinates, const RowsByCluster& sorted);

  // Holds the first rows of the cluster at this place among the chosen ones.
  void start(Index place);
  void restart() { hold(first_); }
  // Holds its next rows, or returns false.
  bool read_more();
  [[nodiscard]] bool are_all_held() const { return count_ == end_ - first_; }

  [[nodiscard]] Index size() const { return values_.rows() - 1; }
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] const Index* numbers() const { return &sorted_.numbers[row_]; }
  [[nodiscard]] const double* residuals() const { return column(size()); }
  [[nodiscard]] const OwnValue* own() const {
    return &own_[row_ - first_read_];
  }  // with a large factor
  [[nodiscard]] MatrixView with_residuals() const {
    return {column(0), count_, size() + 1, 1, values_.cols()};
  }
  [[nodiscard]] MatrixView transposed() const {
    return {column(0), size(), count_, values_.cols(), 1};
  }

  // The sum of the rows' leverages; Q v; and Q^T u.
  [[nodiscard]] double leverage() const;
  [[nodiscard]] std::vector<double> times(const std::vector<double>& v) const;
  [[nodiscard]] std::vector<double> transposed_times(const double* u) const;

 private:
  void hold(Index row);
  [[nodiscard]] const double* column(Index k) const { return values_[k] + (row_ - first_read_); }

  const RowsByCluster& sorted_;
  RowCoordinates::Reader reader_;
  // Small clusters are read many at a time. It has a row for each coordinate, and the residuals.
  Matrix<double> values_;
  std::vector<OwnValue> own_;
  Index first_read_ = 0;
  Index end_read_ = 0;
  // What is held, and where its cluster starts and ends.
  Index row_ = 0;
  Index count_ = 0;
  Index first_ = 0;
  Index end_ = 0;
};

}  // namespace linregc
