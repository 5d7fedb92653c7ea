#include "models/lasso/coordinates.hpp"

#include "runtime/switches.hpp"

namespace linregc {
namespace {

// Columns that need more sweeps and steps than this are nearly dependent, and need a factor.
constexpr Index kMaxSweeps = 4000;
// A column's curvature grows by this share, so that dependent columns have a step too.
constexpr double kCoordinateDamping = 1e-12;

// A column of X, times the roots of the curvatures. The intercept follows its coefficient, which
// centres it without filling it in.
struct Coordinate {
  ListedColumn column;
  Index place;
  double sum;        // its product with the intercept's column
  double mean;       // that over the intercept's curvature; 0 without an intercept
  double ridge;      // the l2 penalty and the damping
  double curvature;  // with those
  double per_curvature;
  double l1;
  double tolerance;
  double descent;  // at the start, with the l2 penalty's
  double start;
  double coef;
};

// A combination of the columns, and its product with the intercept's.
struct Combination {
  explicit Combination(Index count) : rows(count) {}

  void clear() {
    std::fill(rows.begin(), rows.end(), 0.0);
    sum = 0;
  }
  void add(double multiplier, const Coordinate& x) {
    x.column.add_to(multiplier, rows.data());
    sum += multiplier * x.sum;
  }
  [[nodiscard]] double times(const Coordinate& x) const {
    return x.column.times(rows.data()) - (x.mean * sum);
  }

  std::vector<double> rows;
  double sum = 0;
};

class CoordinateSolver {
 public:
  CoordinateSolver(const RowModel& model, const std::vector<double>& descent,
                   const NetPenalty& penalty, const std::vector<double>& coef, Job& job)
      : model_(model),
        job_(job),
        intercept_descent_(descent[0]),
        moved_(length(model.root_curvature)),
        trial_(length(model.root_curvature)) {
    // A column takes part once its descent is this near its penalty.
    constexpr double kNearPenalty = 0.8;
    if (model.fit_intercept) per_total_ = 1 / dot(model.root_curvature, model.root_curvature);
    std::vector<Index> places;
    Index entries = 0;
    for (const Index j : model.columns.by_length()) {
      const bool is_near =
          excess_descent(0, descent[1 + j], kNearPenalty * penalty.l1[1 + j], model.positive) > 0;
      if (coef[1 + j] == 0 && (!is_near || model.is_left_out[j])) continue;
      places.push_back(1 + j);
      entries += model.columns[j].size;
    }
    // The active columns come first, and so lie in one run of memory.
    std::stable_partition(places.begin(), places.end(),
                          [&](Index place) { return coef[place] != 0; });
    rows_.reserve(entries);
    values_.resize(entries);
    coordinates_.reserve(places.size());
    double* room = values_.data();
    for (const Index place : places) {
      add_coordinate(place, coef[place], descent[place], penalty, room);
      room += model.columns[place - 1].size;
    }
  }

  bool solve(double share) {
    // Sweeps go on while each gains at most this share of what the last one did.
    constexpr double kQuickFall = 0.3;
    // They also go on while more than one coefficient in so many changes its sign.
    constexpr Index kCoefsPerChange = 30;
    constexpr double kShareOfTolerance = 0.5;  // the rest is for what the model leaves out
    double worst = 0;
    for (const Coordinate& x : coordinates_) worst = std::max(worst, miss(x, x.descent));
    goal_ = std::max(kShareOfTolerance, share * worst);
    double last_gain = kInfinity;
    bool is_slow = false;
    while (sweeps_ < kMaxSweeps) {
      const Sweep found = sweep();
      if (!std::isfinite(found.gain)) return false;
      if (found.worst <= goal_) return true;
      is_slow = is_slow || found.gain > kQuickFall * last_gain;
      last_gain = found.gain;
      if (is_slow && kCoefsPerChange * (found.sign_changes - 1) <= length(coordinates_))
        solve_with_fixed_signs();
    }
    return false;
  }

  void write(std::vector<double>& coef) const {
    for (const Coordinate& x : coordinates_) coef[x.place] = x.coef;
    coef[0] += (intercept_descent_ - moved_.sum) * per_total_;
  }

 private:
  struct Sweep {
    double worst = 0;  // of the misses that it met
    double gain = 0;   // about twice the fall in the objective
    Index sign_changes = 0;
  };

