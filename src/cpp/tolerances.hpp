// Every threshold of accuracy, with the bound that it comes from. Below, u is the error of the
// moments, kappa the condition number of the scaled columns, and a solve's relative error
// u kappa^2. The "size" of a combination of columns is the norm of its terms, before they cancel.
#pragma once

namespace linregc {

// Arithmetic

constexpr double kEpsilon = 0x1p-52;  // of float64
// u: a sum of products takes at most 96 roundings in float64 before it moves to double-double.
constexpr double kFloat64Error = 3e-15;
constexpr double kDoubleDoubleError = 2e-30;
// Mean squares within these limits, and products of two of them, stay in double-double's range.
constexpr double kMinSquare = 0x1p-250;
constexpr double kMaxSquare = 0x1p250;
constexpr bool is_moderate(double x) { return x > kMinSquare && x < kMaxSquare; }  // not for NaN
// Centring multiplies u by the cancellation: the sum of squares about the shift, over that about
// the mean. Past this limit, the pass over the rows is made again with a better shift.
constexpr double kMaxCancellation = 300;
// Groups and windows have digits to spare. Past this limit, one is fitted from its rows.
constexpr double kMaxSmallFitCancellation = 1e4;
// A residual below this fraction of its size is the rounding of double-double.
constexpr double kResidualFloor = 1e-29;

// The promises

constexpr double kCoefAccuracy = 1e-13;
// Where double-double falls short of all 16 digits, the pass that gets them is cheap beside it.
constexpr double kFullAccuracy = 1e-16;
// A dependency's smallest entries decide the least-norm answer, so they need more digits. Groups
// and windows settle for the second, which allows units 3,000 times apart, rather than reread their
// rows.
constexpr double kDependencyAccuracy = 1e-25;
constexpr double kSmallFitDependencyAccuracy = 1e-20;
// Residual sums of squares keep 8 digits.
constexpr double kRssAccuracy = 2e-9;
// So do standard errors. They come from the factor itself, so refinement cannot improve them.
constexpr double kMaxFactorError = 1e-8;
// A fit that cannot read its rows again warns if its error may be larger than this.
constexpr double kOnePassWarning = 1e-6;
// The iterative solver promises 1e-10, by an estimate that may be low by a small factor.
constexpr double kIterativeAccuracy = 3e-11;
// Noise below 1e-13 of a target's typical value is not worth reading a small fit's rows again for.
constexpr double kNegligibleVariance = 1e-26;

// Rank

// At kappa = 1e12, double-double still solves to 6 digits, and refinement soon gives the rest.
constexpr double kRankTolerance = 1e-12;
// The same where rounding is no reason to drop anything: 70 times the root of u.
constexpr double kStrictRankTolerance = 1e-13;
// u kappa^2 reaches kMaxFactorError about here in float64. Wide data asks more of its rows.
constexpr double kFloat64RankTolerance = 3e-4;
constexpr double kFloat64RowTolerance = 1e-3;
// For the rank alone, as ridge reports it: u over the square of this is 0.3% of a pivot. The
// factor's error must leave a digit of the condition number, and let any dependency be refined in
// five steps.
constexpr double kFloat64RankOnlyTolerance = 1e-6;
constexpr double kMaxErrorForRank = 0.02;
constexpr double kMaxErrorToRefine = 1e-5;
// Past this, double-double solves a search's system to fewer than 12 digits, and a whole fit is
// made.
constexpr double kSearchTolerance = 1e-9;
// Noise passes the F test about once in a million, and at most e^-this of the time.
constexpr double kMinSurprise = 11.5;
// A target that was computed from the features has been rounded a few times.
constexpr double kRoundingsInATarget = 4;
// Rounding of more than this fraction of a target's spread is noise like any other, and excuses
// nothing.
constexpr double kMaxTargetRounding = 1e-5;

// Least norm

// How far the step to the least norm may move the fitted values, as a norm and in units of sigma.
// No estimate then moves by more than this fraction of its standard error.
constexpr double kMaxMove = 0.5;
// The same for the bound on a move that is too fine to measure.
constexpr double kMaxUnseenMove = 0.1;
// An exact fit has no sigma. Rounding its coefficients to float64 may cost it this fraction of y,
// and more if it has too few rows to be anything but exact.
constexpr double kMaxLostFromExactFit = 1e-6;
constexpr double kMaxLostFromInterpolation = 1e-4;
// With no entry of a dependency above this, the least-norm system loses at most 8 of its 32 digits.
constexpr double kMaxNullEntry = 1e4;

// The lasso

// The tolerance of the optimality (KKT) conditions, as a fraction of the penalty.
constexpr double kOptimality = 1e-10;
// The least penalty, as a fraction of the norm of y, at which double-double can reach that.
constexpr double kFaintPenalty = kDoubleDoubleError / kOptimality;

// Likelihoods

// The promise, and what a step's size is held to so that a small factor cannot break it.
// Coefficients near 0 are judged against a linear predictor of the third size.
constexpr double kLikelihoodPromise = 1e-10;
constexpr double kLikelihoodAccuracy = 1e-11;
constexpr double kSmallestPredictor = 1e-2;
// A curvature still describes a point whose margins have changed by less than this since.
constexpr double kMaxDrift = 0.5;
// A float64 gradient is known to this share of the norms of its column and the residuals
// multiplied.
constexpr double kGradientRounding = 3e-14;
// A float64 gradient leaves an error of about 1e-16 over the square of the smallest pivot.
constexpr double kRoughPivot = 1e-2;
// L-BFGS needs a gradient in double-double below the first of these, and fails below the second.
constexpr double kRoughBlockPivot = 3e-4;
constexpr double kUnresolvedBlockPivot = 1e-6;
// A sum of losses is known to about this share, so a smaller rise is none.
constexpr double kLossAccuracy = 1e-13;
// A direction separates if the margins that it lowers are this share of those that it raises. The
// rows that it moves are taken on until their other classes are far less likely than the second.
constexpr double kSeparation = 1e-9;
constexpr double kCertain = 1e-10;
// A smaller part in a direction that those rows leave free is the rounding of the factor.
constexpr double kMinFreePart = 1e-12;

// Absorbed effects

// A column is demeaned once its projections on the dummies are this fraction of its norm. What is
// left of them is orthogonal to the answer, so coefficients have the square of that error.
constexpr double kDemeaned = 1e-12;
// A column that keeps less than this fraction of its norm is all effects, to double-double's
// rounding.
constexpr double kExplained = 1e-23;

// Inference

// Closer to 1, a leverage h would lose more than 4 digits in 1 - h.
constexpr double kHighLeverage = 1 - 1e-4;

}  // namespace linregc
