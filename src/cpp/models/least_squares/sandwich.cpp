#include "models/least_squares/sandwich.hpp"

#include <mutex>
#include <set>

#include "data/numbers.hpp"
#include "inference/left_out_clusters.hpp"
#include "models/least_squares/robust_f.hpp"
#include "moments/cross_products.hpp"

namespace linregc {
namespace {

// What a residual is multiplied by, since a row pulls the fit towards itself.
double inflation(Covariance covariance, double one_less_leverage) {
  if (covariance == Covariance::hc2) return 1 / std::sqrt(one_less_leverage);
  if (covariance == Covariance::hc3) return 1 / one_less_leverage;
  return 1;
}

struct Leverages {
  double largest = 0;
  std::set<Index> high;  // rows
  std::mutex mutex;
};

// Gives each row its term's weight in the meat, and leaves out those of high leverage. A row that
// has a level to itself says nothing of its own noise, and takes the fit's variance.
WeightHook weigh_by_residuals(const RowCoordinates& rows, Covariance covariance, double correction,
                              double variance, Leverages& leverages) {
  const auto reader = std::make_shared<RowCoordinates::Reader>(rows);
  return [=, &leverages, &data = rows.data](Index row, Index count, double* weights) {
    reader->read(row, count);
    const double* of_all_repeats = reader->leverages(count);
    const double* residual = reader->residuals();
    const std::scoped_lock lock(leverages.mutex);
    for (Index i = 0; i < count; ++i) {
      const double repeats = data.repeats(row + i);
      const double leverage = of_all_repeats[i] / repeats;
      if (repeats == 1 && reader->has_level_to_itself(i)) {
        weights[i] *= variance;
        continue;
      }
      leverages.largest = std::max(leverages.largest, leverage);
      if (leverage > kHighLeverage) {
        leverages.high.insert(row + i);
        weights[i] = 0;
      } else {
        const double inflated = residual[i] * inflation(covariance, 1 - leverage);
        weights[i] *= correction * reader->remaining_weight(i) * square(inflated) / repeats;
      }
    }
  };
}

Meat meat_of_low_rows(const RowCoordinates& rows, Covariance covariance, double correction,
                      double variance, Leverages& leverages, Job& job) {
  const auto make_hook = [&] {
    return weigh_by_residuals(rows, covariance, correction, variance, leverages);
  };
  Meat meat;
  meat.plus = rows.transformed(
      cross_products(rows.data, rows.scaling, Precision::double_double, job, make_hook), meat.own,
      job);
  return meat;
}

// For a row whose leverage is 1 once that of the absorbed effects is counted.
void add_classical_term(const RowCoordinates& rows, Index row, double variance,
                        SymmetricMatrix& meat) {
  RowCoordinates::Reader reader(rows);
  reader.read(row, 1);
  std::vector<DD> q(rows.size());
  for (Index k = 0; k < rows.size(); ++k) q[k] = {*reader.coordinate(k)};
  const DD multiplier{variance * reader.remaining_weight(0)};
  for (Index k = 0; k < rows.size(); ++k) meat.add_to_row(k, multiplier * q[k], q.data());
}

std::vector<OwnValue> own_scores(const RowCoordinates& rows, Job& job) {
  std::vector<OwnValue> scores(rows.data.rows());
  const RowParts parts(rows.data.rows(), 64);
  job.parallel_for(parts.count(), 10 * rows.data.X.entries(), [&](Index part) {
    RowCoordinates::Reader reader(rows);
    parts.for_each_block(part, job, [&](Index row, Index count) {
      reader.read(row, count);
      const double* residual = reader.residuals();
      for (Index i = 0; i < count; ++i) {
        scores[row + i] = reader.own(i);
        scores[row + i].value *= residual[i] * reader.remaining_weight(i);
      }
    });
  });
  return scores;
}

Scores scores_of(const RowCoordinates& rows, Job& job) {
  const auto make_reader = [&rows]() -> Scores::Read {
    const auto reader = std::make_shared<RowCoordinates::Reader>(rows);
    return [reader, size = rows.size()](Index row, Index count, double* out) {
      reader->read(row, count);
      std::array<double, kernels::kBlockRows> weighted_residual;
      const double* residual = reader->residuals();
      for (Index i = 0; i < count; ++i)
        weighted_residual[i] = residual[i] * reader->remaining_weight(i);
      for (Index k = 0; k < size; ++k) {
        const double* q = reader->coordinate(k);
        for (Index i = 0; i < count; ++i) out[(i * size) + k] = weighted_residual[i] * q[i];
      }
    };
  };
  Scores scores{rows.data.rows(), rows.size(), rows.cycles(), make_reader};
  scores.levels = rows.data.levels.count;
  if (scores.levels > 0) scores.own = own_scores(rows, job);
  return scores;
}

BreadShape shape_of(const NormalEquations& equations) {
  BreadShape shape;
  shape.rows = equations.factor.dense.rank() + 1;
  shape.features = equations.moments.features;
  shape.scaling = &equations.moments.scaling;
  return shape;
}

}  // namespace

LeastSquaresSandwich::LeastSquaresSandwich(const NormalEquations& solved,
                                           const std::vector<ColumnFit>& regressions,
                                           const Dataset* rows, Covariance covariance, Job& job)
    : Sandwich(shape_of(solved), solved, rows),
      regressions_(regressions),
      covariance_(covariance),
      at_centre_(coordinates_at_centre(solved)),
      at_origin_(coordinates_at_origin(solved)),
      bread_(solved, job) {}

void LeastSquaresSandwich::write_bread_row(Index k, double* out) const {
  out[0] = at_centre_[k].hi;
  bread_.write_row(k, out + 1);
  out[shape.cols() - 1] = at_origin_[k].hi;
}

const RowCoordinates& LeastSquaresSandwich::rows_of(Index target) {
  raw_.reset();
  rows_.reset();  // so that two are never held at once
  rows_ = std::make_unique<RowCoordinates>(equations, regressions_[target], *data);
  return *rows_;
}

Scores LeastSquaresSandwich::scores(Index target, Job& job) {
  return scores_of(rows_of(target), job);
}

double LeastSquaresSandwich::variance(Index target) const {
  const Scaling& scaling = *shape.scaling;
  if (data != nullptr && data->grouping != nullptr && data->grouping->has_unit_noise)
    return times_two_to(1.0,
                        -scaling.weight_exponent - (2 * scaling.exponent[shape.features + target]));
  return regressions_[target].rss / real(equations.degrees_of_freedom());
}

Noise LeastSquaresSandwich::noise(Index target) const {
  return {std::sqrt(variance(target)), shape.scaling->exponent[shape.features + target]};
}

std::optional<Meat> LeastSquaresSandwich::quick_meat(Index target, double correction, Job& job) {
  const bool needs_each_row = covariance_ == Covariance::hc2 || covariance_ == Covariance::hc3 ||
                              covariance_ == Covariance::hac;
  if (data == nullptr || needs_each_row) return {};
  rows_.reset();
  raw_.emplace(equations, regressions_[target], *data, bread_, at_centre_, variance(target));
  const bool is_clustered = data->grouping != nullptr && !data->grouping->clusters.empty();
  return is_clustered ? raw_->clustered_meat(correction, job)
                      : raw_->independent_meat(correction, job);
}

std::optional<Meat> LeastSquaresSandwich::meat_of_rows(Index target, double correction, Job& job) {
  if (data == nullptr) return meat_of_rows_elsewhere(target, correction);
  const RowCoordinates& rows = rows_of(target);
  Leverages leverages;
  Meat meat = meat_of_low_rows(rows, covariance_, correction, variance(target), leverages, job);
  if (equations.precision == Precision::float64) {
    // An error in the factor is one in the leverages too, and 1 - h must keep 8 digits.
    const double allowed_error = 2 * kMaxFactorError * (1 - leverages.largest);
    if (!leverages.high.empty() || equations.error > allowed_error) return {};
  }

  const bool absorbs = data->grouping != nullptr && data->grouping->absorbed > 0;
  if (absorbs && leverages.largest >= kSuspiciousLeverage) {
    const LostDirections lost = find_lost_directions(equations, &regressions_[target], *data, job);
    if (!lost.is_accurate(equations)) return {};
    for (const Index row : lost.clusters) {
      if (leverages.high.count(row) == 0 && data->repeats(row) == 1)
        add_classical_term(rows, row, variance(target), meat.plus);
    }
  }

  add_high_rows(rows.high_rows({leverages.high.begin(), leverages.high.end()}, job), target,
                correction, meat);
  return meat;
}

Meat LeastSquaresSandwich::meat_of_rows_elsewhere(Index target, double correction) {
  const Answer answer =
      elsewhere->answer({Topic::least_squares_meat,
                         RowCoordinates::Recipe(equations, regressions_[target]).serialised(),
                         {real(static_cast<Index>(covariance_)), correction, variance(target)}});
  Meat meat;
  meat.plus = from_triangle(answer.sums.data(), shape.rows);
  std::vector<RowCoordinates::HighRow> high;
  NumberReader reader(answer.apart, "an answer is not one that a part gave");
  while (!reader.is_at_end()) {
    RowCoordinates::HighRow& row = high.emplace_back();
    row.weight = reader.next();
    row.weighted_residual = reader.next();
    row.one_less_leverage = reader.next();
    if (row.one_less_leverage <= kErrorsInLeverageOne * equations.error) row.one_less_leverage = 0;
    for (Index k = 0; k < shape.rows; ++k) row.q.push_back({reader.next(), reader.next()});
    row.influence.assign(row.q.begin() + 1, row.q.end());
    equations.factor.backward(row.influence.data());
  }
  add_high_rows(high, target, correction, meat);
  return meat;
}

std::optional<Question> LeastSquaresSandwich::question_for_scores(Index target) const {
  return Question{Topic::least_squares_scores,
                  RowCoordinates::Recipe(equations, regressions_[target]).serialised()};
}

// Each gets a row of the root to itself.
void LeastSquaresSandwich::add_high_rows(const std::vector<RowCoordinates::HighRow>& high,
                                         Index target, double correction, Meat& meat) {
  meat.extra_root = Matrix<double>(length(high), shape.cols());
  for (Index i = 0; i < length(high); ++i) {
    const RowCoordinates::HighRow& row = high[i];
    double multiplier = 0;
    if (row.one_less_leverage == 0) {
      // A row of leverage 1 says nothing of its own noise, and takes the fit's.
      multiplier = std::sqrt(row.weight * variance(target));
    } else {
      multiplier = std::sqrt(correction) * row.weighted_residual *
                   inflation(covariance_, row.one_less_leverage);
    }
    double* out = meat.extra_root[i];
    out[0] = multiplier * dot(at_centre_, row.q).hi;
    for (Index k = 0; k < equations.factor.rank(); ++k)
      out[1 + equations.factor.basis[k]] = multiplier * row.influence[k].hi;
    out[shape.cols() - 1] = multiplier * dot(at_origin_, row.q).hi;
    separate_scores_.push_back({multiplier, row.q, row.own});
  }
}

void LeastSquaresSandwich::take_meat(Index target, Meat& meat, Job& job) {
  SymmetricMatrix& total = meat.plus;
  for (Index k = 0; k < meat.minus.rows(); ++k)
    add_multiple(DD{-1}, meat.minus[k], k + 1, total[k]);
  for (const SeparateScore& score : separate_scores_) {
    for (Index k = 0; k < shape.rows; ++k)
      total.add_to_row(k, DD{square(score.multiplier)} * score.q[k], score.q.data());
    meat.own.add(square(score.multiplier), score.own, high_parts(score.q).data());
  }
  separate_scores_.clear();
  const Index column = shape.features + target;
  double statistic = kNaN;
  if (meat.own.is_empty()) {
    statistic = robust_chi_squared(equations, column, total, job);
  } else if (!meat.lacks_own_pairs) {
    const auto coordinates_of = [&](const std::vector<DD>& products) {
      return raw_ ? raw_->coordinates_of(products) : rows_->coordinates_of(products);
    };
    statistic = robust_chi_squared(equations, column, raw_ ? raw_->scaling() : rows_->scaling,
                                   coordinates_of, std::move(total), meat.own, job);
  }
  robust_chi_squared_.push_back(statistic);
}

double LeastSquaresSandwich::chi_squared(Index target, bool has_constant) const {
  if (!robust_chi_squared_.empty()) return robust_chi_squared_[target];
  const Index column = shape.features + target;
  const double total_squares = equations.moments.product(column, column, has_constant).hi;
  return std::max(0.0, total_squares - regressions_[target].rss) / variance(target);
}

// The details are the covariance, the correction and the variance.
Answer answer_least_squares_meat(const RowsOfPart& part, const Question& question, Job& job) {
  const RowCoordinates rows(RowCoordinates::Recipe(question.model), part.data);
  const auto covariance = static_cast<Covariance>(static_cast<Index>(question.details.at(0)));
  Leverages leverages;
  const Meat meat = meat_of_low_rows(rows, covariance, question.details.at(1),
                                     question.details.at(2), leverages, job);
  Answer answer{triangle_of(meat.plus)};
  std::vector<double>& out = answer.apart;
  for (const Index row : leverages.high) {
    const RowCoordinates::HighRow high = rows.high_row_alone(row);
    out.insert(out.end(), {high.weight, high.weighted_residual, high.one_less_leverage});
    for (const DD& entry : high.q) out.insert(out.end(), {entry.hi, entry.lo});
  }
  return answer;
}

Answer answer_least_squares_scores(const RowsOfPart& part, const Question& question, Job& job) {
  const RowCoordinates rows(RowCoordinates::Recipe(question.model), part.data);
  return {{}, {}, part.sums_by_cluster(scores_of(rows, job), job)};
}

}  // namespace linregc