  void add_coordinate(Index place, double coef, double descent, const NetPenalty& penalty,
                      double* room) {
    const ListedColumn stored = model_.columns[place - 1];
    Coordinate x{};
    double squares = 0;
    for (Index at = 0; at < stored.size; ++at) {
      const double root = model_.root_curvature[stored.row(at)];
      const double value = root * stored.values[at];
      room[at] = value;
      x.sum += root * value;
      squares += square(value);
    }
    x.column = {nullptr, room, stored.size};
    if (stored.rows != nullptr) {
      x.column.rows = rows_.data() + rows_.size();
      rows_.insert(rows_.end(), stored.rows, stored.rows + stored.size);
    }
    x.place = place;
    x.mean = x.sum * per_total_;
    x.ridge = penalty.l2[place] + (kCoordinateDamping * squares);
    x.curvature = std::max(0.0, squares - (x.mean * x.sum)) + x.ridge;
    x.per_curvature = 1 / x.curvature;
    x.l1 = penalty.l1[place];
    x.tolerance = penalty.tolerance[place];
    x.descent = descent - (x.mean * intercept_descent_) - (penalty.l2[place] * coef);
    x.start = x.coef = coef;
    coordinates_.push_back(x);
  }

  [[nodiscard]] double descent_of(const Coordinate& x) const {
    return x.descent - moved_.times(x) - (x.ridge * (x.coef - x.start));
  }
  [[nodiscard]] double miss(const Coordinate& x, double descent) const {
    return excess_descent(x.coef, descent, x.l1, model_.positive) / x.tolerance;
  }
  [[nodiscard]] bool passes_zero(const Coordinate& x, double move) const {
    return (x.l1 > 0 || model_.positive) && (x.coef > 0) != (x.coef + move > 0);
  }

  Sweep sweep() {
    ++sweeps_;
    job_.checkpoint();
    Sweep found;
    for (Coordinate& x : coordinates_) {
      const double descent = descent_of(x);
      const double missed = miss(x, descent);
      // A column on the edge of coming in keeps its exact 0.
      if (x.coef == 0 && missed <= goal_ / 2) continue;
      found.worst = std::max(found.worst, missed);
      const double pull = descent + (x.curvature * x.coef);
      const bool stays = (model_.positive ? pull : std::abs(pull)) > x.l1;
      const double next =
          stays ? x.coef + ((descent - std::copysign(x.l1, pull)) * x.per_curvature) : 0;
      if (!(next * x.coef > 0)) ++found.sign_changes;
      found.gain += x.curvature * square(next - x.coef);
      moved_.add(next - x.coef, x);
      x.coef = next;
    }
    return found;
  }

  // These vectors have a number for each of active_.
  void set_trial(const std::vector<double>& move) {
    trial_.clear();
    for (Index k = 0; k < length(move); ++k) trial_.add(move[k], *active_[k]);
  }

  // Whether a move takes a coefficient past 0, or leaves one at 0 with a greater miss than this.
  bool changes_signs(const std::vector<double>& move, double worst) {
    for (Index k = 0; k < length(move); ++k) {
      if (passes_zero(*active_[k], move[k])) return true;
    }
    set_trial(move);
    return std::any_of(coordinates_.begin(), coordinates_.end(), [&](const Coordinate& x) {
      return x.coef == 0 && miss(x, descent_of(x) - trial_.times(x)) > worst;
    });
  }

  // The active columns' Hessian is L + D + L^T, with D on its diagonal. This multiplies v by the
  // inverse of D + L, or else of D + L^T.
  void solve_triangle(std::vector<double>& v, bool is_lower) {
    trial_.clear();
    const Index count = length(v);
    for (Index done = 0; done < count; ++done) {
      const Index k = is_lower ? done : count - 1 - done;
      const Coordinate& x = *active_[k];
      v[k] = (v[k] - trial_.times(x)) * x.per_curvature;
      trial_.add(v[k], x);
    }
  }

  // Conjugate gradients, which stop early once the signs turn out to be wrong. The preconditioner
  // is a sweep each way, and as in Eisenstat's method those give the product with the Hessian too.
  std::vector<double> move_with_fixed_signs(std::vector<double> residual) {
    // The signs are checked each time that the squared residual falls to this share, or after so
    // many steps.
    constexpr double kFallBetweenChecks = 0.04;
    constexpr Index kStepsBetweenChecks = 20;
    const Index count = length(active_);
    std::vector<double> diagonal(count);
    std::vector<double> per_tolerance(count);
    for (Index k = 0; k < count; ++k) {
      diagonal[k] = active_[k]->curvature;
      per_tolerance[k] = 1 / active_[k]->tolerance;
    }
    std::vector<double> move(count);
    std::vector<double> direction(count);
    std::vector<double> change;  // of the coefficients, along that
    std::vector<double> scaled(count);
    std::vector<double> product(count);
    double last_squares = kInfinity;
    double next_check = 0;
    solve_triangle(residual, true);
    for (Index step = 0; sweeps_ < kMaxSweeps; ++step, sweeps_ += 2) {
      job_.checkpoint();
      // These are about the descents that a sweep would meet.
      for (Index k = 0; k < count; ++k) scaled[k] = residual[k] * diagonal[k];
      for (Index k = 0; k < count; ++k) product[k] = scaled[k] * per_tolerance[k];
      const double worst = largest_of(product.data(), count);
      if (worst <= goal_ / 2) break;
      const double squares = dot(residual, scaled);
      if (squares < next_check || step % kStepsBetweenChecks == 0) {
        if (step > 0 && changes_signs(move, worst)) break;
        next_check = kFallBetweenChecks * squares;
      }
      const double kept = squares / last_squares;
      for (Index k = 0; k < count; ++k) direction[k] = scaled[k] + (kept * direction[k]);
      last_squares = squares;
      change = direction;
      solve_triangle(change, false);
      for (Index k = 0; k < count; ++k) product[k] = direction[k] - (diagonal[k] * change[k]);
      solve_triangle(product, true);
      add_multiple(1.0, change.data(), count, product.data());
      const double curvature = dot(direction, product);
      if (!(curvature > 0)) break;
      add_multiple(squares / curvature, change.data(), count, move.data());
      add_multiple(-squares / curvature, product.data(), count, residual.data());
    }
    return move;
  }

