// Least squares on sparse X with too many columns for their cross products: conjugate gradients on
// the normal equations, refined from exact residuals.
//
// The steps do not see a direction in which the columns are all but dependent. The dense columns
// have no such direction among them, since they are an exact block of the preconditioner. Any other
// is ruled out by the penalty, or else is searched for and reported.
#include "linalg/conjugate_gradients.hpp"

#include "data/caller_units.hpp"
#include "data/checks.hpp"
#include "data/residuals.hpp"
#include "equations/penalty.hpp"
#include "models/common/predict.hpp"
#include "models/least_squares/dense_block.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/standard_errors.hpp"
#include "moments/squared_loss.hpp"
#include "runtime/random.hpp"

namespace linregc {
namespace {

// A round is one solve for the exact residual. Two are usual; more mean nearly dependent columns.
constexpr int kMaxRounds = 8;
// A penalty of at least this share of each column's squares bounds the error at less cost than a
// search for dependencies.
constexpr double kMinPenaltyShare = 1e-10;
// That search must leave less error than the rank test tolerates.
constexpr double kSearchAccuracy = kRankTolerance / 100;
// It starts from entries of about 1, and what it leaves below this is no part of a dependency.
constexpr double kLeastNullEntry = 1e-8;
// Float64 products do not resolve an eigenvalue below this.
constexpr double kLeastEigenvalue = 100 * kEpsilon;
// Levelling weakens a column by at most this, and the tolerance must shrink by as much.
constexpr double kMaxLevelling = 100;
constexpr Index kNoTarget = -1;

// The normal equations, divided by the total weight. X^T W X is never formed, only multiplied by.
// The solver sees column j times preconditioner_[j], which gives the equations a unit diagonal. It
// sees the columns of the dense block as orthonormal.
class ImplicitEquations {
 public:
  ImplicitEquations(const Dataset& data, const LeastSquaresOptions& options, Index max_steps,
                    Job& job)
      : loss(SquaredLoss::of(data, job)),
        penalty(options.alpha, loss->scaling.exponent, loss->scaling.weight_exponent,
                data.X.cols()),
        solver([this](const double* v, double* out) { multiply(v, out); }),
        is_underdetermined(options.alpha == 0 &&
                           loss->rows - (options.fit_intercept ? 1 : 0) < data.X.cols()),
        data_(data),
        job_(job),
        max_steps_(max_steps),
        d_(data.X.cols()),
        fit_intercept_(options.fit_intercept),
        exact_scaling_(loss->scaling),
        preconditioner_(d_),
        scaled_(d_),
        in_block_(d_) {
    for (Index j = 0; j < data.columns(); ++j)
      exact_scaling_.shift[j] =
          choose_shift(loss->centre[j].hi, loss->deviation[j], Precision::double_double);
    std::vector<bool> may_be_in_block(d_);
    double largest = 0;
    for (Index j = 0; j < d_; ++j) {
      const double norm = std::sqrt(mean_square(j) + (penalty.size[j] / loss->weight));
      if (norm > 0) preconditioner_[j] = 1 / norm;
      largest = std::max(largest, exact_scaling_.to_caller(norm, j));
      may_be_in_block[j] = mean_square(j) > 0 && penalty.excess[j] == 0;
    }
    if (is_underdetermined) {
      // Steps from 0 find the least norm in the solver's units. So where the rows are surely too
      // few to settle the solution, those are the caller's.
      for (Index j = 0; j < d_; ++j) {
        if (preconditioner_[j] > 0) preconditioner_[j] = exact_scaling_.to_caller(1 / largest, j);
      }
      return;
    }
    block = DenseBlock(data, may_be_in_block, loss->scaling, options, job);
    for (const Index j : block.constants) preconditioner_[j] = 0;
    for (Index k = 0; k < length(block.columns); ++k)
      loss->centre[block.columns[k]] = block.means[k];
    if (options.alpha == 0) return;
    if (loss->rows < d_) level_small_columns();
    bound_error_by_penalty();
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
    refine(target, kIterativeAccuracy, std::sqrt(mean_square(d_ + target)), solution);
    return solution;
  }

