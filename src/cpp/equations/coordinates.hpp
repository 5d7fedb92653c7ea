// The Cholesky factor gives a map q from a row [1, x] to rank + 1 coordinates in which the data's
// columns are orthonormal. The classical variance of a fitted mean is sigma^2 |q(x)|^2, and a row's
// leverage is its weight times |q(x)|^2.
//
// Beside a large factor, "q" is only the shared coordinates: see own_coordinates.hpp.
#pragma once

#include "data/split_reader.hpp"
#include "equations/normal_equations.hpp"
#include "equations/own_coordinates.hpp"
#include "kernels/predict.hpp"
#include "moments/cross_products.hpp"

namespace linregc {

// A leverage is taken as 1 if sqrt(1 - h) is within so many times the equations' error.
constexpr double kErrorsInLeverageOne = 100;

// Whether a row with this leverage in its level's coordinate has the level to itself.
inline bool is_whole_level(double own_leverage) {
  constexpr double kRoundings = 16;  // the level's other rows count for less than so many
  return 1 - own_leverage <= kRoundings * kEpsilon;
}

// q at the centre that a fit reports, and at x = 0.
std::vector<DD> coordinates_at_centre(const NormalEquations& equations);
std::vector<DD> coordinates_at_origin(const NormalEquations& equations);

// How much each feature adds to each coordinate, in float64.
class CoordinateMap {
 public:
  CoordinateMap(const NormalEquations& equations, Job& job);

  // A number for every feature: in the shared coordinate k, and in its own. The second is empty
  // without a large factor.
  void write_row(Index k, double* out) const;
  [[nodiscard]] std::vector<double> own() const;

 private:
  const NormalEquations& equations_;
  Matrix<double> at_levels_;
};

// The coordinates and one target's residuals, for the rows that the equations came from.
class RowCoordinates {
 public:
  RowCoordinates(const NormalEquations& equations, const ColumnFit& regression, const Dataset& all);

  // All that a part of the rows needs to find its own. There must be no large factor.
  struct Recipe {
    Recipe(const NormalEquations& equations, const ColumnFit& regression);
    explicit Recipe(const std::vector<double>& numbers);
    [[nodiscard]] std::vector<double> serialised() const;

    Index target = 0;
    bool suits_float64 = false;
    Scaling scaling;
    Matrix<DD> combinations;
  };
  // These have no equations, and so neither high_rows() nor squares_without().
  RowCoordinates(const Recipe& recipe, const Dataset& part);

  [[nodiscard]] Index size() const { return combinations_.rows() - 1; }
  [[nodiscard]] double cycles() const { return data.X.entries() * real(size() + 8) / 2; }

  // Gives blocks of them. Each row's values come times a root of its weight, and remaining_weight()
  // is the weight over the square of that.
  class Reader {
   public:
    explicit Reader(const RowCoordinates& rows) : rows_(rows), reader_(rows.split_) {}

    void read(Index row, Index count) {
      block_ = &reader_.read(row, count);
      group_ = -1;
    }
    // Each of these lasts until the next call of the same.
    const double* residuals() { return combination(rows_.size(), 0); }
    const double* coordinate(Index k);  // quickest in ascending order
    const double* leverages(Index count);
    [[nodiscard]] OwnValue own(Index i) const;
    [[nodiscard]] bool has_level_to_itself(Index i) const;
    [[nodiscard]] double remaining_weight(Index i) const {
      return reader_.panel.weight_rest() == nullptr ? 1 : reader_.panel.weight_rest()[i];
    }

   private:
    const double* combination(Index k, Index column) {
      reader_.combine(rows_.combinations_[k], {work_[column], work_[2]});
      return work_[column];
    }

    const RowCoordinates& rows_;
    SplitReader reader_;
    const kernels::Block* block_ = nullptr;
    Panel work_{4, 0};
    // In float64, a few coordinates are computed at once.
    Index group_ = -1;
    Panel of_group_{kernels::kProductRows, 0};
  };

  // From products with [1, X] in `scaling`: a vector's products with the coordinates, and theirs
  // with each other. `own` gets those of any levels.
  [[nodiscard]] std::vector<DD> coordinates_of(const std::vector<DD>& products) const;
  [[nodiscard]] SymmetricMatrix transformed(const CrossProducts& products, OwnProducts& own,
                                            Job& job) const;

  // A row of leverage h near 1, whose 1 - h and residual would otherwise be all cancellation.
  struct HighRow {
    Index row;
    std::vector<DD> q;
    OwnValue own;
    DD squares{};                  // of all its coordinates, which is p[i]
    std::vector<DD> projection;    // p[j], as a combination of [1, X, y]
    std::vector<DD> influence;     // on the coefficients of the basis
    double one_less_leverage = 0;  // or 0, if the row has a parameter to itself
    double weighted_residual = 0;
    double weight = 0;  // in `scaling`
  };
  [[nodiscard]] std::vector<HighRow> high_rows(const std::vector<Index>& rows, Job& job) const;
  // From that row alone, in double-double, with neither its projection nor its influence. Its 1 - h
  // is as it comes out, which is right to the equations' error.
  [[nodiscard]] HighRow high_row_alone(Index row) const;

  // The residual sum of squares of the fit without that row, from the other rows alone.
  [[nodiscard]] double squares_without(const HighRow& row, Job& job) const;

  const Dataset data;  // with that target alone
  const Scaling scaling;

 private:
  void add_levels();
  void round_combinations();
  [[nodiscard]] HighRow projected(Index row) const;

  const NormalEquations* equations_ = nullptr;
  Split split_;
  Matrix<DD> combinations_;  // of [1, X, y]: each coordinate, and then the residual
  // The coordinates' combinations in float64, if that is enough for them. For each group of them,
  // `depth_` has the columns past which they are zero.
  Matrix<double> rounded_;
  std::vector<Index> depth_;
};

}  // namespace linregc
