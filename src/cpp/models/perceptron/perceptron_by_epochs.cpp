// The perceptron as the scikit-learn estimator runs it: one class against the rest, in whole
// epochs, with optional shuffling, early stopping and averaging of the weights. Each row is fetched
// once an epoch for all the classes on a thread.
#include <numeric>
#include <utility>

#include "data/checks.hpp"
#include "data/levels.hpp"
#include "models/perceptron/one_vs_rest.hpp"
#include "models/perceptron/pla_path.hpp"

namespace linregc {
namespace {

// A copied row has these after its features.
constexpr Index kClassAt = 0;
constexpr Index kWeightAt = 1;
constexpr Index kNormAt = 2;
constexpr Index kExtras = 3;

// A few milliseconds of work, where visiting a row costs as much as kRowOverhead more values.
constexpr Index kValuesBetweenChecks = 2'000'000;
constexpr Index kRowOverhead = 20;
// Shuffled rows are fetched about this many values ahead, to hide the latency of memory.
constexpr Index kPrefetchValues = 64;
// What a fit is expected to take, for choosing the number of threads.
constexpr Index kTypicalEpochs = 10;

struct DenseRow {
  const double* values;
  Index count;

  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    for (Index j = 0; j < count; ++j) visit(j, values[j]);
  }
};

// One class against the rest.
struct Learner {
  Index positive = 0;
  std::array<double, 2> rate{};          // for the rest, and for its own class
  std::vector<double> weights;           // standardised
  double norm = 0;                       // of those, if the rows are copied
  std::vector<double> weighted_updates;  // for the average: each update, times the visits before it
  double visits = 0;
  Index updates = 0;
  Index epochs = 0;
  Index updates_before = 0;  // this epoch
  double loss = 0;           // in this epoch
  double best_loss = kInfinity;
  Index epochs_without_improvement = 0;
};

class EpochRunner {
 public:
  EpochRunner(const Dataset& data, const OneVsRest& problems, const Standardiser& units,
              const EpochOptions& options, Job& job)
      : data_(data), problems_(problems), units_(units), options_(options), job_(job) {
    const Index d = data.X.cols();
    if (data.X.is_sparse() || units.keeps_zeros) return;
    storage_ = LargeBuffer(real(data.rows()) * real(d + kExtras) * sizeof(double),
                           "the classifier's copy of X");
    copy_ = static_cast<double*>(storage_.data());
    copied_ = MatrixView(copy_, data.rows(), d + kExtras, d + kExtras, 1);
    const RowParts parts(data.rows(), 64);
    job.parallel_for(parts.count(), 3 * data.X.entries(), [&](Index part) {
      Standardiser::Row z;
      parts.for_each_block(part, job, [&](Index first, Index count) {
        for (Index row = first; row < first + count; ++row) {
          units.read_row(data.X, row, z);
          double* extras = std::copy_n(z.values.data(), d, copy_ + (row * (d + kExtras)));
          extras[kClassAt] = real(problems.class_of_row(row));
          extras[kWeightAt] = data.weight(row);
          extras[kNormAt] = std::sqrt(dot(z.values, z.values) + 1);
        }
      });
    });
  }

  void run(std::vector<Learner*> learners) const {
    const Index n = data_.rows();
    std::vector<Index> order(n);
    std::iota(order.begin(), order.end(), 0);
    Random random(options_.seed);
    Standardiser::Row z;
    const Index prefetch_distance = 1 + (kPrefetchValues / data_.X.cols());
    const Index rows_per_check =
        1 + (kValuesBetweenChecks / (length(learners) * (kRowOverhead + data_.X.cols())));
    while (remove_finished(learners)) {
      if (options_.order == Order::random) {
        for (Index& row : order) row = random.below(n);
      } else if (options_.shuffle) {  // Fisher-Yates
        for (Index i = 1; i < n; ++i) std::swap(order[i], order[random.below(i + 1)]);
      }
      for (Index first = 0; first < n; first += rows_per_check) {
        job_.checkpoint();
        for (Index i = first; i < std::min(n, first + rows_per_check); ++i) {
          if (copy_ != nullptr && i + prefetch_distance < n)
            copied_.prefetch(order[i + prefetch_distance], 1);
          visit(order[i], z, learners);
        }
      }
      for (Learner* learner : learners) end_epoch(*learner);
    }
  }

  [[nodiscard]] bool has_stopped_improving(const Learner& learner) const {
    return learner.epochs_without_improvement >= options_.patience;
  }