  struct Dependencies {
    std::vector<Index> columns;  // that take part in any
    bool are_exact = true;       // if not, the solver cannot vouch for its accuracy
  };

  // Fits a target of zeros, from random coefficients. The steps take those to 0, except along the
  // directions that they cannot see. X times what is left shows whether those are exactly null.
  Dependencies find_dependencies() {
    if (!solver.known_diagonal.empty()) return {};
    Random random(0);
    std::vector<double> start(d_);
    for (double& entry : start) entry = (2 * random.uniform()) - 1;
    Solution left{std::vector<DD>(d_)};
    add_step(start, left.coef);
    refine(kNoTarget, kSearchAccuracy, 1, left);

    Dependencies found;
    for (Index j = 0; j < d_; ++j) {
      if (std::abs(standardised(left.coef[j], j)) > kLeastNullEntry) found.columns.push_back(j);
    }
    const bool is_null =
        left.mean_squared_error <= square(kRankTolerance * standardised_norm(left.coef));
    found.are_exact = solver.smallest > kLeastEigenvalue && (found.columns.empty() || is_null);
    return found;
  }

  std::unique_ptr<SquaredLoss> loss;
  Penalty penalty;
  ConjugateGradients solver;
  DenseBlock block;
  bool is_underdetermined;

 private:
  // With few rows, most eigenvalues are alpha itself, and the steps never meet those. Scaling each
  // column by its own norm would spread them out. So the columns that are small beside the rows'
  // typical eigenvalue share one scale in the caller's units.
  void level_small_columns() {
    std::vector<double> sizes;
    for (Index j = 0; j < d_; ++j) {
      if (mean_square(j) > 0)
        sizes.push_back(exact_scaling_.to_caller(std::sqrt(mean_square(j)), j));
    }
    if (sizes.empty()) return;
    const auto median = sizes.begin() + (length(sizes) / 2);
    std::nth_element(sizes.begin(), median, sizes.end());
    const double level = *median * std::sqrt(real(length(sizes)) / real(loss->rows));
    for (Index j = 0; j < d_; ++j) {
      const bool is_in_block = std::binary_search(block.columns.begin(), block.columns.end(), j);
      if (preconditioner_[j] == 0 || penalty.excess[j] != 0 || is_in_block) continue;
      const double size = exact_scaling_.to_caller(1 / preconditioner_[j], j);
      const double weakening = level > size ? std::min(level / size, kMaxLevelling) : 1;
      preconditioner_[j] /= weakening;
      levelling_ = std::max(levelling_, weakening);
    }
  }

  // A direction that the steps could miss has a part outside the block, so the least penalty there
  // stands for the block's.
  void bound_error_by_penalty() {
    std::vector<double> shares(d_);
    for (Index j = 0; j < d_; ++j)
      shares[j] = penalty.size[j] / loss->weight * square(preconditioner_[j]);
    for (const Index j : block.constants) shares[j] = 1;
    for (const Index j : block.columns) shares[j] = 1;
    const double least = *std::min_element(shares.begin(), shares.end());
    for (const Index j : block.columns) shares[j] = least;
    if (least >= kMinPenaltyShare) solver.known_diagonal = std::move(shares);
  }

  [[nodiscard]] double standardised(DD coef, Index col) const {
    return preconditioner_[col] > 0 ? coef.hi / preconditioner_[col] : 0;
  }

  [[nodiscard]] double standardised_norm(const std::vector<DD>& coef) const {
    double squares = 0;
    for (Index j = 0; j < d_; ++j) squares += square(standardised(coef[j], j));
    return std::sqrt(squares);
  }

