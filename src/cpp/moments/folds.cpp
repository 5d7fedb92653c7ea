#include "moments/folds.hpp"

#include <numeric>

#include "data/checks.hpp"

namespace linregc {
namespace {

void require_weight_outside(Index rows_of_positive_weight) {
  if (rows_of_positive_weight == 0)
    throw InputError("sample_weight is positive in only one fold; cross-validation needs two");
}

RowList listed(const std::vector<Index>& rows) {
  return {length(rows), [&rows](Index i) { return rows[i]; }};
}

}  // namespace

FoldRows::FoldRows(const Design& X, const FoldOptions& folds, const RunOptions& options)
    : rows_(X.rows()), count_(folds.folds), splits_(folds.splits) {
  for (const TrainAndTest& split : splits_) {
    if (split.train.empty()) throw InputError("a fold has no rows to train on");
    for (const std::vector<Index>* rows : {&split.train, &split.test}) {
      for (const Index row : *rows)
        require_option(row >= 0 && row < rows_, "a fold's row", real(row), "one of X's");
    }
    count_ = length(splits_);
  }
  if (!splits_.empty()) return;
  if (folds.fold_labels != nullptr) {
    std::vector<Index> of_rows(rows_);
    for (Index row = 0; row < rows_; ++row) of_rows[row] = folds.fold_labels[X.source_row(row)];
    count_ = groups_.emplace(of_rows.data(), rows_, options).count();
  }
  require_option(count_ >= 2 && count_ <= rows_, groups_ ? "the number of folds" : "folds",
                 real(count_), "from 2 to the number of rows");
}

RowList FoldRows::held_out(Index fold) const {
  if (!splits_.empty()) return listed(splits_[fold].test);
  if (groups_)
    return {groups_->size(fold),
            [&groups = *groups_, fold](Index i) { return groups.row(fold, i); }};
  const auto start = [&](Index f) { return (f * (rows_ / count_)) + std::min(f, rows_ % count_); };
  return {start(fold + 1) - start(fold), [first = start(fold)](Index i) { return first + i; }};
}

std::vector<Index> FoldRows::training(Index fold) const {
  std::vector<Index> rows;
  if (!splits_.empty()) {
    rows = splits_[fold].train;
    std::sort(rows.begin(), rows.end());
    return rows;
  }
  const RowList left_out = held_out(fold);
  for (Index row = 0, passed = 0; row < rows_; ++row) {
    if (passed < left_out.count && left_out.row_at(passed) == row) {
      ++passed;
    } else {
      rows.push_back(row);
    }
  }
  return rows;
}

double FoldWeights::total() const {
  const double sum = std::accumulate(of_fold.begin(), of_fold.end(), 0.0);
  if (sum == 0) throw InputError("the folds hold out no row of positive weight");
  return sum;
}

FoldMoments::FoldMoments(const Dataset& data, const FoldRows& rows, Precision precision,
                         double spare_bytes, Job& job) {
  const Index count = rows.count();
  require_memory(
      (2 * real(count + 1) * real(data.columns() + 4) * real(data.X.cols() + 4) * sizeof(DD)) +
          spare_bytes,
      "the moments of the folds");
  const auto moments_of = [&](const Dataset& part) {
    return precision == Precision::float64 ? compute_moments(part, precision, job)
                                           : final_moments(part, job);
  };
  training.resize(count);
  try {
    for (Index f = 0; f < count; ++f) {
      job.checkpoint();
      const RowList list = rows.held_out(f);
      held_out.push_back(rows.are_contiguous() ? moments_of(data.slice(list.row_at(0), list.count))
                                               : moments_of_rows(data, list, job));
      if (!rows.are_partition()) training[f] = moments_of_rows(data, listed(rows.training(f)), job);
    }
  } catch (const InputError&) {
    require_usable_values(data, job);  // names the row by its place in X, not in its fold
    throw;
  }
  if (rows.are_partition()) {
    // Each fold trains on the folds before it, and then on those after it.
    for (Index f = 1; f < count; ++f) {
      job.checkpoint();
      training[f] = merge(training[f - 1], held_out[f - 1]);
    }
    for (Index f = count - 1; f >= 0; --f) {
      job.checkpoint();
      training[f] = merge(training[f], all);
      all = merge(all, held_out[f]);
    }
  } else {
    all = moments_of(data);
  }
  require_some_weight(all.rows);
  for (const Moments& others : training) require_weight_outside(others.rows);
  weights.exponent =
      *std::max_element(all.scaling.exponent.begin() + all.features, all.scaling.exponent.end());
  for (const Moments& fold : held_out)
    weights.of_fold.push_back(
        times_two_to(fold.weight.hi, fold.scaling.weight_exponent - all.scaling.weight_exponent));
}

double FoldMoments::held_out_squares(Index fold, const LinearModel& model, Index which,
                                     Index target) const {
  const Moments& m = held_out[fold];
  if (m.rows == 0) return 0;
  const Index d = m.features;
  const int units = all.scaling.exponent[d + target];
  std::vector<DD> residual(d + 1);  // as a combination of the columns
  DD mean{times_two_to(-model.intercept[which], -units)};
  const auto add = [&](Index j, double coef) {
    if (coef == 0 || m.uncentred_norm(j) == 0) return;  // a column of zeros has no scale of its own
    const DD entry{times_two_to(coef, m.scaling.exponent[j] - units)};
    residual[std::min(j, d)] = entry;
    mean += entry * m.mean(j);
  };
  add(d + target, 1);
  for (Index j = 0; j < d; ++j) add(j, -model.coef[(which * d) + j]);
  // Each entry below the diagonal counts twice.
  DD squares = m.weight * mean * mean;
  for (Index j = 0; j <= d; ++j) {
    const Index row = j < d ? j : d + target;
    if (residual[j].hi == 0) continue;
    squares += residual[j] * (scaled(dot(m.centred[row], residual.data(), j), 2.0) +
                              (m.centred.diagonal(row) * residual[j]));
  }
  if (!std::isfinite(squares.hi)) return kInfinity;
  return times_two_to(
      std::max(squares.hi, 0.0),
      m.scaling.weight_exponent - all.scaling.weight_exponent + (2 * (units - weights.exponent)));
}

FoldData::FoldData(const Dataset& data, const FoldRows& rows, Job& job) : data_(data), rows_(rows) {
  require_usable_values(data, job);
  const Summary targets = summarise({data.y, data.y, data.weights}, job);
  require_some_weight(targets.rows);
  weights.exponent =
      *std::max_element(targets.scaling.exponent.begin(), targets.scaling.exponent.end());
  weight_exponent_ = targets.scaling.weight_exponent;
  Ticker tick(job);
  for (Index f = 0; f < rows.count(); ++f) {
    tick();
    const std::vector<Index> own = held_out(f);
    require_weight_outside(rows.are_partition() ? targets.rows - length(own) : length(training(f)));
    weights.of_fold.push_back(std::accumulate(
        own.begin(), own.end(), 0.0, [&](double sum, Index row) { return sum + weight_of(row); }));
  }
}

std::vector<Index> FoldData::held_out(Index fold) const {
  const RowList list = rows_.held_out(fold);
  std::vector<Index> rows;
  for (Index i = 0; i < list.count; ++i) {
    if (data_.weight(list.row_at(i)) > 0) rows.push_back(list.row_at(i));
  }
  return rows;
}

std::vector<Index> FoldData::training(Index fold) const {
  std::vector<Index> rows = rows_.training(fold);
  rows.erase(
      std::remove_if(rows.begin(), rows.end(), [&](Index row) { return data_.weight(row) == 0; }),
      rows.end());
  return rows;
}

ChosenRows FoldData::training_rows(Index fold) const { return {data_, listed(training(fold))}; }

double FoldData::held_out_squares(Index fold, const LinearModel& model, Index which,
                                  Index target) const {
  const std::vector<Index> rows = held_out(fold);
  if (rows.empty()) return 0;
  const ChosenRows chosen(data_, listed(rows));
  const Design X = rows_.are_contiguous() && length(rows) == rows.back() - rows[0] + 1
                       ? data_.X.row_range(rows[0], length(rows))
                       : chosen.data.X;
  std::vector<double> predictions(rows.size());
  X.multiply(0, length(rows), &model.coef[which * model.features()], model.intercept[which],
             predictions.data());
  double sum = 0;
  for (Index i = 0; i < length(rows); ++i)
    sum += weight_of(rows[i]) *
           square(times_two_to(predictions[i] - data_.y(rows[i], target), -weights.exponent));
  return sum;
}

}  // namespace linregc
