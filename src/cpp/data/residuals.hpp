// The exact residual pass: in double-double, straight from the rows. linear_predictor.hpp is the
// float64 one.
#pragma once

#include "data/split_reader.hpp"

namespace linregc {

// One part's sums of a residual times [1, X], for the d columns of X in the panel and the sparse
// ones.
class ResidualSums {
 public:
  ResidualSums(Index d, Index sparse_columns)
      : sparse(sparse_columns), d_(d), exact_(d + 2), quick_(2 * round_up(d + 1, 4)) {}

  void add_careful(const kernels::Block& block, kernels::Columns residual,
                   kernels::Columns weighted) {
    const auto add_dots = kernels::active<kernels::PanelKernels>().add_exact_dots;
    add_dots(block.right, block.count, d_ + 1, weighted, exact_.data());
    add_dots(residual, block.count, 1, weighted, &exact_[d_ + 1]);
  }

  void add_quick(const kernels::Block& block, kernels::Columns residual,
                 kernels::Columns weighted) {
    const double squares = dot(residual.hi, weighted.hi, block.count);
    exact_[d_ + 1] += DD{squares};
    const Index stride = length(quick_) / 2;
    kernels::active<kernels::ProductKernels>().add_exact_row(
        block, weighted, std::sqrt(block.growth * squares),
        {0, d_ + 1, stride, quick_.data(), &quick_[stride]});
  }

  // The squares go to total[last].
  void add_to(const Split& split, DD* total, Index last) const {
    for (Index j = 0; j <= d_; ++j) {
      total[split.place_of(j)] += exact_[j];
      total[split.place_of(j)] += DD{quick_[j], quick_[(length(quick_) / 2) + j]};
    }
    for (Index k = 0; k < length(sparse); ++k) total[1 + split.sparse_columns[k]] += sparse[k];
    total[last] += exact_[d_ + 1];
  }

  std::vector<DD> sparse;

 private:
  Index d_;
  std::vector<DD> exact_;
  std::vector<double> quick_;
};

// Each row of `combinations` defines a residual r, as coefficients of the columns [1, X, y] in
// `scaling`. The same row of the result holds the weighted sums of r * [1, X], then that of r^2.
// A float64 factor cannot use the last few of their 32 digits, and for it they are summed faster.
// With `skipped`, each residual leaves out that one row, and the sums go on to r * y before r^2.
Matrix<DD> residual_products(const Dataset& data, const Scaling& scaling,
                             const Matrix<DD>& combinations, Precision factored_in, Job& job,
                             const Index* skipped = nullptr);

}  // namespace linregc
