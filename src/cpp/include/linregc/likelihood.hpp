// What the models that maximise a likelihood share.
#pragma once

#include <vector>

#include "linregc/least_squares.hpp"

namespace linregc {

enum class GlmFamily : std::uint8_t {
  gaussian,
  binomial,
  poisson,
  negative_binomial,
  gamma,
  tweedie,
  multinomial  // for the lasso and ridge_cv alone: y numbers the classes from 0
};

// `automatic` is the identity for the Gaussian family, the logit for the binomial, and else the
// logarithm.
enum class Link : std::uint8_t { automatic, identity, log, logit, probit, cloglog };

// How y depends on its linear predictor.
struct FamilyOptions {
  GlmFamily family = GlmFamily::gaussian;
  Link link = Link::automatic;
  double power = 1.5;  // Tweedie's variance is proportional to the mean to this power, from 1 up
  // The negative binomial's variance is mean + mean^2 / theta. 0 asks for its estimate.
  double theta = 0;
  // These are optional, with a number for each row.
  MatrixView trials;    // binomial: y counts the successes, and is otherwise their share
  MatrixView offset;    // added to the linear predictor
  MatrixView exposure;  // its logarithm is added too
};

// A column that separates has no standard error.
struct LikelihoodFit : Estimates {
  Index n_iterations = 0;
  bool converged = false;
  // Whether no finite optimum exists, and the columns whose coefficients then have no limit.
  bool separated = false;
  std::vector<Index> separating_columns;

  // With absorbed factors, these three are as in LeastSquaresFit. A level whose y is always at one
  // end of its range has an infinite effect. One that has only such levels' rows has NaN.
  std::vector<Effects> effects;
  std::vector<double> separate_parts;
  std::vector<Index> base_columns;
  // Empty, or for the levels of one factor after another, a number that is positive where the
  // effect is infinite. Of a row's infinite effects, the one with the largest number prevails.
  std::vector<double> precedence;
  // The rows that the effects fit for certain, and those that separate in a generalised linear
  // model. They say nothing of the coefficients, and are not among n_samples.
  Index uninformative_rows = 0;
};

}  // namespace linregc
