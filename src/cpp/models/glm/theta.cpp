#include "models/glm/theta.hpp"

namespace linregc {
namespace {

// Past this multiple of the typical mean, or of 1, the score is only rounding, and the fit is
// Poisson's.
constexpr double kMaxThetaOverMean = 1e8;
constexpr int kMaxThetaSteps = 100;  // a guard only: about ten are usual

// The slope of the log-likelihood in log(theta), where the coefficients are the best for that
// theta.
class Profile {
 public:
  Profile(GlmSolver& solver, const Distribution& distribution)
      : solver_(solver), distribution_(distribution) {}

  struct Slope {
    double log_theta;
    double value;
  };
  Slope at(double log_theta) {
    const double theta = std::exp(log_theta);
    solve_at(theta);
    return {log_theta, theta * solver_.sum(Terms::theta_score, theta)[0]};
  }

  void solve_at(double theta) {
    distribution_.theta = theta;
    if (!solver_.solve(distribution_))
      throw InputError("theta cannot be estimated within float64's range; pass it");
  }

 private:
  GlmSolver& solver_;
  Distribution distribution_;
};

// From the variance about Poisson's fit. It is not positive if y varies no more than Poisson's
// does.
double first_guess(const GlmSolver& solver) {
  const std::vector<double> sums = solver.sum(Terms::excess_variance, 0);
  return sums[0] > 0 ? sums[1] / sums[0] : 0;
}

// Regula falsi, with Anderson and Bjorck's rule for an end that stays.
double root_between(Profile& profile, Profile::Slope old, Profile::Slope last) {
  for (int step = 0; step < kMaxThetaSteps && last.value != 0; ++step) {
    const double move = (old.log_theta - last.log_theta) * last.value / (last.value - old.value);
    if (std::abs(move) <= kLikelihoodAccuracy) break;
    const Profile::Slope next = profile.at(last.log_theta + move);
    if ((next.value > 0) != (last.value > 0)) {
      old = last;
    } else {
      const double share = 1 - (next.value / last.value);
      old.value *= share > 0 ? share : 0.5;
    }
    last = next;
  }
  return last.log_theta;
}

}  // namespace

double solve_for_theta(GlmSolver& solver, Distribution distribution) {
  const double largest = kMaxThetaOverMean * std::max(1.0, distribution.typical_mean);
  // One large count can make Poisson's a local maximum, so a search begins even so.
  const double guess = first_guess(solver);
  Profile profile(solver, distribution);
  Profile::Slope before = profile.at(std::log(guess > 0 ? std::min(guess, largest) : 1));
  double stride = before.value > 0 ? 0.25 : -0.25;
  for (int step = 0; step < kMaxThetaSteps && before.log_theta <= std::log(largest); ++step) {
    const Profile::Slope after = profile.at(before.log_theta + stride);
    if ((after.value > 0) != (before.value > 0))
      return std::exp(root_between(profile, before, after));
    before = after;
    stride = std::clamp(2 * stride, -2.0, 2.0);
  }
  profile.solve_at(kInfinity);
  return kInfinity;
}

}  // namespace linregc
