// Nesterov's method on columns scaled to unit curvature. Its momentum starts again whenever it
// points uphill, which adapts it to the data's conditioning with nothing to tune.
#include "models/descent/nesterov.hpp"

#include "data/caller_units.hpp"
#include "linalg/eigenvalue.hpp"

namespace linregc {
namespace {

// 1 over the largest curvature.
double choose_rate(const DescentProblem& p) {
  const std::vector<double>& scale = p.inverse_root_curvature;
  std::vector<double> scaled(p.d);
  const double curvature = largest_eigenvalue(p.d, [&](const double* v, double* out) {
    std::copy_n(v, p.d, scaled.begin());
    p.decorrelate_levels(scaled.data());
    for (Index j = 0; j < p.d; ++j) scaled[j] *= scale[j];
    p.loss->curvature(scaled.data(), out);
    for (Index j = 0; j < p.d; ++j) out[j] = (out[j] + (p.penalty_slope[j] * scaled[j])) * scale[j];
    p.decorrelate_levels(out);
  });
  return 1 / (std::max(curvature, 1.0) + p.extra_curvature());
}

struct Momentum {
  std::vector<double> previous;  // where the last step ended, before momentum was added
  Index run = 0;                 // steps since it started again
};

void advance(const DescentProblem& p, double rate, const std::vector<double>& step,
             DescentPoint& point, Momentum& momentum) {
  std::vector<double>& coef = point.coef;
  double uphill = 0;
  double mean_change = 0;
  for (Index j = 0; j < p.d; ++j) {
    coef[j] -= rate * step[j];
    uphill += point.gradient[j] * (coef[j] - momentum.previous[j]);
    mean_change += p.centre(j) * (coef[j] - momentum.previous[j]);
  }
  if (!p.fit_intercept) uphill += point.mean_residual * mean_change;
  if (uphill > 0) momentum.run = 0;
  const double carried = real(momentum.run) / real(momentum.run + 3);
  for (Index j = 0; j < p.d; ++j) {
    const double reached = coef[j];
    coef[j] += carried * (reached - momentum.previous[j]);
    momentum.previous[j] = reached;
  }
  ++momentum.run;
}

LinearModel in_caller_units(const DescentProblem& p, const std::vector<DescentPoint>& points) {
  const auto centre = [&](Index col) { return p.fit_intercept ? p.loss->centre[col] : DD{}; };
  const std::vector<double>& deviation = p.loss->deviation;
  LinearModel weights;
  for (Index t = 0; t < p.targets; ++t) {
    const Index y = p.d + t;
    const auto coef_of = [&](Index j) {
      const double coef = points[t].coef[j];
      const int excess = p.penalty.excess[j];
      const double effect = std::abs(times_two_to(coef, -excess)) * deviation[j];
      return ScaledCoef{DD{coef}, centre(j), excess, effect > kMaxLostFromExactFit * deviation[y]};
    };
    append_in_caller_units(p.scaling(), p.d, {p.scaling().exponent[y], centre(y)}, coef_of,
                           weights);
  }
  return weights;
}

}  // namespace

GradientDescentFit descend_with_momentum(const DescentProblem& problem, const LinearModel& start,
                                         Epochs& epochs) {
  const DescentProblem& p = problem;
  const double rate = choose_rate(p);
  std::vector<Momentum> momenta;
  for (Index t = 0; t < p.targets; ++t) {
    for (Index j = 0; j < p.d; ++j) {
      epochs.points[t].coef[j] =
          p.scaling().coef_from_caller(start.coef[(t * p.d) + j], j, p.d + t, p.penalty.excess[j]);
    }
    momenta.push_back({epochs.points[t].coef});
  }
  const auto weights = [&] {
    return epochs.count() == 0 ? start : in_caller_units(p, epochs.points);
  };
  std::vector<double> step(p.d);
  while (true) {
    for (Index t = 0; t < p.targets; ++t) {
      DescentPoint& point = epochs.points[t];
      // Centring sets the intercept apart from the rest, so the first step puts it right for good.
      point.mean_residual = epochs.count() > 0 && p.fit_intercept
                                ? 0
                                : p.scaling().from_caller(start.intercept[t], p.d + t) -
                                      p.centring_intercept(t, point.coef);
      point.loss = p.loss->evaluate(t, point.coef.data(), point.gradient.data()) +
                   square(point.mean_residual);
      for (Index j = 0; j < p.d; ++j) point.gradient[j] += p.penalty_slope[j] * point.coef[j];
    }
    if (epochs.record_and_should_stop(weights)) return epochs.finish(weights(), rate);
    for (Index t = 0; t < p.targets; ++t) {
      p.standardise(epochs.points[t], step);
      advance(p, rate, step, epochs.points[t], momenta[t]);
    }
  }
}

}  // namespace linregc
