#include "models/lasso/path.hpp"

#include "data/caller_units.hpp"
#include "data/large_factor.hpp"
#include "data/rounding.hpp"
#include "models/common/predict.hpp"
#include "models/lasso/active_set.hpp"
#include "models/lasso/level_newton.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

template <class T>
T narrowed(DD x) {
  if constexpr (std::is_same_v<T, DD>) {
    return x;
  } else {
    return x.hi;
  }
}

// Empty if no feature is constant but for rounding, or if constants_beside_levels stands in.
std::optional<Moments> with_exact_constants(const Moments& moments) {
  if (moments.has_levels()) return {};
  const std::vector<Index> constants = rounded_constants(moments);
  if (constants.empty()) return {};
  Moments exact = moments;
  for (const Index j : constants) {
    for (Index other = 0; other < exact.columns(); ++other) exact.centred(j, other) = {};
  }
  return exact;
}

// The products of levels are not centred, so constant features cannot be cleared from them. These
// are those features, with any level that every row has.
std::vector<Index> constants_beside_levels(const Moments& m) {
  std::vector<Index> columns;
  if (!m.has_levels()) return columns;
  for (Index j = 0; j < m.features; ++j) {
    const bool is_level = m.levels.range.contains(j);
    if (deviates_only_by_rounding(m.deviation(j), m.mean(j).hi, m.epsilon[j]) ||
        (is_level && m.deviation(j) <= m.resolution() * std::abs(m.mean(j).hi)))
      columns.push_back(j);
  }
  return columns;
}

std::vector<double> factors_of(const Moments& m, const Net& net) {
  std::vector<double> factors(m.features);
  for (Index j = 0; j < m.features; ++j) factors[j] = net.factor(m.scaling, j, m.deviation(j));
  for (const Index j : constants_beside_levels(m)) factors[j] = net.factor(m.scaling, j, 0);
  return factors;
}

template <class T>
ActiveSet<T> solver_for(const Moments& m, Index y, const Net& net, Job& job) {
  const Index d = m.features;
  const SymmetricMatrix about_zero =
      net.fit_intercept ? SymmetricMatrix() : m.products_about_zero();
  const SymmetricMatrix& products = net.fit_intercept ? m.centred : about_zero;
  Matrix<T> gram(d, d);
  job.for_each_row(d, 4 * square(real(d)), [&](Index i) {
    for (Index j = 0; j < d; ++j) gram[i][j] = narrowed<T>(products(i, j));
  });
  std::vector<T> with_target(d);
  for (Index j = 0; j < d; ++j) with_target[j] = narrowed<T>(m.product(y, j, net.fit_intercept));
  const double norm = std::sqrt(std::max(0.0, m.product(y, y, net.fit_intercept).hi));
  const double error = std::max(m.error, std::is_same_v<T, DD> ? 0 : kFloat64Error);
  return {std::move(gram), std::move(with_target), norm, error, net.positive, job};
}

// With an intercept, a constant feature adds nothing.
std::vector<Index> left_out_beside_levels(const Moments& m, const Net& net) {
  return net.fit_intercept ? constants_beside_levels(m) : std::vector<Index>();
}

template <class Solver>
void add_model(const Moments& m, Index y, const Net& net, const Solver& solver, double rss,
               LassoFit& fit) {
  const auto centre = [&](Index col) { return net.fit_intercept ? m.mean(col) : DD{}; };
  const auto coef_of = [&](Index j) {
    const double coef = nearest(solver.coef()[j]);
    return ScaledCoef{DD{coef}, coef == 0 ? DD{} : centre(j), 0, std::abs(coef) > kCoefAccuracy};
  };
  append_in_caller_units(m.scaling, m.features, {m.scaling.exponent[y], centre(y)}, coef_of, fit);
  fit.in_sample_error.push_back(m.scaling.square_to_caller(rss / m.weight.hi, y));
  fit.r2.push_back(r_squared(rss, m.product(y, y, net.fit_intercept).hi));
}

std::vector<double> norms_of(const Moments& m, const Net& net) {
  std::vector<double> norms(m.features);
  for (Index j = 0; j < m.features; ++j)
    norms[j] = std::sqrt(std::max(0.0, m.product(j, j, net.fit_intercept).hi));
  return norms;
}

