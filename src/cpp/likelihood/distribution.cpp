#include "likelihood/distribution.hpp"

#include "data/checks.hpp"
#include "likelihood/checked_parts.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

Link link_of(const FamilyOptions& options) {
  const Link link = options.link;
  if (options.family == GlmFamily::binomial) {
    if (link == Link::automatic) return Link::logit;
    if (link == Link::logit || link == Link::probit || link == Link::cloglog) return link;
    throw InputError("the binomial family's link must be logit, probit or cloglog");
  }
  if (link == Link::log) return link;
  if (options.family == GlmFamily::gaussian) {
    if (link == Link::automatic || link == Link::identity) return Link::identity;
    throw InputError("the gaussian family's link must be identity or log");
  }
  if (link != Link::automatic) throw InputError("this family's link must be log");
  return Link::log;
}

[[noreturn]] void refuse_value(const char* name, double value, Index row,
                               const std::string& reason) {
  throw InputError(std::string(name) + " has " + format_number(value) + " at row " +
                   std::to_string(row) + ", but " + reason);
}

// One row's values. Those that are not given have their neutral ones.
struct RowOutcome {
  double y;
  double trials;
  double offset;
  double exposure;
};

bool is_positive(double value) { return value > 0 && value < kInfinity; }

bool needs_positive_y(const Distribution& distribution) {
  return !distribution.is_binomial() && distribution.power >= 2;
}

bool is_in_range(const RowOutcome& row, const Distribution& distribution) {
  if (distribution.family == GlmFamily::gaussian) return std::isfinite(row.y);
  if (distribution.is_binomial()) return row.y >= 0 && row.y <= row.trials;
  return (needs_positive_y(distribution) ? row.y > 0 : row.y >= 0) && row.y < kInfinity;
}

[[noreturn]] void refuse_y(const Dataset& data, const Distribution& distribution,
                           const RowOutcome& values, Index row) {
  require_finite_row("y", data.y, row);
  const Index source = data.y.source_row(row);
  if (needs_positive_y(distribution))
    refuse_value("y", values.y, source,
                 "this family needs a y above 0; for zeros too, use tweedie with a power below 2");
  if (values.y < 0) refuse_value("y", values.y, source, "this family has no negative y");
  if (data.trials.given())
    refuse_value("y", values.y, source,
                 "there are only " + format_number(values.trials) + " trials");
  refuse_value("y", values.y, source,
               "the binomial family needs a share from 0 to 1; for counts, pass trials");
}

bool is_possible(const RowOutcome& row, const Distribution& distribution) {
  return is_positive(row.trials) && is_positive(row.exposure) && std::isfinite(row.offset) &&
         is_in_range(row, distribution);
}

[[noreturn]] void refuse_row(const Dataset& data, const Distribution& distribution,
                             const RowOutcome& values, Index row) {
  if (!is_positive(values.trials)) {
    require_finite_row("trials", data.trials, row);
    refuse_value("trials", values.trials, data.y.source_row(row),
                 "must be positive; drop the rows that have none");
  }
  if (!is_positive(values.exposure)) {
    require_finite_row("exposure", data.exposure, row);
    refuse_value("exposure", values.exposure, data.y.source_row(row),
                 "must be positive; drop the rows that have none");
  }
  if (!std::isfinite(values.offset)) require_finite_row("offset", data.offset, row);
  refuse_y(data, distribution, values, row);
}

// The places of what sum_outcomes() gives. The last three count rows that have trials.
enum OutcomeSum : std::uint8_t {
  kUsedRows,
  kObservations,
  kWeightOfTrials,
  kSumOfY,
  kSumOfOffsets,
  kFractions,
  kYAboveOne,
  kTrialsAboveOne,
  kOutcomeSums
};

using BlockColumn = std::array<double, kBlockRows>;

// A block of a column that may not be given.
class OptionalColumn {
 public:
  OptionalColumn(const Design& column, double neutral) : column_(column) { values_.fill(neutral); }

  void read(Index row, Index count) {
    if (column_.given()) column_.read_column(row, count, 0, values_.data());
  }
  double operator[](Index i) const { return values_[i]; }

 private:
  const Design& column_;
  BlockColumn values_;
};

// These tell whether y holds shares or counts of successes.
void count_kinds_of_y(double y, double trials, double* sums) {
  sums[kFractions] += y > 0 && y < 1 ? 1 : 0;
  sums[kYAboveOne] += y > 1 ? 1 : 0;
  sums[kTrialsAboveOne] += trials > 1 ? 1 : 0;
}

// Adds to `totals`, with the weights times `unit`.
void add_outcomes(const Dataset& data, const Distribution& distribution, double unit,
                  const RowParts& parts, Index part, DD* totals, Job& job) {
  BlockColumn y;
  OptionalColumn weights(data.weights, 1);
  OptionalColumn trials(data.trials, 1);
  OptionalColumn offset(data.offset, 0);
  OptionalColumn exposure(data.exposure, 1);
  const bool has_trials = data.trials.given();
  parts.for_each_block(part, job, [&](Index row, Index count) {
    data.y.read_column(row, count, 0, y.data());
    for (OptionalColumn* column : {&weights, &trials, &offset, &exposure}) column->read(row, count);
    std::array<double, kOutcomeSums> sums{};
    for (Index i = 0; i < count; ++i) {
      if (!is_positive(weights[i]) && checked_weight(data.weights, row + i) == 0) continue;
      const RowOutcome values{y[i], trials[i], offset[i], exposure[i]};
      if (!is_possible(values, distribution)) refuse_row(data, distribution, values, row + i);
      if (has_trials) count_kinds_of_y(y[i], trials[i], sums.data());
      const double w = weights[i] * unit;
      sums[kUsedRows] += 1;
      sums[kObservations] += w;
      sums[kWeightOfTrials] += w * trials[i];
      sums[kSumOfY] += w * y[i];
      sums[kSumOfOffsets] +=
          w * trials[i] * (exposure[i] == 1 ? offset[i] : offset[i] + std::log(exposure[i]));
    }
    for (Index k = 0; k < kOutcomeSums; ++k) totals[k] += DD{sums[k]};
  });
}

}  // namespace

