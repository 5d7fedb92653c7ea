#include "models/least_squares/base_columns.hpp"

#include <numeric>

#include "models/least_squares/least_squares.hpp"

namespace linregc {
namespace {

bool contains(const std::vector<Index>& ascending, Index col) {
  return std::binary_search(ascending.begin(), ascending.end(), col);
}

// Those of the `kept` features that take part in a dependency among them.
std::vector<Index> dependent_among(const std::vector<Index>& kept, const Moments& moments,
                                   Job& job) {
  std::vector<Index> columns = kept;
  for (Index j = moments.features; j < moments.columns(); ++j) columns.push_back(j);
  const Moments chosen = rearranged(moments, length(kept), columns);
  std::vector<Index> dependent =
      fit_moments(chosen, nullptr, ridge_options(0, false), job).dependent_columns;
  for (Index& col : dependent) col = kept[col];
  return dependent;
}

// The features less those bases that can go. Dropping a dependent column leaves the rank as it is,
// but may end the dependency of the next.
std::vector<Index> features_to_keep(const Dataset& data, const std::vector<Index>& bases,
                                    Job& job) {
  std::vector<Index> kept(data.X.cols());
  std::iota(kept.begin(), kept.end(), 0);
  std::optional<Moments> moments;  // which a single base does not need
  for (const Index base : bases) {
    if (length(kept) < data.X.cols()) {
      if (!moments) moments = final_moments(data, job);
      if (!contains(dependent_among(kept, *moments, job), base)) continue;
    }
    kept.erase(std::find(kept.begin(), kept.end(), base));
  }
  return kept;
}

}  // namespace

void restore_bases(const std::vector<Index>& kept, Index features, LeastSquaresFit& fit) {
  // Each row has `lead` numbers, and then one for each feature.
  const auto widen = [&](std::vector<double>& values, Index rows, Index lead, double of_base) {
    std::vector<double> wide(rows * (lead + features), of_base);
    for (Index i = 0; i < rows; ++i) {
      const double* from = values.data() + (i * (lead + length(kept)));
      double* to = wide.data() + (i * (lead + features));
      std::copy_n(from, lead, to);
      for (Index j = 0; j < length(kept); ++j) to[lead + kept[j]] = from[lead + j];
    }
    values = std::move(wide);
  };
  const auto widen_all = [&](std::vector<double>& values, Index lead) {
    widen(values, length(values) / (lead + length(kept)), lead, 0);
  };
  widen(fit.coef, fit.targets(), 0, 0);
  widen(fit.coef_stderr, fit.targets(), 0, kNaN);
  widen(fit.vif, 1, 0, kNaN);
  widen(fit.uncertainty.centre, 1, 0, 0);
  widen_all(fit.uncertainty.root, 1);
  widen_all(fit.uncertainty.resolution, 1);
  widen_all(fit.uncertainty.constraints, 2);
  for (Index& col : fit.dependent_columns) col = kept[col];
  for (Index& col : fit.single_cluster_columns) col = kept[col];
  for (Index j = 0; j < features; ++j) {
    if (!contains(kept, j)) fit.base_columns.push_back(j);
  }
}

std::vector<Index> features_without_bases(const Dataset& data, std::vector<Index> bases, Job& job) {
  if (!bases.empty()) {
    const std::vector<Index> dependent =
        fit_least_squares(data, ridge_options(0, false), job).dependent_columns;
    const auto is_needed = [&](Index col) { return !contains(dependent, col); };
    bases.erase(std::remove_if(bases.begin(), bases.end(), is_needed), bases.end());
  }
  return features_to_keep(data, bases, job);
}

LeastSquaresFit fit_with_base_columns(Absorbed& absorbed, const LeastSquaresOptions& options,
                                      Job& job) {
  const Dataset all = absorbed.within();
  LeastSquaresFit fit = fit_least_squares(all, options, job);
  std::vector<Index> bases;
  std::copy_if(options.base_columns.begin(), options.base_columns.end(), std::back_inserter(bases),
               [&](Index col) { return contains(fit.dependent_columns, col); });
  if (bases.empty() || options.alpha > 0) return fit;

  const std::vector<Index> kept = features_to_keep(all, bases, job);
  absorbed.keep_features(kept);
  fit = fit_least_squares(absorbed.within(), options, job);
  restore_bases(kept, all.X.cols(), fit);
  return fit;
}

}  // namespace linregc
