#include "kernels/small_fits.hpp"

#include "kernels/twofold.hpp"
#include "tolerances.hpp"

namespace linregc::kernels {
namespace {

using Number = Twofold<Vec>;

// The most that a solve may multiply the sums' error by, and still give the promised coefficients.
constexpr double kMaxGrowth = kCoefAccuracy / kDoubleDoubleError;
// A residual sum of squares is a difference. Below this fraction of its terms it has too few
// digits.
constexpr double kMinResidual = kDoubleDoubleError / kRssAccuracy;
// The squared ratio of the columns' rounding to their distance from dependency: a margin of two.
constexpr double kMaxSquaredRounding = 0.25;
// A smaller power of a decay is taken as 0, since subnormal numbers are slow. It is the square of
// the least decay in a window, so only cubes are lost, which are then nothing beside the other
// sums.
constexpr double kLeastDecay = 0x1p-801;
// The residuals' degrees of freedom are a difference, and so is their spread, which is of the order
// of their square. Below this share of the sum of the decays, a lane does not vouch for them.
constexpr double kMinFreedomShare = 1e-4;

Vec get(const double* array, Index at) { return load(array + (at * kLanes)); }
void put(double* array, Index at, Vec value) { store(array + (at * kLanes), value); }
Number get_number(const double* array, Index at) {
  return {get(array, 2 * at), get(array, (2 * at) + 1)};
}
void put_number(double* array, Index at, Number value) {
  put(array, 2 * at, value.hi);
  put(array, (2 * at) + 1, value.lo);
}
// Where the product of columns i and j of [1, X, y] lies. They may not be two different targets.
Index entry(Index features, Index i, Index j) {
  const Index row = i > j ? i : j;
  const Index col = i > j ? j : i;
  const Index first_target = features + 1;
  if (row <= first_target) return (row * (row + 1) / 2) + col;
  return (first_target * (first_target + 1) / 2) + ((row - first_target) * (first_target + 1)) +
         (col < first_target ? col : first_target);
}
// The origin of the caller's units, as a row of [1, X].
Number origin_entry(const double* shift, Index j) {
  return {j == 0 ? splat(1.0) : -get(shift, j - 1), Vec{}};
}
Vec one_where(Mask mask) { return select(mask, splat(1.0), Vec{}); }

// Adding 2^52 and taking it off again rounds to a whole number. From 2^52 on, every float64 is one.
Mask is_exact_whole(Vec x, double epsilon) {
  const Vec size = select(x < 0.0, -x, x);
  return (size * epsilon <= 2.0) & ((size >= 0x1p52) | ((size + 0x1p52) - 0x1p52 == size));
}

template <bool Weighted>
bool add_rows_of(const SmallFitProblem problem, const double* shift, const double* row, Index count,
                 const double* from, double* to, Index step, double* values) {
  const Index p = problem.columns;
  Mask irregular{};
  const Index row_size = 1 + (problem.has_low_parts ? 2 * p : p);
  for (Index r = 0; r < count; ++r) {
    const Vec given = get(row, 0);
    Vec nonfinite = given * 0.0;  // zero times NaN or an infinity is NaN
    for (Index j = 0; j < p; ++j) nonfinite = mul_add(get(row, 1 + j), Vec{}, nonfinite);
    const Mask used = (given > 0.0) & (nonfinite == 0.0);
    irregular |= ~used & (given != 0.0);
    const Number weight{select(used, given * problem.weight_scale, Vec{}), Vec{}};

    const auto add = [&](Index at, Vec more) { put(to, at, get(from, at) + more); };
    const auto add_number = [&](Index at, Number more) {
      const Number sum = get_number(from, at);
      const Number next = exact_sum(sum.hi, more.hi);
      put_number(to, at, {next.hi, sum.lo + (next.lo + more.lo)});
    };
    add(problem.row_count_at,
        select(used, Weighted && problem.has_frequencies ? given : splat(1.0), Vec{}));
    add_number(0, weight);
    for (Index i = 0, at = 1; i < p; ++i) {
      const Vec x = get(row, 1 + i);
      const Vec column_shift = get(shift, i);
      Number value = exact_sum(select(used, x * problem.scale[i], column_shift), -column_shift);
      if (problem.has_low_parts)
        value = exact_sum(value.hi,
                          value.lo + select(used, get(row, 1 + p + i) * problem.scale[i], Vec{}));
      put_number(values, i, value);
      add(problem.magnitudes_at + i, select(value.hi < 0.0, -value.hi, value.hi));
      if (i < problem.features)
        add(problem.rounded_at + i, one_where(used & ~is_exact_whole(x, problem.epsilon[i])));
      const Number weighted = Weighted ? value * weight : value;
      add_number(at++, weighted);
      const auto add_product_with = [&](Number other) {
        Number sum = get_number(from, at);
        add_product(sum, weighted, other);
        put_number(to, at++, sum);
      };
      for (Index j = 0; j < i && j < problem.features; ++j) add_product_with(get_number(values, j));
      add_product_with(value);
    }
    row += row_size * kLanes;
    from = to;
    to += step * kLanes;
  }
  return lane_bits(irregular) != 0;
}

bool add_rows(const SmallFitProblem& problem, const double* shift, const double* rows, Index count,
              const double* start, double* out, Index step, double* work) {
  auto* const chosen = problem.weighted ? add_rows_of<true> : add_rows_of<false>;
  return chosen(problem, shift, rows, count, start, out, step, work);
}

// The sweep operator, which is Gauss-Jordan elimination for a symmetric matrix. Sweeping the
// constant centres the rest. Once the features are swept too, their block is minus the inverse, a
// target's row holds its coefficients, and its diagonal entry is the residual sum of squares.
Mask sweep(double* A, Index features, Index size, Index k, double* column) {
  const Number pivot = get_number(A, entry(features, k, k));
  const Number reciprocal = Number{splat(1.0), Vec{}} / pivot;
  for (Index i = 0; i <= features; ++i) put_number(column, i, get_number(A, entry(features, i, k)));
  for (Index i = 0; i < size; ++i) {
    if (i == k) continue;
    const Number in_pivot_column = get_number(A, entry(features, i, k));
    const Number multiple = in_pivot_column * reciprocal;
    const Index width = i <= features ? i : features + 1;
    Index at = entry(features, i, 0);
    for (Index j = 0; j < width; ++j, ++at) {
      if (j != k) put_number(A, at, get_number(A, at) - (multiple * get_number(column, j)));
    }
    put_number(A, at, get_number(A, at) - (multiple * in_pivot_column));
    put_number(A, entry(features, i, k), multiple);
  }
  put_number(A, entry(features, k, k), -reciprocal);
  return pivot.hi > 0.0;
}

class Solver {
 public:
  Solver(const SmallFitProblem& problem, const double* shift, const double* a, const double* b,
         double* work)
      : problem_(problem),
        shift_(shift),
        a_(a),
        b_(b),
        size_(problem.columns + 1),
        A_(work),
        column_(work + (problem.row_count_at * kLanes)),
        spread_(column_ + (2 * (problem.features + 1) * kLanes)) {}

