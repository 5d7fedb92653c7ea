// The profile of the penalised likelihood: its maximum with one parameter held at each value.
#pragma once

#include "models/logistic/penalised_likelihood.hpp"

namespace linregc {

// The columns of LogisticFit::profile.
constexpr Index kProfileWidth = 4;

struct ProfilePoint {
  double distance = 0;  // of the parameter from its estimate, in standard errors
  double root = 0;      // of twice the fall from the top, with the sign of the distance
  double slope = 0;     // of the root against the distance
  std::vector<double> coef;
};

struct Profile {
  std::vector<ProfilePoint> points;  // by ascending distance
  double statistic = kNaN;           // the root at a parameter of 0, with the estimate's sign
  FirthPoint highest;                // of all that it met
  bool converged = true;
};

// Of the parameter that is the product of `held` with the coefficients.
Profile profile_of(const FirthRows& rows, const FirthPoint& top, const std::vector<double>& held,
                   Job& job);

}  // namespace linregc
