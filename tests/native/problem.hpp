// Regressions whose exact answer is known by construction.
#pragma once

#include <cmath>
#include <linregc/linregc.hpp>
#include <random>
#include <vector>

using linregc::Index;

// Whole numbers throughout. Each row comes twice, once above the plane and once as far below it, so
// the fit to any set of such pairs, under any weights that a pair shares, is that plane.
struct Problem {
  // The last column differs from the first by a part in `spread`, if that is above 100.
  Problem(Index pairs, Index features, Index spread, double offset) : n(2 * pairs), d(features) {
    std::mt19937_64 random(pairs + features);
    const auto draw = [&](Index size) {
      return static_cast<double>(static_cast<Index>(random() % ((2 * size) + 1)) - size);
    };
    for (Index j = 0; j < d; ++j) coef.push_back(draw(9));
    std::vector<double> row(d);
    for (Index pair = 0; pair < pairs; ++pair) {
      for (double& x : row) x = offset + draw(spread);
      if (spread > 100 && d > 1) row.back() = row[0] + draw(1);
      double on_plane = kIntercept;
      for (Index j = 0; j < d; ++j) on_plane += row[j] * coef[j];
      const double weight = 2 + draw(1);
      for (const double side : {-3, 3}) {
        values.insert(values.end(), row.begin(), row.end());
        targets.push_back(on_plane + side);
        weights.push_back(weight);
      }
    }
  }

  [[nodiscard]] linregc::MatrixView X() const { return {values.data(), n, d}; }
  [[nodiscard]] linregc::MatrixView y() const { return {targets.data(), n}; }
  [[nodiscard]] linregc::MatrixView w() const { return {weights.data(), n}; }

  [[nodiscard]] bool is_solved_by(const double* found, double tolerance) const {
    for (Index j = 0; j < d; ++j) {
      if (!(std::abs(found[j] - coef[j]) <= 10 * tolerance)) return false;
    }
    return true;
  }

  static constexpr double kIntercept = 5;
  static constexpr double kMeanSquare = 9;
  Index n;
  Index d;
  std::vector<double> coef;
  std::vector<double> values;
  std::vector<double> targets;
  std::vector<double> weights;
};
