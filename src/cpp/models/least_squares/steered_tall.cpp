// Ridge with more rows than columns, steered by the float32 products of [X, 1, y].
#include "data/block_products.hpp"
#include "data/caller_units.hpp"
#include "data/residuals.hpp"
#include "equations/penalty.hpp"
#include "models/least_squares/standard_errors.hpp"
#include "models/least_squares/steering.hpp"

namespace linregc {
namespace {

using kernels::kBand;
using kernels::kBlockRows;

// A Float32Gram::Pack for the columns [X, 1, y], with each row times the root of its weight.
void pack_columns_as_band(const Dataset& data, const Scaling& scaling, const double* scale,
                          Index row, Index count, Index col, float* band) {
  constexpr Index kGroups = kBand / kernels::kGroupColumns;
  const Index d = data.X.cols();
  std::array<double, kBlockRows> roots;
  if (data.weighted()) read_weight_roots(data, scaling, {}, row, count, roots.data(), nullptr);
  alignas(64) std::array<double, kGroups * kernels::kGroupStride> slab;
  if (col + kBand > data.columns() + 1) slab.fill(0);
  const double one = 1;
  const double zero = 0;
  for (Index done = 0; done < count; done += kernels::kSlabRows) {
    const Index rows = std::min(kernels::kSlabRows, count - done);
    const auto pack = [&](const Design& part, Index start, const double* by, const double* less) {
      const Index first = std::max(col, start) - start;
      const Index last = std::min(part.cols(), col + kBand - start);
      if (first >= last) return;
      part.column_range(first, last - first)
          .pack_slab(row + done, rows, by + first, less + first,
                     data.weighted() ? &roots[done] : nullptr, start + first - col, slab.data());
    };
    pack(data.X, 0, scale, scaling.shift.data());
    pack(Design::constant(&one, data.rows()), d, &one, &zero);
    pack(data.y, d + 1, scale + d, &scaling.shift[d]);
    kernels::active<kernels::Float32Kernels>().narrow(
        slab.data(), kernels::kGroupColumns, kernels::kGroupStride, rows, band + (done * kBand));
  }
}

// What residual_products gives, in float64. `models` has the intercept and the coefficients of each
// target.
Matrix<DD> float64_residual_products(const Dataset& data, const Scaling& scaling,
                                     const Matrix<double>& models, Job& job) {
  const Index d = data.X.cols();
  const Index targets = models.rows();
  const BlockProducts products(data.X, scaling);
  const BlockProducts::Operand coef = products.coefficients(models[0], targets);
  const Index step = products.block_rows(targets);
  const Index blocks = divide_up(data.rows(), step);
  const Index parts = std::min<Index>(64, divide_up(data.rows(), kBlockRows));
  const std::vector<double> scale = scaling.scales();
  std::vector<BlockProducts::Operand> sums(parts);
  Matrix<double> squares(parts, targets);
  job.parallel_for(parts, data.X.entries() * real(targets), [&](Index part) {
    sums[part] = products.zeros(targets);
    BlockProducts::Reader reader(products);
    const Panel fitted(targets, kBlockRows);
    const Panel weighted(targets, kBlockRows);  // y, and then the weighted residuals
    std::array<double, kBlockRows> weights;
    for (Index block = blocks * part / parts; block < blocks * (part + 1) / parts; ++block) {
      const Index row = block * step;
      const Index count = std::min(step, data.rows() - row);
      data.read_weights(row, count, weights.data());
      reader.read(row, count, data.weighted() ? weights.data() : nullptr);
      reader.multiply(coef, fitted);
      data.y.pack(row, count, &scale[d], &scaling.shift[d], nullptr, weighted[0]);
      for (Index t = 0; t < targets; ++t) {
        double sum = 0;
        for (Index i = 0; i < count; ++i) {
          const double residual = weights[i] == 0 ? 0 : weighted[t][i] - fitted[t][i];
          weighted[t][i] = times_two_to(weights[i], -scaling.weight_exponent) * residual;
          sum += weighted[t][i] * residual;
        }
        squares[part][t] += sum;
      }
      reader.add_transposed(weighted, sums[part]);
      if (row % kBlockRows < step) job.checkpoint();
    }
  });
  Matrix<double> scores(targets, d + 1);
  products.add_up(sums, false, scores[0]);
  Matrix<DD> total(targets, d + 2);
  for (Index t = 0; t < targets; ++t) {
    for (Index j = 0; j <= d; ++j) total[t][j] = {scores[t][j]};
    for (Index part = 0; part < parts; ++part) total[t][d + 1] += DD{squares[part][t]};
  }
  return total;
}

// Every target's solution, in the scaling of the passes.
class TallRefinement {
 public:
  // Starts from the solution of the float32 equations.
  TallRefinement(const Dataset& data, const SteeringScalings& scalings, const Float32Gram& gram,
                 const Steering& steering, const Penalty& penalty, bool fit_intercept)
      : data_(data),
        scaling_(scalings.of_passes),
        steering_(steering),
        penalty_(penalty),
        fit_intercept_(fit_intercept),
        d_(data.X.cols()),
        weight_(gram(d_, d_)),
        centre_(d_) {
    const auto moved = [&](Index j) { return scalings.of_products.shift[j] - scaling_.shift[j]; };
    for (Index j = 0; j < d_ && fit_intercept; ++j) centre_[j] = moved(j) + (gram(j, d_) / weight_);
    for (Index t = 0; t < data.y.cols(); ++t) {
      const Index y = d_ + 1 + t;
      const double mean = fit_intercept ? gram(d_, y) / weight_ : 0;
      std::vector<double> coef(d_);
      for (Index j = 0; j < d_; ++j) coef[j] = gram(j, y) - (gram(j, d_) * mean);
      steering.factor.solve(coef);
      Target target{std::vector<DD>(1 + d_), Convergence(steering.error)};
      target.model[0] = {moved(d_ + t) + mean - dot(centre_, coef)};
      for (Index j = 0; j < d_; ++j) target.model[1 + j] = {coef[j]};
      const double squares = gram(y, y) - (gram(d_, y) * mean);
      target.size = steering.factor.scaled_norm(coef) + std::sqrt(squares);
      // Centring may cost y a few digits of float32, and a constant y has none to lose.
      const bool is_usable = squares > kMinSquare32 && gram(y, y) <= kMaxCancellation * squares;
      can_start_ = can_start_ && is_usable && std::isfinite(target.size);
      targets_.push_back(std::move(target));
    }
  }

