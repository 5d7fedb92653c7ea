#include "linalg/dataset.hpp"

#include <atomic>

#include "runtime/checks.hpp"

namespace linregc {
namespace {

const void* address_of(const MatrixView& view, Index row, Index col) {
  const Index bytes = view.dtype == Dtype::float64 ? 8 : 4;
  return static_cast<const char*>(view.data) +
         (((row * view.row_stride) + (col * view.col_stride)) * bytes);
}

// The frame that suits `count` rows, the i-th of which is row_at(i).
template <class RowAt>
Frame frame_of(const Dataset& data, Index count, const RowAt& row_at, Precision precision,
               Job& job) {
  struct Column {
    double largest = 0;
    double scale = 1;
    double origin = 0;
    double sum = 0;
    double squares = 0;
  };
  const Index p = data.columns();
  std::vector<Column> columns(p);
  const auto each_row = [&](const auto& visit) {
    for (Index i = 0; i < count; ++i) {
      if (i % 1024 == 1023) job.checkpoint();
      const Index row = row_at(i);
      const double weight = data.weight(row);
      if (weight > 0) visit(row, weight);
    }
  };
  const auto each_value = [&](Index row, const auto& visit) {
    for (Index j = 0; j < data.X.cols; ++j) visit(columns[j], data.X(row, j));
    for (Index j = 0; j < data.y.cols; ++j) visit(columns[data.X.cols + j], data.y(row, j));
  };

  Index heaviest = 0;
  double most_weight = 0;
  each_row([&](Index row, double weight) {
    if (weight > most_weight) heaviest = row, most_weight = weight;
    each_value(row, [](Column& c, double x) { c.largest = std::max(c.largest, std::abs(x)); });
  });
  Frame frame{std::vector<int>(p), std::vector<double>(p), safe_exponent(most_weight) / 2 * 2};
  if (most_weight == 0) return frame;

  // Distances from the heaviest row lose nothing, however far it outweighs the rest.
  for (Index j = 0; j < p; ++j) {
    frame.exponent[j] = safe_exponent(columns[j].largest);
    columns[j].scale = times_two_to(1.0, -frame.exponent[j]);
    columns[j].origin = data(heaviest, j) * columns[j].scale;
  }
  double total = 0;
  each_row([&](Index row, double weight) {
    const double w = times_two_to(weight, -frame.weight_exponent);
    total += w;
    each_value(row, [&](Column& c, double x) {
      const double distance = (x * c.scale) - c.origin;
      c.sum += w * distance;
      c.squares += w * distance * distance;
    });
  });
  for (Index j = 0; j < p; ++j) {
    const double offset = columns[j].sum / total;
    const double variance = std::max(0.0, (columns[j].squares / total) - square(offset));
    frame.shift[j] = choose_shift(columns[j].origin + offset, std::sqrt(variance), precision);
  }
  return frame;
}

}  // namespace

MatrixView rows_of(MatrixView view, Index first, Index count) {
  if (!view.given()) return view;
  view.data = address_of(view, first, 0);
  view.rows = count;
  return view;
}

MatrixView columns_of(MatrixView view, Index first, Index count) {
  view.data = address_of(view, 0, first);
  view.cols = count;
  if (view.names != nullptr) view.names += first;
  if (view.epsilon != nullptr) view.epsilon += first;
  return view;
}

Dataset::Dataset(const MatrixView& features, const MatrixView& targets,
                 const MatrixView& sample_weight)
    : X(features), y(targets), weights(sample_weight) {
  require_readable("X", X);
  require_same_rows("y", y, X);
  if (weighted()) require_vector("sample_weight", weights, X);
}

Dataset Dataset::slice(Index first, Index count) const {
  return {rows_of(X, first, count), rows_of(y, first, count), rows_of(weights, first, count)};
}

CopiedRows::CopiedRows(const Dataset& from, const RowList& list)
    : from_(from), values_(list.count, from.columns() + 1) {
  const Index p = from.columns();
  for (const MatrixView* view : {&from.X, &from.y}) {
    for (Index j = 0; j < view->cols; ++j) epsilon_.push_back(stored_epsilon(*view, j));
  }
  for (Index i = 0; i < list.count; ++i) {
    const Index row = list.row_at(i);
    if (row < 0) continue;
    for (Index j = 0; j < p; ++j) values_[rows_][j] = from(row, j);
    values_[rows_++][p] = from.weight(row);
  }
}

Dataset CopiedRows::data() const {
  const MatrixView all(values_[0], rows_, values_.cols());
  MatrixView columns = columns_of(all, 0, from_.columns());
  columns.epsilon = epsilon_.data();
  return {columns_of(columns, 0, from_.X.cols), columns_of(columns, from_.X.cols, from_.y.cols),
          from_.weighted() ? columns_of(all, from_.columns(), 1) : MatrixView()};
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

double stored_epsilon(const MatrixView& X, Index col) {
  const double own = X.dtype == Dtype::float64 ? 0x1p-52 : 0x1p-23;
  return X.epsilon == nullptr ? own : std::max(own, X.epsilon[col]);
}

std::vector<double> column_rounding(const Dataset& data, Job& job) {
  const MatrixView& X = data.X;
  std::vector<std::atomic<bool>> rounded(X.cols);
  // Returns whether any column may still be whole. Most data has none after its first rows.
  const auto scan = [&](Index block) {
    const Index end = std::min(X.rows, (block + 1) * kernels::kBlockRows);
    bool undecided = false;
    for (Index j = 0; j < X.cols; ++j) {
      if (rounded[j]) continue;
      const double epsilon = stored_epsilon(X, j);
      Index row = block * kernels::kBlockRows;
      while (row < end && (is_exact_whole(X(row, j), epsilon) || data.weight(row) == 0)) ++row;
      if (row < end) rounded[j] = true;
      undecided = undecided || row == end;
    }
    return undecided;
  };
  const Index blocks = divide_up(X.rows, kernels::kBlockRows);
  if (scan(0)) {
    job.parallel_for(divide_up(blocks, 16), 2 * real(X.rows) * real(X.cols), [&](Index task) {
      for (Index block = 16 * task; block < std::min(blocks, 16 * (task + 1)); ++block) scan(block);
      job.checkpoint();
    });
  }
  std::vector<double> epsilon(X.cols);
  for (Index j = 0; j < X.cols; ++j) epsilon[j] = rounded[j] ? stored_epsilon(X, j) : 0;
  return epsilon;
}

double choose_shift(double mean, double deviation, Precision precision) {
  // Double-double has digits to spare, and is faster where no subtraction leaves a low part.
  if (precision == Precision::double_double && std::abs(mean) <= 6 * deviation) return 0;
  if (!(deviation > 0x1p-50 * std::abs(mean))) return mean;
  // A shift of few bits keeps whole numbers, and so their products, exact.
  const int grid = safe_exponent(deviation) - 1;
  return times_two_to(std::nearbyint(times_two_to(mean, -grid)), grid);
}

Frame guess_frame(const Dataset& data, Precision precision, Job& job) {
  // Short runs from all over, so that sorted data is sampled fairly and few cache lines are read.
  constexpr Index kRun = 4;
  const Index runs = precision == Precision::float64 ? 16 : 6;
  if (data.rows() <= runs * kRun) return survey_frame(data, precision, job);
  const Index spacing = (data.rows() - kRun) / (runs - 1);
  const auto row_at = [&](Index i) { return (i / kRun * spacing) + (i % kRun); };
  return frame_of(data, runs * kRun, row_at, precision, job);
}

Frame survey_frame(const Dataset& data, Precision precision, Job& job) {
  return frame_of(data, data.rows(), [](Index i) { return i; }, precision, job);
}

}  // namespace linregc
