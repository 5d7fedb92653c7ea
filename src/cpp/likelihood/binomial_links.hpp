// The two probabilities of a binomial link, with all their digits in both tails.
#pragma once

#include "linregc/likelihood.hpp"

namespace linregc {

// Minus the logarithm of one probability, the size of its slope in the predictor, and its
// curvature.
struct TailLoss {
  double loss;
  double slope;
  double curvature;
};

struct BinomialLosses {
  TailLoss success;
  TailLoss failure;
};

BinomialLosses binomial_losses(Link link, double predictor);

}  // namespace linregc
