// Portnoy and Koenker's method: estimate the fit, solve for the rows near it with the others held
// on their sides, and check that they stayed there.
#include "models/quantile/check_loss.hpp"

#include <numeric>

#include "data/each_row.hpp"
#include "models/quantile/approach.hpp"
#include "models/quantile/interior_point.hpp"
#include "models/quantile/simplex.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

using Target = QuantileProblem::Target;

// The rows of the sample and of the first band. More make pivots dear, and fewer need more rounds.
Index rows_to_start_with(const QuantileProblem& problem) {
  constexpr Index kRowsPerColumn = 24;
  const Index rows = problem.data.rows();
  const Index wanted =
      std::max(kRowsPerColumn * problem.width(), static_cast<Index>(std::sqrt(real(rows))));
  return std::min(wanted, divide_up(rows, 3));
}

// Beside a large factor, most pivots read few rows, and cost less than interior-point steps.
std::vector<DD> start_for(const QuantileProblem& problem, const WorkingRows& rows,
                          const std::vector<DD>& start, const std::vector<DD>& outside, Job& job) {
  if (problem.width() == 0 || problem.moments.has_levels() ||
      problem.data.rows() <= problem.width())
    return start;
  if (!switches::quantile_columns_by_pivots.is_exceeded_by(problem.width())) return start;
  return interior_point(rows, start, outside, job);
}

// The exact vertex. A coefficient that is noise beside the others is 0.
std::vector<DD> exact_vertex(const QuantileProblem& problem, const WorkingRows& rows,
                             const Simplex& simplex) {
  std::vector<DD> coef = simplex.vertex(rows.targets);
  const double noise = kExactNoise * problem.size_of(coef);
  for (Index k = 0; k < problem.width(); ++k) {
    if (std::abs(coef[k].hi) * problem.sizes[k] <= std::min(noise, problem.negligible()))
      coef[k] = DD{};
  }
  return coef;
}

// Writes coefficients near the minimum, and their residuals.
void estimate(const QuantileProblem& problem, std::vector<DD>& coef, double* residuals, Job& job) {
  const Index rows = problem.data.rows();
  std::vector<Index> sample(rows_to_start_with(problem));
  Random random(0);
  double weight = 0;
  for (Index i = 0; i < length(sample); ++i) {
    const Index first = rows * i / length(sample);
    sample[i] = first + random.below((rows * (i + 1) / length(sample)) - first);
    weight += problem.weight(sample[i]);
  }
  const WorkingRows working(problem, sample, weight / problem.moments.weight.hi, job);
  Simplex simplex(problem, working, start_for(problem, working, coef, {}, job), {}, job);
  simplex.minimise();
  coef = simplex.vertex(working.perturbed_targets);
  std::vector<bool> held(coef.size());
  for (Index k = 0; k < problem.width(); ++k)
    held[k] =
        problem.penalty[k] > 0 && std::abs(coef[k].hi) * problem.sizes[k] <= problem.negligible();
  problem.residuals(coef, Target::perturbed, residuals, job);
  approach_minimum(problem, held, coef, residuals, job);
}

// Sets to 0 the residuals that are no more than the rounding of y.
void clear_rounding(const QuantileProblem& problem, double noise, std::vector<double>& residuals,
                    Job& job) {
  constexpr double kRounding = 0x1p-51;
  const double typical = 8 * problem.small_target;  // a smaller y may be a difference of such
  const double scale = times_two_to(1.0, -problem.exponent);
  for_each_block_of(length(residuals), job, [&](Index row, Index count) {
    std::array<double, kernels::kBlockRows> y;
    problem.data.y.read_column(row, count, 0, y.data());
    for (Index i = 0; i < count; ++i) {
      const double size = std::max(std::abs(y[i]) * scale, typical);
      if (std::abs(residuals[row + i]) <= noise + (kRounding * size)) residuals[row + i] = 0;
    }
  });
}

