#include "models/perceptron/training_set.hpp"

#include "data/checks.hpp"
#include "models/common/iteration.hpp"
#include "models/least_squares/least_squares.hpp"

namespace linregc {
namespace {

Design checked(const Design& X, const ClassifierOptions& options) {
  require_classifier_options(X, options, 1);
  return X;
}

TrainingSet::Errors total_of(const std::vector<TrainingSet::Errors>& parts, Index rows) {
  TrainingSet::Errors total{0, rows};
  for (const auto& part : parts) {
    total.count += part.count;
    total.first = std::min(total.first, part.first);
  }
  return total;
}

TrainingSet::Errors errors_by_scores(const LinearModel& model, const Design& X,
                                     const Labels& labels, Job& job) {
  const LinearPredictor chunks(model, X);
  std::vector<TrainingSet::Errors> found(chunks.count(), {0, X.rows()});
  chunks.for_each(
      job, [&](Index chunk, Index first, Index count, Index /*target*/, const double* scores) {
        TrainingSet::Errors part = found[chunk];
        for (Index i = count - 1; i >= 0; --i) {
          if (labels.is_wrong(first + i, scores[i])) part = {part.count + 1, first + i};
        }
        found[chunk] = part;
      });
  return total_of(found, X.rows());
}

}  // namespace

void require_classifier_options(const Design& X, const ClassifierOptions& options, Index models) {
  require_features(X);
  require_count("max_updates", options.max_updates);
  require_option(options.order <= Order::random, "order", static_cast<int>(options.order),
                 "cyclic or random");
  require_option(options.start <= Start::least_squares, "start", static_cast<int>(options.start),
                 "zeros or least_squares");
  require_init(options.init, X.cols(), models, options.fit_intercept);
}

LinearModel starting_models(const Design& X, Index models,
                            const std::function<std::int8_t(Index, Index)>& sign,
                            const ClassifierOptions& options, Job& job) {
  if (!options.init.coef.empty()) return options.init;
  if (options.start == Start::zeros)
    return {std::vector<double>(models * X.cols()), std::vector<double>(models)};
  std::vector<float> targets(models * X.rows());
  for (Index k = 0; k < models; ++k) {
    for (Index row = 0; row < X.rows(); ++row) targets[(k * X.rows()) + row] = sign(row, k);
  }
  const LeastSquaresOptions regression = ridge_options(0, options.fit_intercept);
  LeastSquaresFit fit = fit_least_squares(
      {X, MatrixView(targets.data(), X.rows(), models, 1, X.rows()), {}}, regression, job);
  require_representable(fit, X);
  return {std::move(fit.coef), std::move(fit.intercept)};
}

ClassifierFit classifier_fit(LinearModel model, const Design& X,
                             const std::array<double, 2>& classes, Index error_count) {
  require_representable(model, X);
  ClassifierFit fit;
  static_cast<LinearModel&>(fit) = std::move(model);
  fit.classes = classes;
  fit.n_samples = X.rows();
  fit.in_sample_error = real(error_count) / real(X.rows());
  fit.converged = error_count == 0;
  return fit;
}

TrainingSet::TrainingSet(const Design& features, const Design& y, const ClassifierOptions& options,
                         bool is_for_pocket, Job& job)
    : X(checked(features, options)),
      labels(X, y),
      fit_intercept(options.fit_intercept),
      units(options.standardize ? Standardiser(X, fit_intercept, job) : Standardiser(X)),
      screen(X, labels.signs, units, fit_intercept, is_for_pocket, job) {}

void TrainingSet::relabel(const Design& y, Job& job) {
  Labels other(X, y);
  screen.relabel(labels.signs, other.signs, job);
  labels = std::move(other);
}

void TrainingSet::update(Index row, const Standardiser::Row& z, double* weights) const {
  const double sign = labels.signs[row];
  z.for_each_entry([&](Index j, double value) { weights[j] += sign * value; });
  if (fit_intercept) weights[X.cols()] += sign;
}

bool TrainingSet::is_wrong(Index row, const double* coef, double intercept) const {
  double score = 0;
  X.prefetch(row, 1);
  X.multiply(row, 1, coef, intercept, &score);
  return labels.is_wrong(row, score);
}

std::vector<Index> TrainingSet::errors(const double* coef, const double* intercept,
                                       const Matrix<kernels::Pair>& copies, Job& job) const {
  return screen.count_wrong(copies, X.rows(), job, [&](Index row, Index k) {
    return is_wrong(row, coef + (k * X.cols()), intercept[k]);
  });
}

TrainingSet::Errors TrainingSet::errors(const LinearModel& model, const kernels::Pair* copy,
                                        Job& job) const {
  if (screen.is_empty()) return errors_by_scores(model, X, labels, job);
  constexpr Index kValuesPerTask = 1'000'000;  // well under a millisecond on the screen
  const Index chunk = round_up(1 + (kValuesPerTask / X.cols()), kernels::kTileRows);
  std::vector<Errors> found(divide_up(X.rows(), chunk), {0, X.rows()});
  job.parallel_for(length(found), real(X.rows()) * (5 + (real(X.cols()) / 8)), [&](Index task) {
    Errors part = found[task];
    screen.find(copy, task * chunk, std::min(X.rows(), (task + 1) * chunk),
                [&](Index row, bool surely) {
                  if (surely || is_wrong(row, model.coef.data(), model.intercept[0]))
                    part = {part.count + 1, std::min(part.first, row)};
                  return false;
                });
    found[task] = part;
    job.checkpoint();
  });
  return total_of(found, X.rows());
}

ClassifierFit TrainingSet::fit_of(LinearModel model, Index error_count, History history) const {
  ClassifierFit fit = classifier_fit(std::move(model), X, labels.classes, error_count);
  fit.history = std::move(history);
  return fit;
}

}  // namespace linregc
