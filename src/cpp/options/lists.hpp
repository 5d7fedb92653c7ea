// The fields of each options struct, listed once. Python's binding reads a dict by these lists.
// The C API reads its structs by them, and fills in their defaults.
//
// An option has the same name in all three languages. Where a dict or a C struct lacks it, it keeps
// its default. A MatrixView is data, which Python passes as an argument and not in the dict.
#pragma once

#include <initializer_list>

#include "linregc/linregc.hpp"

// One line of a list. It calls visit(name, field, in_c, rule), where in_c(a C struct) gives the
// field of the same name, and cannot be called with a struct that has none.
#define LINREGC_OPTION_AS(name, ...) \
  visit(#name, options.name, [](auto& c) -> decltype((c.name)) { return c.name; }, __VA_ARGS__)
#define LINREGC_OPTION(name) LINREGC_OPTION_AS(name, ::linregc::lists::Plain{})

namespace linregc::lists {

// Rules, for a field whose type does not say all about how it is given.

struct Plain {};
// An enum. Python gives one of these names, which are in the order of its values.
struct Choices {
  std::initializer_list<const char*> names;
};
// Python gives at least 1, or None for the default.
struct ThreadCount {};
// Python gives at least 0.
struct NotNegative {};
// Python may give None for the default.
struct NoneIsDefault {};
// An optional. Python gives None for an empty one, and C gives `value`.
struct NoneInC {
  int value = 0;
};
// An optional. Python gives "auto" for an empty one, and C gives 0.
struct Automatic : NoneInC {};
// Python gives a (coef, intercept) pair, or one of `names`. That sets `start`, unless it is null.
struct WeightsOr {
  std::initializer_list<const char*> names;
  Start* start = nullptr;
};
// C's field of this name has another form, which the C function translates itself.
struct OtherFormInC {};

// What several calls share.

constexpr std::initializer_list<const char*> kCovariances{"classical", "hc0", "hc1", "hc2",
                                                          "hc3",       "hac", "auto"};
constexpr std::initializer_list<const char*> kWeightKinds{"relative", "frequency"};
constexpr std::initializer_list<const char*> kFamilies{"gaussian",          "binomial", "poisson",
                                                       "negative_binomial", "gamma",    "tweedie"};
constexpr std::initializer_list<const char*> kLinks{"auto",  "identity", "log",
                                                    "logit", "probit",   "cloglog"};

template <class Visit>
void for_each_option(RunOptions& options, const Visit& visit) {
  LINREGC_OPTION_AS(threads, ThreadCount{});
}

template <class Visit>
void for_each_option(RegressionOptions& options, const Visit& visit) {
  for_each_option(static_cast<RunOptions&>(options), visit);
  LINREGC_OPTION(sample_weight);
  LINREGC_OPTION(alpha);
  LINREGC_OPTION(fit_intercept);
}

template <class Visit>
void for_each_option(ErrorOptions& options, const Visit& visit) {
  LINREGC_OPTION_AS(covariance, Choices{kCovariances});
  LINREGC_OPTION_AS(weight_kind, Choices{kWeightKinds});
  LINREGC_OPTION_AS(lags, NotNegative{});
  LINREGC_OPTION(cluster);
  LINREGC_OPTION(time);
  LINREGC_OPTION(panel);
}

template <class Visit>
void for_each_option(FoldOptions& options, const Visit& visit) {
  LINREGC_OPTION_AS(folds, OtherFormInC{});
  LINREGC_OPTION(seed);
  LINREGC_OPTION(shuffle);
  LINREGC_OPTION(fold_labels);
  LINREGC_OPTION(splits);
  LINREGC_OPTION(keep_fold_errors);
}

// The families of the lasso and of ridge_cv.
template <class Visit>
void for_each_loss_option(FamilyOptions& options, const Visit& visit) {
  const std::initializer_list<const char*> families{
      "gaussian", "binomial", "poisson", "negative_binomial", "gamma", "tweedie", "multinomial"};
  LINREGC_OPTION_AS(family, Choices{families});
  LINREGC_OPTION_AS(link, Choices{kLinks});
  LINREGC_OPTION(power);
  LINREGC_OPTION(theta);
  LINREGC_OPTION(offset);
  LINREGC_OPTION(exposure);
}

// Least squares.

template <class Visit>
void for_each_option(LeastSquaresOptions& options, const Visit& visit) {
  for_each_option(static_cast<RegressionOptions&>(options), visit);
  for_each_option(static_cast<ErrorOptions&>(options), visit);
  LINREGC_OPTION(positive);
  LINREGC_OPTION(absorb);
  LINREGC_OPTION(base_columns);
  LINREGC_OPTION(keep_state);
}

template <class Visit>
void for_each_option(RidgeCvOptions& options, const Visit& visit) {
  for_each_option(static_cast<RunOptions&>(options), visit);
  for_each_option(static_cast<FoldOptions&>(options), visit);
  LINREGC_OPTION(sample_weight);
  LINREGC_OPTION(fit_intercept);
  LINREGC_OPTION(keep_residuals);
  LINREGC_OPTION(keep_target_errors);
  for_each_loss_option(options, visit);
}

template <class Visit>
void for_each_option(UpdateOptions& options, const Visit& visit) {
  for_each_option(static_cast<RunOptions&>(options), visit);
  LINREGC_OPTION(sample_weight);
}

template <class Visit>
void for_each_option(SolveOptions& options, const Visit& visit) {
  for_each_option(static_cast<RunOptions&>(options), visit);
  LINREGC_OPTION(alpha);
  LINREGC_OPTION(fit_intercept);
  LINREGC_OPTION(positive);
  LINREGC_OPTION_AS(weight_kind, Choices{kWeightKinds});
}

template <class Visit>
void for_each_option(ManyFitsOptions& options, const Visit& visit) {
  for_each_option(static_cast<RegressionOptions&>(options), visit);
  LINREGC_OPTION_AS(min_rows, NoneInC{0});
  LINREGC_OPTION_AS(missing, Choices{{"raise", "drop"}});
  LINREGC_OPTION_AS(covariance, Choices{kCovariances});
  LINREGC_OPTION_AS(weight_kind, Choices{kWeightKinds});
}

// Generalised linear models.

template <class Visit>
void for_each_option(FamilyOptions& options, const Visit& visit) {
  LINREGC_OPTION_AS(family, Choices{kFamilies});
  LINREGC_OPTION_AS(link, Choices{kLinks});
  LINREGC_OPTION(power);
  LINREGC_OPTION(theta);
  LINREGC_OPTION(trials);
  LINREGC_OPTION(offset);
  LINREGC_OPTION(exposure);
}

template <class Visit>
void for_each_option(GlmOptions& options, const Visit& visit) {
  for_each_option(static_cast<RegressionOptions&>(options), visit);
  for_each_option(static_cast<ErrorOptions&>(options), visit);
  for_each_option(static_cast<FamilyOptions&>(options), visit);
  LINREGC_OPTION(absorb);
  LINREGC_OPTION(base_columns);
  LINREGC_OPTION(standard_errors);
}

// Instruments, quantiles and outliers.

template <class Visit>
void for_each_option(IvOptions& options, const Visit& visit) {
  for_each_option(static_cast<RunOptions&>(options), visit);
  for_each_option(static_cast<ErrorOptions&>(options), visit);
  LINREGC_OPTION(sample_weight);
  LINREGC_OPTION(fit_intercept);
  LINREGC_OPTION(absorb);
  LINREGC_OPTION(base_columns);
}

template <class Visit>
void for_each_option(QuantileOptions& options, const Visit& visit) {
  for_each_option(static_cast<RunOptions&>(options), visit);
  for_each_option(static_cast<ErrorOptions&>(options), visit);
  LINREGC_OPTION(sample_weight);
  LINREGC_OPTION(fit_intercept);
  LINREGC_OPTION(q);
  LINREGC_OPTION(l1);
}

template <class Visit>
void for_each_option(HuberOptions& options, const Visit& visit) {
  for_each_option(static_cast<RegressionOptions&>(options), visit);
  for_each_option(static_cast<ErrorOptions&>(options), visit);
  LINREGC_OPTION(epsilon);
}

// The lasso.

template <class Visit>
void for_each_option(LassoOptions& options, const Visit& visit) {
  for_each_option(static_cast<RegressionOptions&>(options), visit);
  LINREGC_OPTION(l1_ratio);
  LINREGC_OPTION(standardize);
  LINREGC_OPTION(positive);
  LINREGC_OPTION(penalty_factor);
  for_each_loss_option(options, visit);
}

template <class Visit>
void for_each_option(LassoPathOptions& options, const Visit& visit) {
  for_each_option(static_cast<LassoOptions&>(options), visit);
  for_each_option(static_cast<FoldOptions&>(options), visit);
  LINREGC_OPTION_AS(alphas, OtherFormInC{});
  LINREGC_OPTION(n_alphas);
  LINREGC_OPTION(smallest);
  LINREGC_OPTION(extend_grid);
}

// Likelihoods.

template <class Visit>
void for_each_option(LogisticOptions& options, const Visit& visit) {
  for_each_option(static_cast<RegressionOptions&>(options), visit);
  for_each_option(static_cast<ErrorOptions&>(options), visit);
  LINREGC_OPTION(class_weight);
  LINREGC_OPTION(balanced);
  LINREGC_OPTION(absorb);
  LINREGC_OPTION(base_columns);
  LINREGC_OPTION(firth);
  LINREGC_OPTION(history);
}

// Gradient descent, the perceptron and pocket.

template <class Visit>
void for_each_option(GradientDescentOptions& options, const Visit& visit) {
  for_each_option(static_cast<RegressionOptions&>(options), visit);
  LINREGC_OPTION_AS(learning_rate, Automatic{});
  LINREGC_OPTION(max_epochs);
  LINREGC_OPTION(tol);
  LINREGC_OPTION_AS(loss_threshold, NoneIsDefault{});
  LINREGC_OPTION_AS(init, WeightsOr{{"zeros"}});
  LINREGC_OPTION(history);
}

template <class Visit>
void for_each_option(ClassifierOptions& options, const Visit& visit) {
  const std::initializer_list<const char*> starts{"zeros", "least_squares"};
  for_each_option(static_cast<RunOptions&>(options), visit);
  LINREGC_OPTION(max_updates);
  LINREGC_OPTION_AS(order, Choices{{"cyclic", "random"}});
  LINREGC_OPTION_AS(start, Choices{starts});
  LINREGC_OPTION_AS(init, WeightsOr{starts, &options.start});
  LINREGC_OPTION(standardize);
  LINREGC_OPTION(seed);
  LINREGC_OPTION(fit_intercept);
  LINREGC_OPTION(history);
}

template <class Visit>
void for_each_option(PerceptronOptions& options, const Visit& visit) {
  for_each_option(static_cast<ClassifierOptions&>(options), visit);
  LINREGC_OPTION_AS(max_epochs, NoneInC{-1});
}

template <class Visit>
void for_each_option(PocketOptions& options, const Visit& visit) {
  for_each_option(static_cast<ClassifierOptions&>(options), visit);
  LINREGC_OPTION(refine);
}

template <class Visit>
void for_each_option(EpochOptions& options, const Visit& visit) {
  for_each_option(static_cast<PerceptronOptions&>(options), visit);
  LINREGC_OPTION(shuffle);
  LINREGC_OPTION_AS(tol, OtherFormInC{});
  LINREGC_OPTION(patience);
  LINREGC_OPTION(rate);
  LINREGC_OPTION(sample_weight);
  LINREGC_OPTION_AS(class_weight, OtherFormInC{});
  LINREGC_OPTION(average);
  LINREGC_OPTION_AS(columns, OtherFormInC{});
}

}  // namespace linregc::lists
