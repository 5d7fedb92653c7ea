// Huber's regression. Its loss has a kink where the scale is 0, so the scale has a floor, which is
// lowered for as long as the best scale rests on it.
#include "linregc/robust.hpp"
#include "models/robust/huber_solver.hpp"
#include "models/robust/robust_problem.hpp"
#include "models/robust/weighted_quantile.hpp"
#include "runtime/messages.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// The floors are relative to the spread of y. The last is so many times the residuals' rounding,
// since a line search could see no further.
constexpr double kFirstLeastScale = 0x1p-7;
constexpr double kFloorFactor = 16;
constexpr double kLastFloorInRoundings = 1e5;
constexpr Index kMaxHuberSteps = 2000;

// y less its median, in units of a typical distance from that.
class ScaledY {
 public:
  ScaledY(const Dataset& data, bool fit_intercept, Job& job) {
    constexpr Index kSample = 1000;
    std::vector<double> sample;
    for (Index row = 0; row < data.rows(); row += divide_up(data.rows(), kSample))
      sample.push_back(data.y(row));
    const double median = fit_intercept ? weighted_quantile(sample, {}, 0.5, job) : 0;
    std::vector<double> distances;
    const auto add_distance = [&](double y) {
      if (y != median) distances.push_back(std::abs((y / 2) - (median / 2)));
    };
    for (const double y : sample) add_distance(y);
    for (Index row = 0; row < data.rows() && distances.empty(); ++row) add_distance(data.y(row));
    if (!distances.empty())
      exponent = safe_exponent(weighted_quantile(distances, {}, 0.5, job)) + 1;

    const double scale = times_two_to(1.0, -exponent);
    centre = median * scale;
    reserve_large(values, data.rows());
    values.resize(data.rows());
    for_each_block_of(data.rows(), job, [&](Index row, Index count) {
      std::array<double, kernels::kBlockRows> low{};
      double* y = &values[row];
      data.y.read_column(row, count, 0, y);
      if (data.y.may_have_long_integers()) data.y.read_column(row, count, 0, low.data(), true);
      for (Index i = 0; i < count; ++i) {
        // An outlier beyond this range pulls no harder than one at its end.
        y[i] = std::clamp(((y[i] * scale) - centre) + (low[i] * scale), -kMaxSquare, kMaxSquare);
      }
    });
  }

  int exponent = 0;
  double centre = 0;
  std::vector<double> values;
};

// The loss on some rows, and its solver.
struct HuberSearch {
  HuberSearch(const RobustProblem& problem, const Dataset& rows, double epsilon,
              const std::vector<double>& penalty, double tolerance, Job& job)
      : profile(rows, epsilon, job),
        objective([this](const PassRequest& request) { return profile.pass(request); },
                  problem.request({RobustLoss::Kind::huber, epsilon, 1}), problem.used_columns(),
                  penalty),
        solver(objective, profile, tolerance, job) {
    profile.least_scale = kFirstLeastScale;
  }

  // Leaves the profile at these coefficients.
  void move_to(const Parameters& coef) {
    PassRequest request = objective.request();
    request.coef = coef;
    profile.move_to(request);
  }

  HuberProfile profile;
  Objective objective;
  HuberSolver solver;
};

// Least squares, in the search's units. It comes from the moments, which gave the rank.
Parameters least_squares_of(const RobustProblem& problem, const ScaledY& y) {
  const NormalEquations& equations = problem.columns();
  const Index target = equations.moments.features;
  const int exponent = y.exponent - equations.moments.scaling.exponent[target];
  Scaling scaling = problem.request({}).scaling;
  scaling.shift[target] = times_two_to(y.centre, exponent);
  std::vector<DD> residual(target + 2);
  equations.write_residual(equations.regress(target), scaling, 0, residual.data());
  Parameters coef(target + 1);
  for (Index k = 0; k <= target; ++k) coef[k] = -times_two_to(residual[k].hi, -exponent);
  return coef;
}

// Least squares is close to the optimum, unless gross outliers make it worse than no fit.
Parameters better_start(HuberSearch& search, const Parameters& least_squares) {
  Parameters zeros(least_squares.size());
  if (!(largest_of(least_squares.data(), length(zeros)) < kMaxSquare)) return zeros;
  const double of_zeros = search.objective.at(zeros).objective;
  return search.objective.at(least_squares).objective < of_zeros ? least_squares : zeros;
}

