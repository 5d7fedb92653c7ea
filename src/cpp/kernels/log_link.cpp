#include "kernels/log_link.hpp"

#include "kernels/elementary.hpp"

namespace linregc::kernels {
namespace {

LINREGC_INLINE Vec any_exponential(Vec x) {
  return select(x > splat(709), splat(HUGE_VAL), exponential(x));
}

LINREGC_INLINE Vec size_of(Vec x) { return larger_of(x, -x); }

void means(const LogLinkRows& rows, double* out) {
  for (Index i = 0; i < rows.count; i += kLanes)
    store(out + i, any_exponential(load(rows.predictors + i)));
}

// With m for the mean and p for the power:
//   residual = (y - m) m^(1 - p),  information = m^(2 - p),  loss = the integral of minus the
//   residual.
ClassSums power_terms(const LogLinkRows& rows, const PowerFormula& formula,
                      const RowDerivatives& out) {
  const double p = formula.power;
  const Vec per_y_term = splat(p == 1 ? 0 : 1 / (1 - p));
  const double per_mean_term = p == 2 ? 0 : 1 / (2 - p);
  const double per_typical = 1 / formula.typical_information;
  const Vec one = splat(1.0);
  Vec loss{};
  Vec size{};
  for (Index i = 0; i < rows.count; i += kLanes) {
    const Vec weight = load(rows.weights + i);
    const Vec y = load(rows.y + i);
    const Vec predictor = select(weight > Vec{}, load(rows.predictors + i), Vec{});
    const Vec with_y = p == 1 ? y : select(y == Vec{}, y, y * any_exponential(predictor * (1 - p)));
    const Vec information = p == 2 ? one : any_exponential(predictor * (2 - p));
    const Vec gain = with_y * (p == 1 ? predictor : per_y_term);
    const Vec cost = p == 2 ? predictor : information * per_mean_term;
    const Vec residual = with_y - information;
    const Vec curvature = (with_y * (p - 1)) + (information * (2 - p));
    const Vec complement = -residual * per_typical;
    loss += weight * (cost - gain);
    size += weight * (size_of(gain) + size_of(cost) + size_of(residual * predictor));
    store(out.residuals + i, weight * residual);
    store(out.curvatures + i, weight * larger_of(curvature, information * formula.least_share));
    store(out.information + i, weight * information);
    store(out.complements + i, select(y > Vec{}, one, select(complement < one, complement, one)));
  }
  return {sum_lanes(loss), 0, sum_lanes(size)};
}

MarginChanges margin_changes(const LogLinkRows& rows, const double* moved) {
  constexpr double kUnderflow = 700;  // past this margin, the mean is 0
  Vec rise{};
  Vec fall{};
  Vec change{};
  for (Index i = 0; i < rows.count; i += kLanes) {
    const Vec move = select(load(rows.weights + i) > Vec{}, load(moved + i), Vec{});
    const Mask is_positive = load(rows.y + i) > Vec{};
    const Vec risen = select(is_positive, -size_of(move), -move);
    rise = larger_of(rise, risen);
    fall = larger_of(fall, -risen);
    const Vec least_margin =
        select(is_positive, Vec{}, -load(rows.predictors + i) - larger_of(Vec{}, risen));
    change = larger_of(change, select(least_margin > splat(kUnderflow), Vec{}, size_of(move)));
  }
  return {largest_lane(rise), largest_lane(fall), largest_lane(change)};
}

// exp(x) - 1 - x
LINREGC_INLINE Vec above_tangent(Vec x) {
  return select(size_of(x) < splat(kNearTangent), series_beyond_tangent(x),
                any_exponential(x) - 1.0 - x);
}

LINREGC_INLINE Vec log_if_positive(Vec y) { return logarithm(select(y > Vec{}, y, splat(1.0))); }

// Written so that nothing cancels when y is large, or near its mean.
LINREGC_INLINE Vec half_deviance(double p, Vec y, Vec predictor) {
  if (p == 0) {
    const Vec error = y - any_exponential(predictor);
    return error * error * 0.5;
  }
  const Vec log_of_y = log_if_positive(y);
  const Vec gap = predictor - log_of_y;
  if (p == 1) return select(y > Vec{}, y * above_tangent(gap), any_exponential(predictor));
  const Vec of_y = above_tangent(gap * (1 - p)) * (1 / (p - 1));
  if (p == 2) return of_y;
  const Vec of_mean = above_tangent(gap * (2 - p)) * (1 / (2 - p));
  const Vec size = any_exponential(select(y > Vec{}, log_of_y, predictor) * (2 - p));
  return size * select(y > Vec{}, of_y + of_mean, splat(1 / (2 - p)));
}

void half_deviances(const LogLinkRows& rows, double power, double* out) {
  for (Index i = 0; i < rows.count; i += kLanes)
    store(out + i, half_deviance(power, load(rows.y + i), load(rows.predictors + i)));
}

void logarithms(const LogLinkRows& rows, double* out) {
  for (Index i = 0; i < rows.count; i += kLanes) store(out + i, log_if_positive(load(rows.y + i)));
}

constexpr LogLinkKernels kTable{means, power_terms, margin_changes, half_deviances, logarithms};

}  // namespace

template <>
const LogLinkKernels& table_for<LogLinkKernels, Isa::LINREGC_ISA>() {
  return kTable;
}

}  // namespace linregc::kernels
