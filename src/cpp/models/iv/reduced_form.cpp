#include "models/iv/reduced_form.hpp"

#include <map>
#include <mutex>

#include "inference/sandwich.hpp"
#include "models/iv/combined_rows.hpp"

namespace linregc {
namespace {

// Each row's weighted residuals times each instrument, for one residual after another.
class InstrumentScores {
 public:
  InstrumentScores(const TwoStages& stages, const std::vector<Combination>& residuals,
                   const Dataset& data)
      : rows_(data, exact_scaling(stages.moments), columns_of(stages, residuals),
              stages.moments.precision),
        instruments_(length(stages.instruments)),
        first_rss_(stages.product(residuals[0], residuals[0]).hi) {}

  [[nodiscard]] Scores scores() const {
    const auto make_reader = [this]() -> Scores::Read {
      const auto reader = std::make_shared<CombinedRows::Reader>(rows_);
      return [this, reader](Index row, Index count, double* out) {
        reader->read(row, count);
        write(*reader, count, out);
        note_lone_rows(*reader, row, count);
      };
    };
    return {rows_.data.rows(), size(), rows_.cycles(), make_reader};
  }

  // Once the scores have been read: the instruments of the rows that one of them has to itself.
  // Their residuals are 0 whatever the noise.
  [[nodiscard]] const std::map<Index, std::vector<double>>& lone_rows() const { return lone_rows_; }

 private:
  static std::vector<std::vector<DD>> columns_of(const TwoStages& stages,
                                                 const std::vector<Combination>& residuals) {
    std::vector<std::vector<DD>> columns;
    columns.reserve(stages.instruments.size() + residuals.size());
    for (const Combination& each : stages.instruments) columns.push_back(stages.for_rows(each));
    for (const Combination& each : residuals) columns.push_back(stages.for_rows(each));
    return columns;
  }

  void note_lone_rows(const CombinedRows::Reader& reader, Index row, Index count) const {
    constexpr double kZeroResidual = 1e-20;  // its square, as a share of all the rows'
    const double* rest_of_weight = reader.weight_rest();
    const double* residual = reader.high(instruments_);
    const double no_residual = kZeroResidual * first_rss_;
    for (Index i = 0; i < count; ++i) {
      if (square(residual[i]) > no_residual) continue;
      const double root = rest_of_weight == nullptr ? 1 : std::sqrt(rest_of_weight[i]);
      std::vector<double> instruments(instruments_);
      for (Index k = 0; k < instruments_; ++k) instruments[k] = root * reader.high(k)[i];
      const double leverage = dot(instruments, instruments) / rows_.data.repeats(row + i);
      if (leverage <= 0.5) continue;
      const std::scoped_lock lock(mutex_);
      lone_rows_[row + i] = std::move(instruments);
    }
  }

  [[nodiscard]] Index size() const { return instruments_ * (rows_.count() - instruments_); }

  void write(const CombinedRows::Reader& reader, Index count, double* out) const {
    const double* rest_of_weight = reader.weight_rest();
    const Index step = size();
    for (Index j = instruments_; j < rows_.count(); ++j) {
      double* residual = reader.high(j);
      for (Index i = 0; i < count && rest_of_weight != nullptr; ++i)
        residual[i] *= rest_of_weight[i];
      for (Index k = 0; k < instruments_; ++k, ++out) {
        const double* instrument = reader.high(k);
        for (Index i = 0; i < count; ++i) out[i * step] = residual[i] * instrument[i];
      }
    }
  }

  CombinedRows rows_;  // the instruments, and then the residuals
  Index instruments_;
  double first_rss_;
  mutable std::mutex mutex_;
  mutable std::map<Index, std::vector<double>> lone_rows_;
};

// A lone row says nothing of its own noise, and takes the classical covariance of the residuals.
void add_lone_row(const std::vector<double>& instruments, const std::vector<double>& classical,
                  std::vector<double>& covariance) {
  const Index block = length(instruments);
  const auto regressions = static_cast<Index>(std::sqrt(real(length(classical))));
  const Index size = regressions * block;
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) {
      const double of_residuals = classical[((i / block) * regressions) + (j / block)];
      covariance[(i * size) + j] += of_residuals * instruments[i % block] * instruments[j % block];
    }
  }
}