// Each column's, in the units of the moments.
struct Penalties {
  Penalties(const Moments& m, Index y, const Net& net, const std::vector<double>& factors,
            const std::vector<double>& norms, double alpha)
      : l1(m.features), l2(m.features) {
    constexpr double kLargest = 0x1p600;  // keeps a coefficient at 0 to every digit that shows
    if (alpha == 0) return;
    const double ridge = net.ridge(alpha, m.scaling, y, m.mean(y).hi, m.deviation(y));
    for (Index j = 0; j < m.features; ++j) {
      const double weight = net.multiplier(j) * m.weight.hi;
      if (weight == 0) continue;
      l1[j] =
          std::min(kLargest, m.scaling.from_caller(alpha * net.l1_ratio * factors[j], y) * weight);
      l2[j] = std::min(kLargest, ridge * factors[j] * factors[j] * weight);
    }
    if (ridge > 0 && net.l1_ratio > 0)
      raise_faint_ridge(norms, std::sqrt(std::max(0.0, m.product(y, y, net.fit_intercept).hi)));
    for (Index j = 0; j < m.features; ++j) {
      if (norms[j] > 0 && net.multiplier(j) > 0) slack = std::min(slack, l1[j] / norms[j]);
    }
    if (slack == kInfinity && net.keeps_some_feature()) slack = 0;
  }

  std::vector<double> l1;
  std::vector<double> l2;
  double slack = kInfinity;  // the least l1 penalty for its column's norm

 private:
  // Among exact fits the ridge part has a say, however small alpha is, but it may drown in the
  // rounding of the products. So both parts are raised together, though never above the rounding of
  // the coefficients. A column whose ridge is still too faint for the rank rule gets a floor.
  void raise_faint_ridge(const std::vector<double>& norms, double target_norm) {
    constexpr double kFloor = 100 * kRankTolerance * kRankTolerance;
    double least = kInfinity;
    double largest = 0;
    for (Index j = 0; j < length(norms); ++j) {
      if (norms[j] == 0 || l2[j] == 0) continue;
      const double share = l2[j] / square(norms[j]);
      least = std::min(least, share);
      largest = std::max({largest, share, l1[j] / (norms[j] * target_norm)});
    }
    if (least >= kFaintPenalty) return;
    const double factor = std::clamp(std::min(kFaintPenalty / least, kEpsilon / largest), 1.0,
                                     std::numeric_limits<double>::max());
    for (Index j = 0; j < length(norms); ++j) {
      if (norms[j] == 0 || l2[j] == 0) continue;
      l1[j] *= factor;
      l2[j] = std::max(l2[j] * factor, kFloor * square(norms[j]));
    }
  }
};

// The solver works in T.
template <class T, class Solver>
std::optional<LassoFit> path_in(Solver solver, const Moments& m, Index y, const Net& net,
                                const std::vector<double>& alphas, std::vector<double> start) {
  for (Index j = 0; j < length(start); ++j) start[j] = m.scaling.coef_from_caller(start[j], j, y);
  solver.start_from(start);
  const std::vector<double> factors = factors_of(m, net);
  const std::vector<double> norms = norms_of(m, net);
  LassoFit fit;
  fit.n_samples = m.rows;
  fit.coef.reserve(alphas.size() * m.features);
  for (const double alpha : alphas) {
    const Penalties penalties(m, y, net, factors, norms, alpha);
    const double slack = penalties.slack;
    // A penalty that drowns in rounding cannot choose among exact fits, so one that shows goes
    // first.
    const double faint = kFaintPenalty * solver.size();
    if (std::is_same_v<T, DD> && slack > 0 && slack < faint) {
      std::vector<double> raised = penalties.l1;
      for (double& penalty : raised) penalty = penalty / slack * faint;
      if (!solver.solve(std::move(raised), penalties.l2)) return {};
    }
    if (!solver.solve(penalties.l1, penalties.l2)) return {};
    const double rss = std::max(
        0.0, nearest(narrowed<T>(m.product(y, y, net.fit_intercept)) - solver.explained()));
    const double noise = std::max(m.error, kFloat64Error) * solver.size();
    if constexpr (std::is_same_v<T, double>) {
      const bool is_optimal =
          alpha > 0 && slack > 0 ? noise <= kOptimality * slack : solver.is_accurate();
      if (!is_optimal || noise * solver.size() > kRssAccuracy * rss) return {};
    }
    add_model(m, y, net, solver, rss, fit);
    fit.alphas.push_back(alpha);
  }
  return fit;
}

