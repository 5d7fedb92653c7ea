#include "inference/meat.hpp"

#include "data/level_sums.hpp"
#include "inference/own_meat.hpp"
#include "moments/cross_products.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// The work is split into parts, whose number must not depend on the threads.
constexpr Index kMinParts = 2;
constexpr Index kMaxParts = 32;
// A chunk reads `lags` rows again, so it must be several times longer than that.
constexpr Index kMinChunkInLags = 8;
constexpr Index kScoresInCache = 40'000;         // numbers
constexpr Index kMaxEntriesInParts = 1'000'000;  // of all the parts' matrices together
// Without times, a row's repeats follow each other, and each takes its turn. So many take a minute.
constexpr double kMaxRepeatsInOrder = 1e9;

SymmetricMatrix products_of(const double* values, Index rows, Index size, Job& job) {
  return column_products(MatrixView(values, rows, size), Precision::float64, job);
}

double factor_of_way(const Grouping& grouping, Index way) {
  const double count = real(grouping.cluster_counts[way]);
  return count / (count - 1);
}

// Two scores j rows apart meet in lags + 1 - j of the windows of lags + 1 rows, which is Bartlett's
// weight. So the answer is the products of the windows' sums, and cannot be negative.
Meat bartlett_meat(const Scores& scores, Index lags, double correction, Job& job) {
  const Index size = scores.size;
  const Index windows = scores.rows + lags;  // the last ones run off the end
  const Index chunk = std::max({kMinChunkInLags * lags, kBlockRows, kScoresInCache / size});
  const Index chunks = divide_up(windows, chunk);
  const Index parts =
      std::min(chunks, std::clamp(kMaxEntriesInParts / (size * size), kMinParts, kMaxParts));
  const Index height = std::min(chunk, windows) + lags;
  require_memory(real(job.threads_for(parts, scores.cycles)) * real(height * size) * sizeof(double),
                 "the scores of the lags");
  std::vector<SymmetricMatrix> sums(parts);
  job.parallel_for(parts, scores.cycles, [&](Index part) {
    const Scores::Read read = scores.make_reader();
    Matrix<double> held(height, size);
    std::vector<double> window(size);
    for (Index c = chunks * part / parts; c < chunks * (part + 1) / parts; ++c) {
      const Index count = std::min(chunk, windows - (c * chunk));
      const Index start = (c * chunk) - lags;  // the row of held[0]
      const Index end = std::min(scores.rows, start + lags + count);
      std::fill(held[0], held[std::max<Index>(0, -start)], 0.0);
      std::fill(held[end - start], held[lags + count], 0.0);
      for (Index row = std::max<Index>(0, start); row < end; row += kBlockRows) {
        job.checkpoint();
        read(row, std::min(kBlockRows, end - row), held[row - start]);
      }
      std::fill(window.begin(), window.end(), 0.0);
      for (Index i = 0; i < lags; ++i) add_multiple(1.0, held[i], size, window.data());
      for (Index i = 0; i < count && lags > 0; ++i) {
        double* oldest = held[i];
        const double* newest = held[i + lags];
        for (Index k = 0; k < size; ++k) {
          const double sum = window[k] + newest[k];
          window[k] = sum - oldest[k];
          oldest[k] = sum;
        }
      }
      add_multiple(1, products_of(held[0], count, size, job), sums[part]);
    }
  });
  Meat meat;
  for (const SymmetricMatrix& sum : sums) add_multiple(correction / real(lags + 1), sum, meat.plus);
  return meat;
}

// Cells' scores along a line of steps. Cell c fills those from first[c] up to end[c], and a step
// between two cells has no score.
struct TimeLine {
  Matrix<double> score;
  std::vector<Index> first;
  std::vector<Index> end;

  void write(Index step, Index count, double* out) const {
    const Index size = score.cols();
    std::fill_n(out, count * size, 0.0);
    Index cell = std::upper_bound(end.begin(), end.end(), step) - end.begin();
    for (Index i = 0; i < count; ++i) {
      if (step + i == end[cell]) ++cell;
      if (step + i >= first[cell]) std::copy_n(score[cell], size, out + (i * size));
    }
  }