// The rows and columns from `first` on, as a whole matrix.
std::vector<double> square_part(const Meat& meat, Index first, Index size, double multiplier) {
  std::vector<double> part(size * size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j < size; ++j) {
      const DD less = meat.minus.rows() == 0 ? DD{} : meat.minus(first + i, first + j);
      part[(i * size) + j] = multiplier * (meat.plus(first + i, first + j) - less).hi;
    }
  }
  return part;
}

// Divides the vectors by a root of their covariance. Returns false if that is singular.
bool whiten(const std::vector<double>& covariance, std::vector<std::vector<DD>>& vectors,
            Job& job) {
  const Index size = length(vectors[0]);
  if (covariance.size() == 1) {
    if (!(covariance[0] > 0)) return false;
    for (std::vector<DD>& vector : vectors) {
      for (DD& entry : vector) entry = entry / DD{std::sqrt(covariance[0])};
    }
    return true;
  }
  SymmetricMatrix matrix(size);
  for (Index i = 0; i < size; ++i) {
    if (!(covariance[(i * size) + i] > 0)) return false;
    for (Index j = 0; j <= i; ++j) matrix[i][j] = {covariance[(i * size) + j]};
  }
  const Cholesky root(matrix, RankTest::of(matrix, kFloat64RankOnlyTolerance), Precision::float64,
                      job);
  if (root.rank() < size) return false;
  for (std::vector<DD>& vector : vectors) {
    const std::vector<DD> given = vector;
    for (Index k = 0; k < size; ++k) vector[k] = given[root.basis[k]];
    root.forward(vector.data());
  }
  return true;
}

// The least value of the objective of the generalised method of moments, for this covariance of
// the residual's coordinates.
double least_misfit(const TwoStages& stages, const std::vector<double>& covariance, Job& job) {
  std::vector<std::vector<DD>> vectors = stages.strength;
  vectors.push_back(stages.coordinates(stages.residual));
  if (!whiten(covariance, vectors, job)) return kNaN;
  std::vector<DD> misfit = std::move(vectors.back());
  vectors.pop_back();
  std::vector<Index> dependent;
  const std::vector<DD> coef = regress_on_vectors(vectors, misfit, {}, dependent, job);
  for (Index j = 0; j < length(vectors); ++j)
    add_multiple(-coef[j], vectors[j].data(), length(misfit), misfit.data());
  return dot(misfit, misfit).hi;
}

// Hansen's statistic has no small-sample factor, but for the residuals that absorbed effects take.
double factor_for_hansen(const ErrorOptions& options, const Counts& counts) {
  const Grouping& grouping = *counts.grouping;
  if (options.cluster.empty())
    return real(counts.rows - grouping.singletons) / real(counts.rows - grouping.absorbed);
  const std::vector<Index>& clusters = grouping.cluster_counts;
  return 1 - (1 / real(*std::min_element(clusters.begin(), clusters.end())));
}

// Sets the reduced form's covariance. Returns that of the coordinates of the fit's residual.
std::vector<double> set_covariance(const TwoStages& stages, const Dataset& data,
                                   const ErrorOptions& options, const Counts& counts,
                                   ReducedForm& form, Job& job) {
  std::vector<Combination> residuals = stages.first_residuals;
  residuals.push_back(stages.less_instruments(stages.residual));
  std::vector<double> classical;
  for (const Combination& a : residuals) {
    for (const Combination& b : residuals)
      classical.push_back(stages.product(a, b).hi / real(counts.rows - counts.parameters));
  }
  if (!is_robust(options)) {
    form.covariance = std::move(classical);
    const double rss = stages.product(stages.residual, stages.residual).hi;
    return {rss / real(counts.rows - counts.grouping->absorbed)};
  }
  const Index instruments = length(stages.instruments);
  const Index size = length(residuals) * instruments;
  const bool has_spare = instruments > stages.columns.endogenous;
  if (has_spare) residuals.push_back(stages.residual);
  require_memory(8 * sizeof(DD) * square(real(size + instruments)), "the tests of the instruments");
  const InstrumentScores rows(stages, residuals, data);
  const Meat meat = meat_of_scores(rows.scores(), data, options, counts, 1, job);
  form.covariance = square_part(meat, 0, size, small_sample_factor(options, counts));
  for (const auto& [row, of_row] : rows.lone_rows())
    add_lone_row(of_row, classical, form.covariance);
  return square_part(meat, size, has_spare ? instruments : 0, factor_for_hansen(options, counts));
}