  // Returns whether it has converged.
  bool run(Job& job) {
    // Rounding in a float64 pass is magnified as that in float64 moments is.
    const Cholesky::Spectrum& spectrum = steering_.spectrum;
    bool float64_suffices =
        kFloat64Error * spectrum.largest / square(spectrum.smallest) <= kCoefAccuracy;
    bool is_exact = false;
    for (int pass = 0; pass < Convergence::kMaxPasses && can_start_; ++pass) {
      const Matrix<DD> sums = is_exact ? exact_pass(job) : float64_pass(job);
      job.parallel_for(length(targets_), real(length(targets_)) * square(real(d_)),
                       [&](Index t) { correct(targets_[t], sums[t]); });
      bool is_done = true;
      bool is_near = true;
      for (const Target& target : targets_) {
        const double allowed = kRssAccuracy / 2 * std::sqrt(target.rss);
        float64_suffices = float64_suffices && kFloat64Error * target.size <= allowed;
        is_done = is_done && target.steps.is_done() && target.move <= allowed;
        is_near = is_near && target.steps.needs_one_more_at_most();
      }
      if (is_done && (is_exact || float64_suffices)) return true;
      is_exact = is_exact || (is_near && !float64_suffices);
    }
    return false;
  }

  void append_to(LeastSquaresFit& fit, const Float32Gram& gram, const Moments& of_y) const {
    for (Index t = 0; t < length(targets_); ++t) {
      const Target& target = targets_[t];
      const auto coef_of = [&](Index j) {
        const DD coef = target.model[1 + j];
        const double term = std::abs(coef.hi) * std::sqrt(gram(j, j));
        return ScaledCoef{coef, DD{scaling_.shift[j]}, 0, term > kCoefAccuracy * target.size};
      };
      const DD level = DD{scaling_.shift[d_ + t]} + target.model[0];
      append_in_caller_units(scaling_, d_, {scaling_.exponent[d_ + t], level}, coef_of, fit);
      append_errors(of_y, t, target.rss, scaling_, fit);
    }
  }

 private:
  static constexpr double kMinSquare32 = 0x1p-100;  // clear of float32's underflow

  struct Target {
    std::vector<DD> model;  // the intercept, and then the coefficients
    Convergence steps;
    double size = 0;  // of the terms that a residual is made of
    double rss = 0;   // before the last step
    double move = 0;  // a bound on what that step did to the residuals
  };

  Matrix<DD> float64_pass(Job& job) {
    Matrix<double> models(length(targets_), 1 + d_);
    for (Index t = 0; t < length(targets_); ++t) {
      for (Index j = 0; j <= d_; ++j) {
        targets_[t].model[j].lo = 0;
        models[t][j] = targets_[t].model[j].hi;
      }
    }
    return float64_residual_products(data_, scaling_, models, job);
  }

