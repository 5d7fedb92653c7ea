// Each way to solve a step of the likelihood engine, with an offset, against a known optimum.
#include <cmath>
#include <vector>

#include "check.h"
#include "likelihood/factored_solver.hpp"
#include "likelihood/pass.hpp"
#include "likelihood/quasi_newton_solver.hpp"
#include "linregc/glm.hpp"
#include "linregc/logistic.hpp"

namespace {

using linregc::Index;
using linregc::real;

constexpr double kIntercept = -0.7;
constexpr double kSlope = 1.3;
constexpr double kPenalty = 1e-13;  // which moves the optimum by less than the tolerance
constexpr double kTolerance = 1e-10;
constexpr Index kMaxSteps = 200;

// Each point comes once in each class, weighted by that class's probability under the model. The
// model is then exactly the optimum.
struct Rows {
  Rows() {
    for (Index point = 0; point < 300; ++point) {
      const double value = std::sin(real(point));
      const double shift = (2 * std::cos(3 * real(point))) + value;
      const double probability = 1 / (1 + std::exp(-(kIntercept + (kSlope * value) + shift)));
      x.insert(x.end(), {value, value});
      offset.insert(offset.end(), {shift, shift});
      y.insert(y.end(), {0, 1});
      weights.insert(weights.end(), {1 - probability, probability});
    }
  }

  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> weights;
  std::vector<double> offset;
};

linregc::MatrixView view_of(const std::vector<double>& column) {
  return {column.data(), linregc::length(column)};
}

void check_optimum(linregc::Objective& objective, linregc::StepSolver& solver, linregc::Job& job) {
  const linregc::NewtonResult result =
      newton(objective, solver, solver.start_at({0, 0}), kMaxSteps, job);
  CHECK(result.outcome == linregc::Outcome::converged);
  CHECK(std::abs(result.point.coef[0] - kIntercept) < kTolerance);
  CHECK(std::abs(result.point.coef[1] - kSlope) < kTolerance);
}

void each_solver_adds_the_offset(bool is_exact) {
  const Rows rows;
  linregc::Dataset data(view_of(rows.x), view_of(rows.y), view_of(rows.weights));
  data.offset = view_of(rows.offset);
  const linregc::RunOptions options;
  linregc::Job job(options);
  linregc::PassRequest request;
  request.scaling = {{0, 0}, {0, 0}};
  request.class_weight = {1, 1};
  request.is_exact = is_exact;
  const auto pass = [&](const linregc::PassRequest& asked) { return sum_rows(data, asked, job); };
  linregc::Objective objective(pass, request, {0, 1}, {kPenalty});

  linregc::FactoredSolver factored(objective, 1, linregc::kLikelihoodAccuracy, job);
  check_optimum(objective, factored, job);

  linregc::Workload workload;
  workload.rows = real(data.rows());
  workload.features = 1;
  workload.entries_in_row = 1;
  const linregc::Dependencies none;
  linregc::QuasiNewtonSolver quasi_newton(objective, workload, none, false, job);
  check_optimum(objective, quasi_newton, job);
}

void a_binomial_model_finds_the_same_optimum() {
  const Rows rows;
  linregc::GlmOptions options;
  options.family = linregc::GlmFamily::binomial;
  options.sample_weight = view_of(rows.weights);
  options.offset = view_of(rows.offset);
  const linregc::GlmFit fit = glm(view_of(rows.x), view_of(rows.y), options);
  CHECK(std::abs(fit.intercept[0] - kIntercept) < kTolerance);
  CHECK(std::abs(fit.coef[0] - kSlope) < kTolerance);
  std::vector<double> means(rows.x.size());
  predict_means(fit, view_of(rows.x), options.offset, {}, means.data());
  CHECK(std::abs(means[3] - rows.weights[3]) < kTolerance);
}

// With an intercept alone, the penalty adds half a row to each class.
void a_profile_interval_ends_where_the_likelihood_ratio_is_its_quantile() {
  constexpr double kChiSquared = 3.841458820694124;  // at 95%
  const std::vector<double> y{0, 0, 0, 0, 1};
  linregc::LogisticOptions options;
  options.firth = true;
  const linregc::LogisticFit fit = logistic({y.data(), 5, 0}, view_of(y), options);
  const auto likelihood = [](double odds) {
    return (1.5 * odds) - (6 * std::log1p(std::exp(odds)));
  };
  CHECK(std::abs(fit.intercept[0] + std::log(3)) < kTolerance);
  for (const double limit : profile_intervals(fit))
    CHECK(std::abs((2 * (likelihood(fit.intercept[0]) - likelihood(limit))) - kChiSquared) < 4e-6);
}

}  // namespace

int main() try {
  each_solver_adds_the_offset(false);
  each_solver_adds_the_offset(true);
  a_binomial_model_finds_the_same_optimum();
  a_profile_interval_ends_where_the_likelihood_ratio_is_its_quantile();
  return report_checks();
} catch (const std::exception& error) {
  printf("uncaught: %s\n", error.what());
  return 1;
}
