// The perceptron learning algorithm: while some row is a mistake, move the weights towards it.
#include "data/checks.hpp"
#include "models/perceptron/pla_path.hpp"

namespace linregc {

ClassifierFit perceptron(const MatrixView& X, const MatrixView& y,
                         const PerceptronOptions& options) {
  Job job(options);
  require_count("max_epochs", options.max_epochs.value_or(0));
  job.set_steps(0, options.max_updates);
  const TrainingSet training(X, y, options, /*is_for_pocket=*/false, job);
  PlaPath path(training, options, options.max_epochs, job);
  StandardRows rows(X, training.units);

  while (path.updates() < options.max_updates) {
    const std::optional<Index> row = path.next_mistake();
    if (!row) break;
    path.update(*row);
    path.update_while_frequent(rows);
  }

  const Index errors = path.errors().count;
  ClassifierFit fit = training.fit_of(path.model(), errors, path.history());
  fit.n_updates = fit.best_update = path.updates();
  if (!fit.converged) {
    const char* const limit = path.updates() == options.max_updates ? "max_updates" : "max_epochs";
    fit.warn(WarningKind::convergence,
             "the perceptron reached " + std::string(limit) + " after " +
                 std::to_string(path.updates()) + " updates, with " + std::to_string(errors) +
                 " of " + std::to_string(fit.n_samples) +
                 " rows misclassified; if no line separates the classes, use pocket");
  }
  job.finish();
  return fit;
}

}  // namespace linregc
