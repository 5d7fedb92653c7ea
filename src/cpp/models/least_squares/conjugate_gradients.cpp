// Least squares on sparse X with too many columns for their cross products: conjugate gradients on
// the normal equations, refined from exact residuals.
#include "linalg/conjugate_gradients.hpp"

#include "data/caller_units.hpp"
#include "data/residuals.hpp"
#include "equations/penalty.hpp"
#include "models/common/predict.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/standard_errors.hpp"
#include "moments/squared_loss.hpp"

namespace linregc {
namespace {

// A round is one solve for the exact residual. Two are usual; more mean nearly dependent columns.
constexpr int kMaxRounds = 6;
// A solve that takes this many steps has stalled, and is the last.
constexpr Index kMaxConjugateSteps = 20'000;

// The normal equations, divided by the total weight. X^T W X is never formed, only multiplied by.
// The solver sees column j times preconditioner_[j], which gives the equations a unit diagonal.
class ImplicitEquations {
 public:
  ImplicitEquations(const Dataset& data, const LeastSquaresOptions& options, Job& job)
      : loss(SquaredLoss::of(data, job)),
        penalty(options.alpha, loss->scaling.exponent, loss->scaling.weight_exponent,
                data.X.cols()),
        solver([this](const double* v, double* out) { multiply(v, out); }),
        data_(data),
        job_(job),
        d_(data.X.cols()),
        fit_intercept_(options.fit_intercept),
        exact_scaling_(loss->scaling),
        preconditioner_(d_),
        scaled_(d_) {
    for (Index j = 0; j < data.columns(); ++j)
      exact_scaling_.shift[j] =
          choose_shift(loss->centre[j].hi, loss->deviation[j], Precision::double_double);
    // Steps from 0 find the least norm in the solver's units. So where the rows are surely too few
    // to settle the solution, those are the caller's.
    const bool underdetermined = options.alpha == 0 && loss->rows - (fit_intercept_ ? 1 : 0) < d_;
    double largest = 0;
    for (Index j = 0; j < d_; ++j) {
      const double norm = std::sqrt(mean_square(j) + (penalty.size[j] / loss->weight));
      if (norm > 0) preconditioner_[j] = 1 / norm;
      largest = std::max(largest, exact_scaling_.to_caller(norm, j));
    }
    if (!underdetermined) return;
    for (Index j = 0; j < d_; ++j) {
      if (preconditioner_[j] > 0) preconditioner_[j] = exact_scaling_.to_caller(1 / largest, j);
    }
  }

  [[nodiscard]] double mean_square(Index col) const {
    return square(loss->deviation[col]) + (fit_intercept_ ? 0 : square(loss->centre[col].hi));
  }

  [[nodiscard]] DD centre(Index col) const { return fit_intercept_ ? loss->centre[col] : DD{}; }

  struct Solution {
    std::vector<DD> coef;
    DD at_centre{};  // the prediction where every feature is at its centre
    double mean_squared_error = 0;
    bool converged = false;
  };

  Solution solve(Index target) {
    Solution solution{std::vector<DD>(d_)};
    double size = std::sqrt(mean_square(d_ + target));
    bool has_stalled = false;
    for (int round = 0;; ++round) {
      std::vector<double> gradient = exact_gradient(target, solution);
      if (solution.converged || has_stalled || round == kMaxRounds) return solution;
      const Index before = solver.steps;
      const std::vector<double> step =
          solver.solve(std::move(gradient), kIterativeAccuracy, size, kMaxConjugateSteps, job_);
      const double change = std::sqrt(dot(step, step));
      solution.converged = change <= kIterativeAccuracy * size;
      if (solver.steps == before) return solution;
      for (Index j = 0; j < d_; ++j) solution.coef[j] += DD{step[j] * preconditioner_[j]};
      if (round == 0) size += change;
      has_stalled = solver.steps - before == kMaxConjugateSteps;
    }
  }

  std::unique_ptr<SquaredLoss> loss;
  Penalty penalty;
  ConjugateGradients solver;

 private:
  void multiply(const double* v, double* out) {
    double mean = 0;
    for (Index j = 0; j < d_; ++j) {
      scaled_[j] = v[j] * preconditioner_[j];
      if (!fit_intercept_) mean += scaled_[j] * loss->centre[j].hi;
    }
    loss->curvature(scaled_.data(), out);
    for (Index j = 0; j < d_; ++j) {
      out[j] = preconditioner_[j] * (out[j] + (mean * loss->centre[j].hi) +
                                     (penalty.size[j] / loss->weight * scaled_[j]));
    }
  }