// With many rows, the optimum of a few of them is a start that costs next to nothing.
std::optional<Parameters> optimum_of_sample(const RobustProblem& problem, const Dataset& rows,
                                            double epsilon, std::vector<double> penalty,
                                            const Parameters& least_squares, Job& job) {
  constexpr Index kEvery = 31;
  constexpr Index kMinRowsForEachColumn = 20;
  constexpr Index kMaxSteps = 12;
  const Index count = rows.rows() / kEvery;
  if (count < kMinRowsForEachColumn * length(least_squares) ||
      !switches::sample_too_small.is_exceeded_by(count))
    return std::nullopt;
  for (double& each : penalty) each /= kEvery;
  const Dataset sample = rows.slice(0, count, kEvery);
  HuberSearch search(problem, sample, epsilon, penalty, 1e-2, job);
  Point start = search.solver.start_at(better_start(search, least_squares));
  return newton(search.objective, search.solver, std::move(start), kMaxSteps, job).point.coef;
}

// A line search is blind here, so these steps go without one. The first takes the scale to 0 if the
// inliers are fitted exactly. Otherwise the others settle which rows are outliers.
void step_below_last_floor(HuberSearch& search, Parameters& coef) {
  constexpr int kMaxSteps = 30;
  HuberProfile& profile = search.profile;
  HuberSolver& solver = search.solver;
  const double last_floor = profile.least_scale;
  Point point = solver.start_at(coef);
  for (int count = 0; count < kMaxSteps; ++count) {
    const Parameters step = solver.closed_form_step(point, 0, last_floor);
    if (count > 0 && !(solver.size_of(step) <= last_floor)) return;
    add_multiple(1.0, step.data(), length(step), coef.data());
    profile.least_scale = solver.rounding_at(coef);
    if (solver.size_of(step) <= profile.least_scale) return;
    point = solver.start_at(coef);
    if (profile.scale <= profile.least_scale) return;
  }
}

// Returns the coefficients, and leaves the profile at them. Its scale is then on the floor only if
// it is within the rounding of the residuals.
Parameters minimise_huber(HuberSearch& search, Parameters coef, RobustSolution& solution,
                          Job& job) {
  HuberProfile& profile = search.profile;
  HuberSolver& solver = search.solver;
  while (true) {
    NewtonResult result =
        newton(search.objective, solver, solver.start_at(coef), kMaxHuberSteps, job);
    coef = std::move(result.point.coef);
    solution.steps += result.steps;
    solution.has_converged = result.outcome == Outcome::converged;
    if (profile.scale > profile.least_scale) break;
    if (profile.least_scale > kLastFloorInRoundings * solver.rounding_at(coef)) {
      profile.least_scale /= kFloorFactor;
      continue;
    }
    step_below_last_floor(search, coef);
    break;
  }
  search.move_to(coef);
  return coef;
}

}  // namespace

HuberFit huber(const MatrixView& X, const MatrixView& y, const HuberOptions& options) {
  Job job(options);
  const double epsilon = options.epsilon;
  require_option(epsilon >= 1 && epsilon < kInfinity, "epsilon", epsilon, "finite and at least 1");
  require_non_negative("alpha", options.alpha);
  const RobustProblem problem(X, y, options.sample_weight, options.fit_intercept, options.alpha > 0,
                              options, job);
  const ScaledY scaled(problem.data(), options.fit_intercept, job);
  Dataset rows = problem.data();
  rows.y = MatrixView(scaled.values.data(), rows.rows());
  // The loss is in the units of y, and not of their square.
  const Moments& moments = problem.columns().moments;
  Penalty penalty;
  if (options.alpha > 0) {
    penalty = {options.alpha, moments.scaling.exponent,
               moments.scaling.weight_exponent - scaled.exponent, X.cols};
  }

  RobustSolution solution;
  HuberSearch search(problem, rows, epsilon, penalty.size, kLikelihoodAccuracy, job);
  const Parameters least_squares = least_squares_of(problem, scaled);
  const std::optional<Parameters> of_sample =
      optimum_of_sample(problem, rows, epsilon, penalty.size, least_squares, job);
  const Parameters start = of_sample ? *of_sample : better_start(search, least_squares);
  for (const double coef : minimise_huber(search, start, solution, job))
    solution.coef.push_back({coef});
  solution.coef[0] += DD{scaled.centre};
  solution.exponent = scaled.exponent;
  solution.excess = penalty.excess;
  solution.residuals = std::move(search.profile.residuals);
  const HuberProfile& profile = search.profile;
  const double scale = profile.scale > profile.least_scale ? profile.scale : 0;

  HuberFit fit;
  problem.describe(solution, {RobustLoss::Kind::huber, epsilon, scale}, fit);
  fit.scale = times_two_to(scale, scaled.exponent);
  const auto squared = [&](Index row) { return square(solution.residuals[row]); };
  fit.in_sample_error = times_two_to(problem.mean_over_rows(squared), 2 * scaled.exponent);
  job.finish();
  return fit;
}

}  // namespace linregc
