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
    for (Index j = 0; j < width; ++j) {
      scale[j] = columns[first + j].scale;
      origin[j] = columns[first + j].origin;
    }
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

// `count` runs of rows, the i-th of which starts at row i * spacing.
struct Runs {
  Index count;
  Index spacing;
  Index length;
};

// Sums over some runs of a dataset's rows, in parts that can each take a thread.
class ColumnSums {
 public:
  struct Part {
    std::vector<ColumnSummary> columns;
    Index rows = 0;
    Index heaviest = 0;
    double max_weight = 0;
  };

  ColumnSums(const Dataset& data, const Runs& runs, Job& job)
      : data_(data), rest_(data), runs_(runs), job_(job) {
    const bool is_long = runs.length == kBlockRows && runs.count > 1;
    parts.resize(
        is_long ? std::min(runs.count, parts_for_column_sums(data.X.entries(), data.columns(), 128))
                : 1);
    if (runs.length == kBlockRows && data.X.entries() > 1e4 && !data.X.is_sparse())
      rest_.X = data.X.column_range(0, 0);
  }

  // The first columns go through add_block.
  [[nodiscard]] Index in_blocks() const { return data_.columns() - rest_.columns(); }

  // Calls visit(part, row, column, value, weight) for each entry of the others.
  template <class Visit>
  void pass(std::optional<double> weight_scale, const Visit& visit) {
    job_.parallel_for(length(parts), 3 * data_.X.entries(), [&](Index k) {
      Part part = std::move(parts[k]);  // away from the others' cache lines
      part.columns.resize(data_.columns());
      SparseBuffer buffer;
      const Index first = in_blocks();
      const Panel panel = first > 0 ? Panel(kWidth, kBlockRows) : Panel();
      for (Index run = runs_.count * k / length(parts); run < runs_.count * (k + 1) / length(parts);
           ++run) {
        if (runs_.length == kBlockRows && run % 4 == 3) job_.checkpoint();
        const Index row = run * runs_.spacing;
        const Index count = std::min(runs_.length, data_.rows() - row);
        if (first > 0) add_block(data_, row, count, weight_scale, panel, part.columns);
        rest_.for_each_entry(row, count, buffer, [&](Index i, Index j, double x, double weight) {
          visit(part, row + i, first + j, x, weight);
        });
      }
      parts[k] = std::move(part);
    });
  }

  // Moves the others' sums into the first part.
  Part& merged() {
    Part& all = parts[0];
    for (Index k = 1; k < length(parts); ++k) {
      all.rows += parts[k].rows;
      if (parts[k].max_weight > all.max_weight) {
        all.heaviest = parts[k].heaviest;
        all.max_weight = parts[k].max_weight;
      }
      for (Index j = 0; j < length(all.columns); ++j) {
        const ColumnSummary& more = parts[k].columns[j];
        all.columns[j].largest = std::max(all.columns[j].largest, more.largest);
        all.columns[j].weight += more.weight;
        all.columns[j].sum += more.sum;
        all.columns[j].squares += more.squares;
      }
    }
    return all;
  }

  std::vector<Part> parts;

 private:
  const Dataset& data_;
  Dataset rest_;
  Runs runs_;
  Job& job_;
};

Summary summarise(const Dataset& data, const Runs& runs, Job& job) {
  using Part = ColumnSums::Part;
  const Index p = data.columns();
  ColumnSums sums(data, runs, job);
  Summary summary;  // GCC 12 frees nested initialisers twice if a later one throws
  summary.scaling.exponent.resize(p);
  summary.scaling.shift.resize(p);
  summary.mean.resize(p);
  summary.deviation.resize(p);
  sums.pass({}, [&](Part& part, Index row, Index j, double x, double weight) {
    part.columns[j].largest = std::max(part.columns[j].largest, std::abs(x));
    if (j != p - 1) return;
    ++part.rows;
    if (weight > part.max_weight) {
      part.heaviest = row;
      part.max_weight = weight;
    }
  });
  Part& all = sums.merged();
  summary.rows = all.rows;
  if (all.max_weight == 0) return summary;
  Scaling& scaling = summary.scaling;
  scaling.weight_exponent = safe_exponent(all.max_weight) / 2 * 2;

  // Distances from the heaviest row lose nothing, however far it outweighs the rest.
  for (Index j = 0; j < p; ++j) {
    scaling.exponent[j] = safe_exponent(all.columns[j].largest);
    all.columns[j].scale = scaling.scale(j);
  }
  SparseBuffer buffer;
  data.for_each_entry(all.heaviest, 1, buffer,
                      [&](Index /*i*/, Index j, double x, double /*weight*/) {
                        all.columns[j].origin = x * all.columns[j].scale;
                      });
  const double weight_scale = times_two_to(1.0, -scaling.weight_exponent);
  std::fill(sums.parts.begin() + 1, sums.parts.end(), all);
  sums.pass(weight_scale, [&](Part& part, Index /*row*/, Index j, double x, double weight) {
    ColumnSummary& c = part.columns[j];
    const double w = weight * weight_scale;
    const double distance = (x * c.scale) - c.origin;
    c.weight += w;
    c.sum += w * distance;
    c.squares += w * distance * distance;
  });
  const std::vector<ColumnSummary>& columns = sums.merged().columns;
  summary.weight = columns.back().weight;
  for (Index j = 0; j < p; ++j) {
    const ColumnSummary& c = columns[j];
    const double zeros = j < sums.in_blocks() ? 0 : summary.weight - c.weight;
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
  return summarise(data, {divide_up(data.rows(), kBlockRows), kBlockRows, kBlockRows}, job);
}

double choose_shift(double mean, double deviation, Precision precision) {
  // Double-double has digits to spare, and is faster where no subtraction leaves a low part.
  constexpr double kMaxUnshifted = 6;  // deviations from 0, which cancel about 5 bits of a square
  if (precision == Precision::double_double && std::abs(mean) <= kMaxUnshifted * deviation)
    return 0;
  constexpr double kLastBits =
      0x1p-50;  // of the mean: a column that varies less is all but constant
  if (!(deviation > kLastBits * std::abs(mean))) return mean;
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
  return with_shifts(summarise(data, {runs, spacing, kRun}, job), precision);
}

Scaling survey_scaling(const Dataset& data, Precision precision, Job& job) {
  return with_shifts(summarise(data, job), precision);
}

}  // namespace linregc
