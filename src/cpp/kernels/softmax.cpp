#include "kernels/softmax.hpp"

#include "kernels/elementary.hpp"

namespace linregc::kernels {
namespace {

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

constexpr SoftmaxKernels kTable{softmax, residuals, logistic, margin_changes};

}  // namespace

template <>
const SoftmaxKernels& table_for<SoftmaxKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
