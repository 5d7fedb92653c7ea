// Least squares without one cluster at a time: the jackknife, and what rests on a single cluster.
//
// In the coordinates q of equations/coordinates.hpp, all the rows' products are the identity. With
// H for those of one cluster and s for the sum of its scores, leaving it out moves the fit by (I -
// H)^-1 s. Where I - H is singular, the other clusters say nothing of some direction. The residuals
// are then 0 along it, and so is a clustered variance, whatever the noise.
#pragma once

#include "equations/normal_equations.hpp"
#include "inference/elsewhere.hpp"

namespace linregc {

// Beside absorbed effects, a single row is searched only if it has at least this leverage.
constexpr double kSuspiciousLeverage = 0.05;
// A single row that is lost has a residual of 0, which tells more than its share does. It is
// searched if its squared residual is below this share of the mean square.
constexpr double kSuspiciousResidual = 1e-8;

// The directions, in those coordinates, that cannot be estimated once some one cluster is left out.
struct LostDirections {
  // The features whose coefficients they move, ascending, and whether they move the intercept.
  [[nodiscard]] std::vector<Index> columns(const NormalEquations& equations, Job& job) const;
  [[nodiscard]] bool involve_intercept(const NormalEquations& equations) const;
  // Whether the equations had the digits for the search, or for the jackknife.
  [[nodiscard]] bool is_accurate(const NormalEquations& equations) const;
  // Adds this variance along each direction.
  void add_to(Meat& meat, double variance) const;
  void merge(LostDirections more);

  struct Direction {
    std::vector<double> shared;
    std::vector<OwnValue> own;
  };
  std::vector<Direction> directions;  // of length 1
  std::vector<Index> levels;          // of a large factor, whose own coordinates are lost
  std::vector<Index> clusters;        // that they belong to, each in its column of clusters
  double smallest_share = 1;  // that the other clusters have of any direction that is not lost
};

// The meat has `rank` coordinates in use, and would be about `variance` times the identity for
// independent rows.
bool is_nearly_singular(const SymmetricMatrix& meat, double variance, Index rank, Job& job);
// Whether its variance is below `least` in some direction.
bool has_variance_below(const SymmetricMatrix& meat, double least, Index rank, Job& job);
// A quick test by the first of those, which is false only if there are none.
bool may_have_lost_directions(const Meat& meat, Index rank, double variance,
                              const Grouping& grouping, Job& job);

// Over the clusters of the data's grouping. If it has none, its cells or else the rows serve.
// A regression, if there is one, makes the search quicker.
LostDirections find_lost_directions(const NormalEquations& equations, const ColumnFit* regression,
                                    const Dataset& data, Job& job);
// The same for rows that are elsewhere, and a part's answers to its two questions.
LostDirections find_lost_directions(const NormalEquations& equations, const RowsElsewhere& rows,
                                    Job& job);
Answer answer_leverages(const RowsOfPart& part, const Question& question, Job& job);
Answer answer_cluster_products(const RowsOfPart& part, const Question& question, Job& job);

// (G - 1) / G times the sum of the products of the clusters' moves.
Meat jackknife_meat(const NormalEquations& equations, const ColumnFit& regression,
                    const Dataset& data, LostDirections& lost, Job& job);

}  // namespace linregc