 private:
  void visit(Index row, Standardiser::Row& read, const std::vector<Learner*>& learners) const {
    const Index d = data_.X.cols();
    if (copy_ == nullptr) {
      units_.read_row(data_.X, row, read);
      for (Learner* learner : learners) {
        learn(read, plain_score(read, learner->weights.data(), data_.X, row),
              problems_.class_of_row(row), data_.weight(row), *learner);
      }
      return;
    }
    const DenseRow z{copy_ + (row * (d + kExtras)), d};
    const double* extras = z.values + d;
    const auto label = static_cast<Index>(extras[kClassAt]);
    // Times the norm of the weights, this bounds how far two orders of summation can differ.
    const double error_per_norm = 2 * kEpsilon * real(d + 2) * extras[kNormAt];
    for (Learner* learner : learners) {
      // A sum in vectors will do unless its sign could depend on the order.
      const double* weights = learner->weights.data();
      double score = dot(z.values, weights, d) + weights[d];
      const bool is_sure = std::abs(score) > (error_per_norm * learner->norm) + kMinSquare;
      if (!is_sure || std::isinf(score)) score = plain_score(z, weights, data_.X, row);
      if (learn(z, score, label, extras[kWeightAt], *learner))
        learner->norm = std::sqrt(dot(weights, weights, d + 1));
    }
  }

  // Returns whether it updated.
  template <class Row>
  bool learn(const Row& z, double score, Index label, double weight, Learner& learner) const {
    const bool is_own = label == learner.positive;
    const double sign = is_own ? 1 : -1;
    const double visits_before = learner.visits;
    ++learner.visits;
    if (sign * score > 0 || learner.updates == options_.max_updates) return false;
    learner.loss -= sign * score;
    const double step = sign * learner.rate[is_own ? 1 : 0] * weight;
    const auto add = [&](double multiplier, double* weights) {
      z.for_each_entry([&](Index j, double value) { weights[j] += multiplier * value; });
      if (options_.fit_intercept) weights[data_.X.cols()] += multiplier;
    };
    add(step, learner.weights.data());
    if (options_.average) add(step * visits_before, learner.weighted_updates.data());
    ++learner.updates;
    return true;
  }

  // Applies the rule for early stopping. After a cyclic epoch without a mistake the weights can
  // never change again, so the later epochs are counted without being run.
  void end_epoch(Learner& learner) const {
    const bool is_fixed_point =
        learner.updates == learner.updates_before && options_.order == Order::cyclic;
    const double loss = std::exchange(learner.loss, 0) / real(data_.rows());
    learner.updates_before = learner.updates;
    do {
      ++learner.epochs;
      const bool has_not_improved = options_.tol && loss > learner.best_loss - *options_.tol;
      learner.epochs_without_improvement =
          has_not_improved ? learner.epochs_without_improvement + 1 : 0;
      if (is_fixed_point && !has_not_improved && learner.best_loss == 0)
        learner.epochs = max_epochs();
      learner.best_loss = std::min(learner.best_loss, loss);
      if (is_fixed_point && has_not_improved) {
        const Index left = std::min(options_.patience - learner.epochs_without_improvement,
                                    max_epochs() - learner.epochs);
        learner.epochs_without_improvement += left;
        learner.epochs += left;
      }
    } while (is_fixed_point && !is_finished(learner));
  }

  [[nodiscard]] Index max_epochs() const {
    return options_.max_epochs.value_or(std::numeric_limits<Index>::max());
  }
  [[nodiscard]] bool is_finished(const Learner& learner) const {
    return has_stopped_improving(learner) || learner.epochs >= max_epochs() ||
           learner.updates == options_.max_updates;
  }
  // Returns whether any is left.
  bool remove_finished(std::vector<Learner*>& learners) const {
    learners.erase(std::remove_if(learners.begin(), learners.end(),
                                  [&](const Learner* learner) { return is_finished(*learner); }),
                   learners.end());
    return !learners.empty();
  }

