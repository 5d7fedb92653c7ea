#include "models/lasso/level_newton.hpp"

#include "models/lasso/active_set.hpp"

namespace linregc {
namespace {

// A piece is flat along a column that its active levels span, such as a carrier of aircraft.
// Damping gives it a minimum, far away, and the line search then stops in another piece. The first
// of these leaves other steps exact to float64. The rest are tried in turn if the steps stall: less
// for a column that is nearly spanned, and more for spanned columns that are nearly dependent.
constexpr std::array kDampings{1e-16, 1e-22, 1e-10, 1e-4, 1.0};
// A step that changes no sign must cut the violation to this share: with the first damping, and
// with the others.
constexpr double kQuickProgress = 0.5;
constexpr double kSlowProgress = 0.9;
// The share of its l1 penalty by which a gradient may miss. It is twice what the active set allows.
constexpr double kAllowedMiss = kOptimality / 50;
// A gradient is a difference of several sums, each with the moments' error.
constexpr double kErrorsInGradient = 16;
// That is a bound, so steps go on for as long as they gain, down to this share of the error.
constexpr double kLeastError = 1e-3;

int sign_of(DD x) { return static_cast<int>(x.hi > 0) - static_cast<int>(x.hi < 0); }

}  // namespace

// The objective along a step: convex and piecewise quadratic, with these derivatives at 0.
struct LevelNewton::Line {
  // Where a level comes in or leaves, and the change in the curvature there.
  struct Kink {
    DD at;
    DD curvature;
  };

  DD slope{};
  DD curvature{};
  std::vector<Kink> kinks;  // in order