// The rows that the simplex method is given. They only ever grow, so the rounds end.
class WorkingSet {
 public:
  // `estimated` are the residuals that give the other rows their sides. It is null for all rows.
  WorkingSet(const QuantileProblem& problem, const double* estimated, Job& job)
      : problem_(problem), job_(job), estimated_(estimated), total_(problem.data.rows()) {
    if (estimated != nullptr) {
      rows = nearest_rows(estimated, total_, rows_to_start_with(problem), job).rows;
      return;
    }
    rows.resize(total_);
    std::iota(rows.begin(), rows.end(), 0);
  }

  [[nodiscard]] bool is_whole() const { return length(rows) == total_; }

  // The sum of score * row over the other rows. `room` is for a number for each row.
  std::vector<DD> outside(double* room) const {
    if (is_whole()) return {};
    for_each_block_of(total_, job_, [&](Index row, Index count) {
      for (Index i = row; i < row + count; ++i) room[i] = problem_.score(i, estimated_[i] > 0);
    });
    for (const Index i : rows) room[i] = 0;
    return problem_.sum_rows(room, job_);
  }

  // Adds the rows that these residuals put on the wrong side, and returns whether there were any.
  // It takes those that cross first, and at most doubles.
  bool add_crossed(const double* residuals, double noise) {
    if (is_whole()) return false;
    std::vector<Index> crossed = rows_where(total_, job_, [&](Index i) {
      const double side = (2 * static_cast<double>(estimated_[i] > 0)) - 1;
      return side * residuals[i] < -noise && !std::binary_search(rows.begin(), rows.end(), i);
    });
    const auto last = crossed.begin() + std::min(length(crossed), length(rows));
    std::nth_element(crossed.begin(), last, crossed.end(), [&](Index a, Index b) {
      return std::abs(estimated_[a] / residuals[a]) < std::abs(estimated_[b] / residuals[b]);
    });
    crossed.erase(last, crossed.end());
    add(crossed);
    return !crossed.empty();
  }

  void widen() { add(nearest_rows(estimated_, total_, 2 * length(rows), job_).rows); }

  std::vector<Index> rows;  // in order

 private:
  void add(const std::vector<Index>& more) {
    rows.insert(rows.end(), more.begin(), more.end());
    std::sort(rows.begin(), rows.end());
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
  }

  const QuantileProblem& problem_;
  Job& job_;
  const double* estimated_;
  Index total_;
};

}  // namespace

RobustSolution minimise_check_loss(const Dataset& data, const NormalEquations& columns, double q,
                                   double l1, Job& job) {
  const QuantileProblem problem(data, columns, q, l1, job);
  RobustSolution solution;
  solution.exponent = problem.exponent;
  solution.residuals.resize(data.rows());
  double* residuals = solution.residuals.data();

  std::vector<DD> start(problem.width());
  Zeros<double> estimated;
  if (problem.width() > 0 &&
      switches::quantile_rows_per_column.is_exceeded_by(divide_up(data.rows(), problem.width()))) {
    estimated = Zeros<double>(data.rows());
    estimate(problem, start, estimated.data(), job);
  }

  for (WorkingSet set(problem, estimated.data(), job);; set.widen()) {
    const WorkingRows rows(problem, set.rows, 1, job);
    const std::vector<DD> outside = set.outside(residuals);
    Simplex simplex(problem, rows, start_for(problem, rows, start, outside, job), outside, job);
    const bool is_bounded = simplex.minimise() && simplex.break_ties();
    solution.steps += simplex.pivots();
    if (!is_bounded && set.is_whole())
      throw InputError("X is too ill-conditioned for quantile regression");
    if (!is_bounded) {
      problem.residuals(simplex.ray(), Target::zero, residuals, job);
      set.add_crossed(residuals, kExactNoise * problem.size_of(simplex.ray()));
      continue;
    }
    const std::vector<DD> coef = exact_vertex(problem, rows, simplex);
    const double noise = kExactNoise * problem.size_of(coef);
    problem.residuals(coef, Target::exact, residuals, job);
    if (set.add_crossed(residuals, noise)) continue;

    for (const Index i : simplex.basis()) {
      if (i >= 0 && i < length(set.rows)) residuals[set.rows[i]] = 0;
    }
    clear_rounding(problem, noise, solution.residuals, job);
    solution.coef = problem.spread(coef);
    return solution;
  }
}

}  // namespace linregc
