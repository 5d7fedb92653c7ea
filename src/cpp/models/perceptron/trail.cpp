#include "models/perceptron/trail.hpp"

namespace linregc {
namespace {

// Appends zeros. The values stay where they are as long as `capacity` does.
void grow_to(Index size, std::vector<double>& values, Job& job, Index capacity) {
  if (values.empty()) {
    values.reserve(capacity);
    prefer_huge_pages(values.data(), capacity * sizeof(double));
  }
  constexpr Index kAtOnce = 1 << 18;
  while (length(values) < size) {
    values.resize(std::min(size, length(values) + kAtOnce));
    job.checkpoint();
  }
}

void require_room(Index steps, Index features) {
  require_memory(sizeof(double) * real(steps) * real(features + 3), "the history");
}

}  // namespace

Trail::Trail(const TrainingSet& training, LinearModel start, const double* weights)
    : training_(training), start_(std::move(start)) {
  take_snapshot(weights);
}

void Trail::take_snapshot(const double* weights) {
  snapshots_.insert(snapshots_.end(), weights, weights + training_.X.cols() + 1);
}

void Trail::add(Index first, const Index* offsets, Index count, const double* weights) {
  for (Index k = 0; k < count; ++k) {
    if (rows_.size() == rows_.capacity()) require_room(length(rows_), training_.X.cols());
    rows_.push_back(first + offsets[k]);
  }
  if (room() == kSnapshotInterval) take_snapshot(weights);
}

void Trail::replay(Index first, double* coef, double* intercept, double* error, Job& job) const {
  const Index d = training_.X.cols();
  const Screen& screen = training_.screen;
  const Index count = std::min(kSnapshotInterval, length(rows_) + 1 - first);
  std::vector<double> weights(screen.padded_size());
  std::copy_n(&snapshots_[first / kSnapshotInterval * (d + 1)], d + 1, weights.begin());
  Matrix<kernels::Pair> copies(count, screen.copy_size());
  Standardiser::Row z;
  for (Index step = first; step < first + count; ++step) {
    if (step > first) {
      training_.units.read_row(training_.X, rows_[step - 1], z);
      training_.update(rows_[step - 1], z, weights.data());
    }
    const LinearModel model = step == 0 ? start_ : training_.units.to_model(weights.data());
    std::copy_n(model.coef.begin(), d, coef + ((step - first) * d));
    intercept[step - first] = model.intercept[0];
    screen.copy_weights(weights.data(), copies[step - first]);
    if (screen.is_empty()) job.checkpoint();
  }
  if (screen.is_empty()) return;
  const std::vector<Index> errors = training_.errors(coef, intercept, copies, job);
  for (Index k = 0; k < count; ++k) error[k] = real(errors[k]) / real(training_.X.rows());
}

History Trail::history(Job& job) const {
  const Design& X = training_.X;
  const Index steps = length(rows_) + 1;
  require_room(steps, X.cols());
  History history;
  grow_to(steps, history.steps.intercept, job, steps);
  grow_to(steps, history.in_sample_error, job, steps);
  // Fresh memory can take as long to clear as to fill, so one thread keeps a stage ahead with that.
  const Index d = X.cols();
  const Index intervals = divide_up(steps, kSnapshotInterval);
  const Index stage = std::max<Index>(64, 65'536 / d);
  const auto clear = [&](Index end) {
    grow_to(std::min(end * kSnapshotInterval, steps) * d, history.steps.coef, job, steps * d);
  };
  clear(stage);
  double* const coef = history.steps.coef.data();
  for (Index first = 0; first < intervals; first += stage) {
    const Index count = std::min(stage, intervals - first);
    job.parallel_for(1 + count, real(count * kSnapshotInterval * d) * (5 + (real(X.rows()) / 32)),
                     [&](Index task) {
                       if (task == 0) {
                         clear(first + (2 * stage));
                         return;
                       }
                       const Index step = (first + task - 1) * kSnapshotInterval;
                       replay(step, coef + (step * d), &history.steps.intercept[step],
                              &history.in_sample_error[step], job);
                     });
  }
  if (training_.screen.is_empty())
    history.in_sample_error = error_rates(history.steps, X, training_.labels, job);
  return history;
}

}  // namespace linregc
