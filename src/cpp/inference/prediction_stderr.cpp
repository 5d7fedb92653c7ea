#include "inference/prediction_stderr.hpp"

#include <array>

#include "data/checks.hpp"
#include "inference/uncertainty.hpp"
#include "kernels/predict.hpp"
#include "linalg/panel.hpp"
#include "linregc/inference.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;
using kernels::kColumnStride;
using kernels::kProductRows;

// Within these limits a sum of squares is the same with or without safe_norm's scaling.
constexpr double kMinSafeSquares = 0x1p-800;
constexpr double kMaxSafeSquares = 0x1p800;

bool is_safe(double squares) { return squares > kMinSafeSquares && squares < kMaxSafeSquares; }

// Gives |root * point| for a block of points, each sum in order, so that a saved fit gives the same
// intervals on any CPU.
class Root {
 public:
  Root(const double* values, Index height, Index width)
      : values_(values), height_(height), width_(width), depth_(divide_up(height, kProductRows)) {
    for (Index k = 0; k < height; ++k) {
      Index& depth = depth_[k / kProductRows];
      Index end = width;
      while (end > depth && values[(k * width) + end - 1] == 0) --end;
      depth = std::max(depth, end);
    }
    const Index whole = height / kProductRows * kProductRows;
    last_rows_.assign(values + (whole * width), values + (height * width));
    last_rows_.resize(kProductRows * width);
  }

  // `image` has room for kProductRows columns.
  void lengths(const Panel& points, Index count, const Panel& image, double* out) const {
    std::fill_n(out, count, 0.0);
    for (Index k = 0; k < height_; k += kProductRows) {
      const double* rows = k + kProductRows <= height_ ? values_ + (k * width_) : last_rows_.data();
      kernels::active<kernels::PredictKernels>().multiply(
          {rows, width_, 1, points[0], kColumnStride, kProductRows, depth_[k / kProductRows],
           count},
          image[0], kColumnStride);
      const double* entries = image[0];
      for (Index i = 0; i < count; ++i) {
        double sum = out[i];
        for (Index r = 0; r < kProductRows; ++r) sum += square(entries[(r * kColumnStride) + i]);
        out[i] = sum;
      }
    }
    for (Index i = 0; i < count; ++i)
      out[i] = is_safe(out[i]) ? std::sqrt(out[i]) : extreme_length(points, i);
  }

  // Takes the squares of those lengths from the squares of `norm`.
  void subtract_lengths(const Panel& points, Index count, const Panel& image, double* norm) const {
    std::array<double, kBlockRows> negative;
    lengths(points, count, image, negative.data());
    for (Index i = 0; i < count; ++i)
      norm[i] = std::sqrt(norm[i] - negative[i]) * std::sqrt(norm[i] + negative[i]);
  }

 private:
  [[nodiscard]] double extreme_length(const Panel& points, Index i) const {
    std::vector<double> image(height_);
    for (Index k = 0; k < height_; ++k) {
      for (Index j = 0; j < width_; ++j) image[k] += values_[(k * width_) + j] * points[j][i];
    }
    return safe_norm(image.data(), height_);
  }

  const double* values_;
  Index height_;
  Index width_;
  std::vector<Index> depth_;  // for each few rows, the columns past which they are zero
  std::vector<double> last_rows_;
};

// The standard errors of every target, for a block of points.
class PredictionErrors {
 public:
  PredictionErrors(const Uncertainty& uncertainty, Index height) : uncertainty_(uncertainty) {
    const Index width = length(uncertainty.centre) + 1;
    const Index positive = height - uncertainty.negative_rows;
    for (Index t = 0; t < (uncertainty.shared_root ? 1 : length(uncertainty.scale)); ++t) {
      const double* root = uncertainty.root.data() + (t * height * width);
      roots_.emplace_back(root, positive, width);
      if (positive < height)
        negative_.emplace_back(root + (positive * width), height - positive, width);
    }
  }

