// Anderson and Rubin's test of a coefficient b asks whether the instruments predict y - b x. The
// values that pass are found on a grid of angles, which reaches both infinities, and by bisection.
#include "inference/quantiles.hpp"
#include "models/iv/reduced_form.hpp"
#include "runtime/messages.hpp"

namespace linregc {
namespace {

constexpr double kRightAngle = 1.5707963267948966;
// The statistic has two turns for each instrument at most, and far fewer in practice.
constexpr Index kGridPoints = 100;

struct Trial {
  double angle;
  double excess;  // of the statistic over its critical value
};

class AndersonRubin {
 public:
  AndersonRubin(const ReducedForm& form, double level, Job& job) : form_(form), job_(job) {
    const Index instruments = length(form.coef) / 2;
    critical_ = real(instruments) * f_quantile(level, instruments, form.freedom);
    const double strength = safe_norm(form.coef.data(), instruments);
    standard_error_ = std::max(std::sqrt(mean_covariance(1, 1)) / strength, kMinSquare);
  }

  // The coefficient is the estimate plus tan(angle) standard errors. A test that cannot be made
  // rejects nothing.
  [[nodiscard]] Trial at(double angle) const {
    job_.checkpoint();
    const double statistic =
        chi_squared_of(form_, {-standard_error_ * std::sin(angle), std::cos(angle)}, job_);
    return {angle, std::isnan(statistic) ? -critical_ : statistic - critical_};
  }

  [[nodiscard]] double coefficient(double angle) const {
    if (std::abs(angle) == kRightAngle) return std::copysign(kInfinity, angle);
    return form_.estimate + (form_.unit * (standard_error_ * std::tan(angle)));
  }

  // The numerator changes fastest near the estimate, and the denominator where it is least.
  [[nodiscard]] std::vector<Trial> grid() const {
    const double least_at = mean_covariance(0, 1) / mean_covariance(0, 0);
    const double spread =
        std::sqrt((mean_covariance(1, 1) / mean_covariance(0, 0)) - square(least_at));
    std::vector<Trial> trials{at(-kRightAngle), at(kRightAngle)};
    for (Index k = 1; k < kGridPoints; ++k) {
      const double angle = kRightAngle * ((2 * real(k) / kGridPoints) - 1);
      trials.push_back(at(angle));
      const double other = std::atan((least_at + (spread * std::tan(angle))) / standard_error_);
      if (std::abs(other) < kRightAngle) trials.push_back(at(other));
    }
    sort(trials);
    add_turns(trials);
    return trials;
  }

  [[nodiscard]] double crossing(Trial a, Trial b) const {
    while (std::abs(a.angle - b.angle) > kEpsilon) {
      const Trial middle = at((a.angle + b.angle) / 2);
      ((middle.excess > 0) == (a.excess > 0) ? a : b) = middle;
    }
    return coefficient(a.angle);
  }

 private:
  static void sort(std::vector<Trial>& trials) {
    std::sort(trials.begin(), trials.end(),
              [](const Trial& a, const Trial& b) { return a.angle < b.angle; });
  }

  // Between two regressions, over the instruments.
  [[nodiscard]] double mean_covariance(Index a, Index b) const {
    const Index block = form_.covariance.size() == 4 ? 1 : length(form_.coef) / 2;
    double sum = 0;
    for (Index k = 0; k < block; ++k)
      sum += form_.covariance[(((a * block) + k) * 2 * block) + (b * block) + k];
    return sum / real(block);
  }

  // Where the statistic turns back short of the critical value, it may pass it between two points.
  void add_turns(std::vector<Trial>& trials) const {
    constexpr int kSearchSteps = 40;
    const Index count = length(trials);
    for (Index k = 0; k < count; ++k) {
      Trial low = trials[std::max<Index>(k - 1, 0)];
      Trial high = trials[std::min(k + 1, count - 1)];
      const double side = trials[k].excess > 0 ? 1 : -1;
      const double distance = side * trials[k].excess;
      const bool is_flat = low.excess == high.excess;
      if (is_flat || side * low.excess < distance || side * high.excess < distance) continue;
      for (int step = 0; step < kSearchSteps; ++step) {
        const Trial left = at(((2 * low.angle) + high.angle) / 3);
        const Trial right = at((low.angle + (2 * high.angle)) / 3);
        if (side * left.excess < side * right.excess) {
          high = right;
        } else {
          low = left;
        }
      }
      trials.push_back(at((low.angle + high.angle) / 2));
    }
    sort(trials);
  }

  const ReducedForm& form_;
  Job& job_;
  double critical_;
  double standard_error_;  // about that of the estimate, in the form's unit
};

}  // namespace

std::vector<Interval> anderson_rubin(const ReducedForm& reduced_form, double level,
                                     const RunOptions& options) {
  Job job(options);
  require_option(level > 0 && level < 1, "level", level, "between 0 and 1");
  const Index size = length(reduced_form.coef);
  const Index entries = length(reduced_form.covariance);
  if (size == 0 || size % 2 != 0 || (entries != 4 && entries != size * size) ||
      std::isnan(reduced_form.estimate))
    throw InputError("the Anderson-Rubin set needs a fit with one endogenous feature");
  if (!(reduced_form.freedom >= 1) || std::isnan(reduced_form.covariance[0]))
    return {{-kInfinity, kInfinity}};

  const AndersonRubin test(reduced_form, level, job);
  const std::vector<Trial> trials = test.grid();
  std::vector<Interval> intervals;
  if (trials[0].excess <= 0) intervals.push_back({-kInfinity, kInfinity});
  for (Index k = 1; k < length(trials); ++k) {
    const bool passes = trials[k].excess <= 0;
    if (passes == (trials[k - 1].excess <= 0)) continue;
    const double end = test.crossing(trials[k - 1], trials[k]);
    if (passes) {
      intervals.push_back({end, kInfinity});
    } else {
      intervals.back().high = end;
    }
  }
  job.finish();
  return intervals;
}

}  // namespace linregc
