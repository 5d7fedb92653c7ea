#include "inference/sandwich.hpp"

#include "inference/left_out_clusters.hpp"
#include "inference/matrix_product.hpp"
#include "linalg/cholesky.hpp"

namespace linregc {
namespace {

constexpr Index kMinColumnsForCheckpoints = 256;  // a narrower root is done in no time

bool sums_each_time(const Counts& counts) {
  return counts.grouping != nullptr && counts.grouping->times > 0 && counts.grouping->units == 0;
}

Index lags_of(const ErrorOptions& options, const Counts& counts) {
  return lags_of(options, options.time == nullptr ? counts.rows : counts.grouping->times);
}

// The meats of a fit's responses, and what they cannot show.
class Meats {
 public:
  Meats(Sandwich& model, const ErrorOptions& options, const Counts& counts)
      : model_(model), options_(options), counts_(counts) {}

  // Empty if float64 equations prove not to be enough.
  std::optional<Meat> of(Index response, bool may_be_quick, Job& job) {
    const double factor = small_sample_factor(options_, counts_);
    std::optional<Meat> quick;
    if (may_be_quick) quick = model_.quick_meat(response, factor, job);
    if (!has_correlated_rows(options_))
      return quick ? std::move(quick) : model_.meat_of_rows(response, factor, job);
    Meat meat;
    if (is_jackknife(options_)) {
      meat = jackknife(response, job);
    } else {
      meat = quick ? std::move(*quick) : summed(response, factor, job);
      // The answer depends on X alone, so the first response settles it.
      if (response == 0) search_for_lost(meat, job);
    }
    meat.lacks_own_pairs = !meat.own.is_empty();
    if (!lost_) return meat;
    if (!lost_->is_accurate(model_.equations)) return {};
    // A prediction needs some variance in those directions, and takes the classical one.
    if (model_.regression(response) != nullptr)
      lost_->add_to(meat, square(model_.noise(response).sigma));
    return meat;
  }

  void clear_lost_errors(Estimates& fit, Job& job) const {
    if (!lost_) return;
    fit.single_cluster_columns = lost_->columns(model_.equations, job);
    const std::vector<Index>& dependent = fit.dependent_columns;
    std::vector<Index>& lost = fit.single_cluster_columns;
    // One column of a dependency may stand for another.
    if (std::find_first_of(lost.begin(), lost.end(), dependent.begin(), dependent.end()) !=
        lost.end()) {
      std::vector<Index> both;
      std::set_union(lost.begin(), lost.end(), dependent.begin(), dependent.end(),
                     std::back_inserter(both));
      lost = std::move(both);
    }
    clear_errors_of(lost, lost_->involve_intercept(model_.equations), fit);
  }

 private:
  Meat jackknife(Index response, Job& job) {
    return jackknife_meat(model_.equations, *model_.regression(response), *model_.data,
                          lost_.emplace(), job);
  }

  Meat summed(Index response, double factor, Job& job) {
    if (const Dataset* data = model_.data)
      return meat_of_scores(model_.scores(response, job), *data, options_, counts_, factor, job);
    return meat_of_cluster_sums(
        model_.elsewhere->answer(model_.question_for_scores(response).value()).ways,
        *counts_.grouping, factor, job);
  }

  void search_for_lost(const Meat& meat, Job& job) {
    const Dataset* data = model_.data;
    const Grouping& grouping = data != nullptr ? *data->grouping : *counts_.grouping;
    const Index rank = counts_.parameters - grouping.absorbed;
    const double variance = square(model_.noise(0).sigma);
    if (model_.scores_add_to_zero() &&
        !may_have_lost_directions(meat, rank, variance, grouping, job))
      return;
    lost_ = data != nullptr
                ? find_lost_directions(model_.equations, model_.regression(0), *data, job)
                : find_lost_directions(model_.equations, *model_.elsewhere, job);
  }

