#include "models/many_fits/fit_batch.hpp"

namespace linregc {
namespace {

// With a record of more sums than this, adding rows is slow enough to need checkpoints.
constexpr Index kLargeRecord = 1000;
// About a millisecond of work.
constexpr Index kSumsBetweenChecks = 1 << 20;

}  // namespace

FitBatch::FitBatch(FitTable& table, Index max_rows, Index records)
    : table_(table),
      problem_(table.problem),
      lanes_(table.kernels.lanes),
      rows_between_checks_(divide_up(kSumsBetweenChecks, problem_.record_size)) {
  const Index p = problem_.columns;
  const Index targets = p - problem_.features;
  const Index shift_size = p * lanes_;
  const Index rows_size = max_rows * row_size() * lanes_;
  const Index work_size = 2 * problem_.record_size * lanes_;
  const Index results_size = targets * ((2 * problem_.features) + 4) * lanes_;
  const Index records_size = records * problem_.record_size * lanes_;
  const Index total = shift_size + rows_size + work_size + results_size + records_size;
  storage_ = LargeBuffer(real(total) * sizeof(double), "the sums of the fits");
  shift_ = static_cast<double*>(storage_.data());
  rows_ = shift_ + shift_size;
  work_ = rows_ + rows_size;
  results_ = work_ + work_size;
  records_ = results_ + results_size;
  std::fill(shift_, work_, 0.0);
}

void FitBatch::set_origin(Index lane, Index row) {
  for (Index j = 0; j < problem_.columns; ++j) {
    shift_[(j * lanes_) + lane] =
        problem_.fit_intercept && row >= 0 ? table_.data(row, j) * problem_.scale[j] : 0;
  }
}

bool FitBatch::find_origin(Index lane, Index rows) {
  for (Index i = 0; i < rows; ++i) {
    const double* values = row(i) + lane;
    bool usable = values[0] > 0;
    for (Index j = 0; j <= problem_.columns; ++j) usable &= std::isfinite(values[j * lanes_]);
    if (!usable) continue;
    if (!problem_.fit_intercept) return true;
    for (Index j = 0; j < problem_.columns; ++j)
      shift_[(j * lanes_) + lane] = values[(j + 1) * lanes_] * problem_.scale[j];
    return true;
  }
  return false;
}

// A row that is listed as -1 gets a weight of 0, so its values do not matter.
void FitBatch::load_listed(Index* listed, Index rows, double* to) {
  const Dataset& data = table_.data;
  const Index row_step = row_size() * lanes_;
  // Such rows at either end are not read at all. Those between read their neighbour again.
  while (rows > 0 && listed[rows - 1] < 0) {
    --rows;
    to[rows * row_step] = 0;
  }
  while (rows > 0 && *listed < 0) {
    *to = 0;
    --rows;
    ++listed;
    to += row_step;
  }
  if (rows == 0) return;
  std::array<Index, kernels::kBlockRows> gaps;
  Index gap_count = 0;
  for (Index i = 1; i < rows; ++i) {
    if (listed[i] >= 0) continue;
    listed[i] = listed[i - 1];
    gaps[gap_count++] = i;
  }
  if (data.weighted()) {
    data.weights.gather(listed, rows, to, row_step, lanes_);
  } else {
    for (Index i = 0; i < rows; ++i) to[i * row_step] = 1;
  }
  for (Index gap = 0; gap < gap_count; ++gap) to[gaps[gap] * row_step] = 0;
  to += lanes_;
  for (Index part = 0; part < (problem_.has_low_parts ? 2 : 1); ++part) {
    for (const Design* view : {&data.X, &data.y}) {
      view->gather(listed, rows, to, row_step, lanes_, part == 1);
      to += view->cols() * lanes_;
    }
  }
}

void FitBatch::add_rows(Index first, Index rows, const double* start, double* out, bool keep_each) {
  const Index step = keep_each ? problem_.record_size : 0;
  for (Index done = 0; done < rows; done += rows_between_checks_) {
    const Index count = std::min(rows_between_checks_, rows - done);
    if (table_.kernels.add_rows(problem_, shift_, row(first + done), count, start, out, step,
                                work_))
      table_.skipped_a_row = true;
    start = out + ((count - 1) * step * lanes_);
    out += count * step * lanes_;
    if (problem_.record_size > kLargeRecord) table_.job.checkpoint();
  }
}

void FitBatch::solve(const double* a, const double* b) {
  first_sums_ = a;
  second_sums_ = b;
  solved_.reset();
}

bool FitBatch::write(Index lane, Index fit) {
  const auto rows = static_cast<Index>(total(lane, problem_.row_count_at));
  if (table_.is_too_short(fit, rows)) {
    table_.write_too_short(fit, rows);
    return true;
  }
  if (!solved_) {
    solved_ = 0;
    if (table_.can_batch)
      solved_ = table_.kernels.solve(problem_, shift_, first_sums_, second_sums_, results_, work_);
  }
  const bool is_solved = ((*solved_ >> lane) & 1) != 0;
  if (is_solved) return table_.write_batched(fit, rows, results_ + lane);
  const std::optional<Moments> sums = moments(lane);
  return sums && table_.write_moments(fit, *sums);
}

void FitBatch::solve_decayed(const double* sums, double* scratch) {
  solve(sums, nullptr);
  solved_ = table_.kernels.solve_decayed(problem_, shift_, sums, results_, freedom_.data(), work_,
                                         scratch);
}

bool FitBatch::write_decayed(Index lane, Index fit) {
  const auto rows = static_cast<Index>(total(lane, problem_.row_count_at));
  if (table_.is_too_short(fit, rows)) {
    table_.write_too_short(fit, rows);
    return true;
  }
  const bool is_solved = ((solved_.value_or(0) >> lane) & 1) != 0;
  return is_solved && table_.write_batched(fit, rows, results_ + lane, freedom_[lane]);
}

std::optional<Moments> FitBatch::moments(Index lane) const {
  const Index p = problem_.columns;
  SymmetricMatrix sums(p + 1, problem_.features + 1);
  Scaling scaling = table_.scaling;
  for (Index i = 0, at = lane; i <= p; ++i) {
    for (Index j = 0; j <= sums.width(i); ++j, at += 2 * lanes_) {
      sums[i][j] =
          exact_sum(first_sums_[at], first_sums_[at + lanes_]) +
          (second_sums_ == nullptr ? DD{} : exact_sum(second_sums_[at], second_sums_[at + lanes_]));
    }
    if (i == p) break;
    scaling.shift.push_back(shift_[(i * lanes_) + lane]);
  }
  CentredSums centred = centre_sums(sums, std::move(scaling), problem_.features,
                                    static_cast<Index>(total(lane, problem_.row_count_at)),
                                    Precision::double_double, table_.job);
  // Without an intercept the products about zero are what counts, and those were summed directly.
  if (!centred.in_range ||
      (problem_.fit_intercept && centred.cancellation > kMaxSmallFitCancellation))
    return {};
  Moments& result = centred.moments;
  if (!problem_.fit_intercept) result.error = kDoubleDoubleError;
  for (Index j = 0; j < p; ++j) {
    if (sums.diagonal(j + 1).hi == 0 && total(lane, problem_.magnitudes_at + j) != 0) return {};
    if (j >= problem_.features) {
      result.set_target_epsilon(j, problem_.epsilon[j], result.scaling.exponent[j]);
    } else if (total(lane, problem_.rounded_at + j) > 0) {
      result.epsilon[j] = problem_.epsilon[j];
    }
  }
  return std::move(result);
}

}  // namespace linregc
