#include "models/perceptron/line_search.hpp"

namespace linregc {
namespace {

// Buckets of a few crossings each leave little to sort, and this many stay in the cache.
constexpr Index kRowsPerBucket = 8;
constexpr Index kMaxBuckets = 4096;
// The sum of this many uniform numbers is close to normal, and is the same on every platform.
constexpr int kUniformTerms = 3;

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
// are sorted, which makes the search linear in the rows. Errors are counted relative to those at
// minus infinity.
double LineSearch::best_distance() {
  struct Bucket {
    Index before = 0;  // the errors on entering it
    Index fixed = 0;   // rows that become right in it
    Index broken = 0;  // rows that become wrong in it
    double first = kInfinity;
    double last = -kInfinity;
  };
  const Index n = length(scores_);
  std::vector<Bucket> buckets(std::clamp<Index>(n / kRowsPerBucket, 1, kMaxBuckets));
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
  Index fewest_at_edges = 0;
  for (Bucket& bucket : buckets) {
    bucket.before = errors;
    errors += bucket.broken - bucket.fixed;
    fewest_at_edges = std::min(fewest_at_edges, errors);
  }
  // A bucket that cannot hold the minimum is replaced by two crossings, at its ends, with the same
  // total.
  const auto cannot_hold_minimum = [&](const Bucket& bucket) {
    return bucket.before - bucket.fixed > fewest_at_edges;
  };
  crossings_.erase(std::remove_if(crossings_.begin(), crossings_.end(),
                                  [&](const Crossing& c) {
                                    tick();
                                    return cannot_hold_minimum(bucket_of(c.at));
                                  }),
                   crossings_.end());
  for (const Bucket& bucket : buckets) {
    if (!cannot_hold_minimum(bucket) || bucket.fixed + bucket.broken == 0) continue;
    crossings_.push_back({bucket.first, bucket.broken});
    crossings_.push_back({bucket.last, -bucket.fixed});
  }
  crossings_.push_back({kInfinity, 0});
  std::sort(crossings_.begin(), crossings_.end(), [&](const Crossing& a, const Crossing& b) {
    tick();
    return a.at < b.at;
  });

  Index best_errors = n + 1;
  double best_width = 0;
  double distance = 0;
  double low = -kInfinity;
  errors = 0;
  for (const Crossing& crossing : crossings_) {
    const double width = squashed(crossing.at) - squashed(low);
    const bool is_better = errors < best_errors || (errors == best_errors && width > best_width);
    if (low < crossing.at && is_better) {
      best_errors = errors;
      best_width = width;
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
    entry = -kUniformTerms / 2.0;
    for (int term = 0; term < kUniformTerms; ++term) entry += random_.uniform();
    entry *= scale;
  }
  if (!training_.fit_intercept) weights[d] = 0;
  const LinearModel direction = units_.to_model(weights.data());
  score(direction, slopes_);

  const double distance = best_distance();
  // Only the weights' direction matters. A power of two keeps their size from drifting away.
  const int exponent = size > 0 ? -safe_exponent(size * (1 + std::abs(distance))) : 0;
  LinearModel moved = model_;
  for (Index j = 0; j < d; ++j)
    moved.coef[j] = times_two_to(moved.coef[j] + (distance * direction.coef[j]), exponent);
  moved.intercept[0] =
      times_two_to(moved.intercept[0] + (distance * direction.intercept[0]), exponent);
  const Index errors = score(moved, slopes_);
  if (errors > errors_) return;
  model_ = std::move(moved);
  errors_ = errors;
  scores_.swap(slopes_);
}

}  // namespace linregc
