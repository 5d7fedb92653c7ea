#include "data/standardiser.hpp"

#include <array>

#include "data/checks.hpp"

namespace linregc {
namespace {

constexpr Index kMaxColumns = 64;
using Sums = std::array<double, kMaxColumns>;

// Calls add(j, x) for `count` columns from `first` on, row after row.
template <class Add>
void down_columns(const Design& X, Index first, Index count, Job& job, const Add& add) {
  const Design columns = X.column_range(first, count);
  for (Index row = 0; row < X.rows(); ++row) {
    if (row % 65536 == 65535) job.checkpoint();
    columns.with_row(row, [&](const auto& x) {
      for (Index j = 0; j < count; ++j) add(j, x(j));
    });
  }
}

}  // namespace

Standardiser::Standardiser(Index features)
    : scale(features, 1.0), mean(features), deviation(features, 1.0), constant_(features) {}

Standardiser::Standardiser(const Design& X, bool fit_intercept, Job& job) : Standardiser(X.cols()) {
  is_identity = false;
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
    by[j] = times_two_to(1.0, -safe_exponent(std::max(std::abs(low[j]), std::abs(high[j]))));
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

  for (Index j = 0; j < count; ++j) {
    if (low[j] < high[j]) {
      scale[first + j] = by[j];
      mean[first + j] = fit_intercept ? centre[j] : 0;
      deviation[first + j] = std::sqrt(squares[j] / n);
    } else if (fit_intercept || low[j] == 0) {
      scale[first + j] = 0;
      constant_[first + j] = low[j];
    } else {  // the caller's own column of ones, which must go on serving as the intercept
      scale[first + j] = by[j];
      deviation[first + j] = std::abs(low[j]) * by[j];
    }
  }
  return finite;
}

void Standardiser::read_row(const Design& X, Index row, double* z) const {
  const Index d = X.cols();
  X.with_row(row, [&](const auto& x) {
    if (is_identity) {
      for (Index j = 0; j < d; ++j) z[j] = x(j);
    } else {
      for (Index j = 0; j < d; ++j) z[j] = ((x(j) * scale[j]) - mean[j]) / deviation[j];
    }
  });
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