  Mask run(double* results) {
    Mask accepted = eliminate(nullptr);
    accepted &= is_clearly_full_rank();
    if (!problem_.fit_intercept) centre_if_constant_is_spanned();
    if (problem_.penalty != nullptr) accepted &= eliminate(problem_.penalty);
    return accepted & write(results);
  }

 private:
  [[nodiscard]] Vec total(Index at) const {
    return b_ == nullptr ? get(a_, at) : get(a_, at) + get(b_, at);
  }
  [[nodiscard]] Index place(Index i, Index j) const { return entry(problem_.features, i, j); }
  [[nodiscard]] Vec raw(Index i, Index j) const { return total(2 * place(i, j)); }
  [[nodiscard]] Number swept(Index i, Index j) const { return get_number(A_, place(i, j)); }

  [[nodiscard]] Number given(Index at) const {
    const Number first = get_number(a_, at);
    const Number sum = b_ == nullptr ? first : first + get_number(b_, at);
    return exact_sum(sum.hi, sum.lo);
  }

  Mask eliminate(const double* penalty) {
    for (Index at = 0; at < problem_.row_count_at / 2; ++at) put_number(A_, at, given(at));
    Mask accepted =
        problem_.fit_intercept ? sweep(A_, problem_.features, size_, 0, column_) : ~Mask{};
    if (penalty == nullptr) {
      for (Index j = 1; j < size_; ++j) put(spread_, j, swept(j, j).hi);
    }
    for (Index j = 1; j <= problem_.features; ++j) {
      if (penalty != nullptr)
        put_number(A_, place(j, j), swept(j, j) + Number{splat(penalty[j - 1]), Vec{}});
      accepted &= sweep(A_, problem_.features, size_, j, column_);
    }
    return accepted;
  }

