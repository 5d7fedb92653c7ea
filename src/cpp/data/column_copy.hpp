// A copy of some columns of X, for a solver that reads them many times. Sparse X stays sparse.
#pragma once

#include "data/design.hpp"
#include "linregc/table.hpp"
#include "runtime/job.hpp"

namespace linregc {

class ColumnCopy {
 public:
  ColumnCopy(const Design& X, const std::vector<Index>& columns, Job& job);

  [[nodiscard]] Design design() const { return view_; }

 private:
  void copy_dense(const Design& X, const std::vector<Index>& columns, Job& job);
  void copy_entries(const Design& X, const std::vector<Index>& columns, Job& job);

  std::vector<double> values_;
  std::vector<Index> starts_;
  std::vector<std::int32_t> indices_;
  Table table_;
  MatrixView view_;
};

}  // namespace linregc
