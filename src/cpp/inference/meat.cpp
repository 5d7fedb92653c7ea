#include "inference/meat.hpp"

#include "moments/cross_products.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// The work is split into parts, whose number must not depend on the threads.
constexpr Index kMinParts = 2;
constexpr Index kMaxParts = 32;
// Each part has all the clusters' sums to clear and to add, which must cost less than its rows do.
constexpr Index kMinRowsForEachSum = 8;
// A chunk reads `lags` rows again, so it must be several times longer than that.
constexpr Index kMinChunkInLags = 8;
constexpr Index kScoresInCache = 40'000;         // numbers
constexpr Index kMaxEntriesInParts = 1'000'000;  // of all the parts' matrices together

void add(SymmetricMatrix& sum, double multiplier, const SymmetricMatrix& more) {
  if (sum.rows() == 0) sum = SymmetricMatrix(more.rows());
  for (Index i = 0; i < more.rows(); ++i) add_multiple(DD{multiplier}, more[i], i + 1, sum[i]);
}

SymmetricMatrix products_of(const double* values, Index rows, Index size, Job& job) {
  return column_products(MatrixView(values, rows, size), Precision::float64, job);
}

}  // namespace

Meat clustered_meat(const Scores& scores, const Grouping& grouping, double correction, Job& job) {
  const Index size = scores.size;
  std::vector<Index> first{0};  // of each column's clusters, among the sums
  for (const Levels& levels : grouping.clusters) first.push_back(first.back() + levels.count());
  const Index affordable_parts = scores.rows / (kMinRowsForEachSum * first.back());
  const RowParts parts(scores.rows, std::clamp(affordable_parts, kMinParts, kMaxParts));
  require_memory(real(parts.count()) * real(first.back()) * real(size) * sizeof(double),
                 "the sums of the clusters");
  std::vector<Matrix<double>> sums(parts.count());
  job.expect_rows(scores.rows);
  job.parallel_for(parts.count(), scores.cycles, [&](Index part) {
    sums[part] = Matrix<double>(first.back(), size);
    const Scores::Read read = scores.make_reader();
    Matrix<double> block(kBlockRows, size);
    parts.for_each_block(part, job, [&](Index row, Index count) {
      read(row, count, block[0]);
      for (Index way = 0; way < length(grouping.clusters); ++way) {
        const std::int32_t* cluster = &grouping.clusters[way].of_row[row];
        for (Index i = 0; i < count; ++i) {
          double* sum = sums[part][first[way] + cluster[i]];
          const double* score = block[i];
          for (Index k = 0; k < size; ++k) sum[k] += score[k];
        }
      }
    });
  });
  for (Index part = 1; part < parts.count(); ++part)
    add_multiple(1.0, sums[part][0], first.back() * size, sums[0][0]);
  Meat meat;
  for (Index way = 0; way < length(grouping.clusters); ++way) {
    const double count = real(grouping.cluster_counts[way]);
    // Two-way clusters count the rows that share both twice, so the third term subtracts them.
    add(way < 2 ? meat.plus : meat.minus, correction * count / (count - 1),
        products_of(sums[0][first[way]], first[way + 1] - first[way], size, job));
  }
  return meat;
}

// Two scores j rows apart meet in lags + 1 - j of the windows of lags + 1 rows, which is Bartlett's
// weight. So the answer is the products of the windows' sums, and cannot be negative.
Meat newey_west_meat(const Scores& scores, Index lags, double correction, Job& job) {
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
      for (Index i = 0; i < count; ++i) {
        double* oldest = held[i];
        const double* newest = held[i + lags];
        for (Index k = 0; k < size; ++k) {
          const double sum = window[k] + newest[k];
          window[k] = sum - oldest[k];
          oldest[k] = sum;
        }
      }
      add(sums[part], 1, products_of(held[0], count, size, job));
    }
  });
  Meat meat;
  for (const SymmetricMatrix& sum : sums) add(meat.plus, correction / real(lags + 1), sum);
  return meat;
}

}  // namespace linregc
