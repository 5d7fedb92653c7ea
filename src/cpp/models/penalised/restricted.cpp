#include "models/penalised/restricted.hpp"

#include <utility>

#include "likelihood/observations.hpp"
#include "likelihood/pass.hpp"

namespace linregc {
namespace {

// The Hessian's diagonal grows by this share, which is well above its rounding. Dependent columns
// then have a step too. It does not move the optimum.
constexpr double kDamping = 1e-12;
constexpr double kDampingInDoubleDouble = 1e-22;

double penalty_at(const NetPenalty& penalty, const std::vector<double>& coef) {
  double sum = 0;
  for (Index k = 0; k < length(coef); ++k)
    sum += (penalty.l1[k] * std::abs(coef[k])) + (penalty.l2[k] * square(coef[k]) / 2);
  return sum;
}

bool is_finite(const PassSums& sums) {
  return std::isfinite(sums.loss.hi) && std::all_of(sums.descent.begin(), sums.descent.end(),
                                                    [](double x) { return std::isfinite(x); });
}

template <class T>
T in_precision(DD x) {
  if constexpr (std::is_same_v<T, DD>) {
    return x;
  } else {
    return x.hi;
  }
}

}  // namespace

RestrictedLoss::RestrictedLoss(const Loss& loss, std::vector<Index> places, const Parameters& coef,
                               bool positive, Method method, Job& job)
    : loss_(loss),
      places_(std::move(places)),
      positive_(positive),
      job_(job),
      data_(loss.data),
      request_(loss.request) {
  if (method == Method::active_set)
    require_memory(3 * sizeof(DD) * square(real(length(places_))), "the Hessian");
  choose_columns();
  request_.is_exact = data_.X.has_long_integers();  // a float64 Hessian would round them
  for (const Index place : places_) at_.coef.push_back(coef[place]);
  if (method == Method::active_set) {
    renew_model();
    return;
  }
  model_ =
      RowModel{ColumnLists(data_, request_.scaling, job), loss.fit_intercept, positive, {}, {}};
  at_ = evaluate(at_.coef, {});
  renew_curvatures();
}

void RestrictedLoss::choose_columns() {
  constexpr double kMaxCopiedNumbers = 8e6;  // more are read where they lie
  const Index width = loss_.request.width();
  const Design& X = loss_.data.X;
  std::vector<bool> is_read(width);
  for (const Index place : places_) is_read[place % width] = true;
  is_read[1] = true;  // so that there is a column
  if (2 * std::count(is_read.begin() + 1, is_read.end(), true) > X.cols()) {
    own_places_ = places_;
    return;
  }
  std::vector<Index> own_column(width);
  for (Index j = 0; j < X.cols(); ++j) {
    if (!is_read[1 + j]) continue;
    columns_.push_back(j);
    own_column[1 + j] = length(columns_);
  }
  const Index count = length(columns_);
  const bool is_small = real(X.rows()) * real(count) <= kMaxCopiedNumbers;
  // A table's numbers, and a few dummies beside them, are quicker to read as dense columns.
  const Index dummies = std::count_if(columns_.begin(), columns_.end(),
                                      [&](Index j) { return X.is_stored_sparse(j); });
  const bool has_many_zeros = X.has_csr() || 2 * dummies > count;
  if (X.is_sparse() ? has_many_zeros : is_small && !X.has_long_integers())
    copy_.emplace(X, columns_, job_);
  data_.X = copy_ ? copy_->design() : X.choose_columns(columns_);
  Scaling& scaling = request_.scaling;
  for (Index k = 0; k < count; ++k) {
    scaling.exponent[k] = scaling.exponent[columns_[k]];
    scaling.shift[k] = scaling.shift[columns_[k]];
  }
  scaling.exponent.erase(scaling.exponent.begin() + count, scaling.exponent.end() - 1);
  scaling.shift.erase(scaling.shift.begin() + count, scaling.shift.end() - 1);
  for (const Index place : places_)
    own_places_.push_back((place / width * (count + 1)) + own_column[place % width]);
}

const Parameters* RestrictedLoss::whole_descent() const {
  return columns_.empty() ? &at_.sums.descent : nullptr;
}

Misfit RestrictedLoss::misfit() const {
  if (!request_.distribution) return {2 * at_.sums.loss.hi, at_.sums.mistakes};
  return misfit_of(data_, request_, spread(at_.coef), job_);
}

Parameters RestrictedLoss::spread(const std::vector<double>& values) const {
  Parameters all(request_.size());
  for (Index k = 0; k < length(values); ++k) all[own_places_[k]] = values[k];
  return all;
}

RestrictedLoss::Iterate RestrictedLoss::evaluate(std::vector<double> coef, Wanted wanted) const {
  job_.checkpoint();
  PassRequest request = request_;
  request.coef = spread(coef);
  request.wanted = std::move(wanted);
  return {std::move(coef), sum_rows(data_, request, job_)};
}

// A class's own block is the sum of those that it has with each other class.
DD RestrictedLoss::entry_of_classes(const PassSums& sums, Index first, Index second) const {
  const Index width = request_.width();
  const Index a = first / width;
  const auto with_class = [&](Index b) {
    return sums.products[pair_of(std::max(a, b), std::min(a, b))](first % width, second % width);
  };
  if (second / width != a) return -with_class(second / width);
  DD sum{};
  for (Index b = 0; b < request_.classes(); ++b) {
    if (b != a) sum += with_class(b);
  }
  return sum;
}

double RestrictedLoss::least_curvature(Index k) const {
  constexpr double kLeastCurvature = 1e-30;  // of a typical one, where the rows' have underflowed
  const Index column = places_[k] % loss_.request.width();
  return kLeastCurvature * (loss_.curvature * square(loss_.root_mean_square(column)));
}

template <class T>
void RestrictedLoss::set_model(const PassSums& sums, double damping) {
  const Index count = length(places_);
  const Index width = loss_.request.width();
  model_ = std::monostate();
  Matrix<T> hessian(count, count);
  norms_.resize(count);
  const bool is_single = request_.predictors() == 1;
  job_.for_each_row(count, 10 * square(real(count)), [&](Index k) {
    for (Index other = 0; other < count; ++other) {
      const Index first = own_places_[k];
      const Index second = own_places_[other];
      hessian[k][other] = in_precision<T>(is_single ? sums.products[0](first, second)
                                                    : entry_of_classes(sums, first, second));
    }
    hessian[k][k] += T{(damping * nearest(hessian[k][k])) + least_curvature(k)};
    norms_[k] = std::sqrt(nearest(hessian[k][k]));
  });
  auto& model = model_.emplace<ActiveSet<T>>(std::move(hessian), std::vector<T>(count), 0.0,
                                             kEpsilon, positive_, job_);
  model.set_rank_tolerance(std::sqrt(damping) / 4);
  for (Index k = 0; k < count; ++k) {
    if (places_[k] % width == 0) model.allow_either_sign(k);
  }
  model.start_from(at_.coef);
}

void RestrictedLoss::renew_model() {
  Wanted wanted;
  wanted.curvature = request_.is_exact ? Curvature::full_in_double_double : Curvature::full;
  const Movement movement = at_.sums.movement;
  at_ = evaluate(at_.coef, wanted);
  at_.sums.movement = movement;
  if (!is_finite(at_.sums))
    throw InputError(
        "the values of y, the offset or the weights are too far apart for float64; rescale them");
  if (request_.is_exact) {
    set_model<DD>(at_.sums, kDampingInDoubleDouble);
  } else {
    set_model<double>(at_.sums, kDamping);
  }
  at_.sums.products.clear();
  is_fresh_ = true;
  stiffness_ = 1;
  slow_steps_ = 0;
}

// Calls visit(first row, family, rows) for blocks of rows that the family has evaluated.
template <class Visit>
void RestrictedLoss::for_each_block(const Visit& visit) const {
  constexpr Index kMaxParts = 64;
  constexpr double kCyclesPerRow = 20;
  const LinearPredictors predictors(data_, request_.scaling, spread(at_.coef));
  const std::unique_ptr<const Family> family = Family::of(request_);
  const double cycles = data_.X.entries() + (kCyclesPerRow * real(data_.rows()));
  const Index blocks = divide_up(data_.rows(), kernels::kBlockRows);
  const Index parts = std::min(kMaxParts, blocks);
  job_.parallel_for(parts, cycles / 2, [&](Index part) {
    Observations rows(1, false);
    const auto write_predictors = predictors.make_writer();
    for (Index block = blocks * part / parts; block < blocks * (part + 1) / parts; ++block) {
      job_.checkpoint();
      const Index row = block * kernels::kBlockRows;
      read_outcomes(data_, request_, row, std::min(kernels::kBlockRows, data_.rows() - row), rows);
      write_predictors(row, rows);
      family->evaluate(rows, 1);
      visit(row, *family, rows);
    }
  });
}

void RestrictedLoss::write_residuals(double* out) const {
  for_each_block([&](Index row, const Family& /*family*/, const Observations& rows) {
    std::copy_n(rows.residual[0], rows.count, out + row);
  });
}

void RestrictedLoss::renew_curvatures() {
  auto& model = std::get<RowModel>(model_);
  std::vector<double>& roots = model.root_curvature;
  roots.resize(data_.rows());
  for_each_block([&](Index row, const Family& family, const Observations& rows) {
    family.write_hessian_factor(rows, 0, {}, &roots[row]);
    for (Index i = row; i < row + rows.count; ++i) roots[i] = std::sqrt(roots[i]);
  });
  norms_.resize(places_.size());
  job_.for_each_row(length(places_), 2 * real(model.columns.entries()), [&](Index k) {
    const Index place = own_places_[k];
    const double squares =
        place == 0 ? dot(roots, roots) : model.columns[place - 1].squares_under(roots.data());
    norms_[k] = std::sqrt(squares + least_curvature(k));
  });
  is_fresh_ = true;
}

std::vector<double> RestrictedLoss::tolerances(const NetPenalty& penalty) const {
  // However large the penalty is, the predictors are right to about this.
  constexpr double kLoosest = 1e-11;
  double squares = loss_.curvature;
  for (Index k = 0; k < length(norms_); ++k) squares += square(at_.coef[k] * norms_[k]);
  // What the rounding of the coefficients does to a gradient.
  const double rounding = 4 * kEpsilon * std::sqrt(squares);
  const double loosest = kLoosest * std::sqrt(loss_.curvature);
  std::vector<double> each(norms_.size());
  for (Index k = 0; k < length(norms_); ++k)
    each[k] = std::max(rounding * norms_[k], std::min(penalty.tolerance[k], loosest * norms_[k]));
  return each;
}

// The worst of the optimality conditions, in units of its tolerance.
double RestrictedLoss::violation(const NetPenalty& penalty) const {
  const std::vector<double> tolerance = tolerances(penalty);
  double worst = 0;
  for (Index k = 0; k < length(norms_); ++k) {
    const double coef = at_.coef[k];
    const double descent = at_.sums.descent[own_places_[k]] - (penalty.l2[k] * coef);
    const bool is_positive = positive_ && places_[k] % loss_.request.width() != 0;
    worst =
        std::max(worst, excess_descent(coef, descent, penalty.l1[k], is_positive) / tolerance[k]);
  }
  return worst;
}

std::vector<double> RestrictedLoss::minimum_of_model(const NetPenalty& penalty) {
  // Dividing the slopes by the stiffness leaves the model's Cholesky factor as it is.
  std::vector<double> descent(places_.size());
  std::vector<double> l1(places_.size());
  for (Index k = 0; k < length(places_); ++k) {
    const double of_loss = at_.sums.descent[own_places_[k]];
    const double with_ridge = of_loss - (penalty.l2[k] * at_.coef[k]);
    descent[k] = of_loss + (with_ridge * ((1 / stiffness_) - 1));
    l1[k] = penalty.l1[k] / stiffness_;
  }
  // A solution that rounding has cut short is still a step, which the line search judges.
  const auto solve = [&](auto& model) {
    model.set_descent_at(at_.coef, descent);
    model.solve(l1, penalty.l2);
    return model.coef();
  };
  if (request_.is_exact) return high_parts(solve(std::get<ActiveSet<DD>>(model_)));
  return solve(std::get<ActiveSet<double>>(model_));
}

// Of the objective, from the present point.
double RestrictedLoss::fall_to(const Iterate& next, const NetPenalty& penalty) const {
  if (!is_finite(next.sums)) return -kInfinity;
  return (at_.sums.loss - next.sums.loss).hi +
         (penalty_at(penalty, at_.coef) - penalty_at(penalty, next.coef));
}

// The model's slope along a whole step falls to 0. What is left of the true slope shows how far the
// curvature has drifted, as in the method of Barzilai and Borwein.
void RestrictedLoss::rescale_model(const Iterate& next, const NetPenalty& penalty) {
  constexpr double kMaxShareLeft = 0.5;  // more is no drift, but rounding or a step too long
  double before = 0;
  double after = 0;
  for (Index k = 0; k < length(places_); ++k) {
    const double move = next.coef[k] - at_.coef[k];
    if (move == 0) continue;
    if (next.coef[k] == 0) return;  // it was stopped at 0, with some slope left
    const auto slope = [&](const Iterate& point) {
      return point.sums.descent[own_places_[k]] - (penalty.l2[k] * point.coef[k]) -
             std::copysign(penalty.l1[k], next.coef[k]);
    };
    before += move * slope(at_);
    after += move * slope(next);
  }
  if (std::abs(after) < kMaxShareLeft * before) stiffness_ *= 1 - (after / before);
}

// Goes towards the model's minimum, as far as lowers the objective. Only a fresh model is worth
// shortening its step.
RestrictedLoss::Progress RestrictedLoss::step(const std::vector<double>& goal,
                                              const NetPenalty& penalty, bool watches_margins) {
  constexpr int kMaxShortenings = 100;
  constexpr double kShortening = 0.25;
  constexpr double kLossRounding = 1e-13;  // relative to the terms that are summed
  const double penalty_before = penalty_at(penalty, at_.coef);
  const double rounding =
      kLossRounding * (std::abs(at_.sums.loss.hi) + at_.sums.loss_size + penalty_before);
  std::vector<double> coef = goal;
  std::vector<double> move = goal;
  add_multiple(-1.0, at_.coef.data(), length(move), move.data());
  for (int tries = 0; tries < (is_fresh_ ? kMaxShortenings : 1) && coef != at_.coef; ++tries) {
    Wanted wanted;
    if (watches_margins) wanted.step = spread(move);
    Iterate next = evaluate(coef, std::move(wanted));
    const double fall = fall_to(next, penalty);
    if (fall >= -rounding) {
      if (tries == 0 && is_convex() && !watches_margins) rescale_model(next, penalty);
      at_ = std::move(next);
      is_fresh_ = false;
      if (tries == 0 && !is_convex()) lengthen(penalty, move, rounding);
      return fall > rounding ? Progress::clear : Progress::within_rounding;
    }
    for (Index k = 0; k < length(move); ++k) {
      move[k] *= kShortening;
      coef[k] = at_.coef[k] + move[k];
    }
  }
  return Progress::none;
}

// Where the loss is not convex, the model has more curvature than the rows, and its step falls
// short. So it goes on, twice as far each time, while that is downhill and changes no sign.
void RestrictedLoss::lengthen(const NetPenalty& penalty, std::vector<double> move,
                              double rounding) {
  constexpr int kMaxDoublings = 40;
  for (int doublings = 0; doublings < kMaxDoublings; ++doublings) {
    std::vector<double> coef = at_.coef;
    for (Index k = 0; k < length(coef); ++k) {
      coef[k] += move[k];
      if (move[k] != 0 && !(coef[k] * at_.coef[k] > 0)) return;
    }
    Iterate next = evaluate(coef, {});
    double downhill = 0;
    for (Index k = 0; k < length(coef); ++k) {
      downhill += move[k] * (next.sums.descent[own_places_[k]] - (penalty.l2[k] * coef[k]) -
                             std::copysign(penalty.l1[k], coef[k]));
      move[k] *= 2;
    }
    const bool is_better = downhill > 0 && fall_to(next, penalty) >= -rounding;
    if (!is_better) return;
    next.sums.movement = at_.sums.movement;
    at_ = std::move(next);
  }
}

// Of a new Hessian, in steps.
double RestrictedLoss::renewal_cost() const {
  constexpr double kMaxStepsSaved = 30;
  const Workload workload = loss_.workload(data_.X);
  return std::min(kMaxStepsSaved, workload.hessian() / workload.pass());
}

// Whether the steps that are left, at the rate of the last, cost more than a new Hessian and its
// steps.
bool RestrictedLoss::is_worth_renewing(double before, double after) const {
  constexpr double kStepsAfterRenewal = 2;
  if (after <= 1) return false;
  if (!(after < before)) return true;
  return std::log(after) / std::log(before / after) > renewal_cost() + kStepsAfterRenewal;
}

// With no penalty, nearly dependent columns can have a tiny gradient far from the optimum. So it
// steps on for as long as the steps shrink, and then again in double-double.
void RestrictedLoss::polish(const NetPenalty& penalty) {
  double last_change = kInfinity;
  while (true) {
    if (step(minimum_of_model(penalty), penalty, true) != Progress::none) {
      const double change = at_.sums.movement.change;
      if (change <= kLikelihoodAccuracy / 100) return;
      if (change <= std::exchange(last_change, change) / 2) continue;
    }
    if (std::exchange(request_.is_exact, true)) return;
    last_change = kInfinity;
    renew_model();
  }
}

// Penalties keep their ratios from one alpha to the next, and so these columns stay the same.
void RestrictedLoss::leave_out_columns(const NetPenalty& penalty) {
  auto& model = std::get<RowModel>(model_);
  const Index count = model.columns.count();
  const bool has_ridge = largest_of(penalty.l2.data(), length(penalty.l2)) > 0;
  const std::vector<bool> is_copy =
      has_ridge ? std::vector<bool>(count)
                : model.columns.needless_copies(&spread(penalty.l1)[1], positive_);
  model.is_left_out.assign(count, true);
  for (const Index place : own_places_) {
    if (place > 0) model.is_left_out[place - 1] = is_copy[place - 1];
  }
}

bool RestrictedLoss::minimise_by_coordinates(const NetPenalty& penalty) {
  constexpr int kMaxSteps = 100;
  // A step aims to leave this share of the violation: the first far from the optimum, where the
  // model is rough, and the second near it.
  constexpr double kRoughShare = 0.1;
  constexpr double kFineShare = 1e-3;
  const RowModel& model = std::get<RowModel>(model_);
  if (model.is_left_out.empty()) leave_out_columns(penalty);
  NetPenalty of_columns{spread(penalty.l1), spread(penalty.l2), {}};
  double before = violation(penalty);
  for (int steps = 0; steps < kMaxSteps && is_finite(at_.sums); ++steps) {
    if (before <= 1) return true;
    const double share = std::clamp(std::sqrt(before * kOptimality), kFineShare, kRoughShare);
    of_columns.tolerance = spread(tolerances(penalty));
    Parameters coef = spread(at_.coef);
    if (!descend_by_coordinates(model, at_.sums.descent, of_columns, share, coef, job_))
      return false;
    std::vector<double> goal;
    goal.reserve(own_places_.size());
    for (const Index place : own_places_) goal.push_back(coef[place]);
    const bool was_fresh = is_fresh_;
    if (step(goal, penalty, false) == Progress::none && was_fresh) return false;
    const double after = violation(penalty);
    if (after > std::max(1.0, share * before) && !is_fresh_) renew_curvatures();
    before = after;
  }
  return false;
}

bool RestrictedLoss::minimise(const NetPenalty& penalty, bool watches_margins) {
  if (is_by_coordinates()) return minimise_by_coordinates(penalty);
  constexpr int kMaxSteps = 1000;
  // Where the loss is not convex its curvature is raised, and steps may be slow for that reason.
  const int max_stalls = is_convex() ? 3 : 100;
  constexpr double kStalledRate = 0.95;
  // The rounding of a gradient is an estimate, which may be low by this factor.
  constexpr double kRoundingMargin = 100;
  constexpr int kUsualSteps = 4;  // for one alpha, with a recent Hessian
  int stalls = 0;
  for (int steps = 0; steps < kMaxSteps; ++steps) {
    const double before = violation(penalty);
    if (before <= 1) {
      if (watches_margins) polish(penalty);
      return true;
    }
    if (steps >= kUsualSteps) ++slow_steps_;
    // Later alphas gain too. It waits for the first step, which goes most of the way.
    if (steps == 1 && !is_fresh_ && slow_steps_ > renewal_cost()) renew_model();
    const bool was_fresh = is_fresh_;
    const Progress progress = step(minimum_of_model(penalty), penalty, watches_margins);
    const double after = violation(penalty);
    if (was_fresh && progress != Progress::clear && after > kStalledRate * before) ++stalls;
    if (stalls == max_stalls) {
      if (std::exchange(request_.is_exact, true)) return after <= kRoundingMargin;
      stalls = 0;
      renew_model();
    } else if (!is_fresh_ && (watches_margins || is_worth_renewing(before, after))) {
      renew_model();
    }
  }
  return false;
}

}  // namespace linregc
