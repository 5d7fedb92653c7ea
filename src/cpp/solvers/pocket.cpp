// Pocket: follow PLA, and keep the first weights that make the fewest errors.
//
// The path does not depend on the pocket. So it runs a batch of updates ahead, and one pass over
// the rows then scores them all.
#include <numeric>

#include "runtime/checks.hpp"
#include "solvers/iteration.hpp"
#include "solvers/line_search.hpp"
#include "solvers/pla_path.hpp"

namespace linregc {
namespace {

struct Pocket {
  LinearModel model;
  Index errors = 0;
  Index update = 0;
};

struct Batch {
  Index first_update = 0;
  std::vector<LinearModel> models;
  Matrix<kernels::Pair> copies;
};

// The screen gives each candidate a lower bound on its errors. Few are then worth counting exactly.
void keep_the_best(const Examples& examples, Batch& batch, Pocket& pocket, Job& job) {
  const std::vector<Index> least =
      examples.screen.count_surely_wrong(batch.copies, length(batch.models), pocket.errors, job);
  std::vector<Index> order(batch.models.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return least[a] < least[b]; });
  for (const Index c : order) {
    const Index update = batch.first_update + c;
    const auto would_win = [&](Index errors) {
      return std::pair(errors, update) < std::pair(pocket.errors, pocket.update);
    };
    if (!would_win(least[c])) break;
    const Index errors = examples.errors(batch.models[c], batch.copies[c], job).count;
    if (would_win(errors)) pocket = {std::move(batch.models[c]), errors, update};
  }
}

std::vector<Index> best_so_far(const std::vector<double>& errors) {
  std::vector<Index> best(errors.size());
  for (Index step = 1; step < length(errors); ++step)
    best[step] = errors[step] < errors[best[step - 1]] ? step : best[step - 1];
  return best;
}

}  // namespace

ClassifierFit pocket(const MatrixView& X, const MatrixView& y, const PocketOptions& options) {
  Job job(options);
  require_count("refine", options.refine);
  require_count("max_updates", options.max_updates);
  const Index total =
      options.max_updates +
      std::min(options.refine, std::numeric_limits<Index>::max() - options.max_updates);
  job.set_steps(0, total);
  const Examples examples(X, y, options, job);
  PlaPath path(examples, options, {}, job);
  Pocket pocket{path.model(), path.errors().count, 0};
  LinearModel steps;
  if (options.history) append_step(steps, pocket.model);

  const Index batch_size = std::clamp<Index>(65'536 / X.cols, 1, 256);
  Batch batch{0, {}, Matrix<kernels::Pair>(batch_size, examples.screen.copy_size())};
  do {
    batch.first_update = path.updates() + 1;
    batch.models.clear();
    while (length(batch.models) < batch_size && path.updates() < options.max_updates) {
      const std::optional<Index> row = path.next_mistake();
      if (!row) break;
      path.update(*row);
      std::copy(path.screen_copy().begin(), path.screen_copy().end(),
                batch.copies[length(batch.models)]);
      batch.models.push_back(path.model());
      if (options.history) append_step(steps, batch.models.back());
    }
    keep_the_best(examples, batch, pocket, job);
    job.set_steps(path.updates(), total);
  } while (length(batch.models) == batch_size);

  if (options.refine > 0 && pocket.errors > 0) {
    LineSearch search(examples, pocket.model, options.seed, job);
    for (Index k = 0; k < options.refine && search.errors() > 0; ++k) {
      job.set_steps(options.max_updates + k, total);
      search.step();
    }
    pocket = {search.model(), search.errors(), pocket.update};
  }

  ClassifierFit fit =
      examples.fit_of(std::move(pocket.model), pocket.errors, std::move(steps), job);
  fit.n_updates = path.updates();
  fit.best_update = pocket.update;
  fit.history.best = best_so_far(fit.history.in_sample_error);
  job.finish();
  return fit;
}

}  // namespace linregc
