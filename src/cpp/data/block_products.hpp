// [1, X] times a few rows of coefficients, and its transpose times a few columns, in float64. Both
// are taken on one block of rows while it is in the cache, so that a gradient reads X once.
#pragma once

#include "data/scaling.hpp"
#include "kernels/matrix_products.hpp"
#include "linalg/panel.hpp"

namespace linregc {

// What all the threads share. Coefficients and sums are for [1, X] in the scaling's units, with one
// row after another.
class BlockProducts {
 public:
  BlockProducts(const Design& X, const Scaling& scaling);
  BlockProducts(const BlockProducts&) = delete;
  BlockProducts& operator=(const BlockProducts&) = delete;
  ~BlockProducts() = default;

  // Rows of coefficients or of sums, laid out as the kernels want them.
  struct Operand {
    Index rows = 0;
    Matrix<double> dense;   // a row for each: the intercept's, then the dense columns'
    Matrix<double> sparse;  // a row for each column of X
  };
  [[nodiscard]] Operand zeros(Index rows) const;
  [[nodiscard]] Operand coefficients(const double* coef, Index rows) const;
  // Adds to `out` the sum of these parts, which hold products or else squares.
  void add_up(std::vector<Operand>& parts, bool are_squares, double* out) const;

  // How many rows to read at once.
  [[nodiscard]] Index block_rows(Index operand_rows) const;

  class Reader {
   public:
    explicit Reader(const BlockProducts& shared) : shared_(shared) {}

    // A row of weight 0 counts as zeros, whatever it holds. `weights` is null if there is none.
    void read(Index row, Index count, const double* weights);
    // Writes a column of `out` for each row of the coefficients.
    void multiply(const Operand& coef, const Panel& out);
    // For a column of `in` for each row of the sums. They must be 0 past the block's last row.
    void add_transposed(const Panel& in, Operand& sums);
    // The same with the squares of the entries.
    void add_transposed_squares(const Panel& in, Operand& sums);

   private:
    void add_sparse(const kernels::SparseBlock& block, const Panel& in, Operand& sums);
    kernels::Vectors standardised_rows(bool squared, std::vector<double>& values) const;
    kernels::SparseBlock scaled_entries(bool squared, std::vector<double>& values) const;

    const BlockProducts& shared_;
    Index row_ = 0;
    Index count_ = 0;
    bool has_zero_weight_ = false;
    std::array<double, kernels::kBlockRows> is_used_{};
    kernels::Vectors dense_{};
    bool is_by_rows_ = false;
    kernels::Vectors stored_rows_{};
    std::vector<double> standard_;
    Panel packed_;
    Panel squares_;
    SparseBuffer buffer_;
    kernels::SparseBlock stored_{};
    kernels::SparseBlock sparse_{};
    std::vector<double> scaled_;
    std::vector<double> squared_;
    std::vector<double> by_rows_;
  };

 private:
  [[nodiscard]] Index column_of(Index dense_column) const {
    return is_sparse_ ? dense_columns_[dense_column] : dense_column;
  }

  const Design& X_;
  bool is_sparse_;
  std::vector<double> scale_;  // of each column of X
  // The dense columns: all of them, or else those that are stored dense or have a shift.
  std::vector<Index> dense_columns_;
  Design dense_;
  std::vector<double> dense_scale_;
  std::vector<double> dense_shift_;
  // Entries are used as they are stored, and the coefficients take the scale instead.
  bool is_unscaled_ = true;
  bool is_sparse_unscaled_ = true;
  std::vector<double> ones_;
  const MatrixView* in_place_ = nullptr;  // if the kernels can read the dense columns as they lie
};

}  // namespace linregc
