#include "data/scaling.hpp"

#include <optional>

#include "linalg/panel.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;
constexpr Index kWidth = 32;  // of a panel

struct ColumnSummary {
  double largest = 0;
  double scale = 1;
  double origin = 0;
  double weight = 0;  // of the rows that have an entry
  double sum = 0;
  double squares = 0;
};

// Adds a block of dense X to its columns, in vectors: to their largest entries, or else to their
// sums.
void add_block(const Dataset& data, Index row, Index count, std::optional<double> weight_scale,
               const Panel& panel, std::vector<ColumnSummary>& columns) {
  std::array<double, kBlockRows> factor;
  data.read_weights(row, count, factor.data());
  for (Index i = 0; i < count; ++i)
    factor[i] = weight_scale ? std::sqrt(factor[i] * *weight_scale) : real(factor[i] > 0 ? 1 : 0);
  for (Index first = 0; first < data.X.cols(); first += kWidth) {
    const Index width = std::min(kWidth, data.X.cols() - first);
    std::array<double, kWidth> scale;
    std::array<double, kWidth> origin;
    for (Index j = 0; j < width; ++j)
      scale[j] = columns[first + j].scale, origin[j] = columns[first + j].origin;
    data.X.column_range(first, width)
        .pack(row, count, scale.data(), origin.data(), factor.data(), panel[0]);
    for (Index j = 0; j < width; ++j) {
      ColumnSummary& column = columns[first + j];
      if (weight_scale) {
        column.sum += dot(panel[j], factor.data(), count);
        column.squares += dot(panel[j], panel[j], count);
      } else {
        column.largest = std::max(column.largest, largest_of(panel[j], count));
      }
    }
  }
}