  Sandwich& model_;
  const ErrorOptions& options_;
  const Counts& counts_;
  std::optional<LostDirections> lost_;
};

Matrix<double> whole_bread(const Sandwich& model) {
  Matrix<double> bread(model.shape.rows, model.shape.cols());
  for (Index k = 0; k < bread.rows(); ++k) model.write_bread_row(k, bread[k]);
  return bread;
}

// Writes L^T bread to the rows of `root` from `first` on, where L L^T is a part of the meat.
void write_root_of(const SymmetricMatrix& part, const Matrix<double>& bread, Index first,
                   Matrix<double>& root, Job& job) {
  if (part.rows() == 0) return;
  const Cholesky factor(part, RankTest::of(part, kMaxFactorError), Precision::float64, job);
  const auto write_column = [&](Index k, double* out) {
    for (Index i = 0; i < bread.rows(); ++i) out[i] = factor.lower(i, k).hi;
  };
  add_matrix_product(factor.rank(), write_column, bread, root[first], job);
}

// A root of bread^T meat bread, as Uncertainty describes one.
struct RobustRoot {
  Matrix<double> rows;
  Index negative_rows = 0;
  std::vector<double> own;
};

// With b for a row of the bread and c for its coordinate's covariance with the levels, a variance
// needs 2 (b . x) (c . x). That is half the difference of the squares of s b + c / s and s b - c /
// s. They go to the rows from `plus` on and from `minus` on. The choice of s keeps them of a size.
void write_own_part(const Sandwich& model, const Matrix<double>& bread, const Meat& meat,
                    Index plus, Index minus, RobustRoot& root) {
  const LevelRange& range = model.equations.moments.levels.range;
  const double half = std::sqrt(0.5);
  root.own = model.own_bread();
  for (Index k = 0; k < bread.rows(); ++k) {
    const double s = std::sqrt(meat.plus.diagonal(k).hi);
    if (!(s > 0)) continue;
    add_multiple(half * s, bread[k], bread.cols(), root.rows[plus + k]);
    add_multiple(half * s, bread[k], bread.cols(), root.rows[minus + k]);
    for (Index level = 0; level < range.count; ++level) {
      const Index j = range.first + level;
      const double entry = half * meat.own.cross[level][k] * root.own[j] / s;
      root.rows[plus + k][1 + j] += entry;
      root.rows[minus + k][1 + j] -= entry;
    }
  }
  for (Index level = 0; level < range.count; ++level) {
    const double variance = meat.own.squares[level];
    root.own[range.first + level] *= std::copysign(std::sqrt(std::abs(variance)), variance);
  }
}

RobustRoot robust_root(const Sandwich& model, const Matrix<double>& bread, const Meat& meat,
                       Job& job) {
  const Index for_levels = meat.own.is_empty() ? 0 : bread.rows();
  const Index ordinary_rows = bread.rows() + meat.extra_root.rows();
  const Index positive_rows = ordinary_rows + for_levels;
  RobustRoot root;
  root.negative_rows = for_levels + meat.minus.rows();
  root.rows = Matrix<double>(positive_rows + root.negative_rows, bread.cols());
  write_root_of(meat.plus, bread, 0, root.rows, job);
  for (Index k = 0; k < meat.extra_root.rows(); ++k)
    std::copy_n(meat.extra_root[k], bread.cols(), root.rows[bread.rows() + k]);
  if (for_levels > 0) write_own_part(model, bread, meat, ordinary_rows, positive_rows, root);
  write_root_of(meat.minus, bread, positive_rows + for_levels, root.rows, job);
  return root;
}

// A root whose row k comes from write_row(k, out), and whose columns are those of the bread.
template <class WriteRow>
struct RootRows {
  Index rows;
  Index negative_rows;  // so many last ones subtract their squares
  std::vector<double> own;
  WriteRow write_row;
};
template <class WriteRow>
RootRows(Index, Index, std::vector<double>, WriteRow) -> RootRows<WriteRow>;

auto bread_rows(const Sandwich& model) {
  return RootRows{model.shape.rows, 0, model.own_bread(),
                  [&model](Index k, double* out) { model.write_bread_row(k, out); }};
}

// The norm of each of a root's columns, which is NaN if the negative rows outweigh the others.
// Unless `kept` is null, the root times `multiplier` is added to it in the units of the caller's
// features, without the intercepts' columns.
template <class WriteRow>
std::vector<double> column_norms(const RootRows<WriteRow>& root, const BreadShape& shape,
                                 double multiplier, Uncertainty* kept, Job& job) {
  const Index cols = shape.cols();
  const Index kept_block = shape.features + 1;
  std::vector<double> work((2 * cols) + kept_block);  // one allocation, for the sake of small fits
  double* const squares = work.data();
  double* const row = squares + cols;
  double* const unit = row + cols;
  unit[0] = 1;
  for (Index j = 0; j < shape.features; ++j) unit[1 + j] = shape.scaling->scale(j);
  if (kept != nullptr && kept->root.empty()) {
    const Index size = root.rows * shape.targets * kept_block;
    kept->root.reserve(size);
    prefer_huge_pages(kept->root.data(), size * sizeof(double));
  }
  for (Index k = 0; k < root.rows; ++k) {
    if (cols > kMinColumnsForCheckpoints) job.checkpoint();
    root.write_row(k, row);
    const double sign = k < root.rows - root.negative_rows ? 1 : -1;
    for (Index j = 0; j < cols; ++j) squares[j] += sign * square(row[j]);
    if (kept == nullptr) continue;
    for (Index t = 0; t < shape.targets; ++t) {
      double* const block = row + (t * shape.block());
      for (Index j = 0; j < kept_block; ++j) block[j] = block[j] * multiplier * unit[j];
      kept->root.insert(kept->root.end(), block, block + kept_block);
    }
  }
  for (Index j = 0; j < length(root.own); ++j) {
    squares[1 + j] += root.own[j] * std::abs(root.own[j]);
    if (kept != nullptr) kept->own.push_back(root.own[j] * multiplier * unit[1 + j]);
  }
  work.resize(cols);
  for (double& each : work) each = std::sqrt(each);
  return work;
}

auto rows_of_root(const RobustRoot& root) {
  return RootRows{root.rows.rows(), root.negative_rows, root.own, [&root](Index k, double* out) {
                    std::copy_n(root.rows[k], root.rows.cols(), out);
                  }};
}

// Whether the meat's rounding leaves each standard error its 8 digits.
bool keeps_digits(const RobustRoot& root, const Meat& meat, const BreadShape& shape,
                  const std::vector<double>& bread_norms, Job& job) {
  if (meat.least_deviation == 0) return true;
  const std::vector<double> norms = column_norms(rows_of_root(root), shape, 1, nullptr, job);
  for (Index j = 0; j < length(norms); ++j) {
    if (norms[j] < meat.least_deviation * bread_norms[j]) return false;
  }
  return true;
}

// A response's standard errors are scale * 2^exponent times the norms of its root's columns.
void set_standard_errors(const BreadShape& shape, Index response, const std::vector<double>& norms,
                         double scale, int exponent, Estimates& fit) {
  const Index d = shape.features;
  for (Index t = 0; t < shape.targets; ++t) {
    const Index target = (response * shape.targets) + t;
    const double* const block = &norms[t * shape.block()];
    for (Index j = 0; j < d; ++j) {
      fit.coef_stderr[(target * d) + j] =
          times_two_to(scale * block[1 + j], exponent - shape.scaling->exponent[j]);
    }
    fit.intercept_stderr[target] = times_two_to(scale * block[d + 1], exponent);
  }
}

// The data say nothing of a point that has a level of no row.
void blank_empty_levels(const NormalEquations& equations, Uncertainty& uncertainty) {
  const Moments& moments = equations.moments;
  for (Index first = 0; first < length(uncertainty.own); first += moments.features) {
    for (const Index level : equations.factor.levels->empty)
      uncertainty.own[first + moments.levels.range.first + level] = kNaN;
  }
}

// Weights such as exposures count rows, and survey weights do not. Classical errors say that they
// do. Otherwise the scale is unknown, unless they average 1, where the two readings agree.
double observations_of(const ErrorOptions& options, const Counts& counts) {
  constexpr double kRoundingOfWeights = 1e-6;  // allows for float32
  const double mean_weight = counts.mean_weight.value_or(1);
  if (is_robust(options) && std::abs(mean_weight - 1) > kRoundingOfWeights) return kNaN;
  return real(counts.rows) * mean_weight;
}

}  // namespace

double small_sample_factor(const ErrorOptions& options, const Counts& counts) {
  const double freedom = real(counts.rows - counts.parameters);
  const Grouping* grouping = counts.grouping;
  // A singleton has an absorbed effect to itself, and says nothing of the rest.
  const double n = real(counts.rows - (grouping == nullptr ? 0 : grouping->singletons));
  if (!options.cluster.empty()) {
    // Effects that are nested in the clusters cost no degrees of freedom.
    const Index uncounted = grouping->absorbed - grouping->absorbed_outside_clusters;
    return (n - 1) / (n - real(counts.parameters - uncounted));
  }
  // As if each time were a cluster.
  if (sums_each_time(counts))
    return real(grouping->times) / real(grouping->times - 1) * (n - 1) / freedom;
  if (options.covariance == Covariance::hc1 || options.covariance == Covariance::hac)
    return n / freedom;
  return 1;
}

Meat meat_of_scores(const Scores& scores, const Dataset& data, const ErrorOptions& options,
                    const Counts& counts, double correction, Job& job) {
  if (!options.cluster.empty()) return clustered_meat(scores, *data.grouping, correction, job);
  if (options.covariance == Covariance::hac)
    return newey_west_meat(scores, data, lags_of(options, counts), correction, job);
  return independent_meat(scores, data, correction, job);
}

std::optional<std::vector<double>> estimate_errors(Sandwich& model, const ErrorOptions& options,
                                                   const Counts& counts, Estimates& fit, Job& job) {
  set_counts(options, counts, fit);
  const BreadShape& shape = model.shape;
  const Index responses = fit.targets() / shape.targets;
  const bool robust = is_robust(options);
  Uncertainty& uncertainty = fit.uncertainty;

  // Without a dispersion, doubling every weight halves the classical covariance. With one, it
  // doubles the variance of an observation of weight 1.
  const int root_of_weights = shape.scaling->weight_exponent / 2;
  const int bread_exponent = counts.mean_weight ? -root_of_weights : 0;
  const int sigma_exponent = counts.mean_weight ? 0 : root_of_weights;

  std::vector<double> bread_norms =
      column_norms(bread_rows(model), shape, times_two_to(1.0, bread_exponent),
                   robust ? nullptr : &uncertainty, job);
  if (robust && fit.degrees_of_freedom == 0) return bread_norms;
  const Matrix<double> bread = robust ? whole_bread(model) : Matrix<double>();
  uncertainty.shared_root = !robust || responses == 1;
  Meats meats(model, options, counts);

  for (Index response = 0; response < responses; ++response) {
    const Noise noise = model.noise(response);
    uncertainty.sigma[response] = times_two_to(noise.sigma, noise.exponent + sigma_exponent);
    uncertainty.scale[response] = times_two_to(robust ? 1 : noise.sigma, noise.exponent);
    if (!robust) {
      set_standard_errors(shape, response, bread_norms, noise.sigma,
                          noise.exponent + bread_exponent, fit);
      continue;
    }
    std::optional<Meat> meat = meats.of(response, /*may_be_quick=*/true, job);
    if (!meat) return {};
    RobustRoot root = robust_root(model, bread, *meat, job);
    if (!keeps_digits(root, *meat, shape, bread_norms, job)) {
      meat = meats.of(response, /*may_be_quick=*/false, job);
      if (!meat) return {};
      root = robust_root(model, bread, *meat, job);
    }
    uncertainty.negative_rows = root.negative_rows;
    uncertainty.lacks_own_pairs = meat->lacks_own_pairs;
    const std::vector<double> norms = column_norms(rows_of_root(root), shape, 1, &uncertainty, job);
    set_standard_errors(shape, response, norms, 1, noise.exponent, fit);
    model.take_meat(response, *meat, job);
  }
  blank_empty_levels(model.equations, uncertainty);
  meats.clear_lost_errors(fit, job);
  return bread_norms;
}

void set_counts(const ErrorOptions& options, const Counts& counts, Estimates& fit) {
  fit.n_samples = counts.rows;
  fit.observations = observations_of(options, counts);
  fit.parameters = counts.parameters;
  fit.degrees_of_freedom = std::max<Index>(0, counts.rows - counts.parameters);
  fit.covariance = is_classical(options.covariance) ? Covariance::classical : options.covariance;
  fit.weight_kind = options.weight_kind;
  fit.lags = lags_of(options, counts);
  if (counts.grouping != nullptr) {
    fit.times = counts.grouping->times;
    fit.units = counts.grouping->units;
    fit.clusters = counts.grouping->cluster_counts;
    fit.clusters.resize(options.cluster.size());  // without the pairs of two columns
  }

  if (counts.mean_weight) {
    fit.test_degrees_of_freedom = kInfinity;
  } else if (fit.degrees_of_freedom == 0) {
    fit.test_degrees_of_freedom = kNaN;
  } else if (sums_each_time(counts)) {
    fit.test_degrees_of_freedom = real(std::min(fit.times - 1, fit.degrees_of_freedom));
  } else if (fit.clusters.empty()) {
    fit.test_degrees_of_freedom = real(fit.degrees_of_freedom);
  } else {
    const Index fewest = *std::min_element(fit.clusters.begin(), fit.clusters.end());
    fit.test_degrees_of_freedom = real(fewest - 1);
  }
}

void clear_errors(Index responses, Estimates& fit) {
  fit.coef_stderr.assign(fit.coef.size(), kNaN);
  fit.intercept_stderr.assign(fit.targets(), kNaN);
  fit.uncertainty = {};
  const Index root_columns = (fit.targets() / responses) * (fit.features() + 1);
  fit.uncertainty.centre.resize(root_columns - 1);
  fit.uncertainty.scale.assign(responses, kNaN);
  fit.uncertainty.sigma.assign(responses, kNaN);
}

void clear_errors_of(const std::vector<Index>& features, bool intercept_too, Estimates& fit) {
  for (Index t = 0; t < fit.targets(); ++t) {
    for (const Index j : features) fit.coef_stderr[(t * fit.features()) + j] = kNaN;
    if (intercept_too) fit.intercept_stderr[t] = kNaN;
  }
}

void append_bread(const Sandwich& model, Uncertainty& uncertainty, Job& job) {
  column_norms(bread_rows(model), model.shape, 1, &uncertainty, job);
}

}  // namespace linregc