  // Takes a share of a move, in which coefficients stop at 0, if that lowers the objective.
  bool try_move(std::vector<double> move, double share, const std::vector<double>& residual) {
    double curvature = 0;
    for (Index k = 0; k < length(move); ++k) {
      const Coordinate& x = *active_[k];
      move[k] = passes_zero(x, share * move[k]) ? -x.coef : share * move[k];
      curvature += x.ridge * square(move[k]);
    }
    set_trial(move);
    curvature += dot(trial_.rows, trial_.rows) - (square(trial_.sum) * per_total_);
    if (!(dot(move, residual) > curvature / 2)) return false;
    for (Index k = 0; k < length(move); ++k) active_[k]->coef += move[k];
    add_multiple(1.0, trial_.rows.data(), length(trial_.rows), moved_.rows.data());
    moved_.sum += trial_.sum;
    return true;
  }

  void solve_with_fixed_signs() {
    constexpr double kShortening = 0.3;
    constexpr double kJustPast = 1 + 1e-9;  // so that rounding does not stop it short of 0
    active_.clear();
    std::vector<double> residual;
    for (Coordinate& x : coordinates_) {
      if (x.coef == 0) continue;
      active_.push_back(&x);
      residual.push_back(descent_of(x) - std::copysign(x.l1, x.coef));
    }
    const std::vector<double> move = move_with_fixed_signs(residual);
    // The objective falls at least until the first coefficient reaches 0.
    double first_zero = 1;
    for (Index k = 0; k < length(move); ++k) {
      if (passes_zero(*active_[k], move[k]))
        first_zero = std::min(first_zero, -kJustPast * active_[k]->coef / move[k]);
    }
    double share = 1;
    while (share > first_zero && sweeps_++ < kMaxSweeps) {
      if (try_move(move, share, residual)) return;
      share *= kShortening;
    }
    try_move(move, first_zero, residual);
  }

  const RowModel& model_;
  Job& job_;
  double intercept_descent_;
  double per_total_ = 0;            // 1 over the intercept's curvature; 0 without an intercept
  std::vector<std::int32_t> rows_;  // it never grows past what is reserved
  std::vector<double> values_;
  std::vector<Coordinate> coordinates_;
  std::vector<Coordinate*> active_;
  Combination moved_;  // by the changes in the coefficients since the start
  Combination trial_;
  double goal_ = 0;  // for the worst miss, in units of the tolerances
  Index sweeps_ = 0;
};

}  // namespace

bool descend_by_coordinates(const RowModel& model, const std::vector<double>& descent,
                            const NetPenalty& penalty, double share, std::vector<double>& coef,
                            Job& job) {
  CoordinateSolver solver(model, descent, penalty, coef, job);
  if (!solver.solve(share)) return false;
  solver.write(coef);
  return true;
}

bool gains_from_coordinates(const Design& X, Index active, double factorings) {
  constexpr double kCyclesToStartSweep = 2e4;
  if (!ColumnLists::can_hold(X) || X.rows() == 0) return false;
  // All are in cycles. A sweep takes about one for each of Design::entries().
  const double size = real(std::min(active, X.rows()));
  const double in_row = X.entries() / real(X.rows()) / 3 * real(active) / real(X.cols());
  const double factor = (2 * real(X.rows()) * square(in_row)) + (std::pow(size, 3) / 10);
  const double exact = (factorings * factor) + (10 * square(size));
  const double sweeps = std::ceil(exact / (X.entries() + kCyclesToStartSweep));
  return switches::sweeps_for_active_set.is_exceeded_by(sweeps);
}

}  // namespace linregc
