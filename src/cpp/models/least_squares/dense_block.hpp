// The dense columns of sparse X, as a block of the preconditioner of conjugate gradients. The
// Cholesky factor of their cross products makes them orthonormal, however near to dependent they
// are.
#pragma once

#include <optional>

#include "equations/normal_equations.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {

// Coefficients and gradients are in the units of `scaling`, and have an entry for each column of X.
// Those outside the block are left as they are.
class DenseBlock {
 public:
  DenseBlock() = default;
  // `allowed` marks the columns that it may take.
  DenseBlock(const Dataset& data, const std::vector<bool>& allowed, const Scaling& scaling,
             const LeastSquaresOptions& options, Job& job);

  // With L L^T for the block's mean products: coef = L^-T solved, and solved = L^-1 gradient.
  void write_coef(const double* solved, DD* coef) const;
  void write_solved(const DD* gradient, double* solved) const;

  // In the order of the factor. A column that depends on these is left outside the block.
  std::vector<Index> columns;
  // Of those columns, as exact as the factor, which would magnify the error of rougher ones.
  std::vector<DD> means;
  // Those that are constant but for rounding. They are not in the block either.
  std::vector<Index> constants;
  Cholesky::Spectrum spectrum;
  Precision precision = Precision::float64;  // of the factor

 private:
  void take(NormalEquations equations, const std::vector<Index>& dense, const Scaling& scaling,
            Job& job);

  std::optional<Cholesky> factor_;
  std::vector<double> scale_;  // from the factor's units, for each of its columns; 0 for a constant
  std::vector<Index> basis_;   // each one's place in X
};

}  // namespace linregc
