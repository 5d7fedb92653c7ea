#include "models/perceptron/screen.hpp"

#include <array>
#include <cstring>
#include <numeric>

#include "data/checks.hpp"
#include "linalg/panel.hpp"
#include "runtime/switches.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;
using kernels::kScreenNorm;
using kernels::kTileRows;
using kernels::Pair;

// A sparse pass costs about as much for each number that it reads as the screen does for this many.
constexpr double kEntriesForOneRead = 16;
constexpr double kMaxEntriesFromSparse = 5e8;  // a gigabyte

// The rows that are sampled for the columns' typical sizes.
constexpr Index kSampleRows = 32;
// The error bound must fit 32 bits. No score is this large, so every row is then in doubt.
constexpr double kMaxErrorBound = 2e9;

// Powers of two that even out the columns, judged from a sample. Any would give the same verdicts.
std::vector<double> even_scales(const Design& X) {
  std::vector<double> scale(X.cols());
  SparseBuffer buffer;
  for (Index row = 0; row < X.rows(); row += divide_up(X.rows(), kSampleRows)) {
    X.for_each_entry(row, 1, buffer, [&](Index /*i*/, Index j, double x) {
      scale[j] += std::abs(x) / kSampleRows;
    });
  }
  for (double& size : scale) size = times_two_to(1.0, -safe_exponent(size));
  return scale;
}

}  // namespace

