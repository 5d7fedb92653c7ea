#include "models/iv/second_stage.hpp"

#include <numeric>

#include "data/joined_columns.hpp"
#include "data/levels.hpp"
#include "inference/error_options.hpp"
#include "models/common/predict.hpp"
#include "models/iv/combined_rows.hpp"
#include "models/iv/jackknife.hpp"
#include "models/least_squares/describe.hpp"

namespace linregc {
namespace {

// The columns of the second stage that are not among the data's. Each is one of those, `original`,
// less a combination that has the mean 0 if there is an intercept.
struct NewColumn {
  Index original;
  Combination less;
};

std::vector<NewColumn> new_columns(const TwoStages& stages) {
  std::vector<NewColumn> found;
  NewColumn target{stages.moments.features, Combination(stages.moments.columns())};
  for (Index j = 0; j < stages.columns.endogenous; ++j) {
    const Index col = stages.columns.exogenous + j;
    const Combination& first_residual = stages.first_residuals[j];
    found.push_back({col, first_residual});
    add_multiple(-stages.residual[col], first_residual.data(), length(target.less),
                 target.less.data());
  }
  found.push_back(std::move(target));
  return found;
}

Moments moments_of_second_stage(const TwoStages& stages, const std::vector<NewColumn>& added) {
  const Moments& all = stages.moments;
  const Index d = stages.columns.exogenous;
  std::vector<Index> originals(d);
  std::iota(originals.begin(), originals.end(), 0);
  for (const NewColumn& column : added) originals.push_back(column.original);
  Moments second = rearranged(all, stages.columns.features(), originals);
  second.absorbed = all.absorbed;
  second.log_weights = Moments::kUnknown;

  std::vector<Combination> whole;
  for (const auto& [original, less] : added) {
    const Index col = d + length(whole);
    Combination& own = whole.emplace_back(all.columns());
    own[original] = {1};
    add_multiple(DD{-1}, less.data(), length(less), own.data());
    const std::vector<DD> image = all.times(own, true, all.features);
    std::copy_n(image.begin(), d, second.centred[col]);
    for (Index j = d; j <= col; ++j) second.centred[col][j] = dot(whole[j - d], image);
    for (Index j = 0; j < all.columns() && !stages.fit_intercept; ++j)
      second.offset[col] -= less[j] * all.mean(j);
  }
  return second;
}

// Whether float64 holds the new columns well enough for the 8 digits of the standard errors.
bool can_round_new_columns(const NormalEquations& second, const ColumnFit& regression,
                           Index first) {
  constexpr double kAllowedError = kMaxFactorError / 1000;
  const Moments& moments = second.moments;
  for (Index col = first; col < moments.features; ++col) {
    const double own_part = std::sqrt(second.sum_of_squares(col)) * second.spectrum.smallest;
    if (kEpsilon * moments.uncentred_norm(col) > kAllowedError * own_part) return false;
  }
  const double target = moments.uncentred_norm(moments.features) + second.size_of(regression);
  return kEpsilon * target <= kAllowedError * std::sqrt(regression.rss);
}

// The rows of the second stage, in the caller's units.
class SecondStageRows {
 public:
  SecondStageRows(const TwoStages& stages, const std::vector<NewColumn>& added, const IvRows& rows,
                  bool is_rounded, Job& job)
      : height_(rows.exogenous.rows),
        count_(length(added)),
        is_rounded_(is_rounded),
        values_(real(height_ * count_) * real(is_rounded ? sizeof(double) : sizeof(DD)),
                "the first stage's fitted values"),
        features_(rows.exogenous),
        target_(rows.exogenous) {
    write_values(stages, added, rows.data, job);
    features_.add(rows.exogenous, "");
    for (Index j = 0; j < count_; ++j) (j + 1 < count_ ? features_ : target_).add(high(j), low(j));
  }

  // With the weights and the grouping of `like`.
  Dataset data(Dataset like) {
    like.X = features_.view();
    like.y = target_.view();
    return like;
  }

 private:
  [[nodiscard]] double* high(Index j) const {
    return static_cast<double*>(values_.data()) + (j * height_);
  }
  [[nodiscard]] double* low(Index j) const { return is_rounded_ ? nullptr : high(count_ + j); }

  void write_values(const TwoStages& stages, const std::vector<NewColumn>& added,
                    const Dataset& data, Job& job) const {
    Scaling scaling = exact_scaling(stages.moments);
    scaling.weight_exponent = 0;
    std::vector<std::vector<DD>> coef;
    for (const auto& [original, less] : added) {
      std::vector<DD>& own = coef.emplace_back(stages.for_rows(less));
      for (DD& each : own) each = -each;
      own[0] += DD{scaling.shift[original]};
      own[1 + original] += DD{1};
    }
    const CombinedRows combined({data.X, data.y, {}}, scaling, std::move(coef),
                                is_rounded_ ? stages.moments.precision : Precision::double_double);
    const bool skips_rows = data.rows() < height_;
    const auto write = [&](const double* values, Index row, Index count, double unit, double* out) {
      for (Index i = 0; i < count && skips_rows; ++i)
        out[data.X.source_row(row + i)] = values[i] * unit;
      for (Index i = 0; i < count && !skips_rows; ++i) out[row + i] = values[i] * unit;
    };
    const RowParts parts(data.rows(), 128);
    job.parallel_for(parts.count(), combined.cycles(), [&](Index part) {
      CombinedRows::Reader reader(combined);
      parts.for_each_block(part, job, [&](Index row, Index count) {
        reader.read(row, count);
        for (Index j = 0; j < count_; ++j) {
          const double unit = scaling.to_caller(1, added[j].original);
          write(reader.high(j), row, count, unit, high(j));
          if (!is_rounded_) write(reader.low(j), row, count, unit, low(j));
        }
      });
    });
  }

  Index height_;
  Index count_;
  bool is_rounded_;
  LargeBuffer values_;
  JoinedColumns features_;
  JoinedColumns target_;
};

}  // namespace

LeastSquaresFit fit_second_stage(const TwoStages& stages, const IvRows& rows,
                                 const IvOptions& options, Job& job) {
  const std::vector<NewColumn> added = new_columns(stages);
  const Moments moments = moments_of_second_stage(stages, added);
  const NormalEquations equations(moments, stages.fit_intercept, 0, Precision::double_double, job);
  std::vector<ColumnFit> solutions = equations.solve(job);
  const double rss = solutions[0].rss;

  LeastSquaresOptions of_errors;
  static_cast<ErrorOptions&>(of_errors) = options;
  of_errors.fit_intercept = stages.fit_intercept;
  LeastSquaresFit fit;
  if (is_robust(options)) {
    const bool is_rounded =
        can_round_new_columns(equations, solutions[0], stages.columns.exogenous);
    SecondStageRows second(stages, added, rows, is_rounded, job);
    const Dataset data = second.data(rows.data);
    if (is_jackknife(options))
      rows.grouping.jackknife_moves = moves_without_clusters(stages, equations, rows, job);
    fit = describe_fit(equations, solutions, &data, of_errors, job).value();
  } else {
    fit = describe_fit(equations, solutions, nullptr, of_errors, job).value();
  }
  const Index y = stages.moments.features;
  fit.r2 = {r_squared(rss, stages.moments.product(y, y, fit.has_constant).hi)};
  return fit;
}

}  // namespace linregc
