#include "models/least_squares/robust_f.hpp"

#include "inference/meat.hpp"

namespace linregc {

double robust_chi_squared(const NormalEquations& equations, Index column,
                          const SymmetricMatrix& meat, Job& job) {
  const bool has_constant = equations.spans_constant();
  const Moments& moments = equations.moments;
  const Factorisation& factor = equations.factor;
  const Index rank = factor.rank();
  SymmetricMatrix of_features(rank);
  for (Index k = 0; k < rank; ++k) std::copy_n(meat[k + 1] + 1, k + 1, of_features[k]);
  const Cholesky root(of_features, RankTest::of(of_features, kFloat64RankOnlyTolerance),
                      Precision::float64, job);
  if (root.rank() < rank) return kNaN;
  const auto whitened = [&](const auto& product_with) {
    std::vector<DD> coordinates(rank);
    for (Index k = 0; k < rank; ++k) coordinates[k] = product_with(factor.basis[k]);
    factor.forward(coordinates.data());
    std::vector<DD> white(rank);
    for (Index k = 0; k < rank; ++k) white[k] = coordinates[root.basis[k]];
    root.forward(white.data());
    return white;
  };
  std::vector<DD> z = whitened([&](Index j) { return moments.product(column, j, has_constant); });
  if (has_constant && !equations.fit_intercept) {
    const std::vector<DD> constant = whitened([&](Index j) { return moments.mean(j); });
    add_multiple(-(dot(z, constant) / dot(constant, constant)), constant.data(), rank, z.data());
  }
  return dot(z, z).hi;
}

// The levels' block of the meat is diagonal, so it is eliminated as it is in the equations.
double robust_chi_squared(const NormalEquations& equations, Index column, const Scaling& scaling,
                          const CoordinatesOf& coordinates_of, SymmetricMatrix meat,
                          const OwnProducts& own, Job& job) {
  const Moments& moments = equations.moments;
  const EliminatedLevels& levels = *equations.factor.levels;
  const Index size = meat.rows();
  const double no_variance =
      square(kRankTolerance) * *std::max_element(own.squares.begin(), own.squares.end());
  Matrix<double> cross(length(own.squares), size);  // over the root of each level's variance
  for (const Index level : levels.taken) {
    if (!(own.squares[level] > no_variance)) return kNaN;
    add_multiple(1 / std::sqrt(own.squares[level]), own.cross[level], size, cross[level]);
  }
  add_multiple(
      -1, column_products(MatrixView(cross[0], cross.rows(), size), Precision::float64, job), meat);
  const Cholesky root(meat, RankTest::of(meat, kFloat64RankOnlyTolerance), Precision::float64, job);
  if (root.rank() < size - (equations.fit_intercept ? 0 : 1)) return kNaN;

  // `products` are those of a vector with the constant and with each feature less its shift.
  const auto whitened = [&](const std::vector<DD>& products) {
    std::vector<DD> shared = coordinates_of(products);
    std::vector<DD> white(root.rank());
    for (const Index level : levels.taken) {
      const DD value =
          products[1 + moments.levels.range.first + level] * levels.reciprocal_root[level];
      for (Index k = 0; k < size; ++k)
        shared[k] -= value * DD{own.cross[level][k] / own.squares[level]};
      white.push_back(value / DD{std::sqrt(own.squares[level])});
    }
    for (Index k = 0; k < root.rank(); ++k) white[k] = shared[root.basis[k]];
    root.forward(white.data());
    return white;
  };
  const bool has_constant = equations.spans_constant();
  std::vector<DD> of_target{has_constant ? DD{} : moments.weight * moments.mean(column)};
  std::vector<DD> of_constant{moments.weight};
  for (Index j = 0; j < moments.features; ++j) {
    const DD shift{scaling.shift[j]};
    of_target.push_back(moments.product(column, j, has_constant) - (of_target[0] * shift));
    of_constant.push_back(moments.weight * (moments.mean(j) - shift));
  }
  std::vector<DD> z = whitened(of_target);
  if (has_constant) {
    const std::vector<DD> constant = whitened(of_constant);
    add_multiple(-(dot(z, constant) / dot(constant, constant)), constant.data(), length(z),
                 z.data());
  }
  return dot(z, z).hi;
}

}  // namespace linregc