  // From 0 to 1.
  [[nodiscard]] DD minimum() const {
    if (!(slope.hi < 0)) return {};
    // Within one piece, a Newton step misses 1 only by rounding, and its zeros should be exact.
    if (kinks.empty() && curvature.hi < -2 * slope.hi) return DD{1};
    DD from{};
    DD first = slope;
    DD second = curvature;
    for (Index k = 0; k <= length(kinks); ++k) {
      const Kink end = k < length(kinks) ? kinks[k] : Kink{DD{1}, DD{}};
      const DD first_at_end = first + (second * (end.at - from));
      if (first_at_end.hi > 0) return from - (first / second);
      first = first_at_end;
      second += end.curvature;
      from = end.at;
    }
    return DD{1};
  }
};

LevelNewton::LevelNewton(const Moments& moments, Index y, bool fit_intercept, bool positive,
                         const std::vector<Index>& left_out, Job& job)
    : moments_(moments),
      range_(moments.levels.range),
      fit_intercept_(fit_intercept),
      positive_(positive),
      job_(job),
      target_norm_(std::sqrt(std::max(0.0, moments.product(y, y, fit_intercept).hi))),
      hessian_(moments, fit_intercept),
      levels_(range_.count),
      level_coef_(range_.count),
      size_(target_norm_),
      coef_(moments.features) {
  for (Index col = 0; col < moments.features; ++col) {
    const DD with_target = moments.product(y, col, fit_intercept);
    const bool is_level = range_.contains(col);
    const double squares = moments.product(col, col, fit_intercept && !is_level).hi;
    const bool is_left_out = std::binary_search(left_out.begin(), left_out.end(), col);
    const double norm = is_left_out ? 0 : std::sqrt(std::max(0.0, squares));
    if (is_level) {
      Level& level = levels_[col - range_.first];
      level.with_target = level.partial = with_target;
      level.norm = norm;
    } else {
      with_target_.push_back(with_target);
      norm_.push_back(norm);
    }
  }
  at_.others.resize(norm_.size());
  find_copies();
}

void LevelNewton::find_copies() {
  constexpr double kNearlyParallel = 0.999;  // a squared cosine that is worth checking exactly
  const LevelProducts& products = moments_.levels;
  std::vector<DD> squares(norm_.size());
  for (Index place = 0; place < length(norm_); ++place)
    squares[place] = moments_.product(range_.column_at(place), range_.column_at(place), false);
  for (Index l = 0; l < range_.count; ++l) {
    for (Index at = products.starts[l]; at < products.starts[l + 1]; ++at) {
      const Index place = products.places[at];
      if (place >= length(norm_) || norm_[place] == 0 || levels_[l].norm == 0) continue;
      const double rough = products.high[at] + (products.sums[l].hi * products.origin[place]);
      if (rough <= 0 || square(rough / levels_[l].norm) < kNearlyParallel * squares[place].hi)
        continue;
      const Index col = range_.column_at(place);
      const DD product = moments_.product(col, range_.first + l, false);
      const DD ratio = product / products.squares[l];
      if ((squares[place] - (ratio * product)).hi <= square(moments_.resolution() * norm_[place]))
        copies_.push_back({col, range_.first + l, ratio});
    }
  }
}

void LevelNewton::start_from(const std::vector<double>& coef) {
  if (coef.empty()) return;
  for (Index place = 0; place < length(norm_); ++place) {
    if (norm_[place] > 0) at_.others[place] = DD{coef[range_.column_at(place)]};
  }
  for (Index l = 0; l < range_.count; ++l) {
    if (fit_intercept_ && levels_[l].norm > 0)
      at_.intercept -= DD{coef[range_.first + l]} * moments_.mean(range_.first + l);
  }
  const std::vector<DD> products = products_with_levels(at_);
  for (Index l = 0; l < range_.count; ++l) levels_[l].partial -= products[l];
}

bool LevelNewton::solve(const std::vector<double>& l1, const std::vector<double>& l2) {
  set_penalties(l1, l2);
  update_levels_and_gradient();
  const Index max_rounds = 1000 + (20 * length(norm_));  // a guard against cycling from rounding
  std::size_t attempt = 0;
  double worst = worst_violation();
  for (Index round = 0; worst > kLeastError * moments_.error * size_; ++round) {
    if (round == max_rounds) return false;
    const Index changes_before = sign_changes_;
    const double worst_before = worst;
    move_spanned_columns();
    const Step step = newton_step(kDampings[attempt]);
    worst = worst_violation();
    const double progress = attempt == 0 ? kQuickProgress : kSlowProgress;
    if (step != Step::failed && worst < progress * worst_before) continue;
    if (worst <= kErrorsInGradient * moments_.error * size_) break;
    if (step != Step::failed && sign_changes_ > changes_before) continue;
    // The steps have stalled. Unless less damping may find a better fit, it is enough that what is
    // left is below the rounding of the coefficients.
    if ((step == Step::flat || attempt > 0) && worst <= kEpsilon * size_) break;
    if (++attempt < kDampings.size()) continue;
    // With the levels held still, only columns that the rank rule calls dependent are passed over.
    if (worst <= kRankTolerance * size_) break;
    return false;
  }
  write_coef(l1, l2);
  return std::isfinite(size_);
}

void LevelNewton::set_penalties(const std::vector<double>& l1, const std::vector<double>& l2) {
  l1_ = range_.without_levels(l1);
  l2_ = range_.without_levels(l2);
  slack_ = kInfinity;
  for (Index place = 0; place < length(norm_); ++place) {
    if (norm_[place] > 0) slack_ = std::min(slack_, l1_[place] / norm_[place]);
  }
  for (Index l = 0; l < range_.count; ++l) {
    Level& level = levels_[l];
    level.l1 = l1[range_.first + l];
    if (level.norm > 0) slack_ = std::min(slack_, level.l1 / level.norm);
  }
  const auto first = l2.begin() + range_.first;
  if (std::equal(first, first + range_.count, level_l2_.begin(), level_l2_.end())) return;
  level_l2_.assign(first, first + range_.count);
  hessian_.put_all_back();
  for (Index l = 0; l < range_.count; ++l) {
    Level& level = levels_[l];
    level.sign = 0;
    if (level.norm > 0) level.reciprocal = DD{1} / (moments_.levels.squares[l] + DD{level_l2_[l]});
  }
}

int LevelNewton::sign_at(const Level& level, DD partial) const {
  if (level.norm == 0) return 0;
  const auto exceeds = [&](DD x) { return x.hi > level.l1 || (x.hi == level.l1 && x.lo >= 0); };
  if (exceeds(partial)) return 1;
  return !positive_ && exceeds(-partial) ? -1 : 0;
}

std::vector<DD> LevelNewton::products_with_levels(const Point& point) const {
  std::vector<DD> by_place = point.others;
  by_place.resize(moments_.centred.rows());
  std::vector<DD> products = moments_.levels_times_others(by_place, fit_intercept_);
  add_multiple(point.intercept, moments_.levels.sums.data(), range_.count, products.data());
  return products;
}

void LevelNewton::update_levels_and_gradient() {
  constexpr Index kLevelsPerCheckpoint = 256;
  double squares = 0;
  for (Index l = 0; l < range_.count; ++l) {
    if (l % kLevelsPerCheckpoint == 0) job_.checkpoint();
    Level& level = levels_[l];
    const int sign = sign_at(level, level.partial);
    if ((sign == 0) != (level.sign == 0))
      hessian_.eliminate(l, sign == 0 ? -level.reciprocal : level.reciprocal);
    if (sign != level.sign) ++sign_changes_;
    level.sign = sign;
    level_coef_[l] = sign == 0 ? DD{} : (level.partial - DD{sign * level.l1}) * level.reciprocal;
    squares += square(level_coef_[l].hi * level.norm);
  }
  const std::vector<DD> of_levels = moments_.others_times_levels(level_coef_, fit_intercept_);
  gradient_.others = hessian_.products_times(at_.others);
  for (Index place = 0; place < length(norm_); ++place) {
    gradient_.others[place] = with_target_[place] - gradient_.others[place] - of_levels[place];
    squares += square(at_.others[place].hi * norm_[place]);
  }
  if (fit_intercept_)
    gradient_.intercept =
        -((moments_.weight * at_.intercept) + dot(moments_.levels.sums, level_coef_));
  size_ = std::sqrt(squares) + target_norm_;
}

// How steeply the penalised objective falls as a coefficient grows. It is 0 at the optimum.
DD LevelNewton::descent(Index place) const {
  const DD smooth = gradient_.others[place] - (DD{l2_[place]} * at_.others[place]);
  if (const int sign = sign_of(at_.others[place]); sign != 0) return smooth - DD{sign * l1_[place]};
  const int sign = positive_ ? 1 : sign_of(smooth);
  const DD excess = smooth - DD{sign * l1_[place]};
  return sign_of(excess) == sign ? excess : DD{};
}

// By how much a column of unit norm misses its condition, beyond what is allowed.
double LevelNewton::violation(Index place) const {
  if (norm_[place] == 0) return 0;
  const double miss = std::abs(descent(place).hi) - (kAllowedMiss * l1_[place]);
  return miss / norm_[place];
}

// The levels meet their conditions if the intercept meets its own.
double LevelNewton::worst_violation() const {
  double worst =
      (std::abs(gradient_.intercept.hi) / std::sqrt(moments_.weight.hi)) - (kAllowedMiss * slack_);
  for (Index place = 0; place < length(norm_); ++place) worst = std::max(worst, violation(place));
  return worst;
}

// A Newton step would settle only one of them for each factorisation.
void LevelNewton::move_spanned_columns() {
  for (Index place = 0; place < length(norm_); ++place) {
    if (violation(place) <= 0 || !hessian_.is_spanned(place)) continue;
    // The column moves about 0, so the intercept at the centres moves with it.
    const DD mean = moments_.from_origin(place, fit_intercept_);
    const DD slope = descent(place) + (mean * gradient_.intercept);
    if (sign_of(slope) != sign_of(descent(place))) continue;
    if (std::abs(slope.hi) <= (kAllowedMiss * l1_[place]) + (kEpsilon * size_ * norm_[place]))
      continue;
    const DD from = at_.others[place];
    const bool is_shrinking = sign_of(from) == -sign_of(slope);
    Point goal = at_;
    goal.others[place] =
        is_shrinking ? DD{} : from + (slope / DD{kDampings[0] * square(norm_[place])});
    goal.intercept += mean * (goal.others[place] - from);
    move_towards(goal);
  }
}

LevelNewton::Step LevelNewton::newton_step(double damping) {
  const Index others = length(norm_);
  ReducedModel model = hessian_.model(damping, job_);
  std::vector<DD> with_target(others);
  for (Index i = 0; i < others; ++i) {
    with_target[i] = gradient_.others[i] - (model.with_intercept[i] * gradient_.intercept) +
                     dot(model.gram[i], at_.others.data(), others);
  }
  ActiveSet<DD> piece(std::move(model.gram), std::move(with_target), size_, moments_.error,
                      positive_, job_);
  piece.set_norms(norm_);
  piece.start_from(high_parts(at_.others));
  if (!piece.solve(l1_, l2_)) return Step::failed;
  Point goal{piece.coef(), at_.intercept + (model.intercept_reciprocal * gradient_.intercept)};
  for (Index i = 0; i < others; ++i)
    goal.intercept -= model.with_intercept[i] * (goal.others[i] - at_.others[i]);
  return move_towards(goal);
}

// The l1 penalty of the other features is taken along its chord, which is never below it.
LevelNewton::Line LevelNewton::line_along(const Point& step,
                                          const std::vector<DD>& with_levels) const {
  DD slope = -(gradient_.intercept * step.intercept);
  DD curvature = dot(step.others, hessian_.products_times(step.others)) +
                 (moments_.weight * step.intercept * step.intercept);
  for (Index place = 0; place < length(norm_); ++place) {
    const DD from = at_.others[place];
    const DD change = step.others[place];
    const double sign = sign_of(from + change);
    const DD l2{l2_[place]};
    slope += change * (DD{sign * l1_[place]} + (l2 * from) - gradient_.others[place]);
    slope += DD{(sign - sign_of(from)) * l1_[place]} * from;
    curvature += l2 * change * change;
  }
  std::vector<Line::Kink> kinks;
  for (Index l = 0; l < range_.count; ++l) {
    const Level& level = levels_[l];
    const int last_sign = sign_at(level, level.partial - with_levels[l]);
    if (level.sign == 0 && last_sign == 0) continue;
    const DD taken = with_levels[l] * with_levels[l] * level.reciprocal;
    if (level.sign != 0) curvature -= taken;
    if (last_sign == level.sign) continue;
    const auto crossing = [&](int sign) {
      return (level.partial - DD{sign * level.l1}) / with_levels[l];
    };
    if (level.sign != 0) kinks.push_back({crossing(level.sign), taken});
    if (last_sign != 0) kinks.push_back({crossing(last_sign), -taken});
  }
  std::stable_sort(kinks.begin(), kinks.end(), [](const Line::Kink& a, const Line::Kink& b) {
    return a.at.hi != b.at.hi ? a.at.hi < b.at.hi : a.at.lo < b.at.lo;
  });
  return {slope, curvature, std::move(kinks)};
}

LevelNewton::Step LevelNewton::move_towards(const Point& goal) {
  Point step{goal.others, goal.intercept - at_.intercept};
  double squares = moments_.weight.hi * square(step.intercept.hi);
  for (Index place = 0; place < length(norm_); ++place) {
    step.others[place] -= at_.others[place];
    squares += square(step.others[place].hi * norm_[place]);
  }
  const std::vector<DD> with_levels = products_with_levels(step);
  const Line line = line_along(step, with_levels);
  const DD fraction = line.minimum();
  const bool is_whole = (fraction - DD{1}).hi >= 0;
  for (Index place = 0; place < length(norm_); ++place) {
    DD& coef = at_.others[place];
    const int sign_before = sign_of(coef);
    coef = is_whole ? goal.others[place] : coef + (fraction * step.others[place]);
    if (sign_of(coef) != sign_before) ++sign_changes_;
  }
  at_.intercept += fraction * step.intercept;
  for (Index l = 0; l < range_.count; ++l) levels_[l].partial -= fraction * with_levels[l];
  update_levels_and_gradient();
  return line.curvature.hi < square(kRankTolerance) * squares ? Step::flat : Step::curved;
}

void LevelNewton::write_coef(const std::vector<double>& l1, const std::vector<double>& l2) {
  // A column on the edge of coming in is left with the gradients' error, and not with 0.
  const double negligible = (kAllowedMiss * slack_) + (kFaintPenalty * size_);
  const auto write = [&](Index col, DD coef, double norm) {
    const double gradient = std::abs(coef.hi) * (square(norm) + l2[col]);
    coef_[col] = gradient > negligible * norm ? coef : DD{};
  };
  for (Index place = 0; place < length(norm_); ++place)
    write(range_.column_at(place), at_.others[place], norm_[place]);
  for (Index l = 0; l < range_.count; ++l) write(range_.first + l, level_coef_[l], levels_[l].norm);

  // Of two columns that are the same at the same price, the first takes the coefficient.
  for (const auto& [col, level_col, ratio] : copies_) {
    const double price_gap = std::abs(l1[col] - (ratio.hi * l1[level_col]));
    if (l2[col] > 0 || l2[level_col] > 0 || price_gap > kAllowedMiss * l1[col]) continue;
    const DD total = coef_[level_col] + (ratio * coef_[col]);
    coef_[col] = col < level_col ? total / ratio : DD{};
    coef_[level_col] = col < level_col ? DD{} : total;
  }
}

DD LevelNewton::explained() const {
  DD sum = dot(at_.others, with_target_) + dot(at_.others, gradient_.others) +
           (at_.intercept * gradient_.intercept);
  for (Index l = 0; l < range_.count; ++l) {
    if (levels_[l].sign == 0) continue;
    const DD gradient = levels_[l].partial - (moments_.levels.squares[l] * level_coef_[l]);
    sum += level_coef_[l] * (levels_[l].with_target + gradient);
  }
  return sum;
}

}  // namespace linregc