  // An entry of a combination v is at most sqrt(inverse[j][j]) * |X v|, which bounds the right side
  // of the rank test. If that bound is below its left side, no v passes.
  [[nodiscard]] Mask is_clearly_full_rank() const {
    const Vec weight = raw(0, 0);
    const auto is_in_range = [](Vec x) { return (x > kMinSquare) & (x < kMaxSquare); };
    Mask accepted = is_in_range(weight);
    Vec growth{};
    Vec rounding{};
    for (Index j = 1; j < size_; ++j) {
      const Vec squares = raw(j, j);
      const Mask in_range =
          is_in_range(squares) &
          (squares < kMaxSmallFitCancellation * kMaxSmallFitCancellation * get(spread_, j));
      if (j > problem_.features) {
        accepted &= in_range | (total(problem_.magnitudes_at + j - 1) == 0.0);
        continue;
      }
      accepted &= in_range;
      const Vec inverse = -swept(j, j).hi;
      const Vec column_shift = get(shift_, j - 1);
      const Vec stored = 2.0 * (squares + (weight * column_shift * column_shift));
      const double epsilon = problem_.epsilon[j - 1];
      growth += inverse * squares;
      rounding += select(total(problem_.rounded_at + j - 1) > 0.0,
                         inverse * stored * (epsilon * epsilon), Vec{});
    }
    return accepted & (growth < kMaxGrowth) &
           (rounding * static_cast<double>(problem_.features) < kMaxSquaredRounding);
  }

  // The constant was not swept, so its row holds its regression on the features.
  void centre_if_constant_is_spanned() {
    Vec noise{};
    for (Index j = 1; j <= problem_.features; ++j) {
      const Vec rounding =
          one_where(total(problem_.rounded_at + j - 1) > 0.0) * problem_.epsilon[j - 1];
      noise +=
          square_root(swept(j, 0).hi * swept(j, 0).hi * raw(j, j)) * (kRankTolerance + rounding);
    }
    const Mask spanned = swept(0, 0).hi <= noise * noise;
    for (Index y = problem_.features + 1; y < size_; ++y) {
      const Number sum = given(place(y, 0));
      const Number centred = given(place(y, y)) - (sum * sum / given(0));
      put(spread_, y, select(spanned, centred.hi, get(spread_, y)));
    }
  }

  [[nodiscard]] Number origin(Index j) const { return origin_entry(shift_, j); }

  [[nodiscard]] Vec variance_at_origin() const {
    Number sum{};
    for (Index i = 0; i <= problem_.features; ++i) {
      Number row = scaled(swept(i, i), splat(0.5)) * origin(i);
      for (Index j = 0; j < i; ++j) add_product(row, swept(i, j), origin(j));
      add_product(sum, row, origin(i));
    }
    return -2.0 * (sum.hi + sum.lo);
  }

  // Returns the lanes whose residuals are known well enough.
  Mask write(double* results) const {
    Mask accepted = ~Mask{};
    const Index d = problem_.features;
    const bool intercept = problem_.fit_intercept;
    const Vec freedom = total(problem_.row_count_at) - static_cast<double>(d + (intercept ? 1 : 0));
    const Vec undefined = splat(static_cast<double>(NAN));
    const Vec at_origin = intercept ? variance_at_origin() : undefined;
    for (Index y = d + 1; y < size_; ++y, results += ((2 * d) + 4) * kLanes) {
      Number rss = swept(y, y);
      Number intercept_value =
          intercept ? swept(y, 0) + Number{get(shift_, y - 1), Vec{}} : Number{};
      Vec size = raw(y, y);
      for (Index j = 1; j <= d; ++j) {
        const Number coef = swept(y, j);
        put(results, j - 1, coef.hi);
        add_product(intercept_value, coef, origin(j));
        size += coef.hi * coef.hi * raw(j, j);
        if (problem_.penalty != nullptr)
          rss -= coef * coef * Number{splat(problem_.penalty[j - 1]), Vec{}};
      }
      put(results, d, intercept_value.hi + intercept_value.lo);
      const Vec squares = select(rss.hi > kDoubleDoubleError / 2 * size, rss.hi, Vec{});
      accepted &= (squares >= kMinResidual * size) | (freedom <= 0.0) |
                  (squares + (kDoubleDoubleError * size) <= kNegligibleVariance * raw(0, 0));
      // A residual too small to show may not be zero. Its bound stands in for it, so that a
      // coefficient which is only rounding does not look significant.
      const Vec known = select(squares == 0.0, kDoubleDoubleError * size, squares);
      const Vec variance = problem_.penalty != nullptr
                               ? undefined
                               : select(freedom > 0.0, known / freedom, undefined);
      for (Index j = 1; j <= d; ++j) put(results, d + j, square_root(variance * -swept(j, j).hi));
      put(results, (2 * d) + 1, square_root(variance * at_origin));
      put(results, (2 * d) + 2,
          select(squares == 0.0, splat(1.0), 1.0 - (squares / get(spread_, y))));
      put(results, (2 * d) + 3, square_root(variance) * one_where(squares != 0.0));
    }
    return accepted;
  }

