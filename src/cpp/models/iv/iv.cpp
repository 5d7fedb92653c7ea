// Checks the input of two-stage least squares, and takes it through its steps.
#include "linregc/iv.hpp"

#include <numeric>

#include "data/checks.hpp"
#include "data/joined_columns.hpp"
#include "models/iv/reduced_form.hpp"
#include "models/iv/second_stage.hpp"
#include "models/least_squares/base_columns.hpp"
#include "models/least_squares/least_squares.hpp"
#include "models/least_squares/standard_errors.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

// Staiger and Stock's rule. Below it, the bias can be over a tenth of that of least squares.
constexpr double kLeastStrongF = 10;

// The caller's views, which here skip the rows of weight 0 too.
class IvInput {
 public:
  IvInput(const MatrixView& X, const MatrixView& y, const MatrixView& endogenous,
          const MatrixView& instruments, const MatrixView& sample_weight)
      : exogenous(X), columns{X.cols, endogenous.cols, instruments.cols} {
    const Design rows = X.given() ? X : y;
    require_some_rows(rows);
    require_vector("y", y, rows);
    require_same_rows("endogenous", endogenous, rows);
    require_same_rows("instruments", instruments, rows);
    if (sample_weight.given()) require_vector("sample_weight", sample_weight, rows);
    for (const MatrixView* view : {&X, &endogenous, &instruments, &sample_weight}) {
      const bool skips_the_same =
          view->rows == y.rows && std::equal(y.skipped, y.skipped + y.skipped_count, view->skipped);
      if (view->given() && !skips_the_same) throw InputError("the views must skip the same rows");
    }
    find_skipped_rows(y, sample_weight);
    exogenous.rows = y.rows;
    exogenous = skipping(exogenous);
    y_ = skipping(y);
    if (sample_weight.given()) weights_ = skipping(sample_weight);
    joined_ = std::make_unique<JoinedColumns>(y_);
    joined_->add(exogenous, "x");
    joined_->add(endogenous, "endogenous");
    joined_->add(instruments, "instrument");
    all_ = joined_->view();
  }

  // Of [X, endogenous, instruments].
  [[nodiscard]] Dataset data() const { return {all_, y_, weights_}; }

  MatrixView exogenous;
  IvColumns columns;

 private:
  void find_skipped_rows(const MatrixView& y, const Design& weights) {
    skipped_.assign(y.skipped, y.skipped + y.skipped_count);
    std::array<double, kernels::kBlockRows> block;
    for (Index row = 0; row < weights.rows(); row += kernels::kBlockRows) {
      const Index count = std::min(kernels::kBlockRows, weights.rows() - row);
      weights.read_column(row, count, 0, block.data());
      for (Index i = 0; i < count; ++i) {
        if (block[i] == 0) skipped_.push_back(weights.source_row(row + i));
      }
    }
    std::inplace_merge(skipped_.begin(), skipped_.begin() + y.skipped_count, skipped_.end());
    require_some_weight(y.rows - length(skipped_));
  }

  [[nodiscard]] MatrixView skipping(MatrixView view) const {
    view.skipped = skipped_.data();
    view.skipped_count = length(skipped_);
    return view;
  }

  std::vector<Index> skipped_;
  MatrixView y_;
  MatrixView weights_;
  std::unique_ptr<JoinedColumns> joined_;
  MatrixView all_;
};

std::vector<Index> range_of(Index first, Index count) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

[[noreturn]] void refuse_too_few(const Design& names, const IvColumns& columns, Index independent) {
  const std::string message =
      "there are too few instruments: the endogenous " +
      describe_columns(names, range_of(columns.exogenous, columns.endogenous)) + " need " +
      std::to_string(columns.endogenous) + " or more, but " +
      describe_columns(names, range_of(columns.features(), columns.instruments));
  throw InputError(message + (columns.instruments == 1 ? " gives " : " give ") +
                   std::to_string(independent) +
                   (independent < columns.instruments ? " once repeats are left out" : ""));
}

