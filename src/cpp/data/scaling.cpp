#include "data/scaling.hpp"

namespace linregc {
namespace {

// The scaling that suits `count` rows, the i-th of which is row_at(i).
template <class RowAt>
Scaling scaling_of(const Dataset& data, Index count, const RowAt& row_at, Precision precision,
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
    for (Index j = 0; j < data.X.cols(); ++j) visit(columns[j], data.X(row, j));
    for (Index j = 0; j < data.y.cols(); ++j) visit(columns[data.X.cols() + j], data.y(row, j));
  };

  Index heaviest = 0;
  double max_weight = 0;
  each_row([&](Index row, double weight) {
    if (weight > max_weight) heaviest = row, max_weight = weight;
    each_value(row, [](Column& c, double x) { c.largest = std::max(c.largest, std::abs(x)); });
  });
  Scaling scaling{std::vector<int>(p), std::vector<double>(p), safe_exponent(max_weight) / 2 * 2};
  if (max_weight == 0) return scaling;

  // Distances from the heaviest row lose nothing, however far it outweighs the rest.
  for (Index j = 0; j < p; ++j) {
    scaling.exponent[j] = safe_exponent(columns[j].largest);
    columns[j].scale = times_two_to(1.0, -scaling.exponent[j]);
    columns[j].origin = data(heaviest, j) * columns[j].scale;
  }
  double total = 0;
  each_row([&](Index row, double weight) {
    const double w = times_two_to(weight, -scaling.weight_exponent);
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
    scaling.shift[j] = choose_shift(columns[j].origin + offset, std::sqrt(variance), precision);
  }
  return scaling;
}

}  // namespace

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
  const auto row_at = [&](Index i) { return (i / kRun * spacing) + (i % kRun); };
  return scaling_of(data, runs * kRun, row_at, precision, job);
}

Scaling survey_scaling(const Dataset& data, Precision precision, Job& job) {
  return scaling_of(data, data.rows(), [](Index i) { return i; }, precision, job);
}

}  // namespace linregc
