#include "models/perceptron/line_search.hpp"

namespace linregc {
namespace {

// An increasing map of the line onto [-1, 1].
double squashed(double t) {
  return std::isinf(t) ? std::copysign(1.0, t) : std::copysign(1 - (1 / (1 + std::abs(t))), t);
}

// An interval without an end has no middle; a point well inside it stands in.
double middle(double low, double high) {
  if (std::isinf(low) && std::isinf(high)) return 0;
  if (std::isinf(low)) return high - std::max(1.0, std::abs(high));
  if (std::isinf(high)) return low + std::max(1.0, std::abs(low));
  return (low / 2) + (high / 2);
}

}  // namespace

LineSearch::LineSearch(const TrainingSet& training, LinearModel start, std::uint64_t seed, Job& job)
    : training_(training),
      job_(job),
      units_(training.units.is_identity ? Standardiser(training.X, training.fit_intercept, job)
                                        : training.units),
      random_(~seed),
      model_(std::move(start)),
      scores_(training.X.rows()),
      slopes_(training.X.rows()) {
  errors_ = score(model_, scores_);
}

Index LineSearch::score(const LinearModel& model, std::vector<double>& scores) const {
  const auto is_wrong = [&](Index row, Index /*model*/, double value) {
    return training_.labels.is_wrong(row, value);
  };
  return count_errors(model, training_.X, job_, is_wrong, scores.data())[0];
}

// Crossings are first counted in buckets along the line. Only buckets that could hold the minimum
// are sorted, which makes the search linear in the rows. Errors are counted from those far left.
double LineSearch::best_distance() {
  struct Bucket {
    Index before = 0;  // the errors on entering it
    Index fixed = 0;
    Index broken = 0;
    double first = kInfinity;
    double last = -kInfinity;
  };
  const Index n = length(scores_);
  std::vector<Bucket> buckets(std::clamp<Index>(n / 8, 1, 4096));
  const auto bucket_of = [&](double at) -> Bucket& {
    return buckets[std::min(static_cast<Index>((squashed(at) + 1) / 2 * real(length(buckets))),
                            length(buckets) - 1)];
  };
  Ticker tick(job_);
  crossings_.clear();
  crossings_.reserve(n);
  for (Index i = 0; i < n; ++i) {
    tick();
    const double at = -scores_[i] / slopes_[i];
    if (!std::isfinite(at)) continue;
    const bool fixes = !training_.labels.is_wrong(i, slopes_[i]);
    crossings_.push_back({at, fixes ? -1 : 1});
    Bucket& bucket = bucket_of(at);
    bucket.fixed += fixes ? 1 : 0;
    bucket.broken += fixes ? 0 : 1;
    bucket.first = std::min(bucket.first, at);
    bucket.last = std::max(bucket.last, at);
  }
  Index errors = 0;
  Index reachable = 0;
  for (Bucket& bucket : buckets) {
    bucket.before = errors;
    errors += bucket.broken - bucket.fixed;
    reachable = std::min(reachable, errors);
  }
  // A bucket that cannot hold it is replaced by two crossings, at its ends, with the same total.
  const auto is_hopeless = [&](const Bucket& bucket) {
    return bucket.before - bucket.fixed > reachable;
  };
  crossings_.erase(std::remove_if(crossings_.begin(), crossings_.end(),
                                  [&](const Crossing& c) {
                                    tick();
                                    return is_hopeless(bucket_of(c.at));
                                  }),
                   crossings_.end());
  for (const Bucket& bucket : buckets) {
    if (!is_hopeless(bucket) || bucket.fixed + bucket.broken == 0) continue;
    crossings_.push_back({bucket.first, bucket.broken});
    crossings_.push_back({bucket.last, -bucket.fixed});
  }
  crossings_.push_back({kInfinity, 0});
  std::sort(crossings_.begin(), crossings_.end(), [&](const Crossing& a, const Crossing& b) {
    tick();
    return a.at < b.at;
  });

  std::pair<Index, double> best{n + 1, 0};  // errors, and the width negated
  double distance = 0;
  double low = -kInfinity;
  errors = 0;
  for (const Crossing& crossing : crossings_) {
    const std::pair<Index, double> interval{errors, squashed(low) - squashed(crossing.at)};
    if (low < crossing.at && interval < best) {
      best = interval;
      distance = middle(low, crossing.at);
    }
    low = crossing.at;
    errors += crossing.change;
  }
  return distance;
}

void LineSearch::step() {
  const Index d = training_.X.cols();
  std::vector<double> weights(d + 1);
  units_.from_model(model_, weights.data());
  const double size = safe_norm(weights.data(), d + 1);
  // Entries are bell-shaped, and scaled so that the direction is about as long as the weights.
  const double scale = 2 * (size > 0 ? size : 1) / std::sqrt(real(d + 1));
  for (double& entry : weights) {
    entry = -1.5;
    for (int term = 0; term < 3; ++term) entry += random_.uniform();
    entry *= scale;
  }
  if (!training_.fit_intercept) weights[d] = 0;
  const LinearModel direction = units_.to_model(weights.data());
  score(direction, slopes_);

  const double distance = best_distance();
  // Only the weights' direction matters. A power of two keeps their size from drifting away.
  const int shrink = size > 0 ? -safe_exponent(size * (1 + std::abs(distance))) : 0;
  LinearModel moved = model_;
  for (Index j = 0; j < d; ++j)
    moved.coef[j] = times_two_to(moved.coef[j] + (distance * direction.coef[j]), shrink);
  moved.intercept[0] =
      times_two_to(moved.intercept[0] + (distance * direction.intercept[0]), shrink);
  const Index errors = score(moved, slopes_);
  if (errors > errors_) return;
  model_ = std::move(moved);
  errors_ = errors;
  scores_.swap(slopes_);
}

}  // namespace linregc