  // The mean of Bartlett's weights between the steps of one cell and those of another.
  [[nodiscard]] double closeness(Index a, Index b, Index lags) const {
    double sum = 0;
    for (Index lag = std::max(-lags, first[b] - end[a] + 1);
         lag <= std::min(lags, end[b] - 1 - first[a]); ++lag) {
      const Index pairs = std::min(end[a] + lag, end[b]) - std::max(first[a] + lag, first[b]);
      sum += real(pairs) * real(lags + 1 - std::abs(lag));
    }
    return sum / (real(lags + 1) * steps(a) * steps(b));
  }
  [[nodiscard]] double steps(Index cell) const { return real(end[cell] - first[cell]); }

  [[nodiscard]] Scores scores() const {
    const auto make_reader = [this]() -> Scores::Read {
      return [this](Index step, Index count, double* out) { write(step, count, out); };
    };
    const Index size = score.cols();
    return {end.back(), size, real(end.back()) * real(size) * real(size + 8), make_reader};
  }
};

// One unit follows another. No gap need be longer than it takes to part two cells.
TimeLine line_of_cells(const Scores& scores, const Levels& cells, Index times, Index lags,
                       Job& job) {
  TimeLine line{sums_by_level(scores, {&cells}, job), {0}, {1}};
  for (Index cell = 1; cell < cells.count(); ++cell) {
    const Index key = cells.keys[cell];
    const Index before = cells.keys[cell - 1];
    const bool is_same_unit = key / times == before / times;
    const Index distance = is_same_unit ? std::min(key - before, lags + 1) : lags + 1;
    line.first.push_back(line.first.back() + distance);
    line.end.push_back(line.first.back() + 1);
  }
  return line;
}

TimeLine line_of_repeats(const Scores& scores, const Dataset& data, const Levels& rows, Job& job) {
  if (data.has_frequencies && real(count_repeated_rows(data, job)) > kMaxRepeatsInOrder)
    throw InputError("the frequencies add up to too many rows to take in order; pass time");
  TimeLine line{sums_by_level(scores, {&rows}, job)};
  for (Index row = 0; row < data.rows(); ++row) {
    const double repeats = data.repeats(row);
    for (Index k = 0; k < scores.size; ++k) line.score[row][k] /= repeats;
    line.first.push_back(row == 0 ? 0 : line.end.back());
    line.end.push_back(line.first.back() + static_cast<Index>(repeats));
  }
  return line;
}

OwnProducts own_meat_in_time(const Scores& scores, const Levels& cells, const TimeLine& line,
                             Index lags, double correction, Job& job) {
  const Closeness closeness = [&](Index a, Index b) { return line.closeness(a, b, lags); };
  Matrix<double> nearby(cells.count(), scores.size);
  job.for_each_row(
      cells.count(), real(cells.count()) * real(lags + 1) * real(scores.size + 20),
      [&](Index cell) {
        Index other = std::upper_bound(line.end.begin(), line.end.end(), line.first[cell] - lags) -
                      line.end.begin();
        for (; other < cells.count() && line.first[other] < line.end[cell] + lags; ++other)
          add_multiple(closeness(cell, other) * line.steps(other), line.score[other], scores.size,
                       nearby[cell]);
      });
  OwnProducts own(scores.levels, scores.size);
  add_own_meat(scores.own, cells, nearby[0], correction, own, job, closeness);
  return own;
}

}  // namespace

void add_multiple(double multiplier, const SymmetricMatrix& more, SymmetricMatrix& sum) {
  if (sum.rows() == 0) sum = SymmetricMatrix(more.rows());
  for (Index i = 0; i < more.rows(); ++i) add_multiple(DD{multiplier}, more[i], i + 1, sum[i]);
}

Matrix<double> sums_by_level(const Scores& scores, const std::vector<const Levels*>& columns,
                             Job& job) {
  const Index size = scores.size;
  return LevelSums(columns, size, job).add_up(scores.cycles, job, [&](PartOfSums& part) {
    const Scores::Read read = scores.make_reader();
    Matrix<double> block(std::min(kBlockRows, scores.rows), size);
    part.rows.for_each_block(kBlockRows, job, [&](Index row, Index count) {
      read(row, count, block[0]);
      for (Index way = 0; way < length(columns); ++way) {
        const kernels::LevelTable table = part.table(way, row);
        for (Index i = 0; i < count; ++i) {
          double* sum = row_in(table, i);
          const double* score = block[i];
          for (Index k = 0; k < size; ++k) sum[k] += score[k];
        }
      }
    });
  });
}

