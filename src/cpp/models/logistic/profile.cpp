// A fit is kept without its rows. So it keeps enough points of each profile to interpolate between.
#include "models/logistic/profile.hpp"

#include <utility>

#include "linregc/inference.hpp"
#include "linregc/logistic.hpp"
#include "runtime/messages.hpp"

namespace linregc {
namespace {

// A profile reaches this root, which is a little beyond the normal quantile of the level.
constexpr double kLastRoot = 5;
constexpr double kMaxProfileLevel = 0.999999;
// The slope is 0 / 0 at the top, so the first point on each side is at this distance.
constexpr double kFirstDistance = 0.02;
constexpr double kRootStep = 1.25;
// An interval is halved until its cubic misses the middle by less. The halves then miss by a 16th.
constexpr double kMaxMiss = 4e-6;
// Where the maximum jumps from one peak to another, no cubic fits. This share of a step ends it.
constexpr double kShortestShare = 0x1p-16;
constexpr double kProfileTolerance = 1e-7;
constexpr Index kMaxStrides = 200;

// Hermite's cubic.
double root_between(const ProfilePoint& a, const ProfilePoint& b, double distance) {
  const double width = b.distance - a.distance;
  const double u = (distance - a.distance) / width;
  const double rise = b.root - a.root;
  const double bend = ((1 - u) * ((a.slope * width) - rise)) - (u * ((b.slope * width) - rise));
  return a.root + (u * rise) + (u * (1 - u) * bend);
}

class Profiler {
 public:
  Profiler(const FirthRows& rows, const FirthPoint& top, const std::vector<double>& held, Job& job)
      : likelihood_(rows, job),
        top_(top),
        held_(held),
        tangent_(top.solve(held)),
        error_(std::sqrt(dot(held, tangent_))) {}

  Profile run() {
    for (const double side : {-1.0, 1.0}) walk(side);
    std::sort(found_.points.begin(), found_.points.end(),
              [](const ProfilePoint& a, const ProfilePoint& b) { return a.distance < b.distance; });
    found_.statistic = -at_zero().root;
    return std::move(found_);
  }

 private:
  [[nodiscard]] double fall_of(const FirthPoint& point) const {
    return std::sqrt(2 * std::max(0.0, top_.value - point.value));
  }

  // On the line through two points.
  FirthPoint guess(const ProfilePoint& a, const ProfilePoint& b, double distance) {
    const double share = (distance - a.distance) / (b.distance - a.distance);
    std::vector<double> coef = a.coef;
    for (Index k = 0; k < length(coef); ++k) coef[k] += share * (b.coef[k] - a.coef[k]);
    return likelihood_.at(std::move(coef));
  }

  ProfilePoint climb(FirthPoint start, double distance) {
    const FirthPoint point = likelihood_.maximise(std::move(start), held_, kProfileTolerance);
    found_.converged = found_.converged && point.is_maximum;
    if (point.value > found_.highest.value) found_.highest = point;
    const std::vector<double> image = point.solve(held_);
    const double multiplier = dot(image, point.gradient) / dot(image, held_);
    const double root = std::copysign(fall_of(point), distance);
    return {distance, root, root == 0 ? 0 : -multiplier * error_ / root, point.coef};
  }

  void walk(double side) {
    ProfilePoint before{0, 0, 0, top_.coef};
    std::vector<double> coef = top_.coef;
    add_multiple(side * kFirstDistance / error_, tangent_.data(), length(coef), coef.data());
    ProfilePoint last = climb(likelihood_.at(coef), side * kFirstDistance);
    found_.points.push_back(last);
    for (Index stride = 0; stride < kMaxStrides && side * last.root < kLastRoot; ++stride) {
      ProfilePoint next = stride_from(before, last, side);
      fill_between(last, next);
      before = std::exchange(last, std::move(next));
    }
  }

  // It is shortened while its first guess is far too low.
  ProfilePoint stride_from(const ProfilePoint& before, const ProfilePoint& last, double side) {
    constexpr double kPastTheEnd = 0.1;
    constexpr int kMaxHalvings = 30;
    const double rise = std::min(kRootStep, kLastRoot + kPastTheEnd - (side * last.root));
    const double longest = std::max(kRootStep, 2 * std::abs(last.distance));
    double stride = side * (last.slope * longest > rise ? rise / last.slope : longest);
    FirthPoint start = guess(before, last, last.distance + stride);
    for (int k = 0; k < kMaxHalvings && fall_of(start) > (side * last.root) + (2 * rise); ++k) {
      stride /= 2;
      start = guess(before, last, last.distance + stride);
    }
    return climb(std::move(start), last.distance + stride);
  }