// Of `runs` runs of rows, the i-th of which starts at row i * spacing.
Summary summarise(const Dataset& data, Index runs, Index spacing, Index run_length, Job& job) {
  const Index p = data.columns();
  struct Part {
    std::vector<ColumnSummary> columns;
    Index rows = 0;
    Index heaviest = 0;
    double max_weight = 0;
  };
  const bool is_long = run_length == kBlockRows && runs > 1;
  const double entries = is_long ? data.X.entries() : 0;
  std::vector<Part> parts(is_long ? std::min(runs, parts_for_column_sums(entries, p, 128)) : 1);
  const bool by_blocks = run_length == kBlockRows && data.X.entries() > 1e4 && !data.X.is_sparse();
  Dataset rest = data;
  if (by_blocks) rest.X = data.X.column_range(0, 0);
  const Index first = p - rest.columns();
  // Calls visit(part, row, column, value, weight) for each entry of the rest.
  const auto each_entry = [&](std::optional<double> weight_scale, const auto& visit) {
    job.parallel_for(length(parts), 3 * entries, [&](Index k) {
      Part part = std::move(parts[k]);  // away from the others' cache lines
      part.columns.resize(p);
      SparseBuffer buffer;
      const Panel panel = by_blocks ? Panel(kWidth, kBlockRows) : Panel();
      for (Index run = runs * k / length(parts); run < runs * (k + 1) / length(parts); ++run) {
        if (run * run_length % 1024 == 768) job.checkpoint();
        const Index row = run * spacing;
        const Index count = std::min(run_length, data.rows() - row);
        if (by_blocks) add_block(data, row, count, weight_scale, panel, part.columns);
        rest.for_each_entry(row, count, buffer, [&](Index i, Index j, double x, double weight) {
          visit(part, row + i, first + j, x, weight);
        });
      }
      parts[k] = std::move(part);
    });
  };

  Summary summary;  // GCC 12 frees nested initialisers twice if a later one throws
  summary.scaling.exponent.resize(p);
  summary.scaling.shift.resize(p);
  summary.mean.resize(p);
  summary.deviation.resize(p);
  each_entry({}, [&](Part& part, Index row, Index j, double x, double weight) {
    part.columns[j].largest = std::max(part.columns[j].largest, std::abs(x));
    if (j != p - 1) return;
    ++part.rows;
    if (weight > part.max_weight) part.heaviest = row, part.max_weight = weight;
  });
  std::vector<ColumnSummary>& columns = parts[0].columns;
  Index heaviest = 0;
  double max_weight = 0;
  for (const Part& part : parts) {
    summary.rows += part.rows;
    if (part.max_weight > max_weight) heaviest = part.heaviest, max_weight = part.max_weight;
    for (Index j = 0; j < p; ++j)
      columns[j].largest = std::max(columns[j].largest, part.columns[j].largest);
  }
  if (max_weight == 0) return summary;
  Scaling& scaling = summary.scaling;
  scaling.weight_exponent = safe_exponent(max_weight) / 2 * 2;

  // Distances from the heaviest row lose nothing, however far it outweighs the rest.
  for (Index j = 0; j < p; ++j) {
    scaling.exponent[j] = safe_exponent(columns[j].largest);
    columns[j].scale = scaling.scale(j);
  }
  SparseBuffer buffer;
  data.for_each_entry(heaviest, 1, buffer, [&](Index /*i*/, Index j, double x, double /*weight*/) {
    columns[j].origin = x * columns[j].scale;
  });
  const double weight_scale = times_two_to(1.0, -scaling.weight_exponent);
  for (Index k = 1; k < length(parts); ++k) parts[k].columns = columns;
  each_entry(weight_scale, [&](Part& part, Index /*row*/, Index j, double x, double weight) {
    ColumnSummary& c = part.columns[j];
    const double w = weight * weight_scale;
    const double distance = (x * c.scale) - c.origin;
    c.weight += w;
    c.sum += w * distance;
    c.squares += w * distance * distance;
  });
  for (Index k = 1; k < length(parts); ++k) {
    for (Index j = 0; j < p; ++j) {
      const ColumnSummary& more = parts[k].columns[j];
      columns[j].weight += more.weight;
      columns[j].sum += more.sum;
      columns[j].squares += more.squares;
    }
  }
  summary.weight = columns.back().weight;
  for (Index j = 0; j < p; ++j) {
    const ColumnSummary& c = columns[j];
    const double zeros = j < first ? 0 : summary.weight - c.weight;
    const double offset = (c.sum - (zeros * c.origin)) / summary.weight;
    const double squares = (c.squares + (zeros * square(c.origin))) / summary.weight;
    summary.mean[j] = exact_sum(c.origin, offset);
    summary.deviation[j] = std::sqrt(std::max(0.0, squares - square(offset)));
  }
  return summary;
}

Scaling with_shifts(Summary summary, Precision precision) {
  for (Index j = 0; j < length(summary.mean); ++j)
    summary.scaling.shift[j] = choose_shift(summary.mean[j].hi, summary.deviation[j], precision);
  return std::move(summary.scaling);
}

}  // namespace

Summary summarise(const Dataset& data, Job& job) {
  return summarise(data, divide_up(data.rows(), kBlockRows), kBlockRows, kBlockRows, job);
}

double choose_shift(double mean, double deviation, Precision precision) {
  // Double-double has digits to spare, and is faster where no subtraction leaves a low part.
  if (precision == Precision::double_double && std::abs(mean) <= 6 * deviation) return 0;
  if (!(deviation > 0x1p-50 * std::abs(mean))) return mean;
  // A shift of few bits keeps whole numbers, and so their products, exact.
  const int grid = safe_exponent(deviation) - 1;
  return times_two_to(std::nearbyint(times_two_to(mean, -grid)), grid);
}

Scaling guess_scaling(const Dataset& data, Precision precision, Job& job) {
  // Short runs from all over, so that sorted data is sampled fairly and few cache lines are read.
  constexpr Index kRun = 4;
  const Index runs = precision == Precision::float64 ? 16 : 6;
  if (data.rows() <= runs * kRun) return survey_scaling(data, precision, job);
  const Index spacing = (data.rows() - kRun) / (runs - 1);
  return with_shifts(summarise(data, runs, spacing, kRun, job), precision);
}

Scaling survey_scaling(const Dataset& data, Precision precision, Job& job) {
  return with_shifts(summarise(data, job), precision);
}

}  // namespace linregc
