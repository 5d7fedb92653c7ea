#include "data/standardiser.hpp"

#include <array>

#include "data/checks.hpp"
#include "data/rounding.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

constexpr Index kRowsPerCheckpoint = 65'536;
constexpr Index kMaxColumnsPerTask = 64;

// A number for each of `count` columns. Dense columns come at most kMaxColumnsPerTask at a time, so
// theirs are on the stack, where the loops over them vectorise.
template <bool KeepsZeros>
auto per_column(Index count, double value) {
  if constexpr (KeepsZeros) {
    return std::vector<double>(count, value);
  } else {
    std::array<double, kMaxColumnsPerTask> values;
    values.fill(value);
    return values;
  }
}

double scale_for_range(double low, double high) {
  return times_two_to(1.0, -safe_exponent(std::max(std::abs(low), std::abs(high))));
}

// Calls add(j, x) for `count` columns from `first` on, row after row.
template <class Add>
void down_columns(const Design& X, Index first, Index count, Job& job, const Add& add) {
  const Design columns = X.column_range(first, count);
  SparseBuffer buffer;
  for (Index row = 0; row < X.rows(); row += kernels::kBlockRows) {
    if ((row + kernels::kBlockRows) % kRowsPerCheckpoint == 0) job.checkpoint();
    columns.for_each_entry(row, std::min(kernels::kBlockRows, X.rows() - row), buffer,
                           [&](Index /*i*/, Index j, double x) { add(j, x); });
  }
}

}  // namespace

Standardiser::Standardiser(const Design& X)
    : scale(X.cols(), 1.0),
      mean(X.cols()),
      deviation(X.cols(), 1.0),
      keeps_zeros(X.has_csr() ||
                  (X.is_sparse() && switches::dummies_to_centre.is_exceeded_by(X.cols()))),
      constant_(X.cols()) {}

Standardiser::Standardiser(const Design& X, bool fit_intercept, Job& job,
                           std::vector<double> earlier, Divisor divisor)
    : Standardiser(X) {
  is_identity = false;
  divisor_ = divisor;
  measures = std::move(earlier);
  if (measures.empty()) measures.resize(kMeasures * X.cols());
  if (length(measures) != kMeasures * X.cols())
    throw InputError("X has other columns than the earlier rows");
  if (keeps_zeros) {
    if (!measure<true>(X, 0, X.cols(), fit_intercept, job)) require_finite("X", X, job);
    return;
  }
  // Each task reads every row. Stored by rows, a few wide tasks then waste fewer cache lines.
  const double cycles = 3 * real(X.rows()) * real(X.cols());
  const Index columns_per_task =
      X.is_row_major() ? std::min(kMaxColumnsPerTask, round_up(divide_up(X.cols(), 2), 2)) : 8;
  std::atomic<bool> finite{true};
  job.parallel_for(divide_up(X.cols(), columns_per_task), cycles, [&](Index task) {
    const Index first = task * columns_per_task;
    if (!measure<false>(X, first, std::min(columns_per_task, X.cols() - first), fit_intercept, job))
      finite = false;
    job.checkpoint();
  });
  if (!finite) require_finite("X", X, job);
}

template <bool KeepsZeros>
bool Standardiser::measure(const Design& X, Index first, Index count, bool fit_intercept,
                           Job& job) {
  const double n = real(X.rows());
  auto low = per_column<KeepsZeros>(count, kInfinity);
  auto high = per_column<KeepsZeros>(count, -kInfinity);
  auto centre = per_column<KeepsZeros>(count, 0);
  auto nonzeros = per_column<KeepsZeros>(count, 0);
  auto zeros_left_out = per_column<KeepsZeros>(count, KeepsZeros ? n : 0);
  down_columns(X, first, count, job, [&](Index j, double x) {
    low[j] = x < low[j] ? x : low[j];
    high[j] = x > high[j] ? x : high[j];
    centre[j] += x;
    nonzeros[j] += x != 0 ? 1.0 : 0.0;
    if constexpr (KeepsZeros) zeros_left_out[j] -= 1;
  });

  auto scales = per_column<KeepsZeros>(count, 0);
  for (Index j = 0; j < count; ++j) {
    if (zeros_left_out[j] > 0) {
      low[j] = std::min(low[j], 0.0);
      high[j] = std::max(high[j], 0.0);
    }
    scales[j] = scale_for_range(low[j], high[j]);
    centre[j] *= scales[j];
    if (!std::isfinite(centre[j])) {  // the sum overflowed, or the column is not finite
      centre[j] = 0;
      down_columns(X, first + j, 1, job,
                   [&](Index /*j*/, double x) { centre[j] += x * scales[j]; });
      if (!std::isfinite(centre[j])) return false;
    }
    centre[j] /= n;
  }

  auto squares = per_column<KeepsZeros>(count, 0);
  down_columns(X, first, count, job,
               [&](Index j, double x) { squares[j] += square((x * scales[j]) - centre[j]); });
  for (Index j = 0; j < count; ++j) {
    const double variance = (squares[j] + (zeros_left_out[j] * square(centre[j]))) / n;
    const bool stays_sparse = KeepsZeros && X.is_stored_sparse(first + j);
    set_units(first + j, {low[j], high[j], nonzeros[j], centre[j], variance, n},
              X.epsilon(first + j), fit_intercept, stays_sparse);
  }
  return true;
}

