// Pocket: follow PLA, and keep the first weights that make the fewest errors.
#include "models/perceptron/pocket.hpp"

#include "data/checks.hpp"
#include "models/perceptron/candidates.hpp"
#include "models/perceptron/line_search.hpp"

namespace linregc {
namespace {

std::vector<Index> best_so_far(const std::vector<double>& errors) {
  std::vector<Index> best(errors.size());
  for (Index step = 1; step < length(errors); ++step)
    best[step] = errors[step] < errors[best[step - 1]] ? step : best[step - 1];
  return best;
}

}  // namespace

ClassifierFit fit_pocket(const TrainingSet& training, const PocketOptions& options, Job& job) {
  require_count("refine", options.refine);
  const Index total =
      options.max_updates +
      std::min(options.refine, std::numeric_limits<Index>::max() - options.max_updates);
  job.set_steps(0, total);
  PlaPath path(training, options, {}, job);
  Candidate pocket{path.model(), path.errors().count, 0};

  // Update, count the errors, and keep the weights if they make fewer: a batch of updates at a
  // time.
  Candidates candidates(training, path, options.max_updates);
  while (candidates.next_batch()) {
    Candidate best = candidates.best(pocket.errors, job);
    if (best.errors < pocket.errors) pocket = std::move(best);
    job.set_steps(path.updates(), total);
  }

  if (options.refine > 0 && pocket.errors > 0) {
    LineSearch search(training, pocket.model, options.seed, job);
    for (Index k = 0; k < options.refine && search.errors() > 0; ++k) {
      job.set_steps(options.max_updates + k, total);
      search.step();
    }
    pocket = {search.model(), search.errors(), pocket.update};
  }

  ClassifierFit fit = training.fit_of(std::move(pocket.model), pocket.errors, path.history());
  fit.n_updates = path.updates();
  fit.best_update = pocket.update;
  fit.history.best = best_so_far(fit.history.in_sample_error);
  return fit;
}

ClassifierFit pocket(const MatrixView& X, const MatrixView& y, const PocketOptions& options) {
  Job job(options);
  ClassifierFit fit =
      fit_pocket(TrainingSet(X, y, options, /*is_for_pocket=*/true, job), options, job);
  job.finish();
  return fit;
}

}  // namespace linregc
