#include "data/column_copy.hpp"

namespace linregc {

using kernels::kBlockRows;

ColumnCopy::ColumnCopy(const Design& X, const std::vector<Index>& columns, Job& job)
    : table_(X.rows()) {
  if (X.is_sparse()) {
    copy_entries(X, columns, job);
  } else {
    copy_dense(X, columns, job);
  }
}

void ColumnCopy::copy_dense(const Design& X, const std::vector<Index>& columns, Job& job) {
  require_memory(real(X.rows()) * real(length(columns)) * sizeof(double), "the columns in use");
  values_.resize(X.rows() * length(columns));
  job.for_each_row(length(columns), 10 * real(length(values_)), [&](Index k) {
    for (Index row = 0; row < X.rows(); row += kBlockRows)
      X.read_column(row, std::min(kBlockRows, X.rows() - row), columns[k],
                    &values_[(k * X.rows()) + row]);
  });
  view_ = {values_.data(), X.rows(), length(columns), 1, X.rows()};
}

void ColumnCopy::copy_entries(const Design& X, const std::vector<Index>& columns, Job& job) {
  std::vector<std::int32_t> place(X.cols(), -1);
  for (Index k = 0; k < length(columns); ++k) place[columns[k]] = static_cast<std::int32_t>(k);
  SparseBuffer buffer;
  std::vector<std::vector<std::pair<std::int32_t, double>>> rows(kBlockRows);
  starts_.push_back(0);
  for (Index first = 0; first < X.rows(); first += kBlockRows) {
    job.checkpoint();
    const Index count = std::min(kBlockRows, X.rows() - first);
    X.for_each_entry(first, count, buffer, [&](Index i, Index j, double x) {
      if (place[j] >= 0) rows[i].emplace_back(place[j], x);
    });
    for (Index i = 0; i < count; ++i) {
      for (const auto& [index, value] : rows[i]) {
        indices_.push_back(index);
        values_.push_back(value);
      }
      starts_.push_back(length(values_));
      rows[i].clear();
    }
  }
  view_ = table_
              .add(Csr{length(columns),
                       {starts_.data(), length(starts_)},
                       {indices_.data(), length(indices_)},
                       {values_.data(), length(values_)}})
              .view();
}

}  // namespace linregc