  // Takes the solution on until its error is within accuracy * (base_size + its own norm).
  void refine(Index target, double accuracy, double base_size, Solution& solution) {
    // The block's factor magnifies the solver's error.
    const double tolerance = accuracy * std::min(1.0, block.spectrum.smallest) / levelling_;
    bool has_stalled = false;
    for (int round = 0;; ++round) {
      std::vector<double> gradient = exact_gradient(target, solution);
      if (solution.converged || has_stalled || round == kMaxRounds) return;
      const Index before = solver.steps;
      const double size = base_size + (target == kNoTarget ? 0 : standardised_norm(solution.coef));
      const std::vector<double> step =
          solver.solve(std::move(gradient), std::max(tolerance, least_tolerance(target, round)),
                       size, max_steps_, job_);
      add_step(step, solution.coef);
      solution.converged = std::sqrt(dot(step, step)) <= tolerance * size;
      if (solver.steps == before) return;
      has_stalled = solver.steps - before == max_steps_;
    }
  }

  // Near the limit of float64, the steps would follow their own rounding into a null space. So the
  // first round of a search stops halfway.
  static double least_tolerance(Index target, int round) {
    return target == kNoTarget && round == 0 ? std::sqrt(kSearchAccuracy) : 0;
  }

  // Adds a step of the solver to the coefficients.
  void add_step(const std::vector<double>& step, std::vector<DD>& coef) const {
    std::vector<DD> change(d_);
    for (Index j = 0; j < d_; ++j) change[j] = {step[j] * preconditioner_[j]};
    block.write_coef(step.data(), change.data());
    for (Index j = 0; j < d_; ++j) coef[j] += change[j];
  }

  // The loss subtracts a dense column's mean in float64, which shows if the column varies only in
  // its last bits. This takes the rest of the mean out of its products.
  void finish_centring(double* products) const {
    const auto rest = [&](Index j) { return (loss->centre[j] - DD{loss->scaling.shift[j]}).hi; };
    double mean = 0;
    for (const Index j : block.columns) mean += scaled_[j] * rest(j);
    for (const Index j : block.columns) products[j] -= mean * rest(j);
  }

  void multiply(const double* v, double* out) {
    for (Index j = 0; j < d_; ++j) scaled_[j] = v[j] * preconditioner_[j];
    block.write_coef(v, in_block_.data());
    for (const Index j : block.columns) scaled_[j] = in_block_[j].hi;
    double mean = 0;
    for (Index j = 0; j < d_ && !fit_intercept_; ++j) mean += scaled_[j] * loss->centre[j].hi;
    loss->curvature(scaled_.data(), out);
    finish_centring(out);
    const auto gradient = [&](Index j) {
      return out[j] + (mean * loss->centre[j].hi) + (penalty.size[j] / loss->weight * scaled_[j]);
    };
    for (const Index j : block.columns) in_block_[j] = {gradient(j)};
    for (Index j = 0; j < d_; ++j) out[j] = preconditioner_[j] * gradient(j);
    block.write_solved(in_block_.data(), out);
  }

  // Takes the residuals in double-double. Sets the solution's at_centre and error from them, and
  // returns the downhill gradient, which is the right side of the next solve.
  std::vector<double> exact_gradient(Index target, Solution& solution) {
    const auto centre_less_shift = [&](Index j) { return centre(j) - DD{exact_scaling_.shift[j]}; };
    Matrix<DD> residual(1, 1 + data_.columns());
    if (target != kNoTarget) {
      residual[0][0] = -centre_less_shift(d_ + target);
      residual[0][1 + d_ + target] = {1};
    }
    for (Index j = 0; j < d_; ++j) {
      const DD coef = times_two_to(solution.coef[j], -penalty.excess[j]);
      residual[0][0] += coef * centre_less_shift(j);
      residual[0][1 + j] = -coef;
    }
    const Matrix<DD> products =
        residual_products(data_, exact_scaling_, residual, block.precision, job_);
    const DD* sums = products[0];
    const double mean = fit_intercept_ ? sums[0].hi / loss->weight : 0;
    if (target != kNoTarget) solution.at_centre = centre(d_ + target) + DD{mean};
    solution.mean_squared_error = std::max(0.0, (sums[d_ + 1].hi / loss->weight) - square(mean));
    std::vector<DD> slope(d_);
    std::vector<double> gradient(d_);
    for (Index j = 0; j < d_; ++j) {
      slope[j] =
          sums[1 + j] - (centre_less_shift(j) * sums[0]) - (DD{penalty.size[j]} * solution.coef[j]);
      gradient[j] = slope[j].hi / loss->weight * preconditioner_[j];
    }
    for (const Index j : block.columns) slope[j] = slope[j] / DD{loss->weight};
    block.write_solved(slope.data(), gradient.data());
    return gradient;
  }

