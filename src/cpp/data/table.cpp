#include "linregc/table.hpp"

#include <mutex>

#include "data/checks.hpp"
#include "data/dataset.hpp"
#include "linalg/panel.hpp"
#include "runtime/machine.hpp"

namespace linregc {

Factor factor(Column codes, Index levels, Index base) {
  require_count("levels", levels);
  if (base < -1 || base >= levels) throw InputError("base must be one of the levels, or -1");
  require_memory(real(levels) * sizeof(Index), "the levels of a factor");
  Factor made;
  made.codes = std::move(codes);
  for (Index code = 0; code < levels; ++code)
    made.dummy_of_code.push_back(code == base ? Factor::kBase : made.dummies++);
  return made;
}

Table::Table(Index rows) : layout_(std::make_shared<Layout>(rows)) { require_count("rows", rows); }

Table& Table::add(Column column) {
  unshared().add(NumberPart{{std::move(column), layout_->rows}});
  return *this;
}

Table& Table::add(Factor factor) {
  unshared().add(FactorPart(std::move(factor), layout_->rows));
  return *this;
}

Table& Table::add(const Csr& sparse) {
  unshared().add(CsrPart(sparse, layout_->rows));
  return *this;
}

Layout& Table::unshared() {
  if (layout_.use_count() > 1) layout_ = std::make_shared<Layout>(*layout_);
  return *layout_;
}

MatrixView Table::view() const {
  MatrixView view;
  view.rows = layout_->rows;
  view.cols = layout_->cols();
  view.layout = layout_.get();
  return view;
}

std::vector<Index> missing_rows(const std::vector<MatrixView>& views, const RunOptions& options) {
  Job job(options);
  std::vector<Index> rows;
  std::mutex mutex;
  for (const Design view : views) {
    if (!view.given()) continue;
    require_readable("X", view);
    const RowParts parts(view.rows(), 128);
    const std::vector<double> zeros(view.cols());
    job.parallel_for(parts.count(), view.entries(), [&](Index part) {
      std::vector<Index> found;
      parts.for_each_block(part, job, [&](Index first, Index count) {
        for_each_nonfinite_row(view, first, count, zeros, [&](Index row) {
          const Nonfinite cells = find_nonfinite(view, row);
          if (cells.has_nan || cells.first_column < 0) found.push_back(view.source_row(row));
        });
      });
      const std::scoped_lock lock(mutex);
      rows.insert(rows.end(), found.begin(), found.end());
    });
  }
  std::sort(rows.begin(), rows.end());
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  job.finish();
  return rows;
}

std::vector<Index> count_codes(const MatrixView& column, Index codes,
                               const MatrixView& sample_weight, const RunOptions& options) {
  Job job(options);
  const Design values(column);
  const Design weights(sample_weight);
  require_count("codes", codes);
  require_vector("the codes", values, values);
  if (weights.given()) require_vector("sample_weight", weights, values);
  const RowParts parts(values.rows(), parts_for_column_sums(real(values.rows()), codes + 1, 1024));
  std::vector<std::vector<Index>> found(parts.count());
  job.parallel_for(parts.count(), 4 * real(values.rows()), [&](Index part) {
    std::vector<Index> counts(codes);
    std::array<double, kernels::kBlockRows> code{};
    std::array<double, kernels::kBlockRows> row_weights{};
    row_weights.fill(1);
    parts.for_each_block(part, job, [&](Index first, Index count) {
      values.read_column(first, count, 0, code.data());
      if (weights.given()) weights.read_column(first, count, 0, row_weights.data());
      for (Index i = 0; i < count; ++i) {
        if (code[i] >= real(codes))
          throw InputError("the code at row " + std::to_string(values.source_row(first + i)) +
                           " is too large");
        if (code[i] >= 0 && row_weights[i] > 0) ++counts[static_cast<Index>(code[i])];
      }
    });
    found[part] = std::move(counts);
  });
  std::vector<Index> counts(codes);
  for (const std::vector<Index>& more : found) {
    for (Index code = 0; code < codes; ++code) counts[code] += more[code];
  }
  job.finish();
  return counts;
}

}  // namespace linregc