std::optional<LassoFit> each_target(const Moments& moments, const Net& net,
                                    const std::vector<double>& alphas,
                                    const std::vector<double>& start, Job& job) {
  std::vector<std::optional<LassoFit>> paths(moments.targets());
  const double coefficients = real(length(paths) * length(alphas)) * real(moments.features);
  require_memory(2 * coefficients * sizeof(double), "the coefficients");
  job.parallel_for(
      length(paths), real(length(paths)) * 20 * square(real(moments.features)),
      [&](Index t) { paths[t] = path_from_moments(moments, t, net, alphas, start, job); });
  if (paths.size() == 1) return std::move(paths[0]);
  LassoFit fit;
  for (const std::optional<LassoFit>& path : paths) {
    if (!path) return {};
    append(fit, *path);
  }
  return fit;
}

// Each feature's product with the residual of the features that have no penalty.
std::vector<DD> products_with_residual(const Moments& m, Index y, const Net& net, Job& job) {
  std::vector<DD> products(m.features);
  std::vector<Index> kept;
  for (Index j = 0; j < m.features; ++j) {
    products[j] = m.product(y, j, net.fit_intercept);
    if (net.multiplier(j) == 0) kept.push_back(j);
  }
  if (kept.empty()) return products;
  const Index count = length(kept);
  require_memory(2 * sizeof(DD) * square(real(count)), "the features without a penalty");
  Matrix<DD> gram(count, count);
  std::vector<DD> with_target(count);
  for (Index a = 0; a < count; ++a) {
    with_target[a] = products[kept[a]];
    for (Index b = 0; b < count; ++b) gram[a][b] = m.product(kept[a], kept[b], net.fit_intercept);
  }
  const double norm = std::sqrt(std::max(0.0, m.product(y, y, net.fit_intercept).hi));
  ActiveSet<DD> solver(std::move(gram), std::move(with_target), norm, m.error, net.positive, job);
  solver.solve(std::vector<double>(count), std::vector<double>(count));
  job.for_each_row(m.features, 20 * real(m.features) * real(count), [&](Index j) {
    for (Index a = 0; a < count; ++a)
      products[j] -= solver.coef()[a] * m.product(j, kept[a], net.fit_intercept);
  });
  return products;
}

LassoFit required(std::optional<LassoFit> fit) {
  if (!fit)
    throw InputError(
        "the columns of X are too nearly dependent for the lasso to settle; drop some");
  return std::move(*fit);
}

}  // namespace

Net::Net(const NetOptions& options, bool with_intercept, Index features)
    : NetOptions(options), fit_intercept(with_intercept) {
  require_option(l1_ratio >= 0 && l1_ratio <= 1, "l1_ratio", l1_ratio, "from 0 to 1");
  if (!penalty_factor.empty() && length(penalty_factor) != features)
    throw InputError("penalty_factor has " + std::to_string(penalty_factor.size()) +
                     " numbers, but there are " + std::to_string(features) + " features");
  for (const double each : penalty_factor) require_non_negative("each penalty_factor", each);
}

// The ridge part is in the square of y's units, and alpha is in y's units like the l1 part. So a
// standardised net divides it by y's standard deviation, as glmnet does. A constant y has only its
// size to go by.
double Net::ridge(double alpha, const Scaling& scaling, Index y, double mean,
                  double deviation) const {
  const double penalty = alpha * (1 - l1_ratio);
  if (!standardize || penalty == 0) return penalty;
  const double size = deviation > kEpsilon * std::abs(mean) ? deviation : std::abs(mean);
  if (size == 0) return penalty;
  return std::min(scaling.from_caller(penalty, y) / size, std::numeric_limits<double>::max());
}

void append(LassoFit& fit, const LassoFit& more) {
  const auto extend = [&](auto field) {
    (fit.*field).insert((fit.*field).end(), (more.*field).begin(), (more.*field).end());
  };
  extend(&LassoFit::coef);
  extend(&LassoFit::intercept);
  extend(&LassoFit::alphas);
  extend(&LassoFit::in_sample_error);
  extend(&LassoFit::r2);
  fit.n_samples = more.n_samples;
}

