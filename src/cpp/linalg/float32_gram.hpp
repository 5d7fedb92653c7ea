// A Gram matrix from float32 products, which take half the time of float64 ones.
#pragma once

#include <functional>
#include <vector>

#include "kernels/float32.hpp"
#include "linalg/matrix.hpp"
#include "runtime/job.hpp"

namespace linregc {

// An entry's error, relative to its columns' norms multiplied. A sum takes at most 144 roundings in
// float32 before it moves to float64.
constexpr double kFloat32Error = 2e-6;

// An upper triangle is stored as bands, each down to its diagonal block. This is where one starts.
inline Index band_start(Index band) { return band * (band + 1) / 2 * kernels::kBlockEntries; }

class Float32Gram {
 public:
  // Writes `count` rows from `row` on, at most kernels::kBlockRows, of the band that starts at
  // column `col`. Columns past the last must be zeros. Any thread may call it.
  using Pack = std::function<void(Index row, Index count, Index col, float* band)>;

  Float32Gram(Index rows, Index cols, Pack pack);

  // Adds the products of these blocks of kernels::kBlockRows rows, given by their numbers.
  void add(const std::vector<Index>& blocks, Job& job);

  [[nodiscard]] const double* band(Index number) const { return sums_.data() + band_start(number); }
  // For i <= j.
  double operator()(Index i, Index j) const {
    return band(j / kernels::kBand)[(i * kernels::kBand) + (j % kernels::kBand)];
  }
  [[nodiscard]] std::vector<double> times(const std::vector<double>& v) const;

 private:
  [[nodiscard]] float* packed(Index band) const;
  void pack_blocks(const Index* blocks, Index count, Job& job);
  void add_packed(Index rows, Job& job);

  Index rows_;
  Index cols_;
  Index bands_;
  Index depth_;  // the rows that are packed at once
  Pack pack_;
  LargeBuffer packed_;
  Zeros<double> sums_;
};

}  // namespace linregc