  // Takes the residuals in double-double. Sets the solution's at_centre and error from them, and
  // returns the downhill gradient, which is the right side of the next solve.
  std::vector<double> exact_gradient(Index target, Solution& solution) {
    const auto centre_less_shift = [&](Index j) { return centre(j) - DD{exact_scaling_.shift[j]}; };
    Matrix<DD> residual(1, 1 + data_.columns());
    residual[0][0] = -centre_less_shift(d_ + target);
    residual[0][1 + d_ + target] = {1};
    for (Index j = 0; j < d_; ++j) {
      const DD coef = times_two_to(solution.coef[j], -penalty.excess[j]);
      residual[0][0] += coef * centre_less_shift(j);
      residual[0][1 + j] = -coef;
    }
    const Matrix<DD> products =
        residual_products(data_, exact_scaling_, residual, Precision::float64, job_);
    const DD* sums = products[0];
    const double mean = fit_intercept_ ? sums[0].hi / loss->weight : 0;
    solution.at_centre = centre(d_ + target) + DD{mean};
    solution.mean_squared_error = std::max(0.0, (sums[d_ + 1].hi / loss->weight) - square(mean));
    std::vector<double> gradient(d_);
    for (Index j = 0; j < d_; ++j) {
      const DD slope =
          sums[1 + j] - (centre_less_shift(j) * sums[0]) - (DD{penalty.size[j]} * solution.coef[j]);
      gradient[j] = slope.hi / loss->weight * preconditioner_[j];
    }
    return gradient;
  }

  const Dataset& data_;
  Job& job_;
  Index d_;
  bool fit_intercept_;
  Scaling exact_scaling_;
  std::vector<double> preconditioner_;
  std::vector<double> scaled_;
};

}  // namespace

LeastSquaresFit fit_by_conjugate_gradients(const Dataset& data, const LeastSquaresOptions& options,
                                           Job& job) {
  const Index d = data.X.cols();
  require_memory(30 * sizeof(DD) * real(d), "the iterative solver");
  ImplicitEquations equations(data, options, job);
  const SquaredLoss& loss = *equations.loss;
  LeastSquaresFit fit;
  fit.has_constant = options.fit_intercept || data.X.has_every_level_of_a_factor();
  for (Index j = 0; j < d; ++j) {
    if (equations.mean_square(j) == 0) fit.dependent_columns.push_back(j);
    fit.has_constant = fit.has_constant || (loss.deviation[j] == 0 && loss.centre[j].hi != 0);
  }
  for (Index t = 0; t < data.y.cols(); ++t) {
    const ImplicitEquations::Solution solution = equations.solve(t);
    const auto coef_of = [&](Index j) {
      const double effect = std::abs(solution.coef[j].hi) * loss.deviation[j];
      const bool matters =
          options.alpha == 0 && effect > kIterativeAccuracy * loss.deviation[d + t];
      return ScaledCoef{solution.coef[j], equations.centre(j), equations.penalty.excess[j],
                        matters};
    };
    append_in_caller_units(loss.scaling, d, {loss.scaling.exponent[d + t], solution.at_centre},
                           coef_of, fit);
    fit.in_sample_error.push_back(
        loss.scaling.square_to_caller(solution.mean_squared_error, d + t));
    fit.r2.push_back(r_squared(solution.mean_squared_error, fit.has_constant
                                                                ? square(loss.deviation[d + t])
                                                                : equations.mean_square(d + t)));
    if (!solution.converged) {
      fit.warn(
          WarningKind::accuracy,
          "the iterative solver stopped short of 10 digits, as X's columns are nearly dependent; "
          "raise alpha");
    }
  }
  fit.n_samples = loss.rows;
  const Index free_rows = loss.rows - (options.fit_intercept ? 1 : 0);
  fit.rank = std::min(free_rows, d - length(fit.dependent_columns));
  fit.degrees_of_freedom = free_rows - fit.rank;
  fit.condition =
      fit.rank < d ? kInfinity : std::sqrt(equations.solver.largest / equations.solver.smallest);
  fit.iterations = std::max<Index>(1, equations.solver.steps);
  leave_out_standard_errors(fit);
  return fit;
}

}  // namespace linregc
