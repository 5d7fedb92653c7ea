#include "moments/folds.hpp"

#include "data/checks.hpp"
#include "runtime/machine.hpp"

namespace linregc {

FoldRows::FoldRows(const Design& X, Index count, const Index* labels, const RunOptions& options)
    : rows_(X.rows()), count_(count) {
  if (labels != nullptr) {
    std::vector<Index> of_rows(rows_);
    for (Index row = 0; row < rows_; ++row) of_rows[row] = labels[X.source_row(row)];
    count_ = groups_.emplace(of_rows.data(), rows_, options).count();
  }
  require_option(count_ >= 2 && count_ <= rows_, groups_ ? "the number of folds" : "folds",
                 real(count_), "from 2 to the number of rows");
}

RowList FoldRows::held_out(Index fold) const {
  if (groups_)
    return {groups_->size(fold),
            [&groups = *groups_, fold](Index i) { return groups.row(fold, i); }};
  const auto start = [&](Index f) { return (f * (rows_ / count_)) + std::min(f, rows_ % count_); };
  return {start(fold + 1) - start(fold), [first = start(fold)](Index i) { return first + i; }};
}

std::vector<Index> FoldRows::training(Index fold) const {
  const RowList left_out = held_out(fold);
  std::vector<Index> rows;
  for (Index row = 0, passed = 0; row < rows_; ++row) {
    if (passed < left_out.count && left_out.row_at(passed) == row) {
      ++passed;
    } else {
      rows.push_back(row);
    }
  }
  return rows;
}

void require_weight_outside(Index rows_of_positive_weight) {
  if (rows_of_positive_weight == 0)
    throw InputError("sample_weight is positive in only one fold; cross-validation needs two");
}

Folds::Folds(const Dataset& data, const FoldRows& rows, double spare_bytes, Job& job) {
  const Index count = rows.count();
  require_memory(
      (2 * real(count + 1) * real(data.columns() + 4) * real(data.X.cols() + 4) * sizeof(DD)) +
          spare_bytes,
      "the moments of the folds");
  try {
    for (Index f = 0; f < count; ++f) {
      job.checkpoint();
      const RowList list = rows.held_out(f);
      held_out.push_back(rows.are_contiguous()
                             ? final_moments(data.slice(list.row_at(0), list.count), job)
                             : moments_of_rows(data, list, job));
    }
  } catch (const InputError&) {
    require_usable_values(data, job);  // names the row by its place in X, not in its fold
    throw;
  }
  training.resize(count);
  for (Index f = 1; f < count; ++f) {
    job.checkpoint();
    training[f] = merge(training[f - 1], held_out[f - 1]);
  }
  for (Index f = count - 1; f >= 0; --f) {
    job.checkpoint();
    training[f] = merge(training[f], all);
    all = merge(all, held_out[f]);
  }
  require_some_weight(all.rows);
  for (const Moments& others : training) require_weight_outside(others.rows);
}

double Folds::held_out_squares(Index fold, const LinearModel& model, Index target) const {
  const Moments& m = held_out[fold];
  const Index d = m.features;
  const int units = all.scaling.exponent[d + target];
  std::vector<DD> residual(d + 1);  // as a combination of the columns
  DD mean{times_two_to(-model.intercept[target], -units)};
  const auto add = [&](Index j, double coef) {
    if (m.uncentred_norm(j) == 0) return;  // a column of zeros has no scale of its own
    DD& entry = residual[std::min(j, d)] = {times_two_to(coef, m.scaling.exponent[j] - units)};
    mean += entry * m.mean(j);
  };
  add(d + target, 1);
  for (Index j = 0; j < d; ++j) add(j, -model.coef[(target * d) + j]);
  const double squares =
      (dot(residual, m.times(residual, true, d + target)) + (m.weight * mean * mean)).hi;
  if (!std::isfinite(squares)) return kInfinity;
  return times_two_to(std::max(squares, 0.0),
                      m.scaling.weight_exponent - all.scaling.weight_exponent);
}

}  // namespace linregc
