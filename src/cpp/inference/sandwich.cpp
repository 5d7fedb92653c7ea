#include "inference/sandwich.hpp"

#include "linalg/cholesky.hpp"

namespace linregc {
namespace {

constexpr Index kDefaultLags = -1;
constexpr Index kMinColumnsForCheckpoints = 256;  // a narrower root is done in no time

// What the meat is multiplied by, since residuals are smaller than the noise.
double small_sample_factor(const ErrorOptions& options, const Counts& counts) {
  const double k = real(counts.parameters);
  // Frequencies that add up to so little have been normalised, and do not count rows.
  const double frequency = counts.total_frequency.value_or(0);
  const double all_rows = frequency > k ? frequency : real(counts.rows);
  const Grouping none;
  const Grouping& grouping = counts.grouping == nullptr ? none : *counts.grouping;
  // A singleton has an absorbed effect to itself, and says nothing of the rest.
  const double n = all_rows - real(grouping.singletons);
  if (!options.cluster.empty()) {
    // Effects that are nested in the clusters cost no degrees of freedom.
    const Index uncounted = grouping.absorbed - grouping.absorbed_outside_clusters;
    return (n - 1) / (n - (k - real(uncounted)));
  }
  if (options.covariance == Covariance::hc1 || options.covariance == Covariance::hac)
    return n / (all_rows - k);
  return 1;
}

std::optional<Meat> meat_of(Sandwich& model, Index response, const ErrorOptions& options,
                            const Counts& counts, Job& job) {
  const double factor = small_sample_factor(options, counts);
  if (!options.cluster.empty())
    return clustered_meat(model.scores(response, ScoreWeight::whole), *counts.grouping, factor,
                          job);
  if (options.covariance == Covariance::hac) {
    return newey_west_meat(model.scores(response, ScoreWeight::whole),
                           lags_of(options, counts.rows), factor, job);
  }
  if (!counts.total_frequency)
    return model.independent_meat(response, ScoreWeight::whole, factor, job);
  // k independent copies of a row add k times its squared score, and not k^2 times.
  const double weight_unit = times_two_to(1.0, -model.shape.scaling->weight_exponent);
  return model.independent_meat(response, ScoreWeight::square_root, weight_unit * factor, job);
}

Matrix<double> whole_bread(const Sandwich& model) {
  Matrix<double> bread(model.shape.rows, model.shape.cols());
  for (Index k = 0; k < bread.rows(); ++k) model.write_bread_row(k, bread[k]);
  return bread;
}

// Writes L^T bread to the rows of `root` from `first` on, where L L^T is a part of the meat.
void write_root_of(const SymmetricMatrix& part, const Matrix<double>& bread, Index first,
                   Matrix<double>& root, Job& job) {
  const Cholesky factor(part, RankTest::of(part, kMaxFactorError), Precision::float64, job);
  job.for_each_row(factor.rank(), std::pow(real(bread.rows()), 3) / 8, [&](Index k) {
    for (Index i = 0; i < bread.rows(); ++i) {
      const double entry = factor.lower(i, k).hi;
      if (entry != 0) add_multiple(entry, bread[i], bread.cols(), root[first + k]);
    }
  });
}

// A root of bread^T meat bread. Its last meat.minus.rows() rows subtract their squares.
Matrix<double> robust_root(const Matrix<double>& bread, const Meat& meat, Job& job) {
  const Index positive_rows = bread.rows() + meat.extra_root.rows();
  Matrix<double> root(positive_rows + meat.minus.rows(), bread.cols());
  write_root_of(meat.plus, bread, 0, root, job);
  for (Index k = 0; k < meat.extra_root.rows(); ++k)
    std::copy_n(meat.extra_root[k], root.cols(), root[bread.rows() + k]);
  write_root_of(meat.minus, bread, positive_rows, root, job);
  return root;
}

// A root whose row k comes from write_row(k, out), and whose columns are those of the bread.
template <class WriteRow>
struct RootRows {
  Index rows;
  Index negative_rows;  // so many last ones subtract their squares
  WriteRow write_row;
};
template <class WriteRow>
RootRows(Index, Index, WriteRow) -> RootRows<WriteRow>;

auto bread_rows(const Sandwich& model) {
  return RootRows{model.shape.rows, 0,
                  [&model](Index k, double* out) { model.write_bread_row(k, out); }};
}

// The norm of each of a root's columns, which is NaN if the negative rows outweigh the others.
// Unless `kept` is null, the root times `multiplier` is added to it in the units of the caller's
// features, without the intercepts' columns.
template <class WriteRow>
std::vector<double> column_norms(const RootRows<WriteRow>& root, const BreadShape& shape,
                                 double multiplier, std::vector<double>* kept, Job& job) {
  const Index cols = shape.cols();
  const Index kept_block = shape.features + 1;
  std::vector<double> work((2 * cols) + kept_block);  // one allocation, for the sake of small fits
  double* const squares = work.data();
  double* const row = squares + cols;
  double* const unit = row + cols;
  unit[0] = 1;
  for (Index j = 0; j < shape.features; ++j) unit[1 + j] = shape.scaling->scale(j);
  if (kept != nullptr && kept->empty()) {
    const Index size = root.rows * shape.targets * kept_block;
    kept->reserve(size);
    prefer_huge_pages(kept->data(), size * sizeof(double));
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
      kept->insert(kept->end(), block, block + kept_block);
    }
  }
  work.resize(cols);
  for (double& each : work) each = std::sqrt(each);
  return work;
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

}  // namespace

std::optional<std::vector<double>> estimate_errors(Sandwich& model, const ErrorOptions& options,
                                                   const Counts& counts, Estimates& fit, Job& job) {
  set_counts(options, counts, fit);
  const BreadShape& shape = model.shape;
  const Index responses = fit.targets() / shape.targets;
  const bool robust = is_robust(options);
  Uncertainty& uncertainty = fit.uncertainty;

  // Doubling every frequency halves the classical covariance. Doubling every precision leaves it
  // as it is, and doubles the variance of an observation of weight 1.
  const int root_of_weights = shape.scaling->weight_exponent / 2;
  const int bread_exponent = counts.total_frequency ? -root_of_weights : 0;
  const int sigma_exponent = counts.total_frequency ? 0 : root_of_weights;

  std::vector<double> bread_norms =
      column_norms(bread_rows(model), shape, times_two_to(1.0, bread_exponent),
                   robust ? nullptr : &uncertainty.root, job);
  if (robust && fit.degrees_of_freedom == 0) return bread_norms;
  const Matrix<double> bread = robust ? whole_bread(model) : Matrix<double>();
  uncertainty.shared_root = !robust || responses == 1;

  for (Index response = 0; response < responses; ++response) {
    const Noise noise = model.noise(response);
    uncertainty.sigma[response] = times_two_to(noise.sigma, noise.exponent + sigma_exponent);
    uncertainty.scale[response] = times_two_to(robust ? 1 : noise.sigma, noise.exponent);
    if (!robust) {
      set_standard_errors(shape, response, bread_norms, noise.sigma,
                          noise.exponent + bread_exponent, fit);
      continue;
    }
    std::optional<Meat> meat = meat_of(model, response, options, counts, job);
    if (!meat) return {};
    const Matrix<double> root = robust_root(bread, *meat, job);
    uncertainty.negative_rows = meat->minus.rows();
    const RootRows rows{root.rows(), uncertainty.negative_rows,
                        [&](Index k, double* out) { std::copy_n(root[k], root.cols(), out); }};
    const std::vector<double> norms = column_norms(rows, shape, 1, &uncertainty.root, job);
    set_standard_errors(shape, response, norms, 1, noise.exponent, fit);
    model.take_meat(response, *meat, job);
  }
  return bread_norms;
}

void set_counts(const ErrorOptions& options, const Counts& counts, Estimates& fit) {
  fit.n_samples = counts.rows;
  fit.observations = counts.total_frequency.value_or(real(counts.rows));
  fit.parameters = counts.parameters;
  fit.degrees_of_freedom = std::max<Index>(0, counts.rows - counts.parameters);
  fit.lags = lags_of(options, counts.rows);
  if (counts.grouping != nullptr) {
    fit.clusters = counts.grouping->cluster_counts;
    fit.clusters.resize(options.cluster.size());  // without the pairs of two columns
  }

  if (counts.has_normal_tests) {
    fit.test_degrees_of_freedom = kInfinity;
  } else if (fit.degrees_of_freedom == 0) {
    fit.test_degrees_of_freedom = kNaN;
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

void append_bread(const Sandwich& model, std::vector<double>& root, Job& job) {
  column_norms(bread_rows(model), model.shape, 1, &root, job);
}

void require_compatible_errors(const ErrorOptions& options) {
  const Covariance covariance = options.covariance;
  if (options.lags != kDefaultLags && covariance != Covariance::hac)
    throw InputError(R"(lags is for covariance="hac")");
  if (!options.cluster.empty() && covariance != Covariance::classical &&
      covariance != Covariance::hc1)
    throw InputError("cluster gives errors of its own; leave out covariance");
}

Index lags_of(const ErrorOptions& options, Index rows) {
  if (options.covariance != Covariance::hac) return 0;
  if (options.lags == kDefaultLags) {
    const double newey_west_rule = 4 * std::pow(real(rows) / 100, 2.0 / 9);
    return std::min(rows - 1, static_cast<Index>(newey_west_rule));
  }
  if (options.lags < 0 || options.lags >= rows) {
    throw InputError("lags must be at least 0 and less than the " + std::to_string(rows) +
                     " rows, not " + std::to_string(options.lags));
  }
  return options.lags;
}

}  // namespace linregc