// `names` has the columns of the stages' moments.
void require_identified(const TwoStages& stages, const Design& names) {
  const IvColumns& columns = stages.columns;
  std::string others = "the other features";
  if (stages.moments.absorbed > 0) {
    others += " and the absorbed factors";
  } else if (stages.fit_intercept) {
    others += " and the intercept";
  }
  const std::vector<Index>& explained = stages.explained;
  const auto first_instrument =
      std::lower_bound(explained.begin(), explained.end(), columns.features());
  if (first_instrument != explained.begin()) {
    throw InputError(others + " explain all of the endogenous " +
                     describe_columns(names, {explained.begin(), first_instrument}) +
                     ", so instruments have nothing to move; a column is either exogenous or "
                     "endogenous");
  }
  if (!explained.empty()) {
    throw InputError("among the instruments, " + others + " explain all of " +
                     describe_columns(names, explained) +
                     "; an instrument must vary apart from them, so leave those out");
  }
  if (length(stages.instruments) < columns.endogenous)
    refuse_too_few(names, columns, length(stages.instruments));
  if (!stages.unidentified.empty()) {
    throw InputError(
        "the instruments predict nothing of the endogenous " +
        describe_columns(names, stages.unidentified) +
        " that they do not predict of the other features; it needs one of its own. If "
        "float32 columns differ by little more than their rounding, cast them to float64");
  }
}

IvFit describe_stages(const TwoStages& stages, const IvRows& rows, const Design& names,
                      const IvOptions& options, Job& job) {
  require_identified(stages, names);
  IvFit fit;
  static_cast<LeastSquaresFit&>(fit) = fit_second_stage(stages, rows, options, job);
  add_instrument_tests(stages, rows.data, options, fit, job);
  return fit;
}

// There is no refinement, so a pass in float64 is wasted unless the columns are far from dependent.
// Rows from all over the data show that. Chance alone leaves a sample's factor about twice as bad.
bool may_suit_float64(const Dataset& data, bool fit_intercept, Job& job) {
  constexpr Index kRowsForEachColumn = 8;
  constexpr Index kMinSample = 256;
  constexpr Index kMinStep = 8;  // between the sample's rows, so that it costs little
  constexpr double kAllowanceForChance = 2;
  const double products = real(data.rows()) * square(real(data.columns()));
  if (data.has_long_integers() || !switches::products_in_double_double.is_exceeded_by(products))
    return false;
  const Index size = std::max(kMinSample, kRowsForEachColumn * data.columns());
  const Index step = data.rows() / size;
  if (step < kMinStep) return true;
  try {
    const Moments moments = compute_moments(data.slice(0, size, step), Precision::float64, job);
    const NormalEquations equations(moments, fit_intercept, 0, Precision::float64, job);
    return equations.error <= kAllowanceForChance * kCoefAccuracy;
  } catch (const InputError&) {
    return false;  // the pass over all rows will name the first bad one
  }
}

// Empty if products in float64 are not enough.
std::optional<IvFit> fit_from_float64(const IvRows& rows, const IvColumns& columns,
                                      const Design& names, const IvOptions& options,
                                      bool fit_intercept, Job& job) {
  const Moments moments = compute_moments(rows.data, Precision::float64, job);
  const NormalEquations of_all(moments, fit_intercept, 0, Precision::float64, job);
  if (!of_all.factor.dependent.empty() || of_all.error > kCoefAccuracy) return {};
  const TwoStages stages(moments, columns, fit_intercept, job);
  if (!stages.is_accurate(of_all, job)) return {};
  return describe_stages(stages, rows, names, options, job);
}

IvFit fit_both_stages(const IvRows& rows, const IvColumns& columns, const Design& names,
                      const IvOptions& options, Job& job) {
  const bool fit_intercept = options.fit_intercept && options.absorb.empty();
  const bool divides_by_leverage =
      options.covariance == Covariance::hc2 || options.covariance == Covariance::hc3;
  if (!divides_by_leverage && !rows.data.X.is_sparse() &&
      may_suit_float64(rows.data, fit_intercept, job)) {
    if (auto fit = fit_from_float64(rows, columns, names, options, fit_intercept, job))
      return std::move(*fit);
  }
  const Moments moments = final_moments(rows.data, job);
  return describe_stages(TwoStages(moments, columns, fit_intercept, job), rows, names, options,
                         job);
}

