// The standard error of a prediction, from a square root of the fit's covariance.
#include <array>
#include <numeric>

#include "data/checks.hpp"
#include "linalg/matrix.hpp"
#include "linregc/least_squares.hpp"

namespace linregc {
namespace {

// |root * point|, summed in order, so that a saved fit gives the same intervals on any CPU.
double length_of_image(const double* root, const std::vector<double>& point,
                       std::vector<double>& image) {
  for (double& entry : image) {
    entry = std::inner_product(point.begin(), point.end(), root, 0.0);
    root += point.size();
  }
  return safe_norm(image.data(), length(image));
}

bool is_estimable(const std::vector<double>& constraints, const std::vector<double>& point) {
  const Index width = length(point) + 1;
  for (Index at = 0; at < length(constraints); at += width) {
    const double* row = &constraints[at];
    double sum = 0;
    double terms = 0;
    for (Index j = 1; j < length(point); ++j) {
      sum += row[j + 1] * point[j];
      terms += std::abs(row[j + 1] * point[j]);
    }
    if (!(std::abs(sum) <= row[0] + (row[1] * terms))) return false;
  }
  return true;
}

// The rows in each of the uncertainty's roots.
Index root_height(const Uncertainty& uncertainty) {
  const Index targets = length(uncertainty.scale);
  const Index width = (uncertainty.shared_root ? 1 : targets) * (length(uncertainty.centre) + 1);
  if (targets == 0 || length(uncertainty.sigma) != targets ||
      length(uncertainty.root) % width != 0 ||
      length(uncertainty.constraints) % (length(uncertainty.centre) + 2) != 0) {
    throw InputError("the sizes in the fit's uncertainty do not agree");
  }
  return length(uncertainty.root) / width;
}

}  // namespace

void prediction_stderr(const Uncertainty& uncertainty, const MatrixView& X,
                       const MatrixView& weight, double* out, const RunOptions& options) {
  const Design points(X);
  const Design weights(weight);
  Job job(options);
  const Index d = length(uncertainty.centre);
  const Index targets = length(uncertainty.scale);
  require_fitted_columns(points, d);
  const Index height = root_height(uncertainty);
  if (weight.given() && (weights.rows() != 1 || weights.cols() != 1))
    require_vector("sample_weight", weights, points);
  require_finite("X", points, job);
  for (Index row = 0; row < weights.rows(); ++row) checked_weight(weights, row);
  const auto noise = [&](Index row, Index t) {
    return weight.given() ? uncertainty.sigma[t] / std::sqrt(weights(row % weights.rows())) : 0;
  };

  constexpr Index kRows = 64;
  const double cycles = real(points.rows()) * real(length(uncertainty.root));
  job.parallel_for(divide_up(points.rows(), kRows), cycles, [&](Index task) {
    std::vector<double> point(d + 1, 1.0);
    std::vector<double> image(height);
    for (Index row = task * kRows; row < std::min(points.rows(), (task + 1) * kRows); ++row) {
      points.with_row(row, &point[1], [&](const auto& x) {
        for (Index j = 0; j < d; ++j) point[j + 1] = x(j) - uncertainty.centre[j];
      });
      const bool estimable = is_estimable(uncertainty.constraints, point);
      double reach = 0;
      for (Index t = 0; t < targets; ++t) {
        if (t == 0 || !uncertainty.shared_root)
          reach = length_of_image(uncertainty.root.data() + (t * height * (d + 1)), point, image);
        const std::array<double, 2> parts{uncertainty.scale[t] * reach, noise(row, t)};
        out[(row * targets) + t] = estimable ? safe_norm(parts.data(), 2) : kNaN;
      }
    }
    job.checkpoint();
  });
  job.finish();
}

}  // namespace linregc
