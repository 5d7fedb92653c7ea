// Ridge with more columns than rows, steered by the float32 products of the rows.
//
// The coefficients are a sum of amount[i] * row i, and each row's residual is
// alpha * amount[i] / weight[i]. With an intercept the amounts add up to zero.
//
// Float64 passes are enough. Their rounding is magnified only by the reciprocal of the scaled rows'
// smallest singular value, and float32 cannot steer once that is above about 70.
#include <numeric>

#include "data/block_products.hpp"
#include "data/caller_units.hpp"
#include "equations/penalty.hpp"
#include "models/least_squares/standard_errors.hpp"
#include "models/least_squares/steering.hpp"

namespace linregc {
namespace {

// The least norm needs all the features in the same units. False if one may be constant but for
// rounding, since ridge gives that a coefficient of 0.
bool move_to_common_units(const Dataset& data, bool fit_intercept, Summary& sample) {
  const Index d = data.X.cols();
  std::vector<int>& exponent = sample.scaling.exponent;
  const double margin = 4 * std::sqrt(real(data.rows()));  // for the rows outside the sample
  int common = kMinNormalExponent;
  for (Index j = 0; j < d; ++j) {
    const double mean = std::abs(sample.mean[j].hi);
    const double deviation = sample.deviation[j];
    const double epsilon = std::max(kEpsilon, data.X.epsilon(j));
    if (fit_intercept && !(deviation >= margin * epsilon * mean)) return false;
    const double size = fit_intercept ? deviation : deviation + mean;
    if (size > 0) common = std::max(common, exponent[j] + safe_exponent(size));
  }
  if (std::abs(common) >= -kMinNormalExponent) return false;
  for (Index j = 0; j < d; ++j) {
    sample.mean[j] = times_two_to(sample.mean[j], exponent[j] - common);
    sample.deviation[j] = times_two_to(sample.deviation[j], exponent[j] - common);
    exponent[j] = common;
  }
  return true;
}

// About the norm of a row's rounding error.
double row_rounding(const Design& X, const Summary& sample) {
  constexpr double kDeviations = 4;  // from the mean to the largest values
  double squares = 0;
  for (Index j = 0; j < X.cols(); ++j) {
    const double largest = std::abs(sample.mean[j].hi) + (kDeviations * sample.deviation[j]);
    squares += square(X.epsilon(j) * largest);
  }
  return std::sqrt(squares);
}

// A Float32Gram::Pack for the transpose of X, with each row of X times the root of its weight.
void pack_rows_as_band(const Design& X, const Scaling& scaling, const double* roots, Index feature,
                       Index count, Index row, float* band) {
  constexpr Index kFeaturesAtOnce = 64;
  const Index rows = std::min(kernels::kBand, X.rows() - row);
  const Panel panel(kFeaturesAtOnce, kernels::kBand, rows < kernels::kBand);
  std::array<double, kFeaturesAtOnce> scale;
  scale.fill(scaling.scale(0));
  for (Index done = 0; done < count; done += kFeaturesAtOnce) {
    const Index width = std::min(kFeaturesAtOnce, count - done);
    X.column_range(feature + done, width)
        .pack(row, rows, scale.data(), &scaling.shift[feature + done],
              roots == nullptr ? nullptr : roots + row, panel[0]);
    kernels::active<kernels::Float32Kernels>().narrow(panel[0], kernels::kColumnStride,
                                                      kernels::kGroupColumns, width,
                                                      band + (done * kernels::kBand));
  }
}

// The products of the rows about their mean. That empties one direction, which is filled again to
// about the size of the others.
CentredGram centre_rows(const Float32Gram& gram, const std::vector<double>& roots) {
  const Index n = length(roots);
  const double weight = dot(roots, roots);
  CentredGram matrix{gram, roots, gram.times(roots)};
  const double along = dot(roots, matrix.v) / weight;
  double trace = 0;
  for (Index i = 0; i < n; ++i) trace += gram(i, i);
  const double filling = (trace - along) / real(n);
  for (Index i = 0; i < n; ++i)
    matrix.v[i] = (matrix.v[i] - ((along + filling) / 2 * roots[i])) / weight;
  return matrix;
}

// Every target's solution, in the scaling of the passes.
class WideRefinement {
 public:
  WideRefinement(const Dataset& data, const Scaling& scaling, const std::vector<double>& roots,
                 const Steering& steering, double alpha, bool fit_intercept)
      : data_(data),
        scaling_(scaling),
        roots_(roots),
        steering_(steering),
        alpha_(alpha),
        fit_intercept_(fit_intercept),
        n_(data.rows()),
        d_(data.X.cols()),
        coef_(data.y.cols(), d_),
        steps_(data.y.cols(), round_up(n_, kernels::kRowGroup)),
        fitted_(data.y.cols(), n_) {
    for (Index t = 0; t < data.y.cols(); ++t) {
      Target target{std::vector<double>(n_), std::vector<double>(n_), Convergence(steering.error)};
      for (Index i = 0; i < n_; ++i)
        target.y[i] = scaling.from_caller(data.y(i, t), d_ + t) - scaling.shift[d_ + t];
      targets_.push_back(std::move(target));
    }
  }