Distribution::Distribution(const FamilyOptions& options)
    : family(options.family), link(link_of(options)) {
  require_option(family <= GlmFamily::tweedie, "family", static_cast<int>(family),
                 "one of the families");
  if (family == GlmFamily::poisson || family == GlmFamily::negative_binomial) power = 1;
  if (family == GlmFamily::gamma) power = 2;
  if (family == GlmFamily::tweedie) {
    power = options.power;
    require_option(power >= 1 && power < kInfinity, "power", power, "at least 1");
  }
  if (options.theta != 0) {
    if (family != GlmFamily::negative_binomial)
      throw InputError("theta is for the negative binomial family");
    require_option(options.theta > 0, "theta", options.theta, "positive");
    theta = options.theta;
  }
  if (options.trials.given() && !is_binomial())
    throw InputError("trials is for the binomial family");
  if (options.exposure.given() && link != Link::log && link != Link::cloglog)
    throw InputError(
        "exposure multiplies a rate, which needs the link log or cloglog; to add a column to the "
        "predictor, pass offset");
}

double Distribution::mean_at(double predictor) const {
  switch (link) {
    case Link::log:
      return std::exp(predictor);
    case Link::logit:
      return predictor > 0 ? 1 / (1 + std::exp(-predictor))
                           : std::exp(predictor) / (1 + std::exp(predictor));
    case Link::probit:
      return std::erfc(-predictor * std::sqrt(0.5)) / 2;
    case Link::cloglog:
      return -std::expm1(-std::exp(predictor));
    default:
      return predictor;
  }
}

double Distribution::predictor_near(double mean) const {
  constexpr double kLogitsInProbit = 1.6;  // near the middle
  if (link == Link::identity) return mean;
  if (link == Link::log) return std::log(mean);
  if (link == Link::cloglog) return std::log(-std::log1p(-mean));
  const double logit = std::log(mean) - std::log1p(-mean);
  if (link == Link::logit) return logit;
  return std::copysign(std::min(std::abs(logit) / kLogitsInProbit, std::sqrt(std::abs(logit))),
                       logit);
}

void add_family_columns(const FamilyOptions& options, Dataset& data) {
  data.trials = options.trials;
  data.offset = options.offset;
  data.exposure = options.exposure;
  if (data.trials.given()) require_vector("trials", data.trials, data.X);
  if (data.offset.given()) require_vector("offset", data.offset, data.X);
  if (data.exposure.given()) require_vector("exposure", data.exposure, data.X);
}

OutcomeTotals check_outcomes(const Dataset& data, const Distribution& distribution, Job& job) {
  const auto weight = [&](Index row) { return data.weight(row); };
  const int exponent = data.weighted() ? 2 * (typical_exponent(data.rows(), weight) / 2) : 0;
  return totals_of(sum_outcomes(data, distribution, exponent, job), exponent);
}

std::vector<double> sum_outcomes(const Dataset& data, const Distribution& distribution,
                                 int weight_exponent, Job& job) {
  const double unit = times_two_to(1.0, -weight_exponent);
  constexpr double kCyclesForRow = 8;
  const RowParts parts(data.rows(), 64);
  Matrix<DD> totals(parts.count(), kOutcomeSums);
  check_parts(parts, kCyclesForRow * real(data.rows()), job, [&](Index part) {
    add_outcomes(data, distribution, unit, parts, part, totals[part], job);
  });
  for (Index part = 1; part < parts.count(); ++part) {
    for (Index k = 0; k < kOutcomeSums; ++k) totals[0][k] += totals[part][k];
  }
  std::vector<double> sums = high_parts({totals[0], totals[0] + kOutcomeSums});
  if (data.has_frequencies) sums[kUsedRows] = real(count_repeated_rows(data, job));
  return sums;
}

OutcomeTotals totals_of(const std::vector<double>& sums, int weight_exponent) {
  if (sums.at(kFractions) > 0 && sums[kYAboveOne] == 0 && sums[kTrialsAboveOne] > 0)
    throw InputError(
        "with trials, y counts the successes, but it holds shares; multiply it by the trials");
  require_countable(sums[kUsedRows]);
  OutcomeTotals totals;
  totals.rows = static_cast<Index>(sums[kUsedRows]);
  totals.observations = times_two_to(sums[kObservations], weight_exponent);
  totals.weight_exponent = weight_exponent;
  totals.mean = sums[kSumOfY] / sums[kWeightOfTrials];
  totals.mean_offset = sums[kSumOfOffsets] / sums[kWeightOfTrials];
  return totals;
}

}  // namespace linregc