  const Dataset& data_;
  Job& job_;
  Index max_steps_;  // a solve that takes so many has stalled, and is the last
  Index d_;
  bool fit_intercept_;
  Scaling exact_scaling_;
  std::vector<double> preconditioner_;
  double levelling_ = 1;  // the most that any column was weakened
  std::vector<double> scaled_;
  std::vector<DD> in_block_;  // only the entries of the block's columns are used
};

void warn_of_accuracy(LeastSquaresFit& fit) {
  fit.warn(
      WarningKind::accuracy,
      "X's columns are nearly dependent, so the iterative solver cannot vouch for 10 digits of "
      "the coefficients; drop such a column, or raise alpha");
}

// Adds the columns that take part in a dependency to those that are constant.
void report_dependent(const std::vector<Index>& columns, const Design& X, LeastSquaresFit& fit) {
  std::vector<Index>& all = fit.dependent_columns;
  const Index constants = length(all);
  all.insert(all.end(), columns.begin(), columns.end());
  std::inplace_merge(all.begin(), all.begin() + constants, all.end());
  fit.warn(
      WarningKind::rank,
      "X's " + describe_columns(X, all) +
          " are linearly dependent. With so many features the rank is not counted: rank is too "
          "high, degrees_of_freedom too low, and coef is one of many solutions, not that of "
          "least norm; drop the dependent columns, or set alpha");
}

}  // namespace

LeastSquaresFit fit_by_conjugate_gradients(const Dataset& data, const LeastSquaresOptions& options,
                                           Index max_steps, Job& job) {
  const Index d = data.X.cols();
  require_memory(30 * sizeof(DD) * real(d), "the iterative solver");
  ImplicitEquations equations(data, options, max_steps, job);
  const SquaredLoss& loss = *equations.loss;
  LeastSquaresFit fit;
  fit.has_constant = options.fit_intercept || data.X.has_every_level_of_a_factor();
  fit.dependent_columns = equations.block.constants;
  for (Index j = 0; j < d; ++j) {
    if (equations.mean_square(j) == 0) fit.dependent_columns.push_back(j);
    fit.has_constant = fit.has_constant || (loss.deviation[j] == 0 && loss.centre[j].hi != 0);
  }
  std::sort(fit.dependent_columns.begin(), fit.dependent_columns.end());
  // This comes first, so that the solves know the small eigenvalues that it meets.
  const ImplicitEquations::Dependencies dependencies = equations.find_dependencies();
  // Under ridge, a direction that the steps cannot see has a right coefficient, which they miss.
  const bool misses_ridge = options.alpha > 0 && !dependencies.columns.empty();
  if (!dependencies.are_exact || misses_ridge) warn_of_accuracy(fit);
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
    if (!solution.converged) warn_of_accuracy(fit);
  }
  fit.n_samples = loss.rows;
  const Index free_rows = loss.rows - (options.fit_intercept ? 1 : 0);
  fit.rank = std::min(free_rows, d - length(fit.dependent_columns));
  fit.degrees_of_freedom = free_rows - fit.rank;
  const Cholesky::Spectrum& dense = equations.block.spectrum;
  fit.condition = std::max(std::sqrt(equations.solver.largest / equations.solver.smallest),
                           dense.largest / dense.smallest);
  if (fit.rank < d || !dependencies.columns.empty()) fit.condition = kInfinity;
  // Too few rows have a warning of their own.
  if (options.alpha == 0 && !equations.is_underdetermined && dependencies.are_exact &&
      !dependencies.columns.empty())
    report_dependent(dependencies.columns, data.X, fit);
  fit.iterations = std::max<Index>(1, equations.solver.steps);
  leave_out_standard_errors(fit);
  return fit;
}

}  // namespace linregc