  const SmallFitProblem problem_;
  const double* shift_;
  const double* a_;
  const double* b_;
  Index size_;
  double* A_;
  double* column_;
  double* spread_;  // each column's sum of squares about its centre
};

unsigned solve(const SmallFitProblem& problem, const double* shift, const double* a,
               const double* b, double* results, double* work) {
  return lane_bits(Solver(problem, shift, a, b, work).run(results));
}

// Where the parts of a decayed record lie, counted in numbers of two doubles from their own record.
struct DecayedLayout {
  explicit DecayedLayout(const SmallFitProblem& problem)
      : twice(problem.record_size * kLanes),
        thrice(2 * twice),
        products((problem.features + 1) * (problem.features + 2) / 2),
        count(products),
        squared_count(products + 1) {}

  Index twice;   // in doubles
  Index thrice;  // in doubles
  Index products;
  Index count;
  Index squared_count;
};

void start_decay(const SmallFitProblem& problem, double* sums) {
  const DecayedLayout layout(problem);
  for (Index at = 0; at < layout.products; ++at) {
    const Number product = get_number(sums, at);
    put_number(sums + layout.twice, at, product);
    put_number(sums + layout.thrice, at, product);
  }
  const Number rows{get(sums, problem.row_count_at), Vec{}};
  put_number(sums + layout.twice, layout.count, rows);
  put_number(sums + layout.twice, layout.squared_count, rows);
}

void decay_and_add(const SmallFitProblem& problem, const double* older, const double* factor,
                   const double* newer, double* out) {
  const DecayedLayout layout(problem);
  const auto add = [&](Index record, Index first, Index stop, Number power) {
    for (Index at = first; at < stop; ++at) {
      Number sum = get_number(newer + record, at);
      add_product(sum, get_number(older + record, at), power);
      put_number(out + record, at, exact_sum(sum.hi, sum.lo));
    }
  };
  const Number once = get_number(factor, 0);
  const Number twice = once * once;
  const Number thrice = twice * scaled(once, one_where(twice.hi > kLeastDecay / once.hi));
  add(0, 0, problem.row_count_at / 2, once);
  add(layout.twice, 0, layout.products, twice);
  add(layout.twice, layout.count, layout.count + 1, once);
  add(layout.twice, layout.squared_count, layout.squared_count + 1, twice);
  add(layout.thrice, 0, layout.products, thrice);
  const Index record_size = problem.record_size;
  for (Index at = problem.row_count_at; at < record_size; ++at)
    put(out, at, get(older, at) + get(newer, at));
}

// Turns a solver's classical errors into the sandwich of decayed_sums.cpp, whose A, B and C are the
// three parts of the record. The solver has left minus the inverse of A in `swept`.
class DecayedErrors {
 public:
  DecayedErrors(const SmallFitProblem& problem, const double* shift, const double* sums,
                const double* swept, double* scratch)
      : problem_(problem),
        layout_(problem),
        shift_(shift),
        sums_(sums),
        swept_(swept),
        first_(problem.fit_intercept ? 0 : 1),
        size_(problem.features + 1),
        ratio_(scratch),
        direction_(scratch + (2 * size_ * size_ * kLanes)) {}

  // Returns the lanes whose errors are known well enough.
  Mask run(double* results, double* freedom) {
    for (Index i = first_; i < size_; ++i) {
      for (Index j = first_; j < size_; ++j) {
        put_number(ratio_, (i * size_) + j,
                   sum_over([&](Index k) { return inverse(i, k); },
                            [&](Index k) { return middle(k, j); }));
      }
    }
    const Number count = get_number(sums_ + layout_.twice, layout_.count);
    Number residual_count = count;
    for (Index j = first_; j < size_; ++j) residual_count -= ratio(j, j);
    const Vec classical_freedom =
        get(sums_, problem_.row_count_at) - static_cast<double>(size_ - first_);
    const Vec of_variance = classical_freedom / residual_count.hi;
    Mask accepted = residual_count.hi > kMinFreedomShare * count.hi;

    const Index d = problem_.features;
    const auto multiply = [&](Index at, Vec square) {
      const Vec factor = square_root(square);
      for (Index t = 0; t < problem_.columns - d; ++t) {
        const Index place = (t * ((2 * d) + 4)) + at;
        put(results, place, get(results, place) * factor);
      }
    };
    for (Index j = 1; j <= d; ++j) {
      const auto row = [&](Index k) { return inverse(j, k); };
      const Vec sandwich = sum_over([&](Index k) { return ratio(j, k); }, row).hi;
      accepted &= has_digits(sandwich, row);
      multiply(d + j, of_variance * (sandwich / inverse(j, j).hi));
    }
    if (problem_.fit_intercept) multiply((2 * d) + 1, of_variance * share_at_origin(accepted));
    multiply((2 * d) + 3, of_variance);

    Vec satterthwaite = residual_count.hi * residual_count.hi / spread_of_residuals();
    satterthwaite = select(satterthwaite < classical_freedom, satterthwaite, classical_freedom);
    satterthwaite = select(satterthwaite > 1.0, satterthwaite, splat(1.0));
    put(freedom, 0, select(classical_freedom > 0.0, satterthwaite, Vec{}));
    return accepted | (classical_freedom <= 0.0);  // and then the errors are NaN
  }

