#include "inference/cluster_rows.hpp"

#include "moments/cross_products.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// Enough to repay a call for their products. The odd cache line spreads columns over the cache.
constexpr Index kRowsInStretch = (8 * kBlockRows) + 8;

// Writes [q, residual] for a block of rows, each times the root of its weight, as out[k][at + i].
void write_block(RowCoordinates::Reader& reader, Index row, Index count, Matrix<double>& out,
                 Index at) {
  reader.read(row, count);
  std::array<double, kBlockRows> root;
  for (Index i = 0; i < count; ++i) root[i] = std::sqrt(reader.remaining_weight(i));
  const Index size = out.rows() - 1;
  for (Index k = 0; k <= size; ++k) {
    const double* values = k < size ? reader.coordinate(k) : reader.residuals();
    double* to = out[k] + at;
    for (Index i = 0; i < count; ++i) to[i] = root[i] * values[i];
  }
}

}  // namespace

Scores row_measures(const RowCoordinates& rows) {
  const auto make_reader = [&rows]() -> Scores::Read {
    const auto reader = std::make_shared<RowCoordinates::Reader>(rows);
    return [reader, &rows](Index row, Index count, double* out) {
      reader->read(row, count);
      const double* leverage = reader->leverages(count);
      const double* residual = reader->residuals();
      std::array<double, kBlockRows> weights;
      rows.data.read_weights(row, count, weights.data());
      const double unit = times_two_to(1.0, -rows.scaling.weight_exponent);
      for (Index i = 0; i < count; ++i) {
        out[3 * i] = leverage[i];
        out[(3 * i) + 1] = weights[i] * unit;
        out[(3 * i) + 2] = square(residual[i]) * reader->remaining_weight(i);
      }
    };
  };
  return {rows.data.rows(), 3, rows.cycles(), make_reader};
}

SymmetricMatrix products_of_rows(const RowCoordinates& rows, Job& job) {
  RowCoordinates::Reader reader(rows);
  Matrix<double> block(rows.size() + 1, kBlockRows);
  SymmetricMatrix products;
  for (Index row = 0; row < rows.data.rows(); row += kBlockRows) {
    job.checkpoint();
    const Index count = std::min(kBlockRows, rows.data.rows() - row);
    write_block(reader, row, count, block, 0);
    const MatrixView view(block[0], count, block.rows(), 1, kBlockRows);
    add_multiple(1, column_products(view, Precision::float64, job), products);
  }
  return products;
}

RowsByCluster::RowsByCluster(const Dataset& all, const Levels& clusters,
                             const std::vector<Index>& chosen, Job& job) {
  std::vector<Index> next(clusters.count(), -1);  // the place of each chosen cluster's next row
  for (const Index cluster : chosen) {
    next[cluster] = first.back();
    first.push_back(first.back() + clusters.size[cluster]);
  }
  numbers.resize(first.back());
  Ticker tick(job);
  for (Index row = 0; row < all.rows(); ++row) {
    tick();
    Index& place = next[clusters.of_row[row]];
    if (place >= 0) numbers[place++] = row;
  }
  rows_ = std::make_unique<ChosenRows>(
      all, RowList{length(numbers), [&](Index i) { return numbers[i]; }});
}

ClusterRows::ClusterRows(const RowCoordinates& coordinates, const RowsByCluster& sorted)
    : sorted_(sorted),
      reader_(coordinates),
      values_(coordinates.size() + 1,
              std::min(sorted.first.back(), std::max(kRowsInStretch, coordinates.size()))),
      own_(coordinates.data.levels.is_empty() ? 0 : values_.cols()) {}

void ClusterRows::start(Index place) {
  end_ = sorted_.first[place + 1];
  first_ = sorted_.first[place];
  hold(first_);
}

bool ClusterRows::read_more() {
  if (row_ + count_ == end_) return false;
  hold(row_ + count_);
  return true;
}

void ClusterRows::hold(Index row) {
  row_ = row;
  count_ = std::min(values_.cols(), end_ - row);
  if (row >= first_read_ && row + count_ <= end_read_) return;
  first_read_ = row;
  const Index wanted = std::min(values_.cols(), std::max(count_, kBlockRows));
  end_read_ = std::min(sorted_.first.back(), row + wanted);
  for (Index at = row; at < end_read_; at += kBlockRows) {
    const Index count = std::min(kBlockRows, end_read_ - at);
    write_block(reader_, at, count, values_, at - row);
    for (Index i = 0; i < count && !own_.empty(); ++i) {
      own_[at - row + i] = reader_.own(i);
      own_[at - row + i].value *= std::sqrt(reader_.remaining_weight(i));
    }
  }
}

double ClusterRows::leverage() const {
  double sum = 0;
  for (Index k = 0; k < size(); ++k) sum += dot(column(k), column(k), count_);
  return sum;
}

std::vector<double> ClusterRows::times(const std::vector<double>& v) const {
  std::vector<double> product(count_);
  for (Index k = 0; k < size(); ++k) add_multiple(v[k], column(k), count_, product.data());
  return product;
}

std::vector<double> ClusterRows::transposed_times(const double* u) const {
  std::vector<double> product(size());
  for (Index k = 0; k < size(); ++k) product[k] = dot(column(k), u, count_);
  return product;
}

}  // namespace linregc
