// Sweeps absorbed factors out more than once, and compares with regressions on explicit dummies.
#include <cmath>
#include <random>

#include "check.h"
#include "effects/absorbed_effects.hpp"
#include "linregc/least_squares.hpp"

namespace {

using linregc::AbsorbedEffects;
using linregc::AbsorbedFactors;
using linregc::Dataset;
using linregc::Index;
using linregc::MatrixView;

constexpr Index kRows = 600;
constexpr Index kFeatures = 2;
constexpr Index kYears = 7;
constexpr Index kFirms = 40;
constexpr Index kDummies = kYears + kFirms - 1;  // the first firm is the base
constexpr double kTolerance = 1e-10;

struct Firms {
  Firms() {
    for (Index row = 0; row < kRows; ++row) {
      year.push_back(static_cast<Index>(random() % kYears));
      firm.push_back(row % kFirms);
      for (Index j = 0; j < kFeatures; ++j) X.push_back(draw() + linregc::real(year[row]));
      y.push_back(draw() + X.back() + std::sin(linregc::real(firm[row])));
    }
    draw_weights();
  }

  double draw() { return static_cast<double>(random() % 1000) / 1000; }
  void draw_weights() {
    for (double& weight : weights) weight = std::exp(4 * draw());
  }

  [[nodiscard]] Dataset data() const {
    return {MatrixView(X.data(), kRows, kFeatures), MatrixView(y.data(), kRows),
            MatrixView(weights.data(), kRows)};
  }

  // The weighted regression of `target` on the dummies, and then the first `features` of X.
  [[nodiscard]] linregc::LeastSquaresFit on_dummies(const std::vector<double>& target,
                                                    Index features) const {
    const Index cols = kDummies + features;
    std::vector<double> design(kRows * cols);
    for (Index row = 0; row < kRows; ++row) {
      double* const values = &design[row * cols];
      values[year[row]] = 1;
      if (firm[row] > 0) values[kYears + firm[row] - 1] = 1;
      std::copy_n(&X[row * kFeatures], features, values + kDummies);
    }
    linregc::LeastSquaresOptions options;
    options.fit_intercept = false;
    options.sample_weight = {weights.data(), kRows};
    return linregc::least_squares({design.data(), kRows, cols}, {target.data(), kRows}, options);
  }

  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same data on every run
  std::mt19937_64 random{1};
  std::vector<Index> year;
  std::vector<Index> firm;
  std::vector<double> X;
  std::vector<double> y;
  std::vector<double> weights = std::vector<double>(kRows);
};

double firm_effect(const linregc::LeastSquaresFit& fit, Index firm) {
  return firm == 0 ? 0 : fit.coef[kYears + firm - 1];
}

// `y_size` is the size of y's values.
void check_against_dummies(const Firms& firms, const AbsorbedEffects& effects, double y_size) {
  CHECK(effects.converged());
  const Dataset data = firms.data();
  const Dataset within = effects.within();
  for (Index col = 0; col < data.columns(); ++col) {
    std::vector<double> column(kRows);
    for (Index row = 0; row < kRows; ++row) column[row] = data(row, col);
    const linregc::LeastSquaresFit fit = firms.on_dummies(column, 0);
    const double tolerance = kTolerance * (col < kFeatures ? 1 : y_size);
    for (Index row = 0; row < kRows; ++row) {
      const double fitted = fit.coef[firms.year[row]] + firm_effect(fit, firms.firm[row]);
      CHECK(std::abs(within(row, col) - (column[row] - fitted)) <= tolerance);
    }
  }

  const linregc::LeastSquaresFit full = firms.on_dummies(firms.y, kFeatures);
  const auto found = effects.effects_of(0, &full.coef[kDummies]);
  for (Index year = 0; year < kYears; ++year)
    CHECK(std::abs(found[0][year] - full.coef[year]) <= kTolerance * y_size);
  for (Index firm = 0; firm < kFirms; ++firm)
    CHECK(std::abs(found[1][firm] - firm_effect(full, firm)) <= kTolerance * y_size);
}

struct Swept {
  Swept() { sweep(); }
  void sweep() { effects.sweep(data, job); }

  Firms firms;
  Dataset data = firms.data();
  linregc::RunOptions options;
  linregc::Job job{options};
  AbsorbedFactors factors{
      linregc::UsedRows(data, false), {firms.year.data(), firms.firm.data()}, job};
  AbsorbedEffects effects{factors, data};
};

void a_second_sweep_follows_the_new_weights() {
  Swept swept;
  CHECK(swept.factors.rank() == kDummies);
  check_against_dummies(swept.firms, swept.effects, 1);
  swept.effects.keep_features({1});
  swept.firms.draw_weights();
  swept.sweep();
  check_against_dummies(swept.firms, swept.effects, 1);
}

void a_sweep_follows_a_target_that_changes_its_size() {
  for (const double factor : {3.0, 1e-100, 1e100}) {
    Swept swept;
    for (double& value : swept.firms.y) value *= factor;
    swept.firms.draw_weights();
    swept.sweep();
    check_against_dummies(swept.firms, swept.effects, factor);
  }
}

void a_sweep_starts_from_the_last_effects() {
  Swept swept;
  CHECK(swept.effects.solves() > 0);
  swept.sweep();
  CHECK(swept.effects.solves() == 0);
  check_against_dummies(swept.firms, swept.effects, 1);
}

}  // namespace

int main() try {
  a_second_sweep_follows_the_new_weights();
  a_sweep_follows_a_target_that_changes_its_size();
  a_sweep_starts_from_the_last_effects();
  return report_checks();
} catch (const std::exception& error) {
  printf("uncaught: %s\n", error.what());
  return 1;
}