  Matrix<DD> exact_pass(Job& job) const {
    Matrix<DD> residuals(length(targets_), 1 + data_.columns());
    for (Index t = 0; t < length(targets_); ++t) {
      for (Index j = 0; j <= d_; ++j) residuals[t][j] = -targets_[t].model[j];
      residuals[t][1 + d_ + t] = {1};
    }
    return residual_products(data_, scaling_, residuals, Precision::float64, job);
  }

  void correct(Target& target, const DD* sums) const {
    std::vector<double> step(d_);
    for (Index j = 0; j < d_; ++j) {
      const DD score = sums[1 + j] - (DD{centre_[j]} * sums[0]);
      step[j] = (score - (DD{penalty_.size[j]} * target.model[1 + j])).hi;
    }
    steering_.factor.solve(step);
    const double mean_residual = fit_intercept_ ? sums[0].hi / weight_ : 0;
    target.model[0] += DD{mean_residual - dot(centre_, step)};
    for (Index j = 0; j < d_; ++j) target.model[1 + j] += DD{step[j]};
    const double norm =
        steering_.factor.scaled_norm(step) + (std::abs(mean_residual) * std::sqrt(weight_));
    target.steps.record(norm / target.size);
    target.rss = sums[d_ + 1].hi;
    target.move = steering_.spectrum.largest * norm;
  }

  const Dataset& data_;
  const Scaling& scaling_;
  const Steering& steering_;
  const Penalty& penalty_;
  bool fit_intercept_;
  Index d_;
  double weight_;
  std::vector<double> centre_;  // the columns' means, or 0 without an intercept
  std::vector<Target> targets_;
  bool can_start_ = true;
};

// Whether the features clearly do not add up to a constant.
bool lacks_constant(const Float32Gram& gram, Index d, Job& job) {
  constexpr double kMaxExplained =
      0.9;  // of its squares: far more than the factor's error short of 1
  const std::vector<double> zeros(d);
  std::vector<double> sums(d);
  for (Index j = 0; j < d; ++j) sums[j] = gram(j, d);
  const Float32Factor plain({gram, zeros, zeros}, zeros, job);
  if (!plain.is_positive_definite()) return false;
  std::vector<double> coef = sums;
  plain.solve(coef);
  return dot(coef, sums) <= kMaxExplained * gram(d, d);
}

}  // namespace

std::optional<LeastSquaresFit> steer_tall_ridge(const Dataset& data,
                                                const LeastSquaresOptions& options, Job& job) {
  const Index d = data.X.cols();
  const SteeringScalings scalings(summarise_sample(data, job), options.fit_intercept);
  const Scaling& scaling = scalings.of_products;
  const Penalty penalty(options.alpha, scaling.exponent, scaling.weight_exponent, d);
  if (*std::max_element(penalty.excess.begin(), penalty.excess.end()) > 0) return {};

  const std::vector<double> scale = scaling.scales();
  Float32Gram gram(data.rows(), data.columns() + 1,
                   [&](Index row, Index count, Index col, float* band) {
                     pack_columns_as_band(data, scaling, scale.data(), row, count, col, band);
                   });
  const auto centre = [&] {
    CentredGram matrix{gram, std::vector<double>(d), std::vector<double>(d)};
    for (Index j = 0; j < d && options.fit_intercept; ++j) {
      matrix.u[j] = gram(j, d);
      matrix.v[j] = gram(j, d) / gram(d, d) / 2;
    }
    return matrix;
  };
  const auto rounding = [&](Index j) {
    const double norm = std::sqrt(gram(j, j)) + std::abs(scaling.shift[j] * std::sqrt(gram(d, d)));
    return data.X.epsilon(j) * norm;
  };
  const auto steering = find_steering(gram, data.rows(), centre, penalty.size, rounding, job);
  if (!steering || !(options.fit_intercept || lacks_constant(gram, d, job))) return {};
  TallRefinement refinement(data, scalings, gram, *steering, penalty, options.fit_intercept);
  if (!refinement.run(job)) return {};

  const Moments of_y = target_moments(data, job);
  LeastSquaresFit fit;
  fit.n_samples = of_y.rows;
  fit.rank = d;
  fit.degrees_of_freedom = of_y.rows - d - (options.fit_intercept ? 1 : 0);
  fit.condition = steering->condition;
  fit.has_constant = options.fit_intercept;
  refinement.append_to(fit, gram, of_y);
  leave_out_standard_errors(fit);
  return fit;
}

}  // namespace linregc
