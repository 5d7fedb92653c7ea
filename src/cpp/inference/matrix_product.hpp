// The product of two matrices in float64, on several threads.
#pragma once

#include <functional>

#include "linalg/matrix.hpp"
#include "runtime/job.hpp"

namespace linregc {

// Writes a row of a matrix, as one number for each row of the matrix that it multiplies.
using WriteLeftRow = std::function<void(Index row, double* out)>;

// Adds the product to `rows` rows of right.cols() numbers at `out`. It passes over the zeros of a
// left side that is a lower triangle, and of a right side that is an upper one.
void add_matrix_product(Index rows, const WriteLeftRow& write_left_row, const Matrix<double>& right,
                        double* out, Job& job);

}  // namespace linregc
