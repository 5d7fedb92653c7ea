#include "moments/folds.hpp"

#include <numeric>

#include "data/checks.hpp"
#include "data/levels.hpp"
#include "moments/dealer.hpp"
#include "moments/fold_products.hpp"

namespace linregc {
namespace {

void require_weight_outside(Index rows_of_positive_weight) {
  if (rows_of_positive_weight == 0)
    throw InputError("sample_weight is positive in only one fold; cross-validation needs two");
}

RowList listed(const std::vector<Index>& rows) {
  return {length(rows), [&rows](Index i) { return rows[i]; }};
}

// 0 for each row, or kNoFold where its weight is 0. Empty if there is no such row.
std::vector<std::int32_t> mark_weightless_rows(const Dataset& data, Job& job) {
  std::vector<std::int32_t> marks;
  if (!data.weighted()) return marks;
  std::array<double, kernels::kBlockRows> weights{};
  RowParts(data.rows(), 1).for_each_block(0, job, [&](Index row, Index count) {
    data.read_weights(row, count, weights.data());
    for (Index i = 0; i < count; ++i) {
      if (weights[i] != 0) continue;
      marks.resize(data.rows());
      marks[row + i] = kNoFold;
    }
  });
  return marks;
}

Levels levels_of_labels(const Design& X, const Index* labels, Job& job) {
  const bool skips_rows = X.rows() > 0 && X.source_row(X.rows() - 1) != X.rows() - 1;
  std::vector<Index> source(skips_rows ? X.rows() : 0);
  for (Index row = 0; row < length(source); ++row) source[row] = X.source_row(row);
  return {labels, X.rows(), source, job};
}

Moments moments_in(Precision precision, const Dataset& data, Job& job) {
  if (data.rows() == 0) return {};
  return precision == Precision::float64 ? compute_moments(data, precision, job)
                                         : final_moments(data, job);
}

Moments moments_of_fold(const Dataset& data, const FoldRows& rows, Index fold, Precision precision,
                        Job& job) {
  job.checkpoint();
  const RowList list = rows.held_out(fold);
  if (rows.are_contiguous())
    return moments_in(precision, data.slice(list.row_at(0), list.count), job);
  if (!rows.are_partition()) return moments_of_rows(data, list, job);
  return moments_in(precision, ChosenRows(data, list).data, job);
}

// Whether the scaling of all the rows suited a fold's. A column whose sampled values were all zero
// has no scale, so its squares may have underflowed.
bool is_well_scaled(const CentredSums& sums, const Dataset& data, const FoldRows& rows, Index fold,
                    Job& job) {
  if (!sums.in_range || sums.cancellation > kMaxCancellation) return false;
  const Moments& m = sums.moments;
  std::vector<bool> silent(m.columns());
  for (Index j = 0; j < m.columns(); ++j)
    silent[j] = m.centred.diagonal(j).hi == 0 && m.scaling.shift[j] == 0;
  if (std::find(silent.begin(), silent.end(), true) == silent.end()) return true;
  return !has_nonzero(ChosenRows(data, rows.held_out(fold)).data, silent, job);
}

// From one pass in one scaling. A fold that the scaling does not suit is read again.
std::vector<Moments> moments_of_mixed_folds(const Dataset& data, const FoldRows& rows,
                                            Precision precision, Job& job) {
  const Index d = data.X.cols();
  const Scaling scaling = guess_scaling(data, precision, job);
  const std::vector<CrossProducts> products =
      fold_products(data, rows.of_row(), rows.count(), scaling, precision, job);
  std::vector<double> epsilon(d);
  for (Index j = 0; j < d; ++j) epsilon[j] = data.X.epsilon(j);
  if (precision == Precision::double_double) epsilon = column_rounding(data, job);
  std::vector<Moments> folds(rows.count());
  for (Index f = 0; f < rows.count(); ++f) {
    if (products[f].rows == 0) continue;
    CentredSums sums = centre_sums(products[f].sums, scaling, d, products[f].rows, precision, job);
    if (!is_well_scaled(sums, data, rows, f, job)) {
      folds[f] = moments_of_fold(data, rows, f, precision, job);
      continue;
    }
    Moments& m = folds[f] = std::move(sums.moments);
    m.log_weights = Moments::kUnknown;
    std::copy(epsilon.begin(), epsilon.end(), m.epsilon.begin());
    for (Index j = d; j < m.columns(); ++j)
      m.set_target_epsilon(j, std::max(kEpsilon, data.y.epsilon(j - d)), typical_exponent(data, j));
  }
  return folds;
}

void check_split(const TrainAndTest& split, Index row_count) {
  if (split.train.empty()) throw InputError("a fold has no rows to train on");
  for (const std::vector<Index>* rows : {&split.train, &split.test}) {
    for (const Index row : *rows)
      require_option(row >= 0 && row < row_count, "a fold's row", real(row), "one of X's");
  }
}

}  // namespace

FoldRows::FoldRows(const Dataset& data, const FoldOptions& folds, Job& job,
                   const std::vector<std::int32_t>& classes)
    : rows_(data.rows()), count_(folds.folds), splits_(folds.splits) {
  if (!splits_.empty()) {
    for (const TrainAndTest& split : splits_) check_split(split, rows_);
    count_ = length(splits_);
    return;
  }
  const bool has_labels = folds.fold_labels != nullptr;
  if (has_labels) {
    Levels levels = levels_of_labels(data.X, folds.fold_labels, job);
    count_ = levels.count();
    of_row_ = std::move(levels.of_row);
  }
  require_option(count_ >= 2 && count_ <= rows_, has_labels ? "the number of folds" : "folds",
                 real(count_), "from 2 to the number of rows");
  if (!has_labels && (!folds.shuffle || count_ == rows_)) return;
  require_option(count_ <= std::numeric_limits<std::int32_t>::max(), "folds", real(count_),
                 "below 2**31");
  require_memory(3 * real(rows_) * sizeof(std::int32_t), "the folds of the rows");
  const std::vector<std::int32_t> marks =
      classes.empty() ? mark_weightless_rows(data, job) : classes;
  if (has_labels) {
    for (Index row = 0; row < length(marks); ++row) {
      if (marks[row] == kNoFold) of_row_[row] = kNoFold;
    }
  } else {
    of_row_ = marks.empty() ? deal_folds(rows_, count_, folds.seed)
                            : deal_folds_by_class(marks, count_, folds.seed);
  }
}

void FoldRows::list_rows() const {
  lists_.assign(count_, {});
  for (std::vector<Index>& list : lists_) list.reserve(divide_up(rows_, count_));
  for (Index row = 0; row < rows_; ++row) {
    if (of_row_[row] != kNoFold) lists_[of_row_[row]].push_back(row);
  }
}

RowList FoldRows::held_out(Index fold) const {
  if (!splits_.empty()) return listed(splits_[fold].test);
  if (!of_row_.empty()) {
    std::call_once(are_listed_, [this] { list_rows(); });
    return listed(lists_[fold]);
  }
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

FoldMoments::FoldMoments(const Dataset& data, const FoldRows& rows, Precision precision,
                         double spare_bytes, Job& job) {
  const Index count = rows.count();
  const double levels = real(data.levels.count);
  const double others = real(data.X.cols()) - levels;
  const double of_levels =
      std::min(levels * (others + real(data.y.cols())), data.X.entries() + levels) + (4 * levels);
  const double numbers =
      ((others + real(data.y.cols() + 4)) * (others + 4)) + (levels > 0 ? of_levels : 0);
  require_memory((2 * real(count + 1) * numbers * sizeof(DD)) + spare_bytes,
                 "the moments of the folds");
  const bool is_one_pass = !rows.of_row().empty() && suits_fold_products(data, count);
  training.resize(count);
  try {
    if (is_one_pass) held_out = moments_of_mixed_folds(data, rows, precision, job);
    for (Index f = length(held_out); f < count; ++f) {
      held_out.push_back(moments_of_fold(data, rows, f, precision, job));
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
    all = moments_in(precision, data, job);
  }
  if (is_one_pass) all.log_weights = sum_log_weights(data, job);
  require_some_weight(all.rows);
  for (const Moments& rest : training) require_weight_outside(rest.rows);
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
  // An intercept makes the mean residual of the training rows 0. That is used in its place, since
  // its rounding can be far larger than the residuals.
  const Moments& trained = training[fold];
  const bool has_intercept = model.intercept[which] != 0;
  DD mean{};
  const auto add = [&](Index j, double coef) {
    if (coef == 0) return;
    if (has_intercept && trained.mean(j).hi != 0)
      mean -= trained.mean(j) * DD{times_two_to(coef, trained.scaling.exponent[j] - units)};
    if (m.uncentred_norm(j) == 0) return;  // a column of zeros has no scale of its own
    const DD entry{times_two_to(coef, m.scaling.exponent[j] - units)};
    residual[std::min(j, d)] = entry;
    mean += entry * m.mean(j);
  };
  add(d + target, 1);
  for (Index j = 0; j < d; ++j) add(j, -model.coef[(which * d) + j]);
  DD squares = m.weight * mean * mean;
  if (m.has_levels()) squares += dot(residual, m.times(residual, true, d + target));
  // Each entry below the diagonal counts twice.
  for (Index j = 0; j <= d && !m.has_levels(); ++j) {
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
