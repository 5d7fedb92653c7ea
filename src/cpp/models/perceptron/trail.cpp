#include "models/perceptron/trail.hpp"

namespace linregc {
namespace {

std::vector<double> many_zeros(Index size, Job& job) {
  constexpr Index kAtOnce = 1 << 20;
  std::vector<double> zeros;
  zeros.reserve(size);
  prefer_huge_pages(zeros.data(), size * sizeof(double));
  while (length(zeros) < size) {
    zeros.resize(std::min(size, length(zeros) + kAtOnce));
    job.checkpoint();
  }
  return zeros;
}

void require_room(Index steps, Index features) {
  require_memory(sizeof(double) * real(steps) * real(features + 3), "the history");
}

}  // namespace

Trail::Trail(const TrainingSet& training, LinearModel start, const double* weights)
    : training_(training), start_(std::move(start)) {
  mark(weights);
}

void Trail::mark(const double* weights) {
  marks_.insert(marks_.end(), weights, weights + training_.X.cols() + 1);
}

void Trail::add(Index first, const Index* offsets, Index count, const double* weights) {
  for (Index k = 0; k < count; ++k) {
    if (rows_.size() == rows_.capacity()) require_room(length(rows_), training_.X.cols());
    rows_.push_back(first + offsets[k]);
  }
  if (room() == kLeg) mark(weights);
}

void Trail::retrace(Index leg, History& history, Job& job) const {
  const Index d = training_.X.cols();
  const Screen& screen = training_.screen;
  const Index first = leg * kLeg;
  const Index count = std::min(kLeg, length(rows_) + 1 - first);
  std::vector<double> weights(screen.padded_size());
  std::copy_n(&marks_[leg * (d + 1)], d + 1, weights.begin());
  Matrix<kernels::Pair> copies(count, screen.copy_size());
  Standardiser::Row z;
  LinearModel& steps = history.steps;
  for (Index step = first; step < first + count; ++step) {
    if (step > first) {
      training_.units.read_row(training_.X, rows_[step - 1], z);
      training_.update(rows_[step - 1], z, weights.data());
    }
    const LinearModel model = step == 0 ? start_ : training_.units.to_model(weights.data());
    std::copy_n(model.coef.begin(), d, &steps.coef[step * d]);
    steps.intercept[step] = model.intercept[0];
    screen.copy_weights(weights.data(), copies[step - first]);
    if (screen.is_empty()) job.checkpoint();
  }
  if (screen.is_empty()) return;
  const std::vector<Index> errors = training_.errors(steps, first, copies, job);
  for (Index k = 0; k < count; ++k)
    history.in_sample_error[first + k] = real(errors[k]) / real(training_.X.rows());
}

History Trail::history(Job& job) const {
  const Design& X = training_.X;
  const Index steps = length(rows_) + 1;
  require_room(steps, X.cols());
  History history{{many_zeros(steps * X.cols(), job), many_zeros(steps, job)},
                  many_zeros(steps, job)};
  job.parallel_for(divide_up(steps, kLeg),
                   real(steps) * real(X.cols()) * (5 + (real(X.rows()) / 32)),
                   [&](Index leg) { retrace(leg, history, job); });
  if (training_.screen.is_empty())
    history.in_sample_error = error_rates(history.steps, X, training_.labels, job);
  return history;
}

}  // namespace linregc
