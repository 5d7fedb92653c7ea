#include "models/perceptron/one_vs_rest.hpp"

#include "data/checks.hpp"
#include "models/perceptron/pocket.hpp"

namespace linregc {

OneVsRest::OneVsRest(const Design& X, const Design& y, Index classes,
                     const ClassifierOptions& options, Job& job)
    : classes_(classes) {
  require_option(classes >= 2 && classes <= std::numeric_limits<std::int32_t>::max(),
                 "the number of classes", real(classes), "at least 2");
  require_classifier_options(X, options, count());
  require_vector("y", y, X);
  require_memory(real(count()) * ((4 * real(X.cols())) + real(X.rows())) * sizeof(double),
                 "a model for each class");
  codes_.resize(X.rows());
  for (Index row = 0; row < X.rows(); ++row) {
    const double code = y(row);
    if (code != std::floor(code) || code < 0 || code >= real(classes))
      throw InputError("y at row " + std::to_string(y.source_row(row)) +
                       " is not a class from 0 to " + std::to_string(classes - 1));
    codes_[row] = static_cast<std::int32_t>(code);
  }
  starts_ =
      starting_models(X, count(), [&](Index row, Index k) { return sign(row, k); }, options, job);
}

LinearModel OneVsRest::start(Index problem) const {
  const double* coef = &starts_.coef[problem * starts_.features()];
  return {{coef, coef + starts_.features()}, {starts_.intercept[problem]}};
}

std::vector<ClassifierFit> pocket_one_vs_rest(const MatrixView& X, const MatrixView& y,
                                              Index classes, const PocketOptions& options) {
  Job job(options);
  const OneVsRest problems(X, y, classes, options, job);
  std::vector<std::int8_t> signs(Design(X).rows());
  const MatrixView labels(signs.data(), length(signs));
  std::optional<TrainingSet> training;
  std::vector<ClassifierFit> fits;
  for (Index k = 0; k < problems.count(); ++k) {
    for (Index row = 0; row < length(signs); ++row) signs[row] = problems.sign(row, k);
    PocketOptions own = options;
    own.init = problems.start(k);
    if (training) {
      training->relabel(labels, job);
    } else {
      training.emplace(X, labels, own, /*is_for_pocket=*/true, job);
    }
    fits.push_back(fit_pocket(*training, own, job));
  }
  job.finish();
  return fits;
}

}  // namespace linregc