  // They are those of new observations, or of the means if `root_weight` is null.
  void write(const Panel& points, Index count, const Panel& image, const double* root_weight,
             double* out) const {
    const Index targets = length(uncertainty_.scale);
    std::array<double, kBlockRows> norm{};
    for (Index t = 0; t < targets; ++t) {
      if (t < length(roots_)) roots_[t].lengths(points, count, image, norm.data());
      if (t < length(negative_)) negative_[t].subtract_lengths(points, count, image, norm.data());
      for (Index i = 0; i < count; ++i) {
        const std::array<double, 2> terms{
            uncertainty_.scale[t] * norm[i],
            root_weight != nullptr ? uncertainty_.sigma[t] / root_weight[i] : 0};
        const double squares = square(terms[0]) + square(terms[1]);
        out[(i * targets) + t] = is_safe(squares) ? std::sqrt(squares) : safe_norm(terms.data(), 2);
      }
    }
  }

 private:
  const Uncertainty& uncertainty_;
  std::vector<Root> roots_;
  std::vector<Root> negative_;
};

// The points' first column is all ones, and d more follow.
bool are_finite(const Panel& points, Index count, Index d) {
  for (Index j = 1; j <= d; ++j) {
    if (!std::isfinite(dot(points[j], points[0], count))) return false;
  }
  return true;
}

void blank_inestimable(const Uncertainty& uncertainty, const Panel& points, Index count,
                       double* out) {
  if (uncertainty.constraints.empty()) return;
  const Index targets = length(uncertainty.scale);
  for (Index i = 0; i < count; ++i) {
    if (!is_estimable(uncertainty, [&](Index j) { return points[j][i]; }))
      std::fill_n(out + (i * targets), targets, kNaN);
  }
}

}  // namespace

bool write_prediction_errors(const Uncertainty& uncertainty, const Design& points,
                             const Design& weights, double* out, Job& job) {
  if (!uncertainty.own.empty())
    return write_prediction_errors_by_rows(uncertainty, points, weights, out, job);
  const Index d = length(uncertainty.centre);
  const Index targets = length(uncertainty.scale);
  const PredictionErrors errors(uncertainty, root_height(uncertainty));
  const std::vector<double> ones(d, 1.0);
  std::atomic<bool> finite{true};
  const RowParts parts(points.rows(), 64);
  const double cycles = real(points.rows()) * (20 + (real(length(uncertainty.root)) / 8));
  job.parallel_for(parts.count(), cycles, [&](Index part) {
    const Index capacity = std::min(kBlockRows, points.rows());
    const Panel block(d + 1, capacity, true);
    const Panel image(kProductRows, 0);
    std::fill_n(block[0], capacity, 1.0);
    std::array<double, kBlockRows> root_weight;
    root_weight.fill(weights.rows() > 0 ? std::sqrt(weights(0)) : 1);
    parts.for_each_block(part, job, [&](Index first, Index count) {
      points.pack(first, count, ones.data(), uncertainty.centre.data(), nullptr, block[1]);
      if (!are_finite(block, count, d)) finite = false;
      for (Index i = 0; i < count && weights.rows() > 1; ++i)
        root_weight[i] = std::sqrt(weights(first + i));
      errors.write(block, count, image, weights.cols() > 0 ? root_weight.data() : nullptr,
                   out + (first * targets));
      blank_inestimable(uncertainty, block, count, out + (first * targets));
    });
  });
  return finite;
}

void prediction_stderr(const Uncertainty& uncertainty, const MatrixView& X,
                       const MatrixView& weight, double* out, const RunOptions& options) {
  const Design points(X);
  const Design weights(weight);
  Job job(options);
  require_fitted_columns(points, length(uncertainty.centre));
  if (weight.given() && (weights.rows() != 1 || weights.cols() != 1))
    require_vector("sample_weight", weights, points);
  for (Index row = 0; row < weights.rows(); ++row) checked_weight(weights, row);
  if (!write_prediction_errors(uncertainty, points, weights, out, job))
    require_finite("X", points, job);
  job.finish();
}

void contrast_stderr(const Uncertainty& uncertainty, const MatrixView& X, double* out,
                     const RunOptions& options) {
  root_height(uncertainty);  // for its checks
  const Index features = length(uncertainty.centre);
  Uncertainty of_coef = uncertainty;
  of_coef.centre.assign(features, 0);
  for (Index at = 0; at < length(of_coef.root); at += features + 1) of_coef.root[at] = 0;
  for (Index at = 0; at < length(of_coef.constraints); at += features + 2)
    of_coef.constraints[at] = 0;
  prediction_stderr(of_coef, X, {}, out, options);
}

}  // namespace linregc