  // Adds the points after `from`, up to and with `to`.
  void fill_between(ProfilePoint from, const ProfilePoint& to) {
    const double shortest = kShortestShare * std::abs(to.distance - from.distance);
    std::vector<ProfilePoint> ends{to};
    while (!ends.empty()) {
      const double distance = (from.distance + ends.back().distance) / 2;
      ProfilePoint middle = climb(guess(from, ends.back(), distance), distance);
      const double width = ends.back().distance - from.distance;
      const double expected_slope =
          (1.5 * (ends.back().root - from.root) / width) - ((from.slope + ends.back().slope) / 4);
      const double miss =
          std::max(std::abs(root_between(from, ends.back(), distance) - middle.root),
                   std::abs((expected_slope - middle.slope) * width / 4));
      const double allowed = kMaxMiss + (top_.rounding() / std::abs(from.root));
      if (miss > allowed && std::abs(width) > shortest) {
        ends.push_back(std::move(middle));
        continue;
      }
      from = std::move(ends.back());
      ends.pop_back();
      found_.points.push_back(std::move(middle));
      found_.points.push_back(from);
    }
  }

  ProfilePoint at_zero() {
    const double distance = -dot(held_, top_.coef) / error_;
    const std::vector<ProfilePoint>& points = found_.points;
    for (Index k = 1; k < length(points); ++k) {
      if (points[k - 1].distance <= distance && distance <= points[k].distance)
        return climb(guess(points[k - 1], points[k], distance), distance);
    }
    return climb(likelihood_.at(std::vector<double>(held_.size())), distance);
  }

  PenalisedLikelihood likelihood_;
  const FirthPoint& top_;
  const std::vector<double>& held_;
  std::vector<double> tangent_;
  double error_;
  Profile found_;
};

// The distance at which the root has a value that lies between those of two points.
double crossing(const ProfilePoint& a, const ProfilePoint& b, double root) {
  constexpr int kBisections = 60;
  double low = a.distance;
  double high = b.distance;
  for (int k = 0; k < kBisections; ++k) {
    const double middle = (low + high) / 2;
    (root_between(a, b, middle) < root ? low : high) = middle;
  }
  return low;
}

}  // namespace

Profile profile_of(const FirthRows& rows, const FirthPoint& top, const std::vector<double>& held,
                   Job& job) {
  return Profiler(rows, top, held, job).run();
}

std::vector<double> profile_intervals(const LogisticFit& fit, double level) {
  if (fit.profile_statistics.empty()) throw InputError("only a fit with firth has profiles");
  require_option(level > 0 && level <= kMaxProfileLevel, "level", level,
                 "above 0, and at most 0.999999 for profile intervals");
  const Index d = fit.features();
  if (length(fit.profile) % kProfileWidth != 0 || length(fit.coef_stderr) != d ||
      fit.targets() != 1 || fit.intercept_stderr.size() != 1)
    throw InputError("the sizes in the fit's profile do not agree");
  const double quantile = -t_quantile((1 - level) / 2, kInfinity);
  std::vector<double> limits(2 * (d + 1), kNaN);
  for (Index at = kProfileWidth; at < length(fit.profile); at += kProfileWidth) {
    const double* first = &fit.profile[at - kProfileWidth];
    const double* second = &fit.profile[at];
    if (first[0] != second[0]) continue;
    require_option(first[0] >= 0 && first[0] <= real(d), "a profile's parameter", first[0],
                   "one of the fit's");
    const auto j = static_cast<Index>(first[0]);
    const ProfilePoint a{first[1], first[2], first[3], {}};
    const ProfilePoint b{second[1], second[2], second[3], {}};
    const double estimate = j == 0 ? fit.intercept[0] : fit.coef[j - 1];
    const double error = j == 0 ? fit.intercept_stderr[0] : fit.coef_stderr[j - 1];
    // A profile with several peaks gives its outermost crossings.
    if (a.root <= -quantile && -quantile < b.root && std::isnan(limits[2 * j]))
      limits[2 * j] = estimate + (error * crossing(a, b, -quantile));
    if (a.root < quantile && quantile <= b.root)
      limits[(2 * j) + 1] = estimate + (error * crossing(a, b, quantile));
  }
  return limits;
}

}  // namespace linregc
