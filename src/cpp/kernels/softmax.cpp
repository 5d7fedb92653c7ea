#include "kernels/softmax.hpp"

namespace linregc::kernels {
namespace {

constexpr double kLogTwoHigh = 0x1.62e42feep-1;  // of few enough bits that its multiples are exact
constexpr double kLogTwoLow = 0x1.a39ef35793c76p-33;

// For x <= 709. It is 0 where the result would be subnormal.
LINREGC_INLINE Vec exponential(Vec x) {
  constexpr double kRounder = 0x1.8p52 + 1023;  // which leaves a biased exponent in the lowest bits
  const Mask is_tiny = x < splat(-708);
  x = select(is_tiny, Vec{}, x);
  const Vec rounded = (x * 1.4426950408889634) + kRounder;
  const Vec twos = rounded - kRounder;
  const Vec r = (x - (twos * kLogTwoHigh)) - (twos * kLogTwoLow);
  constexpr double kTaylor[] = {1.0,
                                1.0,
                                1.0 / 2,
                                1.0 / 6,
                                1.0 / 24,
                                1.0 / 120,
                                1.0 / 720,
                                1.0 / 5040,
                                1.0 / 40320,
                                1.0 / 362880,
                                1.0 / 3628800,
                                1.0 / 39916800,
                                1.0 / 479001600,
                                1.0 / 6227020800};
  const Vec square = r * r;
  Vec tail = (r * kTaylor[13]) + kTaylor[12];
  LINREGC_UNROLLED
  for (int k = 10; k >= 2; k -= 2) tail = (tail * square) + ((r * kTaylor[k + 1]) + kTaylor[k]);
  Mask bits = bit_cast<Mask>(rounded);
  for (int i = 0; i < kLanes; ++i) bits[i] = (bits[i] & 0x7ff) << 52;
  return select(is_tiny, Vec{}, (((tail * square) + r) + 1.0) * bit_cast<Vec>(bits));
}

// log(1 + t), for t >= 0, from the series of 2 atanh(z).
LINREGC_INLINE Vec log_of_one_plus(Vec t) {
  const Mask bits =
      bit_cast<Mask>((t + 1.0) * 1.4142135623730951) & bit_cast<Mask>(splat(HUGE_VAL));
  const Vec power = bit_cast<Vec>(bits);
  Mask exponent = bits;
  for (int i = 0; i < kLanes; ++i) exponent[i] = bits[i] >> 52;
  const Vec twos = bit_cast<Vec>(exponent | bit_cast<Mask>(splat(0x1p52))) - (0x1p52 + 1023);
  const Vec z = (t - (power - 1.0)) / (t + (power + 1.0));
  const Vec square = z * z;
  Vec sum = splat(2.0 / 21);
  LINREGC_UNROLLED
  for (int k = 19; k >= 1; k -= 2) sum = (sum * square) + (2.0 / k);
  return (twos * kLogTwoHigh) + ((sum * z) + (twos * kLogTwoLow));
}

ClassSums softmax(double* scores, Index classes, Index count, const double* labels,
                  const double* weights, double* rest) {
  Vec loss{};
  Vec mistakes{};
  for (Index i = 0; i < count; i += kLanes) {
    const Vec label = load(labels + i);
    Vec largest = load(scores + i);
    Vec best{};
    Vec own_score = largest;
    for (Index c = 1; c < classes; ++c) {
      const Vec score = load(scores + (c * kColumnStride) + i);
      const Vec number = splat(static_cast<double>(c));
      best = select(score > largest, number, best);
      largest = select(score > largest, score, largest);
      own_score = select(label == number, score, own_score);
    }
    const Vec gap = load(scores + kColumnStride + i) - load(scores + i);
    const Vec lesser = classes > 2 ? Vec{} : exponential(select(gap > Vec{}, -gap, gap));
    Vec own{};
    Vec others{};
    for (Index c = 0; c < classes; ++c) {
      double* at = scores + (c * kColumnStride) + i;
      // Of two classes, one has the odds 1.
      const Vec odds = classes > 2
                           ? exponential(load(at) - largest)
                           : select(best == splat(static_cast<double>(c)), splat(1.0), lesser);
      const Mask is_own = label == splat(static_cast<double>(c));
      own += select(is_own, odds, Vec{});
      others += select(is_own, Vec{}, odds);
      store(at, odds);
    }
    const Vec share = splat(1.0) / (own + others);
    for (Index c = 0; c < classes; ++c) {
      double* at = scores + (c * kColumnStride) + i;
      store(at, load(at) * share);
    }
    store(rest + i, others * share);
    const Vec weight = load(weights + i);
    loss += weight * ((largest - own_score) + log_of_one_plus((own - 1.0) + others));
    mistakes += select(best == label, Vec{}, weight);
  }
  return {sum_lanes(loss), sum_lanes(mistakes), 0};
}

void residuals(const double* probabilities, double number, Index count, const double* labels,
               const double* weights, const double* rest, double* out) {
  for (Index i = 0; i < count; i += kLanes) {
    const Mask is_own = load(labels + i) == splat(number);
    store(out + i, load(weights + i) * select(is_own, load(rest + i), -load(probabilities + i)));
  }
}

ClassSums logistic(double* log_odds, Index count, const double* labels, const double* weights,
                   double* rest, double* residuals) {
  Vec loss{};
  Vec mistakes{};
  for (Index i = 0; i < count; i += kLanes) {
    const Vec score = load(log_odds + i);
    const Vec weight = load(weights + i);
    const Vec label = load(labels + i);
    const Vec sign = (label + label) - 1.0;
    const Vec margin = sign * score;
    const Mask is_right = margin > Vec{};
    const Vec odds = exponential(select(is_right, -margin, margin));
    const Vec larger = splat(1.0) / (odds + 1.0);
    const Vec other = select(is_right, odds * larger, larger);
    store(log_odds + i, select(is_right, larger, odds * larger));
    store(rest + i, other);
    store(residuals + i, weight * sign * other);
    loss += weight * (select(is_right, Vec{}, -margin) + log_of_one_plus(odds));
    mistakes += select(select(score > Vec{}, splat(1.0), Vec{}) == label, Vec{}, weight);
  }
  return {sum_lanes(loss), sum_lanes(mistakes), 0};
}

LINREGC_INLINE Vec larger_of(Vec a, Vec b) { return select(b > a, b, a); }

LINREGC_INLINE double largest_lane(Vec v) {
  double largest = v[0];
  for (int i = 1; i < kLanes; ++i) largest = v[i] > largest ? v[i] : largest;
  return largest;
}

MarginChanges margin_changes(const double* scores, const double* moved, Index columns, Index count,
                             const double* labels, const double* weights) {
  constexpr double kUnderflow = 700;  // past this margin, the other class has no probability
  Vec rise{};
  Vec fall{};
  Vec change{};
  for (Index i = 0; i < count; i += kLanes) {
    const Vec label = load(labels + i);
    const Mask counts = load(weights + i) > Vec{};
    const auto note = [&](Vec margin, Vec risen) {
      risen = select(counts, risen, Vec{});
      rise = larger_of(rise, risen);
      fall = larger_of(fall, -risen);
      const Vec least = margin - larger_of(Vec{}, risen);
      change =
          larger_of(change, select(least < splat(kUnderflow), larger_of(risen, -risen), Vec{}));
    };
    if (columns == 1) {
      const Vec sign = (label + label) - 1.0;
      note(sign * load(scores + i), sign * load(moved + i));
      continue;
    }
    Vec own_score{};
    Vec own_move{};
    for (Index c = 0; c < columns; ++c) {
      const Mask is_own = label == splat(static_cast<double>(c));
      own_score = select(is_own, load(scores + (c * kColumnStride) + i), own_score);
      own_move = select(is_own, load(moved + (c * kColumnStride) + i), own_move);
    }
    for (Index c = 0; c < columns; ++c) {
      const Index at = (c * kColumnStride) + i;
      note(own_score - load(scores + at), own_move - load(moved + at));
    }
  }
  return {largest_lane(rise), largest_lane(fall), largest_lane(change)};
}

void exponentials(const double* x, double multiplier, Index count, double* out) {
  for (Index i = 0; i < count; i += kLanes) {
    const Vec power = load(x + i) * multiplier;
    store(out + i, select(power > splat(709), splat(HUGE_VAL), exponential(power)));
  }
}

constexpr SoftmaxKernels kTable{softmax, residuals, logistic, margin_changes, exponentials};

}  // namespace

template <>
const SoftmaxKernels& table_for<SoftmaxKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
