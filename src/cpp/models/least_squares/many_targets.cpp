// Moments hold the products of the targets with each other, which a fit does not need. Where
// targets far outnumber the features, those would take nearly all its time and memory.
#include "models/least_squares/least_squares.hpp"

namespace linregc {
namespace {

void append(std::vector<double>& to, const std::vector<double>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void append_targets(LeastSquaresFit& fit, const LeastSquaresFit& more) {
  append(fit.coef, more.coef);
  append(fit.intercept, more.intercept);
  append(fit.coef_stderr, more.coef_stderr);
  append(fit.intercept_stderr, more.intercept_stderr);
  append(fit.in_sample_error, more.in_sample_error);
  append(fit.r2, more.r2);
  fit.iterations += more.iterations;
  append(fit.uncertainty.scale, more.uncertainty.scale);
  append(fit.uncertainty.sigma, more.uncertainty.sigma);
  if (!more.uncertainty.resolution.empty())
    fit.uncertainty.resolution.resize((fit.targets() - more.targets()) * (fit.features() + 1));
  append(fit.uncertainty.resolution, more.uncertainty.resolution);
  if (!fit.uncertainty.resolution.empty())
    fit.uncertainty.resolution.resize(fit.targets() * (fit.features() + 1));
  if (!fit.uncertainty.shared_root) append(fit.uncertainty.root, more.uncertainty.root);
}

}  // namespace

LeastSquaresFit fit_any_targets(const Dataset& data, const LeastSquaresOptions& options, Job& job) {
  const Index batch = std::max<Index>(64, 2 * data.X.cols());
  const Index targets = data.y.cols();
  if (targets <= 2 * batch) return fit_least_squares(data, options, job);
  LeastSquaresOptions for_batch = options;
  for_batch.keep_state = false;
  std::vector<Index> kept;
  const auto fit_from = [&](Index first) {
    job.set_steps(first, targets);
    job.checkpoint();
    const Design y = data.y.column_range(first, std::min(batch, targets - first));
    return fit_least_squares({data.X, y, data.weights}, for_batch, kept, job);
  };
  try {
    // All targets share one rank, so a column that a later one needs starts them all again.
    while (true) {
      LeastSquaresFit fit = fit_from(0);
      const Index agreed = length(kept);
      for (Index first = batch; first < targets && length(kept) == agreed; first += batch)
        append_targets(fit, fit_from(first));
      if (length(kept) == agreed) return fit;
    }
  } catch (const InputError&) {
    require_usable_values(data, job);  // names the column by its place in y, not in its batch
    throw;
  }
}

}  // namespace linregc
