#include "models/quantile/approach.hpp"

#include "data/block_products.hpp"
#include "data/each_row.hpp"
#include "moments/cross_products.hpp"
#include "runtime/random.hpp"

namespace linregc {
namespace {

// Takes a step off the residuals, and returns the sum of score * row there, less the penalty's.
std::vector<DD> scores_after(const QuantileProblem& problem, const std::vector<DD>& step,
                             std::vector<DD>& coef, double* residuals, Job& job) {
  const Dataset& data = problem.data;
  const BlockProducts products(data.X, problem.scaling);
  const BlockProducts::Operand change =
      products.coefficients(high_parts(problem.spread(step)).data(), 1);
  const RowParts parts(data.rows(), 16);
  std::vector<BlockProducts::Operand> sums(parts.count(), products.zeros(1));
  const double weight_scale = times_two_to(1.0, -problem.scaling.weight_exponent);
  job.parallel_for(parts.count(), data.X.entries() + (5 * real(data.rows())), [&](Index part) {
    BlockProducts::Reader reader(products);
    const Panel panel(1, kernels::kBlockRows, true);
    std::array<double, kernels::kBlockRows> weights;
    const double above = weight_scale * problem.q;
    const double below = weight_scale * (problem.q - 1);
    parts.for_each_block(part, job, [&](Index row, Index count) {
      reader.read(row, count, nullptr);
      reader.multiply(change, panel);
      data.read_weights(row, count, weights.data());
      double* values = panel[0];
      for (Index i = 0; i < count; ++i) {
        residuals[row + i] -= values[i];
        values[i] = weights[i] * (residuals[row + i] > 0 ? above : below);
      }
      std::fill(values + count, values + kernels::kBlockRows, 0.0);
      reader.add_transposed(panel, sums[part]);
    });
  });
  std::vector<double> all(1 + data.X.cols());
  products.add_up(sums, false, all.data());
  std::vector<DD> scores(step.size());
  for (Index k = 0; k < problem.width(); ++k) {
    coef[k] += step[k];
    scores[k] = DD{all[problem.columns[k]] - std::copysign(problem.penalty[k], coef[k].hi)};
  }
  return scores;
}

// The cross products of a band. Divided by its width, they estimate the Hessian of the loss.
struct BandProducts {
  Cholesky factor;
  double weight;
};

BandProducts products_of_band(const QuantileProblem& problem, const Band& band,
                              const std::vector<bool>& held, Job& job) {
  const ChosenRows rows(problem.data, {length(band.rows), [&](Index i) { return band.rows[i]; }});
  const double zero = 0;
  const Dataset features(rows.data.X, Design::constant(&zero, rows.data.rows()), rows.data.weights);
  const SymmetricMatrix all =
      cross_products(features, problem.scaling, Precision::float64, job).sums;
  SymmetricMatrix used(problem.width());
  for (Index k = 0; k < problem.width(); ++k) {
    for (Index j = 0; j <= k; ++j) {
      if (!held[k] && !held[j]) used(k, j) = all(problem.columns[k], problem.columns[j]);
    }
  }
  return {Cholesky(used, RankTest::of(used, kFloat64RankTolerance), Precision::float64, job),
          all(0, 0).hi};
}

// Writes Newton's step. Returns about how many rows it takes across the fit.
double newton_step(const BandProducts& products, const Band& band, const std::vector<DD>& scores,
                   std::vector<DD>& step) {
  const std::vector<Index>& basis = products.factor.basis;
  std::vector<DD> solved(basis.size());
  for (Index k = 0; k < length(basis); ++k) solved[k] = scores[basis[k]];
  products.factor.forward(solved.data());
  const double share_of_band = std::sqrt(dot(solved, solved).hi / products.weight);
  products.factor.backward(solved.data());
  for (Index k = 0; k < length(basis); ++k) step[basis[k]] = DD{2 * band.reach * solved[k].hi};
  return share_of_band * real(length(band.rows));
}

}  // namespace

Band nearest_rows(const double* residuals, Index rows, Index count, Job& job) {
  constexpr Index kSampledInBand = 64;  // which gives the count to about an eighth
  const Index step = std::max<Index>(1, count / kSampledInBand);
  Random random(0);
  std::vector<double> sample;
  for (Index row = 0; row < rows; row += step)
    sample.push_back(std::abs(residuals[row + random.below(std::min(step, rows - row))]));
  const auto edge = sample.begin() + std::min(count / step, length(sample) - 1);
  std::nth_element(sample.begin(), edge, sample.end());
  const double reach = count < rows ? *edge : kInfinity;
  return {rows_where(rows, job, [&](Index row) { return std::abs(residuals[row]) <= reach; }),
          reach};
}

void approach_minimum(const QuantileProblem& problem, const std::vector<bool>& held,
                      std::vector<DD>& coef, double* residuals, Job& job) {
  constexpr Index kBandRowsPerColumn = 400;       // which give the Hessian to about a twentieth
  constexpr double kCloseCrossingsPerColumn = 3;  // a closer step is lost in the kinks of the loss
  constexpr int kMaxSteps = 8;
  const Index rows = problem.data.rows();
  // The density of the residuals is level only over a part of the nearer tail.
  const auto in_tail = static_cast<Index>(real(rows) * std::min(problem.q, 1 - problem.q));
  const Index count = std::min(kBandRowsPerColumn * problem.width(), in_tail / 2);
  if (count < 2 * problem.width()) return;
  const Band band = nearest_rows(residuals, rows, count, job);
  const BandProducts products = products_of_band(problem, band, held, job);

  std::vector<DD> step(coef.size());
  double crossings = kInfinity;
  for (int steps = 0; steps < kMaxSteps; ++steps) {
    const std::vector<DD> scores = scores_after(problem, step, coef, residuals, job);
    std::vector<DD> next(coef.size());
    const double next_crossings = newton_step(products, band, scores, next);
    if (next_crossings <= kCloseCrossingsPerColumn * real(problem.width())) return;
    if (next_crossings < crossings) {
      crossings = next_crossings;
      step = next;
      continue;
    }
    // The last step was no help.
    for (DD& entry : step) entry = -entry;
    scores_after(problem, step, coef, residuals, job);
    return;
  }
}

}  // namespace linregc