  const Dataset& data_;
  const OneVsRest& problems_;
  const Standardiser& units_;
  const EpochOptions& options_;
  Job& job_;
  LargeBuffer storage_;
  double* copy_ = nullptr;  // sparse rows are read as they come
  Design copied_;
};

void require_epoch_options(const EpochOptions& options, Index classes) {
  require_count("max_epochs", options.max_epochs.value_or(0));
  require_non_negative("tol", options.tol.value_or(0));
  require_option(options.patience >= 1, "patience", real(options.patience), "at least 1");
  require_non_negative("rate", options.rate);
  if (!options.class_weight.empty() && length(options.class_weight) != classes)
    throw InputError("class_weight must have a weight for each class");
  for (const double weight : options.class_weight)
    require_non_negative("each class weight", weight);
}

// Unshuffled, the units are those of perceptron(), so that the two follow one path.
Standardiser units_for(const Design& X, const EpochOptions& options, Job& job) {
  if (!options.standardize) return Standardiser(X);
  const auto divisor =
      options.shuffle ? Standardiser::Divisor::nonzeros : Standardiser::Divisor::rows;
  return {X, options.fit_intercept, job, options.columns, divisor};
}

Learner learner_for(Index problem, const OneVsRest& problems, const Standardiser& units,
                    const EpochOptions& options) {
  Learner learner{problems.positive(problem), {options.rate, options.rate}};
  if (!options.class_weight.empty()) {
    learner.rate[0] *= problems.count() == 1 ? options.class_weight[0] : 1;
    learner.rate[1] *= options.class_weight[learner.positive];
  }
  learner.weights.resize(units.scale.size() + 1);
  learner.weighted_updates = learner.weights;
  units.from_model(problems.start(problem), learner.weights.data());
  learner.norm = std::sqrt(dot(learner.weights, learner.weights));
  return learner;
}

std::vector<ClassifierFit> fits_of(const std::vector<Learner>& learners, const Design& X,
                                   const OneVsRest& problems, const Standardiser& units, Job& job) {
  LinearModel all;
  for (const Learner& learner : learners) {
    const LinearModel model = units.to_model(learner.weights.data());
    all.coef.insert(all.coef.end(), model.coef.begin(), model.coef.end());
    all.intercept.push_back(model.intercept[0]);
  }
  require_representable(all, X);
  const std::vector<Index> errors = count_errors(
      all, X, job,
      [&](Index row, Index k, double score) { return (score > 0) != (problems.sign(row, k) > 0); });
  std::vector<ClassifierFit> fits;
  for (Index k = 0; k < length(learners); ++k) {
    fits.push_back(
        classifier_fit(units.to_model(learners[k].weights.data()), X, {-1, 1}, errors[k]));
    fits[k].n_updates = learners[k].updates;
    fits[k].best_update = learners[k].updates;
  }
  return fits;
}

}  // namespace

EpochFits perceptron_by_epochs(const MatrixView& X, const MatrixView& y, Index classes,
                               const EpochOptions& options) {
  Job job(options);
  require_features(X);
  require_epoch_options(options, classes);
  const Dataset all(X, y, options.sample_weight);
  require_usable_values(all, job);
  const UsedRows used(all, false);
  const Dataset& data = used.data();
  require_some_weight(data.rows());
  const OneVsRest problems(data.X, data.y, classes, options, job);
  const Standardiser units = units_for(data.X, options, job);
  std::vector<Learner> learners;
  learners.reserve(problems.count());
  for (Index k = 0; k < problems.count(); ++k)
    learners.push_back(learner_for(k, problems, units, options));

  const EpochRunner epochs(data, problems, units, options, job);
  const double cycles = data.X.entries() * real(problems.count()) *
                        real(std::min(kTypicalEpochs, options.max_epochs.value_or(kTypicalEpochs)));
  const Index threads = job.threads_for(problems.count(), cycles);
  job.parallel_for(threads, cycles, [&](Index thread) {
    std::vector<Learner> own;  // away from the others' cache lines
    for (Index k = thread; k < length(learners); k += threads) own.push_back(learners[k]);
    std::vector<Learner*> members;
    members.reserve(own.size());
    for (Learner& learner : own) members.push_back(&learner);
    epochs.run(members);
    for (Index k = 0; k < length(own); ++k) learners[thread + (k * threads)] = std::move(own[k]);
  });

  EpochFits found;
  found.fits = fits_of(learners, data.X, problems, units, job);
  const auto has_errors = [](const ClassifierFit& fit) { return !fit.converged; };
  if (options.average && std::any_of(found.fits.begin(), found.fits.end(), has_errors)) {
    // The mean of the weights over all visits, without having summed them at each.
    for (Learner& learner : learners) {
      for (Index j = 0; j < length(learner.weighted_updates); ++j)
        learner.weights[j] -= learner.weighted_updates[j] / std::max(1.0, learner.visits);
    }
    found.fits = fits_of(learners, data.X, problems, units, job);
  }
  found.columns = units.measures;
  for (Index k = 0; k < length(learners); ++k) {
    found.n_epochs = std::max(found.n_epochs, learners[k].epochs);
    const bool is_cut_short = options.tol ? !epochs.has_stopped_improving(learners[k])
                                          : learners[k].updates == options.max_updates;
    if (is_cut_short && !found.fits[k].converged)
      found.fits[k].warn(WarningKind::convergence,
                         "the perceptron reached its limit after " +
                             std::to_string(learners[k].epochs) + " epochs and " +
                             std::to_string(learners[k].updates) +
                             " updates; raise the limit to improve the fit");
  }
  job.finish();
  return found;
}

}  // namespace linregc