IvFit fit_with_absorbed(const UsedRows& rows, const Dataset& data, IvColumns columns,
                        Grouping& grouping, const IvOptions& options, Job& job) {
  Absorbed absorbed(rows, options.absorb, grouping, job);
  absorbed.sweep(data, job);

  const Index features = columns.features();
  Dataset of_exogenous = absorbed.within();
  of_exogenous.X = of_exogenous.X.column_range(0, columns.exogenous);
  std::vector<Index> kept = features_without_bases(of_exogenous, options.base_columns, job);
  const std::vector<Index> others = range_of(columns.exogenous, data.X.cols() - columns.exogenous);
  columns.exogenous = length(kept);
  kept.insert(kept.end(), others.begin(), others.end());
  absorbed.keep_features(kept);
  Dataset unswept = data;
  unswept.X = data.X.choose_columns(kept);

  const Dataset within = absorbed.within();
  MatrixView exogenous = *within.X.floats();
  exogenous.cols = columns.exogenous;
  IvFit fit =
      fit_both_stages({within, exogenous, unswept, grouping}, columns, unswept.X, options, job);
  restore_bases({kept.begin(), kept.begin() + columns.features()}, features, fit);
  absorbed.set_overall_r2(fit, job);
  fit.coef.resize(data.X.cols());  // the instruments have no part in the effects
  absorbed.add_effects(fit, job);
  fit.coef.resize(features);
  return fit;
}

void warn_if_weak(const Design& names, IvFit& fit) {
  std::vector<Index> weak;
  double least = kInfinity;
  for (Index j = 0; j < fit.endogenous; ++j) {
    if (fit.conditional_f[j] >= kLeastStrongF) continue;
    weak.push_back(fit.features() - fit.endogenous + j);
    least = std::min(least, fit.conditional_f[j]);
  }
  if (weak.empty()) return;
  const std::string measure = fit.endogenous == 1 ? "first-stage F" : "conditional F";
  std::string message = "the instruments are weak for " + describe_columns(names, weak) +
                        ", with a " + measure + " of " + format_number(least, 3);
  if (least == kInfinity) {
    message = "there are too few rows or clusters to tell how strong the instruments are for " +
              describe_columns(names, weak);
  }
  fit.warn(WarningKind::weak_instruments,
           message + ", so its estimate may be biased and its standard error too small" +
               (fit.endogenous == 1 ? "; anderson_rubin gives a confidence set that holds" : ""));
}

}  // namespace

IvFit iv(const MatrixView& X, const MatrixView& y, const MatrixView& endogenous,
         const MatrixView& instruments, const IvOptions& options) {
  Job job(options);
  require_compatible_errors(options, !options.absorb.empty());
  for (const Index col : options.base_columns)
    require_option(col >= 0 && col < X.cols, "each of base_columns", real(col), "a column of X");
  const IvInput input(X, y, endogenous, instruments, options.sample_weight);
  Dataset data = input.data();
  const IvColumns& columns = input.columns;
  if (columns.instruments < columns.endogenous)
    refuse_too_few(data.X, columns, columns.instruments);
  require_memory(2 * memory_to_solve(data.X.cols(), 1, false), "the cross products of the columns");
  set_weight_kind(options.weight_kind, data, job);

  const Dataset ungrouped = data;
  const UsedRows rows(ungrouped, data.rows() < y.rows);
  Grouping grouping(rows, options, job);
  data.grouping = &grouping;
  IvFit fit =
      options.absorb.empty()
          ? fit_both_stages({data, input.exogenous, data, grouping}, columns, data.X, options, job)
          : fit_with_absorbed(rows, data, columns, grouping, options, job);
  if (fit.endogenous > 1) fit.reduced_form.estimate = kNaN;
  set_counts(options, counts_of(fit, &grouping), fit);

  LeastSquaresOptions as_least_squares = ridge_options(0, options.fit_intercept);
  as_least_squares.absorb = options.absorb;
  check_range_and_warn(fit, data.X, as_least_squares);
  warn_if_weak(data.X, fit);
  job.finish();
  return fit;
}

}  // namespace linregc
