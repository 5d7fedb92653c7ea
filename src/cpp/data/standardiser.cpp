#include "data/standardiser.hpp"

#include <array>

#include "data/checks.hpp"

namespace linregc {
namespace {

constexpr Index kMaxColumns = 64;
using Sums = std::array<double, kMaxColumns>;

double scale_for_range(double low, double high) {
  return times_two_to(1.0, -safe_exponent(std::max(std::abs(low), std::abs(high))));
}

// Calls add(j, x) for `count` columns from `first` on, row after row.
template <class Add>
void down_columns(const Design& X, Index first, Index count, Job& job, const Add& add) {
  const Design columns = X.column_range(first, count);
  SparseBuffer buffer;
  for (Index row = 0; row < X.rows(); row += kernels::kBlockRows) {
    if (row % 65536 == 65280) job.checkpoint();
    columns.for_each_entry(row, std::min(kernels::kBlockRows, X.rows() - row), buffer,
                           [&](Index /*i*/, Index j, double x) { add(j, x); });
  }
}

}  // namespace

Standardiser::Standardiser(const Design& X)
    : scale(X.cols(), 1.0),
      mean(X.cols()),
      deviation(X.cols(), 1.0),
      keeps_zeros(X.has_csr() || (X.is_sparse() && X.cols() > 4096)),
      constant_(X.cols()) {}

Standardiser::Standardiser(const Design& X, bool fit_intercept, Job& job,
                           std::vector<double> earlier)
    : Standardiser(X) {
  is_identity = false;
  measures = std::move(earlier);
  if (measures.empty()) measures.resize(kMeasures * X.cols());
  if (length(measures) != kMeasures * X.cols())
    throw InputError("X has other columns than the earlier rows");
  if (keeps_zeros) {
    if (!measure_entries(X, fit_intercept, job)) require_finite("X", X, job);
    return;
  }
  const Index width =
      X.is_row_major() ? std::min(kMaxColumns, round_up(divide_up(X.cols(), 2), 2)) : 8;
  std::atomic<bool> finite{true};
  job.parallel_for(divide_up(X.cols(), width), 3 * real(X.rows()) * real(X.cols()),
                   [&](Index task) {
                     const Index first = task * width;
                     if (!measure(X, first, std::min(width, X.cols() - first), fit_intercept, job))
                       finite = false;
                     job.checkpoint();
                   });
  if (!finite) require_finite("X", X, job);
}

bool Standardiser::measure(const Design& X, Index first, Index count, bool fit_intercept,
                           Job& job) {
  const double n = real(X.rows());
  bool finite = true;
  Sums low{};
  Sums high{};
  Sums centre{};
  for (Index j = 0; j < count; ++j) low[j] = high[j] = X(0, first + j);
  down_columns(X, first, count, job, [&](Index j, double x) {
    low[j] = x < low[j] ? x : low[j];
    high[j] = x > high[j] ? x : high[j];
    centre[j] += x;
  });
  Sums by{};
  for (Index j = 0; j < count; ++j) {
    by[j] = scale_for_range(low[j], high[j]);
    centre[j] *= by[j];
    if (std::isfinite(centre[j])) continue;
    centre[j] = 0;  // the sum overflowed, or the column is not finite
    down_columns(X, first + j, 1, job, [&](Index /*j*/, double x) { centre[j] += x * by[j]; });
    if (!std::isfinite(centre[j])) finite = false;
  }
  for (Index j = 0; j < count; ++j) centre[j] /= n;
  Sums squares{};
  down_columns(X, first, count, job,
               [&](Index j, double x) { squares[j] += square((x * by[j]) - centre[j]); });

  for (Index j = 0; j < count; ++j)
    set_units(first + j, {low[j], high[j], by[j], centre[j], squares[j] / n, n}, fit_intercept,
              fit_intercept);
  return finite;
}

bool Standardiser::measure_entries(const Design& X, bool fit_intercept, Job& job) {
  const double n = real(X.rows());
  std::vector<Measures> columns(X.cols(), {kInfinity, -kInfinity, 1, 0, 0, n});
  std::vector<double> zeros(X.cols(), n);  // that were left out
  bool finite = true;
  down_columns(X, 0, X.cols(), job, [&](Index j, double x) {
    columns[j].low = std::min(columns[j].low, x);
    columns[j].high = std::max(columns[j].high, x);
    zeros[j] -= 1;
    finite = finite && std::isfinite(x);
  });
  for (Index j = 0; j < X.cols(); ++j) {
    Measures& c = columns[j];
    if (zeros[j] > 0) c.low = std::min(c.low, 0.0), c.high = std::max(c.high, 0.0);
    c.by = scale_for_range(c.low, c.high);
  }
  down_columns(X, 0, X.cols(), job,
               [&](Index j, double x) { columns[j].mean += x * columns[j].by; });
  for (Measures& c : columns) c.mean /= n;
  down_columns(X, 0, X.cols(), job, [&](Index j, double x) {
    columns[j].variance += square((x * columns[j].by) - columns[j].mean);
  });
  for (Index j = 0; j < X.cols(); ++j) {
    Measures& c = columns[j];
    c.variance = (c.variance + (zeros[j] * square(c.mean))) / n;
    set_units(j, c, fit_intercept, fit_intercept && !X.is_stored_sparse(j));
  }
  return finite;
}

Standardiser::Measures Standardiser::pooled(Index col, Measures more) {
  double* const kept = &measures[kMeasures * col];
  Measures all{kept[0], kept[1], kept[2], kept[3], kept[4], kept[5]};
  if (all.rows > 0) {
    const double low = std::min(all.low, more.low);
    const double high = std::max(all.high, more.high);
    const double by = scale_for_range(low, high);
    for (Measures* part : {&all, &more}) {
      if (part->low == 0 && part->high == 0) continue;
      part->mean *= by / part->by;
      part->variance *= square(by / part->by);
    }
    const double share = more.rows / (all.rows + more.rows);
    const double gap = more.mean - all.mean;
    more = {low,
            high,
            by,
            all.mean + (share * gap),
            ((1 - share) * (all.variance + (share * gap * gap))) + (share * more.variance),
            all.rows + more.rows};
  }
  const std::array values{more.low, more.high, more.by, more.mean, more.variance, more.rows};
  std::copy(values.begin(), values.end(), kept);
  return more;
}

void Standardiser::set_units(Index col, const Measures& more, bool fit_intercept, bool centred) {
  const Measures all = pooled(col, more);
  scale[col] = all.by;
  if (all.low < all.high) {
    mean[col] = centred ? all.mean : 0;
    deviation[col] = std::sqrt(all.variance);
  } else if (fit_intercept || all.low == 0) {
    scale[col] = 0;
    constant_[col] = all.low;
  } else {  // the caller's own column of ones, which must go on serving as the intercept
    deviation[col] = std::abs(all.low) * all.by;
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
