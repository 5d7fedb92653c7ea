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

bool is_factor_dear(const Workload& workload, bool are_rows_elsewhere) {
  // A pass over rows that lie elsewhere also waits for a scheduler.
  constexpr double kMaxCostElsewhere = 100;
  const double cost = factor_cost(workload);
  const bool is_dear = are_rows_elsewhere ? cost > kMaxCostElsewhere
                                          : switches::passes_for_hessian.is_exceeded_by(cost);
  return is_dear && switches::cycles_for_hessian.is_exceeded_by(workload.hessian());
}

bool prefers_factor(const Objective& objective, const Dataset* data, const Workload& workload) {
  if (!objective.is_penalised()) return true;  // only a factor can then bound the error
  if (switches::parameters_to_factor.is_exceeded_by(objective.dense_parameters())) return false;
  return !is_factor_dear(workload, data == nullptr);
}

// A share of each column's penalty. It is at least a trace, which bounds a fit that separates.
std::vector<double> some_penalty(const Objective& objective, double share) {
  std::vector<double> penalty(objective.width() - 1);
  for (Index j = 0; j < length(penalty); ++j)
    penalty[j] = std::max(objective.penalty(1 + j) * share, kFloat64Error);
  return penalty;
}

// The end of a fit that is only a start, if it converges.
std::optional<Parameters> rough_optimum(Objective& objective, StepSolver& solver,
                                        const Parameters& start, Index max_steps, Job& job) {
  Point first = solver.start_at(start);
  if (!std::isfinite(first.objective)) return {};
  NewtonResult result = newton(objective, solver, std::move(first), max_steps, job);
  if (result.outcome != Outcome::converged) return {};
  return std::move(result.point.coef);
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
  Objective objective([&](const PassRequest& request) { return sum_rows(sample, request, job); },
                      whole.request(), whole.used(), some_penalty(whole, 1.0 / kEvery));
  FactoredSolver solver(objective, cost, kAccuracy, job);
  return rough_optimum(objective, solver, start, kMaxSteps, job);
}

// Only a factor can bound the error without a penalty. If it is dear, L-BFGS first comes so near
// that one will do. It may spend about the cost of another.
std::optional<Parameters> optimum_without_factor(const Objective& whole, const Parameters& start,
                                                 const Workload& workload, Job& job) {
  constexpr double kAccuracy = 1e-4;
  constexpr double kUsualSteps = 25;
  const double cost = factor_cost(workload);
  // L-BFGS would move the columns that are held at 0, and would keep no history.
  const Index columns = whole.width() - (whole.has_intercept() ? 0 : 1);
  if (length(whole.used()) < columns || whole.watch) return {};
  if (!is_factor_dear(workload, false)) return {};
  Objective objective([&](const PassRequest& request) { return whole.pass(request); },
                      whole.request(), whole.used(), some_penalty(whole, 1));
  const Dependencies none;
  QuasiNewtonSolver solver(objective, workload, none, true, job);
  solver.end_roughly_at(kAccuracy);
  return rough_optimum(objective, solver, start, static_cast<Index>(kUsualSteps + cost), job);
}

std::optional<Parameters> nearer_start(const Objective& objective, const Parameters& start,
                                       const Dataset& data, const Workload& workload, Job& job) {
  if (auto near = optimum_of_sample(objective, start, data, factor_cost(workload), job))
    return near;
  return optimum_without_factor(objective, start, workload, job);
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
            : nearer_start(objective, start, *data, workload, job);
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