 private:
  [[nodiscard]] static Index place(Index i, Index j) {
    return i > j ? (i * (i + 1) / 2) + j : (j * (j + 1) / 2) + i;
  }
  [[nodiscard]] Number inverse(Index i, Index j) const { return -get_number(swept_, place(i, j)); }
  [[nodiscard]] Number middle(Index i, Index j) const {
    return get_number(sums_ + layout_.twice, place(i, j));
  }
  [[nodiscard]] Number ratio(Index i, Index j) const { return get_number(ratio_, (i * size_) + j); }

  // The sum of a(k) * b(k) over the parameters.
  template <class A, class B>
  [[nodiscard]] Number sum_over(const A& a, const B& b) const {
    Number sum{};
    for (Index k = first_; k < size_; ++k) add_product(sum, a(k), b(k));
    return exact_sum(sum.hi, sum.lo);
  }

  // Whether v'Bv stands far enough above the rounding of its terms.
  template <class V>
  [[nodiscard]] Mask has_digits(Vec form, const V& v) const {
    Vec terms{};
    for (Index k = first_; k < size_; ++k) terms += v(k).hi * v(k).hi * middle(k, k).hi;
    return terms < kMaxGrowth * form;
  }

  // The intercept's sandwich over its classical variance.
  Vec share_at_origin(Mask& accepted) {
    const auto origin = [&](Index k) { return origin_entry(shift_, k); };
    for (Index i = 0; i < size_; ++i)
      put_number(direction_, i, sum_over([&](Index k) { return inverse(i, k); }, origin));
    const auto direction = [&](Index k) { return get_number(direction_, k); };
    const auto image = [&](Index i) {
      return sum_over([&](Index k) { return middle(i, k); }, direction);
    };
    const Vec sandwich = sum_over(direction, image).hi;
    accepted &= has_digits(sandwich, direction);
    return sandwich / sum_over(direction, origin).hi;
  }

  [[nodiscard]] Vec spread_of_residuals() const {
    const Number squared_count = get_number(sums_ + layout_.twice, layout_.squared_count);
    Number spread = squared_count;
    for (Index i = first_; i < size_; ++i) {
      for (Index j = first_; j <= i; ++j) {
        const Vec copies = splat(i == j ? 1.0 : 2.0);
        const Number cubed = get_number(sums_ + layout_.thrice, place(i, j));
        add_product(spread, scaled(inverse(i, j), -2.0 * copies), cubed);
        add_product(spread, scaled(ratio(i, j), copies), ratio(j, i));
      }
    }
    // The decays are only known to float64's rounding.
    const Vec least = kEpsilon * squared_count.hi;
    const Vec total = spread.hi + spread.lo;
    return select(total > least, total, least);
  }

  const SmallFitProblem problem_;
  const DecayedLayout layout_;
  const double* shift_;
  const double* sums_;
  const double* swept_;
  Index first_;  // of the columns of [1, X] that are in the model
  Index size_;
  double* ratio_;      // inv(A) B
  double* direction_;  // inv(A) times the origin
};

unsigned solve_decayed(const SmallFitProblem& problem, const double* shift, const double* sums,
                       double* results, double* freedom, double* work, double* scratch) {
  const Mask solved = Solver(problem, shift, sums, nullptr, work).run(results);
  if (problem.penalty != nullptr) {
    put(freedom, 0, splat(static_cast<double>(NAN)));
    return lane_bits(solved);
  }
  return lane_bits(solved &
                   DecayedErrors(problem, shift, sums, work, scratch).run(results, freedom));
}

constexpr SmallFitKernels kTable{kLanes,      add_rows,      solve,
                                 start_decay, decay_and_add, solve_decayed};

}  // namespace

template <>
const SmallFitKernels& table_for<SmallFitKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