void add_strengths(const TwoStages& stages, IvFit& fit, Job& job) {
  for (Index j = 0; j < fit.endogenous; ++j) {
    std::vector<double> combination(fit.endogenous + 1);
    combination[j] = 1;
    fit.first_stage_f[j] =
        chi_squared_of(fit.reduced_form, combination, job) / real(fit.instruments);

    std::vector<std::vector<DD>> others = stages.strength;
    others.erase(others.begin() + j);
    std::vector<Index> dependent;
    const std::vector<DD> coef = regress_on_vectors(others, stages.strength[j], {}, dependent, job);
    for (Index k = 0; k < length(coef); ++k) combination[k < j ? k : k + 1] = -coef[k].hi;
    fit.conditional_f[j] =
        chi_squared_of(fit.reduced_form, combination, job) / real(fit.instruments - length(others));
  }
}

}  // namespace

double chi_squared_of(const ReducedForm& form, const std::vector<double>& combination, Job& job) {
  const Index regressions = length(combination);
  const Index instruments = length(form.coef) / regressions;
  const Index block = length(form.covariance) == regressions * regressions ? 1 : instruments;
  std::vector<std::vector<DD>> coef(1, std::vector<DD>(instruments));
  std::vector<double> covariance(block * block);
  for (Index a = 0; a < regressions; ++a) {
    for (Index k = 0; k < instruments; ++k)
      coef[0][k] += exact_product(combination[a], form.coef[(a * instruments) + k]);
    for (Index b = 0; b < regressions; ++b) {
      for (Index i = 0; i < block; ++i) {
        const double* row = &form.covariance[((((a * block) + i) * regressions) + b) * block];
        add_multiple(combination[a] * combination[b], row, block, &covariance[i * block]);
      }
    }
  }
  // Instruments that predict a feature exactly leave it no variance but their rounding.
  const double squares = dot(coef[0], coef[0]).hi;
  if (largest_of(covariance.data(), length(covariance)) < square(kRankTolerance) * squares &&
      !std::isnan(covariance[0]))
    return kInfinity;
  return whiten(covariance, coef, job) ? dot(coef[0], coef[0]).hi : kNaN;
}

void add_instrument_tests(const TwoStages& stages, const Dataset& data, const ErrorOptions& options,
                          IvFit& fit, Job& job) {
  fit.endogenous = stages.columns.endogenous;
  fit.instruments = length(stages.instruments);
  fit.first_stage_f.assign(fit.endogenous, kNaN);
  fit.conditional_f.assign(fit.endogenous, kNaN);
  fit.overidentification = kNaN;

  ReducedForm& form = fit.reduced_form;
  const Index first = stages.columns.exogenous;
  form.estimate = fit.coef[first];
  form.unit = stages.moments.scaling.coef_to_caller(1, first, stages.moments.features);
  std::vector<std::vector<DD>> coef = stages.strength;
  coef.push_back(stages.coordinates(stages.residual));
  for (const std::vector<DD>& of_regression : coef) {
    for (const DD entry : of_regression) form.coef.push_back(entry.hi);
  }

  ErrorOptions chosen = options;
  if (chosen.covariance == Covariance::hc2 || chosen.covariance == Covariance::hc3)
    chosen.covariance = Covariance::hc1;
  Counts counts;
  counts.rows = stages.moments.rows;
  counts.parameters = stages.moments.absorbed + (stages.fit_intercept ? 1 : 0) +
                      stages.exogenous_rank + fit.instruments;
  counts.grouping = data.grouping;
  Estimates first_stage;
  set_counts(chosen, counts, first_stage);
  form.freedom = first_stage.test_degrees_of_freedom;
  const std::vector<Index>& lost = fit.single_cluster_columns;
  const bool rests_on_one_cluster = !lost.empty() && lost.back() >= first;
  const bool has_too_few_clusters =
      !options.cluster.empty() && form.freedom < real(fit.instruments);
  if (first_stage.degrees_of_freedom == 0 || rests_on_one_cluster || has_too_few_clusters) {
    form.covariance.assign(coef.size() * coef.size(), kNaN);
    return;
  }

  const std::vector<double> of_residual = set_covariance(stages, data, chosen, counts, form, job);
  add_strengths(stages, fit, job);
  const bool has_residuals = fit.uncertainty.resolution.empty();
  if (fit.instruments > fit.endogenous && has_residuals)
    fit.overidentification = least_misfit(stages, of_residual, job);
}

}  // namespace linregc
