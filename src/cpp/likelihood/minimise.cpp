#include "likelihood/minimise.hpp"

#include "likelihood/factored_solver.hpp"
#include "likelihood/pass.hpp"
#include "likelihood/quasi_newton_solver.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// A margin grows by 1 in a step until its probability underflows, at about 700.
constexpr Index kMaxFactoredSteps = 1000;
constexpr Index kMaxQuasiNewtonSteps = 20'000;
constexpr Index kMaxParametersAsLastResort = 8000;

double factor_cost(const Workload& workload) { return workload.hessian() / workload.pass(); }

bool prefers_factor(const Objective& objective, const Dataset* data, const Workload& workload) {
  if (!objective.is_penalised()) return true;  // only a factor can then bound the error
  if (switches::parameters_to_factor.is_exceeded_by(objective.dense_parameters())) return false;
  // A pass over rows that lie elsewhere also waits for a scheduler.
  constexpr double kMaxCostElsewhere = 100;
  const double cost = factor_cost(workload);
  const bool is_dear = data == nullptr ? cost > kMaxCostElsewhere
                                       : switches::passes_for_hessian.is_exceeded_by(cost);
  return !is_dear || !switches::cycles_for_hessian.is_exceeded_by(workload.hessian());
}

// With many rows, the optimum of a few of them is a start that costs next to nothing.
std::optional<Parameters> optimum_of_sample(const Objective& whole, const Parameters& start,
                                            const Dataset& data, double cost, Job& job) {
  constexpr Index kEvery = 31;
  constexpr Index kMinRowsForEachParameter = 20;
  constexpr double kAccuracy = 1e-2;  // sampling moves it by more
  constexpr Index kMaxSteps = 12;
  const Index rows = data.rows() / kEvery;
  if (rows < kMinRowsForEachParameter * whole.free_parameters()) return {};
  if (!switches::sample_too_small.is_exceeded_by(rows)) return {};
  const Dataset sample = data.slice(0, rows, kEvery);
  std::vector<double> penalty(data.X.cols());
  // At least a trace of one, since a sample may be separable.
  for (Index j = 0; j < length(penalty); ++j)
    penalty[j] = std::max(whole.penalty(1 + j) / kEvery, kFloat64Error);
  Objective objective([&](const PassRequest& request) { return sum_rows(sample, request, job); },
                      whole.request(), whole.used(), penalty);
  FactoredSolver solver(objective, cost, kAccuracy, job);
  Point first = solver.start_at(start);
  if (!std::isfinite(first.objective)) return {};
  NewtonResult result = newton(objective, solver, std::move(first), kMaxSteps, job);
  if (result.outcome != Outcome::converged) return {};
  return std::move(result.point.coef);
}

std::optional<NewtonResult> by_factor(Objective& objective, const Parameters& start, double cost,
                                      Job& job) {
  FactoredSolver solver(objective, cost, kLikelihoodAccuracy, job);
  Point first = solver.start_at(start);
  if (!std::isfinite(first.objective)) return {};
  return newton(objective, solver, std::move(first), kMaxFactoredSteps, job);
}

// Where its columns are nearly dependent, it first takes out those that are exactly so, and then
// turns to double-double.
std::optional<NewtonResult> by_quasi_newton(Objective& objective, const Parameters& start,
                                            const Dataset* data, const Workload& workload,
                                            Job& job) {
  // Once L-BFGS has cost as much as the factors would, they take over.
  const bool can_factor =
      !switches::parameters_to_factor.is_exceeded_by(objective.dense_parameters());
  constexpr double kFactorsInAFit = 6;
  constexpr double kUsualSteps = 100;
  const double budget =
      can_factor ? kUsualSteps + (kFactorsInAFit * factor_cost(workload)) : kInfinity;
  const auto max_steps = static_cast<Index>(std::min(budget, real(kMaxQuasiNewtonSteps)));

  Dependencies dependencies;
  bool may_search = data != nullptr;
  Parameters coef = start;
  Index steps = 0;
  while (true) {
    QuasiNewtonSolver solver(objective, workload, dependencies, can_factor, job);
    Point first = solver.start_at(std::move(coef));
    if (!std::isfinite(first.objective)) return {};
    NewtonResult result = newton(objective, solver, std::move(first), max_steps, job);
    steps = result.steps += steps;
    if (!solver.is_too_rough() || objective.request().is_exact) return result;
    if (std::exchange(may_search, false)) {
      dependencies = Dependencies(*data, solver.suspects(), objective, job);
      coef = start;
      if (!dependencies.redundant().empty()) continue;
    }
    objective.make_exact();
    coef = std::move(result.point.coef);
  }
}

}  // namespace

std::optional<NewtonResult> minimise(Objective& objective, const Parameters& start,
                                     double objective_at_start, const Dataset* data,
                                     const Workload& workload, Job& job) {
  const double cost = factor_cost(workload);
  if (prefers_factor(objective, data, workload)) {
    const std::optional<Parameters> near =
        data == nullptr || objective_at_start == -kInfinity
            ? std::nullopt
            : optimum_of_sample(objective, start, *data, cost, job);
    if (near) {
      // A sample can mislead, as when the data has its period.
      FactoredSolver solver(objective, cost, kLikelihoodAccuracy, job);
      Point first = solver.start_at(*near);
      if (first.objective < objective_at_start)
        return newton(objective, solver, std::move(first), kMaxFactoredSteps, job);
    }
    return by_factor(objective, start, cost, job);
  }

  std::optional<NewtonResult> result = by_quasi_newton(objective, start, data, workload, job);
  if (!result || result->outcome == Outcome::converged) return result;
  if (objective.dense_parameters() > kMaxParametersAsLastResort) return result;
  std::optional<NewtonResult> finished = by_factor(objective, result->point.coef, cost, job);
  if (finished) finished->steps += result->steps;
  return finished;
}

}  // namespace linregc
