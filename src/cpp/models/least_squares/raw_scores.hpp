// Meats from the rows as they stand, in float64. A row's score is its weighted residual times
// [1, x], and only their sums are mapped to the coordinates q. That saves a product with the bread
// for each row, but magnifies the sums' rounding, so each meat comes with a bound on that.
#pragma once

#include <optional>

#include "equations/coordinates.hpp"
#include "inference/meat.hpp"

namespace linregc {

class RawScores {
 public:
  // `at_centre` is coordinates_at_centre(), and `variance` is that of the noise.
  RawScores(const NormalEquations& equations, const ColumnFit& regression, const Dataset& all,
            const CoordinateMap& bread, const std::vector<DD>& at_centre, double variance);

  // Each is empty if float64 is not enough. The first is too if a row may have a leverage near 1.
  std::optional<Meat> independent_meat(double correction, Job& job) const;
  std::optional<Meat> clustered_meat(double correction, Job& job) const;

  // As in RowCoordinates.
  [[nodiscard]] std::vector<DD> coordinates_of(const std::vector<DD>& products) const;
  [[nodiscard]] const Scaling& scaling() const { return scaling_; }

 private:
  struct RowsWithoutResiduals;
  class Weigher;

  void set_map(const CoordinateMap& bread, const std::vector<DD>& at_centre);
  void set_residual(const ColumnFit& regression);
  [[nodiscard]] Index size() const { return map_.cols(); }
  // The sum, over the columns [1, X], of squares(column) times the column's squares in the map.
  template <class Squares>
  [[nodiscard]] double mapped(const Squares& squares) const;
  [[nodiscard]] double squares_about(Index col, double shift) const;
  [[nodiscard]] bool is_small(double least_deviation) const;

  void write_residuals(Index row, Index count, double* out) const;
  [[nodiscard]] Meat transformed(const CrossProducts& products, Job& job) const;
  [[nodiscard]] Matrix<double> sums_by_cluster(Job& job) const;

  const NormalEquations& equations_;
  const Grouping* grouping_;
  const Dataset data_;  // with that target alone
  Scaling scaling_;
  double variance_;
  // What each of the basis columns of [1, X] adds to each coordinate. They are the constant, the
  // dense factor's, which make an upper triangle, and then any levels.
  std::vector<Index> columns_;
  std::vector<Index> row_in_map_;  // for each of [1, X], or -1
  Matrix<double> map_;
  double magnification_ = 0;  // of a relative error in each column
  // The fitted value in the scaling's units, from X in the caller's.
  std::vector<double> coef_;
  double intercept_ = 0;
  double residual_error_ = 0;  // the norm of all the rows'
};

}  // namespace linregc
