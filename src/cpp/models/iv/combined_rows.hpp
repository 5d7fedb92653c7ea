// The values, row by row, of some combinations of the stages' columns.
#pragma once

#include <optional>

#include "data/split_reader.hpp"

namespace linregc {

// Each row comes times a root of its weight, as a BlockReader gives it.
class CombinedRows {
 public:
  // Each of `coef` is for [1, columns] in those units.
  CombinedRows(const Dataset& rows, Scaling units, std::vector<std::vector<DD>> coef,
               Precision precision);

  [[nodiscard]] Index count() const { return length(coef_); }
  [[nodiscard]] double cycles() const { return data.X.entries() * real(2 + count()); }

  class Reader {
   public:
    explicit Reader(const CombinedRows& rows);

    void read(Index row, Index count);
    // These are for the block that was last read. In float64 the last two are null.
    [[nodiscard]] double* high(Index k) const { return high_[k]; }
    [[nodiscard]] const double* low(Index k) const { return exact_ ? low_[k] : nullptr; }
    [[nodiscard]] const double* weight_rest() const {
      return exact_ ? exact_->panel.weight_rest() : nullptr;
    }

   private:
    const CombinedRows& rows_;
    std::optional<SplitReader> exact_;
    std::optional<BlockReader> rounded_;
    Panel high_;
    Panel low_;
  };

  const Dataset data;
  const Scaling scaling;

 private:
  std::vector<std::vector<DD>> coef_;
  Matrix<double> rounded_;  // the same, if float64 will do
  Split split_;
};

}  // namespace linregc