  // Returns whether it has converged.
  bool run(Job& job) {
    for (int pass = 0; pass <= Convergence::kMaxPasses; ++pass) {
      job.parallel_for(length(targets_), real(length(targets_)) * square(real(n_)),
                       [&](Index t) { find_step(t, pass == 0); });
      bool is_done = true;
      for (const Target& target : targets_) {
        if (!is_moderate(target.size)) return false;
        is_done = is_done && target.steps.is_done();
      }
      take_steps(job);
      if (is_done) return true;
    }
    return false;
  }

  void append_to(LeastSquaresFit& fit, const Moments& of_y) const {
    for (Index t = 0; t < length(targets_); ++t) {
      const auto coef_of = [&](Index j) { return ScaledCoef{{coef_[t][j]}, {scaling_.shift[j]}}; };
      std::vector<double> residuals = weighted_residuals(t);
      const DD level = exact_sum(scaling_.shift[d_ + t], take_out_mean(residuals));
      append_in_caller_units(scaling_, d_, {scaling_.exponent[d_ + t], level}, coef_of, fit);
      // The amounts give the residuals to all their digits, however small they are.
      double rss = 0;
      for (const double amount : targets_[t].amounts) rss += square(alpha_ * amount);
      append_errors(of_y, t, rss, scaling_, fit);
    }
  }

 private:
  struct Target {
    std::vector<double> y;
    std::vector<double> amounts;  // each over the root of its row's weight
    Convergence steps;
    double size = 0;  // of the amounts
  };

  // Each times the root of its weight, and before the intercept.
  [[nodiscard]] std::vector<double> weighted_residuals(Index t) const {
    std::vector<double> residuals(n_);
    for (Index i = 0; i < n_; ++i) residuals[i] = roots_[i] * (targets_[t].y[i] - fitted_[t][i]);
    return residuals;
  }

  // For values that are each times the root of a weight. It does nothing without an intercept.
  double take_out_mean(std::vector<double>& values) const {
    const double mean = fit_intercept_ ? dot(roots_, values) / dot(roots_, roots_) : 0;
    add_multiple(-mean, roots_.data(), n_, values.data());
    return mean;
  }

  void find_step(Index t, bool is_first) {
    Target& target = targets_[t];
    std::vector<double> step = weighted_residuals(t);
    add_multiple(-alpha_, target.amounts.data(), n_, step.data());
    take_out_mean(step);
    steering_.factor.solve(step);
    take_out_mean(step);
    add_multiple(1.0, step.data(), n_, target.amounts.data());
    for (Index i = 0; i < n_; ++i) steps_[t][i] = roots_[i] * step[i];
    target.size = steering_.factor.scaled_norm(target.amounts);
    if (!is_first) target.steps.record(steering_.factor.scaled_norm(step) / target.size);
  }