Standardiser::Measures Standardiser::add_measures(Index col, Measures added) {
  double* const kept = &measures[kMeasures * col];
  Measures earlier{kept[0], kept[1], kept[2], kept[3], kept[4], kept[5]};
  if (earlier.rows > 0) {
    const double low = std::min(earlier.low, added.low);
    const double high = std::max(earlier.high, added.high);
    const double common = scale_for_range(low, high);
    for (Measures* part : {&earlier, &added}) {
      // Zeros need no rescaling, and the square of the ratio could overflow.
      if (part->low == 0 && part->high == 0) continue;
      const double ratio = common / scale_for_range(part->low, part->high);
      part->mean *= ratio;
      part->variance *= square(ratio);
    }
    const double fraction = added.rows / (earlier.rows + added.rows);
    const double gap = added.mean - earlier.mean;
    added = {low,
             high,
             earlier.nonzeros + added.nonzeros,
             earlier.mean + (fraction * gap),
             ((1 - fraction) * (earlier.variance + (fraction * gap * gap))) +
                 (fraction * added.variance),
             earlier.rows + added.rows};
  }
  const std::array values{added.low,  added.high,     added.nonzeros,
                          added.mean, added.variance, added.rows};
  std::copy(values.begin(), values.end(), kept);
  return added;
}

void Standardiser::set_units(Index col, const Measures& added, double epsilon, bool fit_intercept,
                             bool stays_sparse) {
  const Measures all = add_measures(col, added);
  scale[col] = scale_for_range(all.low, all.high);
  const bool varies = all.low < all.high && !ranges_only_by_rounding(all.low, all.high, epsilon);
  if (varies && divisor_ == Divisor::rows) {
    mean[col] = fit_intercept && !stays_sparse ? all.mean : 0;
    deviation[col] = std::sqrt(all.variance);
  } else if (varies) {
    const bool has_zeros = all.nonzeros < all.rows;
    mean[col] = fit_intercept && !(stays_sparse && has_zeros) ? all.mean : 0;
    const double mean_square = all.variance + square(all.mean - mean[col]);
    deviation[col] = std::sqrt(mean_square * (all.rows / all.nonzeros));
  } else if (fit_intercept || all.low == 0) {
    scale[col] = 0;
    constant_[col] = all.low;
  } else {  // a constant other than 0 serves as the intercept, and is scaled to 1 or -1
    deviation[col] = std::abs(all.low) * scale[col];
  }
}

void Standardiser::read_row(const Design& X, Index row, Row& z) const {
  if (keeps_zeros) {
    z.columns.clear();
    z.values.clear();
    X.for_each_entry(row, 1, z.buffer, [&](Index /*i*/, Index j, double x) {
      const auto at = std::upper_bound(z.columns.begin(), z.columns.end(), j) - z.columns.begin();
      z.columns.insert(z.columns.begin() + at, j);
      z.values.insert(z.values.begin() + at, ((x * scale[j]) - mean[j]) / deviation[j]);
    });
    return;
  }
  const Index d = X.cols();
  z.values.resize(d);
  double* out = z.values.data();
  X.with_row(row, out, [&](const auto& x) {
    for (Index j = 0; j < d; ++j) out[j] = x(j);
  });
  if (!is_identity) standardise({out, d, 1, d}, out, d);
}

void Standardiser::standardise(const kernels::PlainRows& rows, double* out,
                               Index out_stride) const {
  kernels::active<kernels::WalkKernels>().standardise(rows, scale.data(), mean.data(),
                                                      deviation.data(), out, out_stride);
}

LinearModel Standardiser::to_model(const double* weights) const {
  const Index d = length(scale);
  LinearModel model{std::vector<double>(d), {weights[d]}};
  double at_mean = 0;
  for (Index j = 0; j < d; ++j) {
    const double slope = weights[j] / deviation[j];
    model.coef[j] = slope * scale[j];
    at_mean += slope * mean[j];
  }
  model.intercept[0] -= at_mean;
  return model;
}

void Standardiser::from_model(const LinearModel& model, double* weights) const {
  const Index d = length(scale);
  double at_mean = 0;
  for (Index j = 0; j < d; ++j) {
    const double slope = scale[j] == 0 ? 0 : model.coef[j] / scale[j];
    weights[j] = slope * deviation[j];
    at_mean += scale[j] == 0 ? model.coef[j] * constant_[j] : slope * mean[j];
  }
  weights[d] = model.intercept[0] + at_mean;
}

}  // namespace linregc
