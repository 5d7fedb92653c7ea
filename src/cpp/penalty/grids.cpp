#include "penalty/grids.hpp"

#include "data/rounding.hpp"
#include "data/scaling.hpp"

namespace linregc {

std::vector<double> FallingGrid::alphas(Index first, Index end) const {
  std::vector<double> some;
  some.reserve(end - first);
  for (Index k = first; k < end; ++k)
    some.push_back(largest * std::pow(smallest, real(k) / real(std::max<Index>(1, count - 1))));
  return some;
}

Index FallingGrid::longest() const {
  if (count == 1 || smallest >= 1) return count;
  // A smaller share of the largest alpha shrinks a coefficient by less than its accuracy.
  const double decades = std::min(-std::log10(kCoefAccuracy), std::log10(largest) + kMaxAlphaPower);
  return std::max(count, 1 + steps_in(decades));
}

Index FallingGrid::steps_in(double decades) const {
  constexpr double kMaxSteps = 1e6;  // for a grid whose alphas are all but equal
  const double steps = decades * real(count - 1) / -std::log10(smallest);
  return std::llround(std::clamp(steps, 1.0, kMaxSteps));
}

std::vector<double> ridge_grid(const Dataset& data, bool fit_intercept, Job& job) {
  constexpr Index kSample = 512;
  constexpr double kGridStep = 1.0 / 3;  // of a power of ten
  constexpr double kMaxAlphas = 60;
  // On wide data the best alpha is near the columns' total sum of squares, over the rows. The grid
  // must not count rows, since a weight may stand for several, so it allows for as few as this.
  constexpr double kFewRows = 100;
  const Index step = divide_up(data.rows(), kSample);
  const Summary sample = summarise(data.slice(0, data.rows() / step, step), job);
  double low = kInfinity;
  double high = -kInfinity;
  std::vector<double> powers;
  for (Index j = 0; j < data.X.cols(); ++j) {
    const double mean = sample.mean[j].hi;
    const bool is_constant =
        deviates_only_by_rounding(sample.deviation[j], mean, data.X.epsilon(j));
    const double variance = is_constant ? 0 : square(sample.deviation[j]);
    const double squares =
        sample.weight * real(step) * (variance + (fit_intercept ? 0 : square(mean)));
    if (!(squares > 0)) continue;
    const double power =
        std::log10(squares) +
        (std::log10(2.0) * ((2 * sample.scaling.exponent[j]) + sample.scaling.weight_exponent));
    low = std::min(low, power);
    high = std::max(high, power);
    powers.push_back(power);
  }
  double total = 0;  // in units of the largest sum of squares
  for (const double power : powers) total += std::pow(10, power - high);
  if (low <= high && (high < 10 - kMaxAlphaPower || low > kMaxAlphaPower - 10))
    throw InputError("the units of X put alpha beyond float64; rescale it");
  low = std::max(std::floor((low <= high ? low : 0) - 4), -kMaxAlphaPower);
  high = std::clamp(high + 1 + std::log10(1 + (total / kFewRows)), low + 5, kMaxAlphaPower);
  const double spacing = std::max(kGridStep, (high - low) / kMaxAlphas);
  std::vector<double> alphas;
  for (Index k = 0; real(k - 1) * spacing < high - low; ++k)
    alphas.push_back(std::pow(10, low + (real(k) * spacing)));
  return alphas;
}

}  // namespace linregc
