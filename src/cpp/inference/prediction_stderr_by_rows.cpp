// Prediction errors beside a large factor, where only a row's own entries may be read.
#include "inference/prediction_stderr.hpp"
#include "inference/uncertainty.hpp"
#include "linalg/panel.hpp"

namespace linregc {
namespace {

// A column of the root, and what a point has there.
struct PointEntry {
  Index place;
  double value;
};
using SparsePoint = std::vector<PointEntry>;

// Reads points as the entries of [1, x - centre] that are not 0.
class PointReader {
 public:
  PointReader(const Design& points, const std::vector<double>& centre)
      : points_(points), is_packed_(points.cols()) {
    for (Index j = 0; j < points.cols(); ++j) {
      is_packed_[j] = !points.is_stored_sparse(j) || centre[j] != 0;
      if (!is_packed_[j]) continue;
      packed_.push_back(j);
      centre_.push_back(centre[j]);
    }
  }

  void read(Index first, Index count, const Panel& panel, SparseBuffer& buffer,
            std::vector<SparsePoint>& out) const {
    const std::vector<double> ones(packed_.size(), 1.0);
    if (!packed_.empty())
      points_.choose_columns(packed_).pack(first, count, ones.data(), centre_.data(), nullptr,
                                           panel[0]);
    for (Index i = 0; i < count; ++i) {
      out[i].assign(1, {0, 1});
      for (Index k = 0; k < length(packed_); ++k) {
        if (panel[k][i] != 0) out[i].push_back({1 + packed_[k], panel[k][i]});
      }
    }
    if (length(packed_) == points_.cols()) return;
    const kernels::SparseBlock block = points_.read_sparse(first, count, buffer);
    for (Index i = 0; i < count; ++i) {
      for (Index at = block.starts[i]; at < block.starts[i + 1]; ++at) {
        const Index col =
            std::min(static_cast<std::uint32_t>(block.columns[at]), block.last_column);
        if (!is_packed_[col] && block.values[at] != 0)
          out[i].push_back({1 + col, block.values[at]});
      }
    }
  }

  [[nodiscard]] Index packed_columns() const { return length(packed_); }

 private:
  const Design& points_;
  std::vector<bool> is_packed_;
  std::vector<Index> packed_;
  std::vector<double> centre_;
};

// One of the roots, with its own part.
class RootByColumns {
 public:
  RootByColumns(const Uncertainty& uncertainty, Index which, Index height)
      : columns_(length(uncertainty.centre) + 1, height),
        own_(&uncertainty.own[which * length(uncertainty.centre)]),
        negative_rows_(uncertainty.negative_rows),
        lacks_pairs_(uncertainty.lacks_own_pairs) {
    const double* root = uncertainty.root.data() + (which * height * columns_.rows());
    for (Index j = 0; j < columns_.rows(); ++j) {
      for (Index k = 0; k < height; ++k) columns_[j][k] = root[(k * columns_.rows()) + j];
    }
  }

  double length_at(const SparsePoint& point, std::vector<double>& image) const {
    const Index height = columns_.cols();
    image.assign(height, 0);
    for (const auto [place, value] : point)
      add_multiple(value, columns_[place], height, image.data());
    double plus = safe_norm(image.data(), height - negative_rows_);
    double minus = safe_norm(image.data() + height - negative_rows_, negative_rows_);
    Index levels = 0;
    for (const auto [place, value] : point) {
      if (place == 0 || own_[place - 1] == 0) continue;
      ++levels;
      double& part = own_[place - 1] < 0 ? minus : plus;
      part = std::hypot(part, own_[place - 1] * value);
    }
    if (levels > 1 && lacks_pairs_) return kNaN;
    return minus == 0 ? plus : std::sqrt(plus - minus) * std::sqrt(plus + minus);
  }

 private:
  Matrix<double> columns_;
  const double* own_;
  Index negative_rows_;
  bool lacks_pairs_;
};

bool is_estimable_point(const Uncertainty& uncertainty, const SparsePoint& point) {
  return meets_constraints(uncertainty, [&](const auto& visit) {
    for (const auto [place, value] : point) visit(place, value);
  });
}

}  // namespace

bool write_prediction_errors_by_rows(const Uncertainty& uncertainty, const Design& points,
                                     const Design& weights, double* out, Job& job) {
  const Index targets = length(uncertainty.scale);
  const Index height = root_height(uncertainty);
  std::vector<RootByColumns> roots;
  roots.reserve(targets);
  for (Index t = 0; t < (uncertainty.shared_root ? 1 : targets); ++t)
    roots.emplace_back(uncertainty, t, height);
  const PointReader reader(points, uncertainty.centre);
  std::atomic<bool> finite{true};
  const auto write = [&](Index row, const SparsePoint& point, std::vector<double>& image) {
    for (const PointEntry& entry : point) {
      if (!std::isfinite(entry.value)) finite = false;
    }
    const bool is_known = is_estimable_point(uncertainty, point);
    double norm = kNaN;
    for (Index t = 0; t < targets; ++t) {
      if (is_known && t < length(roots)) norm = roots[t].length_at(point, image);
      const double noise =
          weights.cols() > 0
              ? uncertainty.sigma[t] / std::sqrt(weights(std::min(row, weights.rows() - 1)))
              : 0;
      out[(row * targets) + t] =
          std::isnan(norm) ? kNaN : std::hypot(uncertainty.scale[t] * norm, noise);
    }
  };
  const RowParts parts(points.rows(), 64);
  const double cycles = real(points.rows()) * real(height + 50) * real(reader.packed_columns() + 2);
  job.parallel_for(parts.count(), cycles, [&](Index part) {
    const Index capacity = std::min(kernels::kBlockRows, points.rows());
    const Panel panel(reader.packed_columns() + 1, capacity, true);
    SparseBuffer buffer;
    std::vector<SparsePoint> block(capacity);
    std::vector<double> image;
    parts.for_each_block(part, job, [&](Index first, Index count) {
      reader.read(first, count, panel, buffer, block);
      for (Index i = 0; i < count; ++i) write(first + i, block[i], image);
    });
  });
  return finite;
}

}  // namespace linregc