  // coef += X^T step, and then fitted += X coef, for some features while they are in the cache.
  void advance_features(Index first, Index count, const Panel& work, double* fitted) {
    const Index targets = length(targets_);
    const Design X = data_.X.column_range(first, count);
    const auto shifts = scaling_.shift.begin() + first;
    const BlockProducts products(
        X, {std::vector<int>(count, scaling_.exponent[0]), {shifts, shifts + count}});
    BlockProducts::Reader reader(products);
    const Index step = products.block_rows(targets);
    std::vector<BlockProducts::Operand> sums{products.zeros(targets)};
    for (Index row = 0; row < n_; row += step) {
      const Index rows = std::min(step, n_ - row);
      for (Index t = 0; t < targets; ++t)
        std::copy_n(steps_[t] + row, round_up(rows, kernels::kRowGroup), work[t]);
      reader.read(row, rows, nullptr);
      reader.add_transposed(work, sums[0]);
    }
    Matrix<double> own(targets, 1 + count);
    products.add_up(sums, false, own[0]);
    for (Index t = 0; t < targets; ++t) {
      own[t][0] = 0;
      for (Index j = 0; j < count; ++j) own[t][1 + j] = coef_[t][first + j] += own[t][1 + j];
    }
    const BlockProducts::Operand coef = products.coefficients(own[0], targets);
    for (Index row = 0; row < n_; row += step) {
      const Index rows = std::min(step, n_ - row);
      reader.read(row, rows, nullptr);
      reader.multiply(coef, work);
      for (Index t = 0; t < targets; ++t) add_multiple(1.0, work[t], rows, fitted + (t * n_) + row);
    }
  }

  void take_steps(Job& job) {
    constexpr Index kFeatures = 256;
    const Index targets = length(targets_);
    const Index runs = divide_up(d_, kFeatures);
    const Index parts = std::min<Index>(64, runs);
    Matrix<double> fitted(parts, targets * n_);
    job.parallel_for(parts, data_.X.entries() * real(targets), [&](Index part) {
      const Panel work(targets, kernels::kBlockRows);
      for (Index run = runs * part / parts; run < runs * (part + 1) / parts; ++run) {
        const Index first = run * kFeatures;
        advance_features(first, std::min(kFeatures, d_ - first), work, fitted[part]);
        job.checkpoint();
      }
    });
    std::fill_n(fitted_[0], targets * n_, 0.0);
    for (Index part = 0; part < parts; ++part)
      add_multiple(1.0, fitted[part], targets * n_, fitted_[0]);
  }

  const Dataset& data_;
  const Scaling& scaling_;
  const std::vector<double>& roots_;
  const Steering& steering_;
  double alpha_;
  bool fit_intercept_;
  Index n_;
  Index d_;
  std::vector<Target> targets_;
  // A row for each target.
  Matrix<double> coef_;
  Matrix<double> steps_;  // what to add to the amounts, and then zeros
  Matrix<double> fitted_;
};

}  // namespace

std::optional<LeastSquaresFit> steer_wide_ridge(const Dataset& data,
                                                const LeastSquaresOptions& options, Job& job) {
  const Index n = data.rows();
  const Index d = data.X.cols();
  Summary sample = summarise_sample(data, job);
  if (!move_to_common_units(data, options.fit_intercept, sample)) return {};
  const SteeringScalings scalings(sample, options.fit_intercept);
  const Scaling& scaling = scalings.of_products;
  const Penalty penalty(options.alpha, scaling.exponent, scaling.weight_exponent, 1);
  if (penalty.excess[0] > 0) return {};
  std::vector<double> roots(n);
  for (Index i = 0; i < n; ++i) {
    roots[i] = std::sqrt(times_two_to(data.weight(i), -scaling.weight_exponent));
    if (!(roots[i] > 0)) return {};
  }

  std::vector<double> factors = roots;
  factors.resize(round_up(n, kernels::kRowGroup));
  Float32Gram gram(d, n, [&](Index feature, Index count, Index row, float* band) {
    pack_rows_as_band(data.X, scaling, data.weighted() ? factors.data() : nullptr, feature, count,
                      row, band);
  });
  const std::vector<double> zeros(n);
  const auto centre = [&] {
    return options.fit_intercept ? centre_rows(gram, roots) : CentredGram{gram, zeros, zeros};
  };
  const double rounding = row_rounding(data.X, sample);
  const auto steering = find_steering(
      gram, d, centre, std::vector<double>(n, penalty.size[0]),
      [&](Index i) { return roots[i] * rounding; }, job);
  if (!steering) return {};
  WideRefinement refinement(data, scalings.of_passes, roots, *steering, penalty.size[0],
                            options.fit_intercept);
  if (!refinement.run(job)) return {};

  LeastSquaresFit fit;
  fit.n_samples = n;
  fit.rank = n - (options.fit_intercept ? 1 : 0);
  refinement.append_to(fit, target_moments(data, job));
  fit.condition = kInfinity;
  fit.dependent_columns.resize(d);
  std::iota(fit.dependent_columns.begin(), fit.dependent_columns.end(), 0);
  leave_out_standard_errors(fit);
  return fit;
}

}  // namespace linregc