// A row's f repeats add f times the square of a score that is 1 / f of the row's.
OwnProducts independent_own_meat(const Scores& scores, const Dataset& data, double correction,
                                 Job& job) {
  OwnProducts own(scores.levels, scores.size);
  const Scores::Read read = scores.make_reader();
  Matrix<double> block(kBlockRows, scores.size);
  RowParts(scores.rows, 1).for_each_block(0, job, [&](Index row, Index count) {
    read(row, count, block[0]);
    for (Index i = 0; i < count; ++i)
      own.add(correction / data.repeats(row + i), scores.own[row + i], block[i]);
  });
  return own;
}

Meat independent_meat(const Scores& scores, const Dataset& data, double correction, Job& job) {
  if (!data.has_frequencies) return bartlett_meat(scores, 0, correction, job);
  Scores of_repeats = scores;
  of_repeats.make_reader = [&]() -> Scores::Read {
    return [&, read = scores.make_reader()](Index row, Index count, double* out) {
      read(row, count, out);
      for (Index i = 0; i < count; ++i) {
        const double multiplier = 1 / std::sqrt(data.repeats(row + i));
        for (Index k = 0; k < scores.size; ++k) out[(i * scores.size) + k] *= multiplier;
      }
    };
  };
  return bartlett_meat(of_repeats, 0, correction, job);
}

void add_way(const MatrixView& sums, Index way, Index ways, double multiplier, Meat& meat,
             Job& job) {
  SymmetricMatrix products = column_products(sums, Precision::float64, job);
  // Two-way clusters count the rows that share both twice, so the third term subtracts them.
  add_multiple(multiplier, products, way < 2 ? meat.plus : meat.minus);
  if (ways > 1 && way < 2) meat.ways.push_back(std::move(products));
}

std::vector<const Levels*> ways_of(const Grouping& grouping) {
  std::vector<const Levels*> ways;
  ways.reserve(grouping.clusters.size());
  for (const Levels& levels : grouping.clusters) ways.push_back(&levels);
  return ways;
}

Meat clustered_meat(const Matrix<double>& sums, const Grouping& grouping, double correction,
                    Job& job) {
  Meat meat;
  const Index ways = length(grouping.clusters);
  for (Index way = 0, first = 0; way < ways; first += grouping.clusters[way++].count()) {
    add_way(MatrixView(sums[first], grouping.clusters[way].count(), sums.cols()), way, ways,
            correction * factor_of_way(grouping, way), meat, job);
  }
  return meat;
}

Meat clustered_meat(const Scores& scores, const Grouping& grouping, double correction, Job& job) {
  const Matrix<double> sums = sums_by_level(scores, ways_of(grouping), job);
  Meat meat = clustered_meat(sums, grouping, correction, job);
  if (scores.levels == 0) return meat;
  meat.own = OwnProducts(scores.levels, scores.size);
  const Index ways = length(grouping.clusters);
  for (Index way = 0, first = 0; way < ways; first += grouping.clusters[way++].count()) {
    const double multiplier = correction * factor_of_way(grouping, way);
    add_own_meat(scores.own, grouping.clusters[way], sums[first],
                 way < 2 ? multiplier : -multiplier, meat.own, job);
  }
  return meat;
}

Meat newey_west_meat(const Scores& scores, const Dataset& data, Index lags, double correction,
                     Job& job) {
  const Grouping& grouping = *data.grouping;
  if (!grouping.cells && !data.has_frequencies && scores.levels == 0)
    return bartlett_meat(scores, lags, correction, job);
  std::optional<Levels> rows;
  const Levels& cells =
      grouping.cells ? *grouping.cells : rows.emplace(Levels::of_each_row(data.rows(), job));
  const TimeLine line = grouping.cells ? line_of_cells(scores, cells, grouping.times, lags, job)
                                       : line_of_repeats(scores, data, cells, job);
  Meat meat = bartlett_meat(line.scores(), lags, correction, job);
  if (scores.levels > 0) meat.own = own_meat_in_time(scores, cells, line, lags, correction, job);
  return meat;
}

}  // namespace linregc
