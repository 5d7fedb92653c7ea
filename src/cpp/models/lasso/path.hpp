// Solutions of the elastic net at a descending list of alphas.
#pragma once

#include <optional>

#include "linregc/lasso.hpp"
#include "moments/moments.hpp"

namespace linregc {

struct Net : NetOptions {
  Net(const NetOptions& options, bool with_intercept, Index features);  // which it checks

  // A feature's b over its coefficient, in the units of a scaling.
  [[nodiscard]] double factor(const Scaling& scaling, Index j, double deviation) const {
    return standardize ? deviation : scaling.scale(j);
  }

  // The l2 penalty under the squared loss, for a target of this mean and deviation.
  [[nodiscard]] double ridge(double alpha, const Scaling& scaling, Index y, double mean,
                             double deviation) const;

  [[nodiscard]] double multiplier(Index j) const {
    return penalty_factor.empty() ? 1 : penalty_factor[j];
  }
  [[nodiscard]] bool keeps_some_feature() const {
    return std::count(penalty_factor.begin(), penalty_factor.end(), 0.0) > 0;
  }

  bool fit_intercept;
};

// A feature that is constant but for rounding gets a deviation of 0.
Summary summarise_features(const Dataset& data, Job& job);

void append(LassoFit& fit, const LassoFit& more);

// The features that are constant but for rounding, which count as constant. Until the moments'
// epsilons are final, some may be exact whole numbers.
std::vector<Index> rounded_constants(const Moments& moments);

// `start` is empty, or coefficients in the caller's units. Empty if the moments are float64, and
// that is not enough.
std::optional<LassoFit> path_from_moments(const Moments& given, Index target, const Net& net,
                                          const std::vector<double>& alphas,
                                          const std::vector<double>& start, Job& job);
// The least l1 penalty at which every penalised coefficient is 0.
double zeroing_penalty(const Moments& given, Index target, const Net& net, Job& job);

// In float64 if that is enough. `choose_alphas` is given the zeroing penalty of the first target.
using ChooseAlphas = std::function<std::vector<double>(double zeroing)>;
LassoFit path_by_columns(const Dataset& data, const Net& net, const ChooseAlphas& choose_alphas,
                         const std::vector<double>& start, Job& job);
// The same data, with its large factor kept apart if that is quicker for so many alphas.
Dataset with_levels_for_lasso(const Dataset& data, Index alphas, Job& job);
// What one call of path_from_moments needs.
double memory_for_path(Index features, Index levels, Index alphas);
// For data that has too many columns for all their products.
bool needs_working_set(const Dataset& data);
bool gains_from_working_set(const Dataset& data);
LassoFit path_by_working_set(const Dataset& data, const Net& net, const ChooseAlphas& choose_alphas,
                             const std::vector<double>& start, Job& job);

// For sparse data of which many columns may come in. It stops at an alpha that needs a factor, or
// more digits than float64 has.
struct PartOfPath {
  LassoFit fit;
  std::vector<double> alphas_left;
};
bool gains_from_coordinates(const Dataset& data, const Net& net, Index alphas);
PartOfPath path_by_coordinates(const Dataset& data, const Net& net,
                               const ChooseAlphas& choose_alphas, const std::vector<double>& start,
                               Job& job);

// For each target of moments whose rows are gone.
LassoFit fit_of_exact_moments(const Moments& moments, const Net& net, double alpha, Job& job);
// Non-negative least squares is the net without its l1 part. It takes the rows, or else their
// moments.
LassoFit solve_non_negative(const Dataset* data, const Moments* moments, double alpha,
                            bool fit_intercept, Job& job);

}  // namespace linregc
