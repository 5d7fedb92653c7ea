#include "data/dataset.hpp"

#include <atomic>
#include <numeric>

#include "data/checks.hpp"
#include "linalg/panel.hpp"

namespace linregc {
Dataset::Dataset(const Design& features, const Design& targets, const Design& sample_weight)
    : X(features), y(targets), weights(sample_weight) {
  require_readable("X", X);
  require_same_rows("y", y, X);
  if (weighted()) require_vector("sample_weight", weights, X);
}

Dataset Dataset::slice(Index first, Index count, Index step) const {
  Dataset rows(X.row_range(first, count, step), y.row_range(first, count, step),
               weights.row_range(first, count, step));
  rows.has_frequencies = has_frequencies;
  rows.levels = levels;
  for (Design Dataset::* const column :
       {&Dataset::frequencies, &Dataset::trials, &Dataset::offset, &Dataset::exposure}) {
    if ((this->*column).given()) rows.*column = (this->*column).row_range(first, count, step);
  }
  return rows;
}

void Dataset::read_weights(Index row, Index count, double* out) const {
  if (weighted()) {
    weights.read_column(row, count, 0, out);
  } else {
    std::fill_n(out, count, 1.0);
  }
}

ChosenRows::ChosenRows(const Dataset& from, const RowList& list) : data(from) {
  rows_.reserve(list.count);
  for (Index i = 0; i < list.count; ++i) {
    if (const Index row = list.row_at(i); row >= 0) rows_.push_back(row);
  }
  const auto is_gap = [](Index row, Index next) { return next != row + 1; };
  if (!rows_.empty() && std::adjacent_find(rows_.begin(), rows_.end(), is_gap) == rows_.end()) {
    data = from.slice(rows_.front(), length(rows_));
    return;
  }
  std::vector<Index>* room = room_.data();
  for (Design* view : {&data.X, &data.y, &data.weights, &data.frequencies, &data.trials,
                       &data.offset, &data.exposure})
    *view = view->choose_rows(rows_, *room++);
}

void require_usable_values(const Dataset& data, Job& job, bool skip_nan) {
  const std::vector<double> zeros(data.columns());
  std::array<double, kernels::kBlockRows> weights{};
  for (Index first = 0; first < data.rows(); first += kernels::kBlockRows) {
    const Index count = std::min(kernels::kBlockRows, data.rows() - first);
    std::array<bool, kernels::kBlockRows> suspect{};
    for (const Design* view : {&data.X, &data.y})
      for_each_nonfinite_row(*view, first, count, zeros,
                             [&](Index row) { suspect[row - first] = true; });
    data.read_weights(first, count, weights.data());
    for (Index i = 0; i < count; ++i) {
      const Index row = first + i;
      if (weights[i] == 0 || (!suspect[i] && weights[i] > 0 && weights[i] < kInfinity)) continue;
      if (skip_nan && (std::isnan(weights[i]) || find_nonfinite(data.X, row).has_nan ||
                       find_nonfinite(data.y, row).has_nan))
        continue;
      checked_weight(data.weights, row);
      require_finite_row("X", data.X, row);
      require_finite_row("y", data.y, row);
    }
    job.checkpoint();
  }
}

void set_weight_kind(WeightKind kind, Dataset& data, Job& job) {
  require_option(kind <= WeightKind::frequency, "weight_kind", static_cast<int>(kind),
                 "relative or frequency");
  data.has_frequencies = kind == WeightKind::frequency && data.weighted();
  if (data.has_frequencies) count_repeated_rows(data, job);
}

Index count_repeated_rows(const Dataset& data, Job& job) {
  std::array<double, kernels::kBlockRows> weights{};
  double total = 0;
  Ticker tick(job);
  for (Index first = 0; first < data.rows(); first += kernels::kBlockRows) {
    const Index count = std::min(kernels::kBlockRows, data.rows() - first);
    data.counts().read_column(first, count, 0, weights.data());
    for (Index i = 0; i < count; ++i) {
      tick();
      if (!std::isfinite(weights[i]) || weights[i] <= 0) continue;
      total += weights[i];
      require_countable(total);
      if (is_exact_whole(weights[i], 0)) continue;
      throw InputError("sample_weight has " + format_number(weights[i], 17) + " at row " +
                       std::to_string(data.weights.source_row(first + i)) +
                       ", but frequencies are whole numbers; leave weight_kind as relative");
    }
  }
  return static_cast<Index>(total);
}

void require_countable(double total_frequency) {
  constexpr double kMaxTotal = 1e14;  // a float64 sum of so many still rounds to the right count
  if (total_frequency > kMaxTotal)
    throw InputError(
        "the frequencies add up to more than 1e14 rows; leave weight_kind as relative");
}

bool has_nonzero(const Dataset& data, const std::vector<bool>& chosen, Job& job) {
  std::atomic<bool> found{false};
  const auto search_columns = [&](Index first, Index count) {
    std::array<double, kernels::kBlockRows> values;
    for (Index j = 0; j < length(chosen); ++j) {
      if (!chosen[j]) continue;
      data.column(j).read_column(first, count, 0, values.data());
      for (Index i = 0; i < count; ++i) {
        if (values[i] != 0 && data.weight(first + i) > 0) found = true;
      }
    }
  };
  const auto note_entry = [&](Index /*i*/, Index j, double x, double /*weight*/) {
    if (x != 0 && chosen[j]) found = true;
  };
  const RowParts parts(data.rows(), 128);
  job.parallel_for(parts.count(), data.X.entries(), [&](Index part) {
    SparseBuffer buffer;
    parts.for_each_block(part, job, [&](Index first, Index count) {
      if (found) return;
      if (data.X.is_sparse()) {
        data.for_each_entry(first, count, buffer, note_entry);
      } else {
        search_columns(first, count);
      }
    });
  });
  return found;
}

// A logarithm for each row would cost more than a narrow fit, so mantissas are multiplied instead.
double sum_log_weights(const Dataset& data, Job& job) {
  if (!data.weighted()) return 0;
  const RowParts parts(data.rows(), 128);
  std::vector<double> sums(parts.count());
  job.expect_rows(data.rows());
  job.parallel_for(parts.count(), 2 * real(data.rows()), [&](Index part) {
    std::array<double, kernels::kBlockRows> weights;
    double sum = 0;
    parts.for_each_block(part, job, [&](Index row, Index count) {
      data.read_weights(row, count, weights.data());
      sum += kernels::active<kernels::PanelKernels>().sum_logs(weights.data(), count);
    });
    sums[part] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

void require_some_weight(Index rows_of_positive_weight) {
  if (rows_of_positive_weight == 0) {
    throw InputError("sample_weight is zero for every row; at least one weight must be positive");
  }
}

namespace {

// Marks the columns that are not whole in a block of sparse rows.
void mark_rounded_entries(const Dataset& data, Index row, Index count,
                          const std::vector<double>& epsilon,
                          std::vector<std::atomic<bool>>& rounded) {
  const Design& X = data.X;
  SparseBuffer buffer;
  data.for_each_entry(
      row, count, buffer, [&](Index /*i*/, Index j, double value, double /*weight*/) {
        if (j < X.cols() && epsilon[j] > 0 && !rounded[j] && !is_exact_whole(value, epsilon[j]))
          rounded[j] = true;
      });
}

// The same for dense rows. Returns whether any column is left unmarked.
bool mark_rounded_columns(const Dataset& data, Index row, Index count,
                          const std::vector<double>& epsilon,
                          std::vector<std::atomic<bool>>& rounded) {
  const Design& X = data.X;
  bool undecided = false;
  for (Index j = 0; j < X.cols(); ++j) {
    if (rounded[j] || epsilon[j] == 0) continue;
    // One value is nearly always enough to tell that a column is not whole.
    std::array<double, kernels::kBlockRows> values;
    const auto is_rounded = [&](Index rows) {
      X.read_column(row, rows, j, values.data());
      for (Index i = 0; i < rows; ++i) {
        if (!is_exact_whole(values[i], epsilon[j]) && data.weight(row + i) != 0) return true;
      }
      return false;
    };
    if (is_rounded(std::min<Index>(count, 1)) || is_rounded(count)) rounded[j] = true;
    undecided = undecided || !rounded[j];
  }
  return undecided;
}

}  // namespace

std::vector<double> column_rounding(const Dataset& data, Job& job) {
  const Design& X = data.X;
  std::vector<std::atomic<bool>> rounded(X.cols());
  std::vector<double> epsilon(X.cols());
  for (Index j = 0; j < X.cols(); ++j) epsilon[j] = X.epsilon(j);
  // Returns whether any column may still be whole. Most data has none after its first rows.
  const auto scan = [&](Index block) {
    const Index row = block * kernels::kBlockRows;
    const Index count = std::min(kernels::kBlockRows, X.rows() - row);
    if (X.is_sparse()) {
      mark_rounded_entries(data, row, count, epsilon, rounded);
      return true;
    }
    return mark_rounded_columns(data, row, count, epsilon, rounded);
  };
  const Index blocks = divide_up(X.rows(), kernels::kBlockRows);
  if (scan(0)) {
    job.parallel_for(divide_up(blocks, 16), 2 * X.entries(), [&](Index task) {
      for (Index block = 16 * task; block < std::min(blocks, 16 * (task + 1)); ++block) scan(block);
      job.checkpoint();
    });
  }
  for (Index j = 0; j < X.cols(); ++j) epsilon[j] = rounded[j] ? epsilon[j] : 0;
  return epsilon;
}

}  // namespace linregc
