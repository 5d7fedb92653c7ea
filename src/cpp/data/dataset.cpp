#include "data/dataset.hpp"

#include <atomic>

#include "data/checks.hpp"

namespace linregc {
Dataset::Dataset(const Design& features, const Design& targets, const Design& sample_weight)
    : X(features), y(targets), weights(sample_weight) {
  require_readable("X", X);
  require_same_rows("y", y, X);
  if (weighted()) require_vector("sample_weight", weights, X);
}

Dataset Dataset::slice(Index first, Index count, Index step) const {
  return {X.row_range(first, count, step), y.row_range(first, count, step),
          weights.row_range(first, count, step)};
}

CopiedRows::CopiedRows(const Dataset& from, const RowList& list)
    : from_(from), values_(list.count, from.columns() + 1) {
  const Index p = from.columns();
  for (const Design* view : {&from.X, &from.y}) {
    for (Index j = 0; j < view->cols(); ++j) epsilon_.push_back(view->epsilon(j));
  }
  epsilon_.push_back(0);
  for (Index i = 0; i < list.count; ++i) {
    const Index row = list.row_at(i);
    if (row < 0) continue;
    for (Index j = 0; j < p; ++j) values_[rows_][j] = from(row, j);
    values_[rows_++][p] = from.weight(row);
  }
}

Dataset CopiedRows::data() const {
  MatrixView view(values_[0], rows_, values_.cols());
  view.epsilon = epsilon_.data();
  const Design all(view);
  return {all.column_range(0, from_.X.cols()), all.column_range(from_.X.cols(), from_.y.cols()),
          from_.weighted() ? all.column_range(from_.columns(), 1) : Design()};
}

void require_usable_values(const Dataset& data, Job& job, bool skip_nan) {
  const auto has_nan = [&](Index row) {
    bool found = std::isnan(data.weight(row));
    for (Index j = 0; j < data.columns(); ++j) found = found || std::isnan(data(row, j));
    return found;
  };
  for (Index row = 0; row < data.rows(); ++row) {
    if (row % 1024 == 1023) job.checkpoint();
    if ((skip_nan && has_nan(row)) || checked_weight(data.weights, row) == 0) continue;
    require_finite_row("X", data.X, row);
    require_finite_row("y", data.y, row);
  }
}

void require_some_weight(Index rows_of_positive_weight) {
  if (rows_of_positive_weight == 0) {
    throw InputError("sample_weight is zero for every row; at least one weight must be positive");
  }
}

std::vector<double> column_rounding(const Dataset& data, Job& job) {
  const Design& X = data.X;
  std::vector<std::atomic<bool>> rounded(X.cols());
  // Returns whether any column may still be whole. Most data has none after its first rows.
  const auto scan = [&](Index block) {
    const Index end = std::min(X.rows(), (block + 1) * kernels::kBlockRows);
    bool undecided = false;
    for (Index j = 0; j < X.cols(); ++j) {
      if (rounded[j]) continue;
      const double epsilon = X.epsilon(j);
      Index row = block * kernels::kBlockRows;
      while (row < end && (is_exact_whole(X(row, j), epsilon) || data.weight(row) == 0)) ++row;
      if (row < end) rounded[j] = true;
      undecided = undecided || row == end;
    }
    return undecided;
  };
  const Index blocks = divide_up(X.rows(), kernels::kBlockRows);
  if (scan(0)) {
    job.parallel_for(divide_up(blocks, 16), 2 * real(X.rows()) * real(X.cols()), [&](Index task) {
      for (Index block = 16 * task; block < std::min(blocks, 16 * (task + 1)); ++block) scan(block);
      job.checkpoint();
    });
  }
  std::vector<double> epsilon(X.cols());
  for (Index j = 0; j < X.cols(); ++j) epsilon[j] = rounded[j] ? X.epsilon(j) : 0;
  return epsilon;
}

}  // namespace linregc
