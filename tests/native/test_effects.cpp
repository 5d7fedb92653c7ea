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

// The norm of the columns' projections on each dummy alone, over their own norm: the largest.
double largest_projections(const Firms& firms, const Dataset& within) {
  double largest = 0;
  for (Index col = 0; col < within.columns(); ++col) {
    std::vector<double> sums(kYears + kFirms);
    std::vector<double> totals(kYears + kFirms);
    double squares = 0;
    for (Index row = 0; row < kRows; ++row) {
      squares += firms.weights[row] * linregc::square(within(row, col));
      for (const Index level : {firms.year[row], kYears + firms.firm[row]}) {
        sums[level] += firms.weights[row] * within(row, col);
        totals[level] += firms.weights[row];
      }
    }
    double projected = 0;
    for (Index level = 0; level < kYears + kFirms; ++level)
      projected += linregc::square(sums[level]) / totals[level];
    largest = std::max(largest, std::sqrt(projected / squares));
  }
  return largest;
}

void a_looser_sweep_meets_its_tolerance_with_less_work() {
  constexpr double kLoose = 1e-2;
  const Swept full;
  Swept swept;
  AbsorbedEffects loose(swept.factors, swept.data);
  loose.sweep(swept.data, swept.job, kLoose);
  CHECK(loose.converged());
  CHECK(largest_projections(swept.firms, loose.within()) <= kLoose);
  CHECK(loose.work() < full.effects.work());
  loose.sweep(swept.data, swept.job);
  check_against_dummies(swept.firms, loose, 1);
}

void a_looser_sweep_keeps_the_digits_beside_large_effects() {
  Swept swept;
  for (Index row = 0; row < kRows; ++row) swept.firms.y[row] = linregc::real(row % 3);
  swept.sweep();
  AbsorbedEffects loose(swept.factors, swept.data);
  for (Index row = 0; row < kRows; ++row)
    swept.firms.y[row] += 0x1p46 * linregc::real(swept.firms.firm[row] + swept.firms.year[row]);
  loose.sweep(swept.data, swept.job, 1e-6);
  for (Index row = 0; row < kRows; ++row)
    CHECK(std::abs(loose.within().y(row) - swept.effects.within().y(row)) <= 1e-4);
}

enum class Shape : std::uint8_t { chain, ring, tree, ladder, band, chain_on_core, chain_of_hubs };

// Workers who link firms. Each row comes twice, with one weight, and its x is the levels' effects
// plus a number the first time and minus it the second. So that number is the exact answer.
struct Network {
  Network(Shape shape, Index workers, Index years) : years_(years) {
    for (Index j = 0; j < workers; ++j) {
      for (const Index firm : linked(shape, j, workers)) add_rows(j, firm);
    }
    draw_weights();
  }

  void draw_weights() {
    weights.resize(x.size());
    for (Index row = 0; row < linregc::length(x); row += 2)
      weights[row] = weights[row + 1] = std::pow(1.01, linregc::real(draw(1400)));  // 1 to 1e6
  }
  [[nodiscard]] Dataset data() const {
    const Index rows = linregc::length(x);
    return {MatrixView(x.data(), rows), MatrixView(x.data(), rows),
            MatrixView(weights.data(), rows)};
  }
  [[nodiscard]] std::vector<const Index*> keys() const {
    if (years_ == 1) return {worker_.data(), firm_.data()};
    return {worker_.data(), firm_.data(), year_.data()};
  }

  std::vector<double> x;
  std::vector<double> answer;
  std::vector<double> weights;

 private:
  Index draw(Index count) { return static_cast<Index>(random_() % count); }

  // The firms of worker j.
  std::vector<Index> linked(Shape shape, Index j, Index count) {
    constexpr Index kSpokes = 50;
    constexpr Index kCore = 1000;
    const Index hub = j / kSpokes * kSpokes;
    switch (shape) {
      case Shape::chain:
        return {j, j + 1};
      case Shape::ring:
        return {j, (j + 1) % count};
      case Shape::tree:
        return {j + 1, std::max<Index>(0, j - draw(4))};
      case Shape::ladder: {
        const Index rung = j / 3 * 2;  // three workers join it and its two rails
        return {rung + (j % 3 / 2), rung + 1 + (j % 3)};
      }
      case Shape::band:
        return {j, j + 1, j + 2, j + 3};
      case Shape::chain_on_core:
        if (j >= kCore) return {j - 1, j};
        return {j, draw(kCore), draw(kCore), draw(kCore)};
      default:
        return {hub, j == hub ? hub + kSpokes : j};
    }
  }

  void add_rows(Index worker, Index firm) {
    const Index year = draw(years_);
    const double noise = linregc::real(draw(1024)) / 1024;
    for (const double part : {noise, -noise}) {
      worker_.push_back(worker);
      firm_.push_back(firm);
      year_.push_back(year);
      answer.push_back(part);
      x.push_back(linregc::real((worker % 7) + (firm * firm % 11) + year) + part);
    }
  }

  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same data on every run
  std::mt19937_64 random_{1};
  Index years_;
  std::vector<Index> worker_;
  std::vector<Index> firm_;
  std::vector<Index> year_;
};

// Checks two sweeps against the exact answer, and returns the first one's work.
Index checked_work(Shape shape, Index workers, Index years) {
  Network network(shape, workers, years);
  const Dataset data = network.data();
  const linregc::RunOptions options;
  linregc::Job job(options);
  const AbsorbedFactors factors(linregc::UsedRows(data, false), network.keys(), job);
  AbsorbedEffects effects(factors, data);
  const auto sweep_and_check = [&] {
    effects.sweep(data, job);
    CHECK(effects.converged());
    const Dataset within = effects.within();
    double errors = 0;
    double squares = 0;
    for (Index row = 0; row < data.rows(); ++row) {
      errors += network.weights[row] * linregc::square(within(row, 0) - network.answer[row]);
      squares += network.weights[row] * linregc::square(network.answer[row]);
    }
    CHECK(std::sqrt(errors / squares) <= kTolerance);
  };
  sweep_and_check();
  const Index work = effects.work();
  network.draw_weights();
  for (Index row = 0; row < data.rows(); ++row)
    network.x[row] += network.x[row] - network.answer[row];
  sweep_and_check();
  return work;
}

void ten_times_the_levels_of_a_thin_network_take_at_most_twelve_times_the_work() {
  for (const Shape shape : {Shape::chain, Shape::ring, Shape::tree, Shape::ladder, Shape::band,
                            Shape::chain_on_core, Shape::chain_of_hubs}) {
    for (const Index years : {1, 10})
      CHECK(checked_work(shape, 20'000, years) <= 12 * checked_work(shape, 2'000, years));
  }
}

}  // namespace

int main() try {
  a_second_sweep_follows_the_new_weights();
  a_sweep_follows_a_target_that_changes_its_size();
  a_sweep_starts_from_the_last_effects();
  a_looser_sweep_meets_its_tolerance_with_less_work();
  a_looser_sweep_keeps_the_digits_beside_large_effects();
  ten_times_the_levels_of_a_thin_network_take_at_most_twelve_times_the_work();
  return report_checks();
} catch (const std::exception& error) {
  printf("uncaught: %s\n", error.what());
  return 1;
}
