#include "models/quantile/working_rows.hpp"

#include "moments/cross_products.hpp"

namespace linregc {

constexpr Index kColumnsPerCheckpoint = 16;

WorkingRows::WorkingRows(const QuantileProblem& problem, const std::vector<Index>& chosen,
                         double share, Job& job)
    : targets(chosen.size()),
      dense_(problem.width()),
      by_column_(problem.width()),
      by_row_(chosen.size()),
      chosen_(length(chosen)) {
  const ChosenRows rows(problem.data, {chosen_, [&](Index i) { return chosen[i]; }});
  copy_features(problem, rows.data, job);
  for (Index row = 0; row < chosen_; row += kernels::kBlockRows) {
    problem.read_targets(rows.data.y, row, std::min(kernels::kBlockRows, chosen_ - row),
                         &targets[row]);
  }
  for (Index i = 0; i < chosen_; ++i) {
    perturbed_targets.push_back(targets[i] + DD{problem.perturbation(chosen[i], targets[i].hi)});
    cost_above.push_back(problem.score(chosen[i], true));
    cost_below.push_back(-problem.score(chosen[i], false));
  }
  for (Index k = 0; k < problem.width(); ++k) {
    if (problem.penalty[k] == 0) continue;
    // The column's size stands for the 1, so that the residual is in the units of y.
    by_row_.emplace_back();
    add_entry(count(), k, DD{problem.sizes[k]});
    targets.emplace_back();
    perturbed_targets.push_back(DD{problem.perturbation(problem.data.rows() + k, 0)});
    cost_above.push_back(share * problem.penalty[k] / problem.sizes[k]);
    cost_below.push_back(cost_above.back());
  }
}

void WorkingRows::copy_features(const QuantileProblem& problem, const Dataset& rows, Job& job) {
  const double zero = 0;
  const Dataset features(rows.X, Design::constant(&zero, chosen_), {});
  const Split split(features, problem.scaling);
  const double sparse_entries = split.is_sparse ? rows.X.entries() : 0;
  require_memory((real(chosen_) * real(split.panel_columns()) * sizeof(DD)) +
                     (2 * sparse_entries * sizeof(Entry)),
                 "the rows of a quantile regression");
  std::vector<Index> coefficient_of(1 + features.columns(), -1);
  for (Index k = 0; k < problem.width(); ++k) coefficient_of[problem.columns[k]] = k;
  std::vector<Index> in_panel;
  for (Index col = 0; col < split.panel_columns(); ++col) {
    const Index k = coefficient_of[split.place_of(col)];
    if (k < 0) continue;
    in_panel.push_back(col);
    dense_columns_.push_back(k);
    dense_[k].resize(chosen_);
  }

  SplitReader reader(split);
  const auto copy_sparse_row = [&](Index row, Index i) {
    for (Index at = reader.sparse.starts[i]; at < reader.sparse.starts[i + 1]; ++at) {
      const Index k = coefficient_of[1 + split.sparse_columns[reader.sparse.columns[at]]];
      if (k >= 0) add_entry(row, k, DD{reader.sparse.values[at]});
    }
  };
  RowParts(chosen_, 1).for_each_block(0, job, [&](Index row, Index size) {
    const kernels::Columns panel = reader.read(row, size).right;
    for (Index j = 0; j < length(in_panel); ++j) {
      const Index first = in_panel[j] * kernels::kColumnStride;
      DD* out = &dense_[dense_columns_[j]][row];
      for (Index i = 0; i < size; ++i)
        out[i] = {panel.hi[first + i], panel.lo == nullptr ? 0 : panel.lo[first + i]};
    }
    if (split.sparse_columns.empty()) return;
    for (Index i = 0; i < size; ++i) copy_sparse_row(row + i, i);
  });
}

void WorkingRows::add_entry(Index row, Index col, DD value) {
  by_row_[row].push_back({col, value});
  by_column_[col].push_back({row, value});
}

void WorkingRows::add_row(Index row, double multiplier, std::vector<DD>& out) const {
  if (row < chosen_) {
    for (const Index k : dense_columns_) out[k] += DD{multiplier} * dense_[k][row];
  }
  for (const Entry& entry : by_row_[row]) out[entry.at] += DD{multiplier} * entry.value;
}

void WorkingRows::multiply(const std::vector<DD>& coef, std::vector<DD>& out, Job& job) const {
  out.assign(count(), DD{});
  for (Index k = 0; k < length(coef); ++k) {
    if (coef[k].hi == 0) continue;
    add_multiple(coef[k], dense_[k].data(), length(dense_[k]), out.data());
    for (const Entry& entry : by_column_[k]) out[entry.at] += coef[k] * entry.value;
    if (k % kColumnsPerCheckpoint == 0) job.checkpoint();
  }
}

std::vector<DD> WorkingRows::sum_rows(const std::vector<DD>& multipliers, Job& job) const {
  std::vector<DD> sums(dense_.size());
  for (Index k = 0; k < length(sums); ++k) {
    sums[k] = dot(dense_[k].data(), multipliers.data(), length(dense_[k]));
    for (const Entry& entry : by_column_[k]) sums[k] += multipliers[entry.at] * entry.value;
    if (k % kColumnsPerCheckpoint == 0) job.checkpoint();
  }
  return sums;
}

SymmetricMatrix WorkingRows::cross_products(const std::vector<double>& weights, Job& job) const {
  SymmetricMatrix products(length(dense_));
  const Index dense = length(dense_columns_);
  std::vector<double> roots(chosen_);
  for (Index i = 0; i < chosen_; ++i) roots[i] = std::sqrt(weights[i]);
  Matrix<double> weighted(dense, chosen_);
  job.for_each_row(dense, real(dense * chosen_), [&](Index j) {
    for (Index i = 0; i < chosen_; ++i) weighted[j][i] = roots[i] * dense_[dense_columns_[j]][i].hi;
  });
  if (dense > 0) {
    const SymmetricMatrix of_dense = column_products(
        MatrixView{weighted[0], chosen_, dense, 1, chosen_}, Precision::float64, job);
    for (Index j = 0; j < dense; ++j) {
      for (Index k = 0; k <= j; ++k)
        products(dense_columns_[j], dense_columns_[k]) = of_dense(j, k);
    }
  }
  for (Index k = 0; k < length(dense_); ++k) {
    for (const Entry& entry : by_column_[k]) {
      const double multiplier = weights[entry.at] * entry.value.hi;
      for (const Entry& other : by_row_[entry.at]) {
        if (other.at <= k) products(k, other.at).hi += multiplier * other.value.hi;
      }
      if (entry.at >= chosen_) continue;
      for (const Index j : dense_columns_) products(k, j).hi += multiplier * dense_[j][entry.at].hi;
    }
    job.checkpoint();
  }
  return products;
}

}  // namespace linregc
