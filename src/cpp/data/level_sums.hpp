// Sums by level, on several threads.
#pragma once

#include "data/level_parts.hpp"
#include "data/levels.hpp"
#include "data/scaling.hpp"
#include "kernels/level_rows.hpp"

namespace linregc {

inline double* row_in(const kernels::LevelTable& table, Index i) {
  return table.table + ((table.level[i] - table.first_level) * table.width);
}

// One part's sums, for one or more columns of keys, which are the "ways".
struct PartOfSums {
  // For the rows from `row` on.
  [[nodiscard]] kernels::LevelTable table(Index way, Index row) {
    return {level[way] + row, first_level[way], sums.cols(), sums[0]};
  }

  LevelPart rows;
  Index number = 0;                        // of the part
  std::vector<const std::int32_t*> level;  // these two are for each way
  std::vector<Index> first_level;
  Matrix<double> sums;
};

// A row of `width` sums for each level of each way in turn.
class LevelSums {
 public:
  LevelSums(std::vector<const Levels*> ways, Index width, Job& job);

  [[nodiscard]] Index parts() const { return length(parts_); }
  // Calls `add_part` for each part, and gives the total.
  Matrix<double> add_up(double cycles, Job& job,
                        const std::function<void(PartOfSums&)>& add_part) const;

 private:
  [[nodiscard]] PartOfSums zeros(Index part) const;

  std::vector<const Levels*> ways_;
  Index width_;
  Index levels_ = 0;
  std::vector<LevelPart> parts_;
};

// Reads a few rows at a time of the columns [X, y, 1] into a slab, in a scaling.
class SlabOfRows {
 public:
  SlabOfRows(const Dataset& data, const Scaling& scaling);

  // The columns, rounded up to whole groups.
  static Index width_of(const Dataset& data) {
    return round_up(data.columns() + 1, kernels::kGroupColumns);
  }

  // At most kernels::kSlabRows rows.
  double* read(Index row, Index count);
  // Copies out a column of the rows that were last read.
  void write_column(Index col, Index count, double* out) const {
    const double* values = slab_[col / kernels::kGroupColumns] + (col % kernels::kGroupColumns);
    for (Index i = 0; i < count; ++i) out[i] = values[i * kernels::kGroupColumns];
  }

 private:
  const Dataset& data_;
  const std::vector<double>& shift_;
  std::vector<double> scale_;
  Matrix<double> slab_;  // a row for each group
};

}  // namespace linregc
