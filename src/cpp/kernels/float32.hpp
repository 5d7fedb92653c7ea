// Products and Cholesky's steps in float32, for matrices that only precondition.
//
// A band is kBand adjacent columns of a matrix, stored row after row. A block is kBand of its rows.
#pragma once

#include "kernels/dispatch.hpp"
#include "linregc/common.hpp"

namespace linregc::kernels {

constexpr Index kBand = 96;
constexpr Index kBlockEntries = kBand * kBand;

struct Float32Kernels {
  // Rounds `rows` rows into a band. Column j of row i is at
  // from[i * row_step + j / 8 * group_step + j % 8].
  void (*narrow)(const double* from, Index row_step, Index group_step, Index rows, float* band);

  // block[i][j] += column i of `left` . column j of `right`, over `rows` rows, for j < cols at
  // least. If the two are the same band, entries below the diagonal mean nothing.
  void (*add_products)(const float* left, const float* right, Index rows, Index cols, float* block);

  // sums += block
  void (*carry)(const float* block, double* sums);

  // Turns the upper triangle of -A into U, where U^T U = A. False unless A is positive definite.
  bool (*factor)(float* block);
  // Turns -B into U^-T B.
  void (*substitute)(const float* U, float* block);
};

}  // namespace linregc::kernels