Screen::Screen(const Design& X, const std::vector<std::int8_t>& signs, const Standardiser& units,
               bool fit_intercept, bool scores_all, Job& job)
    : tile_count_(divide_up(X.rows(), kTileRows)),
      weight_scale_(round_up(X.cols() + 1, kernels::kRowGroup)) {
  const Index d = X.cols();
  const bool is_full_enough =
      scores_all &&
      real(X.rows()) * real(d) <= std::min(kMaxEntriesFromSparse, kEntriesForOneRead * X.entries());
  if (((X.is_sparse() || X.has_csr()) && !is_full_enough) ||
      switches::screened_columns.is_exceeded_by(d)) {
    // The screen is empty, and every score is zero.
    require_finite("X", X, job);
    return;
  }
  // The screen's column j is x * scale - shift, which is z times a number near 1.
  std::vector<double> scale = units.is_identity ? even_scales(X) : units.scale;
  std::vector<double> shift(d);
  double squared_offsets = 0;
  for (Index j = 0; j < d; ++j) {
    const double power_of_two = times_two_to(
        1.0,
        -std::max(safe_exponent(units.deviation[j]), safe_exponent(scale[j]) + kMinNormalExponent));
    weight_scale_[j] = units.is_identity ? 1 / scale[j] : 1 / (units.deviation[j] * power_of_two);
    scale[j] *= power_of_two;
    shift[j] = units.mean[j] * power_of_two;
    squared_offsets += square(shift[j]);
  }
  weight_scale_[d] = 1;

  // Each vector is off by at most 1/2 in each entry. A float64 score has its own error, which is
  // larger by the columns' offsets when it is taken on the raw row.
  const double entries = real(d + 1);
  const double float64_error =
      2 * kEpsilon * (entries + 4) * (1 + (2 * std::sqrt(squared_offsets)));
  const double error_bound =
      (kScreenNorm * std::sqrt(entries)) + entries + (float64_error * square(kScreenNorm));
  const Index pairs = divide_up(d + 1, 2);
  storage_ = LargeBuffer(real(tile_count_) * real(pairs * kTileRows) * sizeof(Pair),
                         "the classifier's copy of X");
  Pair* const data = static_cast<Pair*>(storage_.data());
  tiles_ = {data, pairs,
            static_cast<std::int32_t>(std::min(std::ceil(error_bound), kMaxErrorBound))};

  std::atomic<bool> finite{true};
  // Rows that lie one after another go a few at a time, and the next are fetched meanwhile.
  const Index height =
      X.is_row_major() ? std::min(kBlockRows, round_up(1 + (512 / d), kTileRows)) : kBlockRows;
  const RowParts parts(X.rows(), 32'768 / d);
  job.parallel_for(parts.count(), 2 * real(X.rows()) * real(d), [&](Index part) {
    const Panel panel(2 * pairs, height, true);
    std::fill_n(panel[d], height, fit_intercept ? 1.0 : 0.0);
    std::array<double, kBlockRows> labels{};
    parts.for_each_block(part, job, [&](Index first, Index rows) {
      for (Index row = first; row < first + rows; row += height) {
        const Index count = std::min(height, first + rows - row);
        X.pack(row, count, scale.data(), shift.data(), nullptr, panel[0]);
        std::fill_n(std::copy_n(&signs[row], count, labels.begin()), height - count, 0.0);
        if (!kernels_.make_tiles(panel[0], round_up(count, kTileRows), pairs, labels.data(),
                                 data + (row * pairs),
                                 X.memory_of_rows(row + count, X.is_row_major() ? count : 0)))
          finite = false;
      }
    });
  });
  if (!finite) require_finite("X", X, job);
}

void Screen::relabel(const std::vector<std::int8_t>& from, const std::vector<std::int8_t>& to,
                     Job& job) {
  if (is_empty()) return;
  job.for_each_row(tile_count_, real(length(to) * tiles_.pairs), [&](Index tile) {
    using Line = std::array<std::int16_t, 2 * kTileRows>;
    Line sign{};
    for (Index i = 0, row = tile * kTileRows; i < kTileRows && row < length(to); ++i, ++row)
      sign[2 * i] = sign[(2 * i) + 1] = static_cast<std::int16_t>(from[row] * to[row]);
    Pair* pairs = static_cast<Pair*>(storage_.data()) + (tile * tiles_.pairs * kTileRows);
    for (Index p = 0; p < tiles_.pairs; ++p, pairs += kTileRows) {
      Line line;
      std::memcpy(line.data(), pairs, sizeof line);
      for (Index k = 0; k < 2 * kTileRows; ++k)
        line[k] = static_cast<std::int16_t>(line[k] * sign[k]);
      std::memcpy(pairs, line.data(), sizeof line);
    }
  });
}

std::vector<Index> Screen::count_wrong(const Matrix<Pair>& copies, Index rows, Job& job,
                                       const std::function<bool(Index, Index)>& is_wrong) const {
  const Index count = copies.rows();
  std::vector<const Pair*> weights(count);
  for (Index c = 0; c < count; ++c) weights[c] = copies[c];
  std::vector<Index> wrong(count);
  std::vector<kernels::Doubts> doubts((count * chunk_tiles()) + 1);
  for (Index tile = 0; tile < tile_count_; tile += chunk_tiles()) {
    const kernels::Doubts* const end =
        kernels_.count_wrong(tiles_, tile, std::min(tile + chunk_tiles(), tile_count_),
                             weights.data(), count, wrong.data(), doubts.data());
    for (const kernels::Doubts* doubt = doubts.data(); doubt < end; ++doubt) {
      for (std::uint32_t bits = doubt->rows; bits != 0; bits &= bits - 1) {
        const Index row = ((tile + doubt->tile) * kTileRows) + lowest_bit(bits);
        if (row < rows && is_wrong(row, doubt->weights)) ++wrong[doubt->weights];
      }
    }
    job.checkpoint();
  }
  return wrong;
}

std::vector<Index> Screen::count_surely_wrong(
    const Matrix<Pair>& copies, Index count, Job& job,
    const std::function<Index(Index)>& error_limit) const {
  constexpr Index kTasks = 16;
  const Index chunk = chunk_tiles();
  // The rows are scored in rounds, after each of which the weights that have lost are dropped. A
  // round must be long enough to repay its threads.
  constexpr Index kMinWorkPerRound = 2'000'000;
  constexpr Index kMaxRounds = 16;
  const Index rounds =
      std::clamp<Index>(tile_count_ * tiles_.pairs * count / kMinWorkPerRound, 1, kMaxRounds);
  std::vector<Index> wrong(count);
  Index max_errors = std::numeric_limits<Index>::max();
  std::vector<Index> contenders(count);
  std::iota(contenders.begin(), contenders.end(), 0);
  if (is_empty()) return wrong;
  for (Index round = 0; round < rounds && !contenders.empty(); ++round) {
    std::vector<const Pair*> weights;
    weights.reserve(contenders.size());
    for (const Index c : contenders) weights.push_back(copies[c]);
    Matrix<Index> found(kTasks, length(contenders));
    const auto edge = [&](Index task) {
      return std::min(tile_count_,
                      round_up(tile_count_ * ((round * kTasks) + task) / (rounds * kTasks), 4));
    };
    job.parallel_for(
        kTasks, real((edge(kTasks) - edge(0)) * tiles_.pairs) * real(length(contenders)),
        [&](Index task) {
          for (Index tile = edge(task), end = edge(task + 1); tile < end; tile += chunk) {
            kernels_.count_wrong(tiles_, tile, std::min(tile + chunk, end), weights.data(),
                                 length(contenders), found[task], nullptr);
            job.checkpoint();
          }
        });
    for (Index task = 0; task < kTasks; ++task) {
      for (Index k = 0; k < length(contenders); ++k) wrong[contenders[k]] += found[task][k];
    }
    // After a fifth of the rows, the leader is likely to be close to the best.
    if (round == rounds / 5) {
      const Index leader = std::min_element(wrong.begin(), wrong.end()) - wrong.begin();
      max_errors = error_limit(leader);
    }
    contenders.erase(std::remove_if(contenders.begin(), contenders.end(),
                                    [&](Index c) { return wrong[c] > max_errors; }),
                     contenders.end());
  }
  return wrong;
}

}  // namespace linregc
