#include "models/penalised/solver.hpp"

#include "data/caller_units.hpp"
#include "data/transposed_product.hpp"
#include "likelihood/minimise.hpp"
#include "likelihood/pass.hpp"
#include "models/likelihood_fit/problem.hpp"

namespace linregc {
namespace {

// A penalty this large keeps a coefficient at 0 to every digit that shows.
constexpr double kLargestPenalty = 0x1p600;
// A working set may grow by half at a time, or by this many.
constexpr Index kMinGrowth = 128;

}  // namespace

NetSolver::NetSolver(const Loss& loss, const Net& net, const Parameters& start, Job& job)
    : loss_(loss),
      net_(net),
      job_(job),
      l1_unit_(width()),
      l2_unit_(width()),
      root_mean_square_(width()),
      is_started_(!start.empty()),
      coef_(start.empty() ? loss.start : start) {
  for (Index j = 0; j < width(); ++j) root_mean_square_[j] = loss.root_mean_square(j);
  for (Index j = 0; j + 1 < width(); ++j) {
    const double factor = net.factor(loss.request.scaling, j, loss.summary.deviation[j]);
    l1_unit_[1 + j] = loss.weight * net.multiplier(j) * factor;
    l2_unit_[1 + j] = l1_unit_[1 + j] * factor;
    if (loss.is_used(1 + j) && !is_penalised(1 + j)) has_free_features_ = true;
  }
}

// An infinite alpha leaves only the parameters that have no penalty.
NetPenalty NetSolver::penalty_of_columns(double alpha) const {
  const std::vector<double> zeros(width());
  NetPenalty penalty{zeros, zeros, zeros};
  if (alpha == 0) return penalty;
  if (alpha == kInfinity) {
    for (Index j = 0; j < width(); ++j) penalty.l1[j] = is_penalised(j) ? kLargestPenalty : 0;
    return penalty;
  }
  const double l1 = alpha * net_.l1_ratio;
  const double l2 = alpha * (1 - net_.l1_ratio);
  double slack = kInfinity;  // the least penalty for its column's size
  for (Index j = 0; j < width(); ++j) {
    if (!is_penalised(j) || !loss_.is_used(j)) continue;
    if (l1 > 0) penalty.l1[j] = std::min(kLargestPenalty, l1 * l1_unit_[j]);
    if (l2 > 0) penalty.l2[j] = std::min(kLargestPenalty, l2 * l2_unit_[j]);
    slack = std::min(slack, (l1 > 0 ? l1 : l2) * l1_unit_[j] / root_mean_square_[j]);
  }
  // A share of the promise, since the intercept's gradient adds to those of uncentred columns.
  for (Index j = 0; j < width(); ++j)
    penalty.tolerance[j] = kOptimality / 4 * slack * root_mean_square_[j];
  return penalty;
}

void NetSolver::find_descent() {
  if (restricted_ && restricted_->whole_descent() != nullptr) {
    descent_ = *restricted_->whole_descent();
    return;
  }
  PassRequest request = loss_.request;
  request.coef = coef_;
  descent_ = sum_rows(loss_.data, request, job_).descent;
}

// How steeply the loss falls as a coefficient leaves 0.
double NetSolver::downhill(Index place) const {
  return net_.positive ? descent_[place] : std::abs(descent_[place]);
}

// Few parameters need no working set, unless X is large and the set spares most of its columns.
bool NetSolver::is_worth_a_set(Index members) const {
  if (length(coef_) > kMinGrowth) return true;
  return 2 * members < width() &&
         switches::entries_without_working_set.is_exceeded_by(loss_.data.X.entries());
}

bool NetSolver::is_quicker_by_coordinates(Index members, Index candidates) const {
  // A set that has far to grow is factored a few times at each of its sizes.
  constexpr double kFactoringsToGrow = 10;
  return may_use_coordinates_ &&
         gains_from_coordinates(loss_.data.X, members + candidates,
                                candidates > members ? kFactoringsToGrow : 1);
}

std::vector<Index> NetSolver::used_places() const {
  std::vector<Index> places;
  for (Index place = 0; place < length(coef_); ++place) {
    if (loss_.is_used(place % width())) places.push_back(place);
  }
  return places;
}

// Whether one outside the set would come in.
bool NetSolver::misses_a_parameter(const NetPenalty& of_columns) const {
  if (!restricted_) return true;
  const std::vector<Index>& inside = restricted_->places();
  auto next_inside = inside.begin();
  for (Index place = 0, column = 0; place < length(coef_); ++place, ++column) {
    if (column == width()) column = 0;
    if (next_inside != inside.end() && *next_inside == place) {
      ++next_inside;
      continue;
    }
    const double l1 = of_columns.l1[column];
    const bool would_enter = l1 == 0 || downhill(place) > l1 * (1 + (kOptimality / 4));
    if (would_enter && loss_.is_used(column)) return true;
  }
  return false;
}

// Returns false, and changes nothing, if no parameter outside the set would come in.
bool NetSolver::widen_working_set(const NetPenalty& of_columns, bool keeps_all) {
  // A parameter is a candidate once its gradient is this near its penalty.
  constexpr double kCandidateRatio = 0.7;
  if (!misses_a_parameter(of_columns)) return false;
  const Index size = length(coef_);
  std::vector<bool> is_inside(size);
  if (restricted_) {
    for (const Index place : restricted_->places()) is_inside[place] = true;
  }
  std::vector<Index> places;
  std::vector<std::pair<double, Index>> candidates;
  for (Index place = 0; place < size; ++place) {
    const Index column = place % width();
    if (!loss_.is_used(column)) continue;
    const double l1 = of_columns.l1[column];
    const double ratio = l1 == 0 ? kInfinity : downhill(place) / l1;
    if (l1 == 0 || coef_[place] != 0 || (keeps_all && is_inside[place])) {
      places.push_back(place);
    } else if (ratio > kCandidateRatio) {
      candidates.emplace_back(-ratio, place);
    }
  }
  if (is_quicker_by_coordinates(length(places), length(candidates))) {
    restricted_.emplace(loss_, used_places(), coef_, net_.positive,
                        RestrictedLoss::Method::coordinates, job_);
    return true;
  }
  const Index additions = std::min(length(candidates), std::max(kMinGrowth, length(places) / 2));
  std::nth_element(candidates.begin(), candidates.begin() + additions, candidates.end());
  for (Index k = 0; k < additions; ++k) places.push_back(candidates[k].second);
  if (!is_worth_a_set(length(places))) places = used_places();
  std::sort(places.begin(), places.end());
  restricted_.emplace(loss_, std::move(places), coef_, net_.positive,
                      RestrictedLoss::Method::active_set, job_);
  return true;
}

NetPenalty NetSolver::penalty_of_set(const NetPenalty& of_columns) const {
  NetPenalty penalty;
  for (const Index place : restricted_.value().places()) {
    penalty.l1.push_back(of_columns.l1[place % width()]);
    penalty.l2.push_back(of_columns.l2[place % width()]);
    penalty.tolerance.push_back(of_columns.tolerance[place % width()]);
  }
  return penalty;
}

void NetSolver::copy_from_set() {
  const RestrictedLoss& restricted = restricted_.value();
  for (Index k = 0; k < length(restricted.places()); ++k)
    coef_[restricted.places()[k]] = restricted.coef()[k];
}

bool NetSolver::minimise_on_set(const NetPenalty& of_columns, bool may_separate) {
  const bool is_optimal = restricted_.value().minimise(penalty_of_set(of_columns), may_separate);
  copy_from_set();
  return is_optimal;
}

// While a new set leaves out parameters that would come in, one step on it shows which to take
// next.
void NetSolver::grow_working_set(const NetPenalty& of_columns) {
  constexpr int kMaxRoughSets = 12;  // they drop parameters too, and so might go round in circles
  for (int sets = 0; widen_working_set(of_columns, false) && sets < kMaxRoughSets; ++sets) {
    if (!misses_a_parameter(of_columns)) return;
    restricted_.value().approach(penalty_of_set(of_columns));
    copy_from_set();
    find_descent();
  }
}

void NetSolver::solve_on_working_sets(double alpha) {
  // A step that raises a margin by this much, though the gradient is 0, has no end.
  constexpr double kEndlessRise = 0.01;
  const bool may_separate = alpha == 0 || (alpha == kInfinity && has_free_features_);
  const NetPenalty of_columns = penalty_of_columns(alpha);
  const std::optional<Distribution>& distribution = loss_.request.distribution;
  may_use_coordinates_ =
      alpha * net_.l1_ratio > 0 && alpha < kInfinity && !have_coordinates_failed_ && !separated &&
      loss_.request.predictors() == 1 && (!distribution || distribution->is_convex());
  if (restricted_ && restricted_->is_by_coordinates() && !may_use_coordinates_) restricted_.reset();
  if (descent_.empty()) find_descent();
  grow_working_set(of_columns);
  bool is_solved = false;
  while (!is_solved) {
    const RestrictedLoss& restricted = restricted_.value();
    const bool is_optimal = minimise_on_set(of_columns, may_separate);
    if (may_separate && restricted.last_rise() > kEndlessRise) separated = true;
    find_descent();
    if (!is_optimal && restricted.is_by_coordinates()) {
      have_coordinates_failed_ = true;
      may_use_coordinates_ = false;
      restricted_.reset();
    } else if (!is_optimal) {
      converged = false;
    }
    is_solved = !widen_working_set(of_columns, true);
  }
  is_started_ = true;
}

// A plain ridge penalty is that of glm, whose solvers need no Hessian of a wide X.
void NetSolver::solve_ridge(double alpha) {
  const Problem problem(loss_.data, loss_.request.classes(), job_);
  const Penalty penalty = Problem::penalty(loss_.to_caller(alpha * loss_.weight), loss_.request);
  Objective objective = problem.objective(loss_.request, loss_.fit_intercept, penalty);
  std::optional<NewtonResult> found =
      minimise(objective, coef_, -kInfinity, &loss_.data, loss_.workload(loss_.data.X), job_);
  if (!found)
    throw InputError(
        "the values of X, y or the weights are too far apart for float64; rescale them");
  if (found->outcome != Outcome::converged) converged = false;
  coef_ = std::move(found->point.coef);
  const std::vector<double> common = common_part(coef_, width());
  for (Index place = 0; place < length(coef_); ++place) {
    const Index column = place % width();
    if (column == 0) continue;
    const int excess = penalty.excess.empty() ? 0 : penalty.excess[column - 1];
    coef_[place] = loss_.is_used(column) ? times_two_to(coef_[place] - common[column], -excess) : 0;
  }
  restricted_.reset();
  descent_.clear();
}

double NetSolver::zeroing_penalty() {
  solve_on_working_sets(kInfinity);
  double largest = 0;
  for (Index place = 0; place < length(coef_); ++place) {
    const Index column = place % width();
    if (loss_.is_used(column) && is_penalised(column))
      largest = std::max(largest, downhill(place) / l1_unit_[column]);
  }
  return largest;
}

void NetSolver::solve(double alpha) {
  alpha_ = alpha;
  if (alpha > 0 && net_.l1_ratio == 0 && !net_.standardize && !net_.positive &&
      net_.penalty_factor.empty()) {
    solve_ridge(alpha);
    return;
  }
  // There is an optimum just if the parameters without a penalty have one by themselves.
  if (!is_started_ && has_free_features_ && alpha > 0) solve_on_working_sets(kInfinity);
  solve_on_working_sets(alpha);
}

// The check multiplies X in the caller's units, with all its rows.
bool NetSolver::can_check_together() const {
  constexpr int kMaxExponent = 400;  // which keeps those products in range
  const Design& X = loss_.data.X;
  const std::vector<int>& exponents = loss_.request.scaling.exponent;
  const auto is_in_range = [](int exponent) { return std::abs(exponent) <= kMaxExponent; };
  return width() > kMinGrowth && loss_.request.predictors() == 1 && net_.l1_ratio > 0 &&
         !X.is_sparse() && !X.has_long_integers() && loss_.summary.rows == X.rows() &&
         std::all_of(exponents.begin(), exponents.end(), is_in_range);
}

// Solves a few alphas on one set, and visits those that it turns out to be enough for. Returns how
// many that is.
Index NetSolver::solve_ahead(const std::vector<double>& alphas, Index first, const Visit& visit) {
  constexpr Index kAlphasInCheck = 6;
  constexpr double kFurthest = 0.6;  // of the first alpha: a set seldom serves further down
  std::vector<NetPenalty> penalties;
  for (Index a = first; a < std::min(length(alphas), first + kAlphasInCheck); ++a) {
    if (alphas[a] > kFurthest * alphas[first]) penalties.push_back(penalty_of_columns(alphas[a]));
  }
  const Index count = length(penalties);
  if (count < 2 || !restricted_ || restricted_->whole_descent() != nullptr) return 0;
  widen_working_set(penalties.back(), false);
  if (restricted_.value().whole_descent() != nullptr) return 0;

  std::vector<Parameters> solutions;
  std::vector<Misfit> misfits;
  Matrix<double> residuals(count, loss_.data.rows());
  for (Index a = 0; a < count; ++a) {
    if (!minimise_on_set(penalties[a], false)) converged = false;
    solutions.push_back(coef_);
    misfits.push_back(restricted_.value().misfit());
    restricted_.value().write_residuals(residuals[a]);
  }
  const Scaling& scaling = loss_.request.scaling;
  std::vector<double> shift(width() - 1);
  for (Index j = 0; j < length(shift); ++j) shift[j] = scaling.to_caller(scaling.shift[j], j);
  const Matrix<double> products = transposed_product(loss_.data.X, shift, residuals, job_);

  for (Index a = 0; a < count; ++a) {
    alpha_ = alphas[first + a];
    coef_ = std::move(solutions[a]);
    for (Index j = 0; j < length(shift); ++j)
      descent_[1 + j] = scaling.from_caller(products[a][j], j);
    if (misses_a_parameter(penalties[a])) {
      restricted_.reset();  // it has gone past this point
      widen_working_set(penalties.back(), false);
      return a;
    }
    misfit_ = misfits[a];
    visit(first + a);
    misfit_.reset();
  }
  return count;
}

void NetSolver::solve_each(const std::vector<double>& alphas, const Visit& visit) {
  const bool looks_ahead = can_check_together();
  for (Index a = 0; a < length(alphas);) {
    // The first may lie far from the last solution.
    const Index solved = looks_ahead && a > 0 ? solve_ahead(alphas, a, visit) : 0;
    a += solved;
    if (solved > 0) continue;
    solve(alphas[a]);
    visit(a++);
  }
}

Misfit NetSolver::misfit() const {
  if (misfit_) return *misfit_;
  return restricted_ ? restricted_->misfit() : misfit_of(loss_.data, loss_.request, coef_, job_);
}

// Adding the same to a feature's coefficient in every class leaves the loss as it is. An l1 penalty
// stays too, between the middle two of an even number. Taking these parts away leaves the optimum
// of least norm.
std::vector<double> NetSolver::spare_parts() const {
  const Index classes = loss_.request.predictors();
  std::vector<double> spare = common_part(coef_, width());
  if (classes == 1) return spare;
  std::vector<double> sorted(classes);
  for (Index j = 1; j < width(); ++j) {
    for (Index c = 0; c < classes; ++c) sorted[c] = coef_[(c * width()) + j];
    std::sort(sorted.begin(), sorted.end());
    if (net_.positive) {
      spare[j] = sorted[0];
    } else if (is_penalised(j) && alpha_ > 0) {
      const bool is_unique = net_.l1_ratio < 1 || classes % 2 == 1;
      spare[j] =
          is_unique ? 0 : std::clamp(spare[j], sorted[(classes / 2) - 1], sorted[classes / 2]);
    }
  }
  return spare;
}

void NetSolver::append_to(LinearModel& model) const {
  const Scaling& scaling = loss_.request.scaling;
  const std::vector<double> spare = spare_parts();
  const Index predictors = loss_.request.predictors();
  for (Index c = 0; c < predictors; ++c) {
    const double* coef = &coef_[c * width()];
    const auto coef_of = [&](Index j) {
      const double value = coef[1 + j] - spare[1 + j];
      return ScaledCoef{DD{value}, DD{scaling.shift[j]}, 0, std::abs(value) > kCoefAccuracy};
    };
    append_in_caller_units(scaling, width() - 1, {0, DD{coef[0]}}, coef_of, model);
  }
  const auto first = model.intercept.end() - predictors;
  const double mean = common_part({first, model.intercept.end()}, 1)[0];
  std::for_each(first, model.intercept.end(), [mean](double& intercept) { intercept -= mean; });
}

}  // namespace linregc