std::vector<Index> rounded_constants(const Moments& moments) {
  std::vector<Index> columns;
  for (Index j = 0; j < moments.features; ++j) {
    if (deviates_only_by_rounding(moments.deviation(j), moments.mean(j).hi, moments.epsilon[j]))
      columns.push_back(j);
  }
  return columns;
}

Dataset with_levels_for_lasso(const Dataset& data, Index alphas, Job& job) {
  // Each alpha factors the other columns a few times, where one active set only updates its factor.
  // A single alpha takes more steps, but far fewer than a path in all.
  constexpr double kGainOfOneAlpha = 4;
  const Dataset apart = with_large_factor(data, job);
  if (apart.levels.is_empty()) return data;
  const Index others = std::max<Index>(1, data.X.cols() - apart.levels.count);
  const double ratio =
      real(apart.levels.count) / real(others) * (alphas == 1 ? kGainOfOneAlpha : 1);
  return switches::levels_per_lasso_column.is_exceeded_by(ratio) ? apart : data;
}

double memory_for_path(Index features, Index levels, Index alphas) {
  constexpr double kBytesPerLevel = 300;  // its state, penalties, steps and kinks
  return (3 * sizeof(DD) * square(real(features - levels))) + (kBytesPerLevel * real(levels)) +
         (sizeof(double) * real(alphas) * real(features));
}

std::optional<LassoFit> path_from_moments(const Moments& given, Index target, const Net& net,
                                          const std::vector<double>& alphas,
                                          const std::vector<double>& start, Job& job) {
  require_memory(memory_for_path(given.features, given.levels.range.count, length(alphas)),
                 "the cross products of the columns");
  const std::optional<Moments> exact = with_exact_constants(given);
  const Moments& moments = exact ? *exact : given;
  const Index y = moments.features + target;
  if (moments.has_levels()) {
    LevelNewton solver(moments, y, net.fit_intercept, net.positive,
                       left_out_beside_levels(moments, net), job);
    return required(path_in<DD>(std::move(solver), moments, y, net, alphas, start));
  }
  std::optional<LassoFit> fit =
      path_in<double>(solver_for<double>(moments, y, net, job), moments, y, net, alphas, start);
  if (fit || moments.precision == Precision::float64) return fit;
  return required(
      path_in<DD>(solver_for<DD>(moments, y, net, job), moments, y, net, alphas, start));
}

double zeroing_penalty(const Moments& given, Index target, const Net& net, Job& job) {
  const std::optional<Moments> exact = with_exact_constants(given);
  const Moments& moments = exact ? *exact : given;
  const Index y = moments.features + target;
  std::vector<double> factors = factors_of(moments, net);
  for (const Index j : left_out_beside_levels(moments, net)) factors[j] = 0;
  const std::vector<DD> products = products_with_residual(moments, y, net, job);
  double largest = 0;
  for (Index j = 0; j < moments.features; ++j) {
    const double product = products[j].hi / moments.weight.hi;
    factors[j] *= net.multiplier(j);
    if (factors[j] > 0)
      largest = std::max(largest, (net.positive ? product : std::abs(product)) / factors[j]);
  }
  return moments.scaling.to_caller(largest, y);
}

LassoFit path_by_columns(const Dataset& data, const Net& net, const ChooseAlphas& choose_alphas,
                         const std::vector<double>& start, Job& job) {
  const auto in = [&](Precision precision) {
    Moments moments = compute_moments(data, precision, job);
    require_some_weight(moments.rows);
    if (!rounded_constants(moments).empty()) find_exact_features(data, moments, job);
    return each_target(moments, net, choose_alphas(zeroing_penalty(moments, 0, net, job)), start,
                       job);
  };
  if (!data.has_long_integers()) {
    if (auto fit = in(Precision::float64)) return std::move(*fit);
  }
  return required(in(Precision::double_double));
}

LassoFit fit_of_exact_moments(const Moments& moments, const Net& net, double alpha, Job& job) {
  Moments exact = moments;  // a state may have come from float64 sums, and there are no better
  exact.precision = Precision::double_double;
  return required(each_target(exact, net, {alpha}, {}, job));
}

}  // namespace linregc
