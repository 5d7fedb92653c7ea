#include "solvers/sandwich.hpp"

#include <mutex>
#include <set>

#include "linalg/cross_products.hpp"
#include "linalg/residuals.hpp"

namespace linregc {
namespace {

// Closer to 1, a leverage would cancel its digits in 1 - h, and its row would swamp those of M.
constexpr double kHighLeverage = 1 - 1e-4;

// q at the point whose features, less their centres, are from_centre(j).
template <class FromCentre>
std::vector<DD> coordinates(const NormalEquations& equations, const FromCentre& from_centre) {
  const Cholesky& factor = equations.factor;
  std::vector<DD> q(factor.rank() + 1);
  if (equations.fit_intercept) q[0] = DD{1} / square_root(equations.moments.weight);
  for (Index k = 0; k < factor.rank(); ++k) q[k + 1] = from_centre(factor.basis[k]);
  factor.forward(q.data() + 1);
  return q;
}

// q at the point whose features are value(j), in the units of the moments.
template <class Value>
std::vector<DD> coordinates_at(const NormalEquations& equations, const Value& value) {
  return coordinates(equations, [&](Index j) { return -equations.centre_from(value(j), j); });
}

std::vector<DD> at_centre(const NormalEquations& equations) {
  return coordinates_at(equations, [&](Index j) { return equations.centre(j).hi; });
}

std::vector<DD> at_origin(const NormalEquations& equations) {
  return coordinates(equations, [&](Index j) { return -equations.centre(j); });
}

double inflation(Covariance covariance, double one_less_leverage) {
  if (covariance < Covariance::hc2) return 1;
  return 1 / (covariance == Covariance::hc2 ? std::sqrt(one_less_leverage) : one_less_leverage);
}

struct Leverages {
  double largest = 0;
  std::set<Index> high;  // rows
};

// Turns blocks of rows into blocks of q, each row scaled so that the products are M. Rows of high
// leverage are left out.
class ScoreReader {
 public:
  ScoreReader(const Dataset& data, const Frame& frame, const Matrix<DD>& combinations,
              Covariance covariance)
      : reader_(data, frame, Precision::double_double, combinations.cols()),
        combinations_(combinations),
        covariance_(covariance),
        size_(combinations.rows() - 1),
        values_(size_ + 2, kernels::kBlockRows) {}

  const kernels::Block& read(Index row, Index count) {
    const kernels::Block& rows = reader_.read(row, count);
    double* residual = values_[size_];
    double* spare = values_[size_ + 1];
    for (Index k = 0; k <= size_; ++k) {
      kernels::active<kernels::PanelKernels>().combine_exactly(
          rows.right, rows.count, combinations_.cols(), rows.norms, combinations_[k],
          {values_[k], spare});
    }
    std::fill_n(spare, count, 0.0);
    for (Index k = 0; k < size_; ++k) {
      for (Index i = 0; i < count; ++i) spare[i] += square(values_[k][i]);
    }
    for (Index i = 0; i < count; ++i) {
      const double weight = reader_.weight_rest() == nullptr ? 1 : reader_.weight_rest()[i];
      const double leverage = weight * spare[i];
      leverages.largest = std::max(leverages.largest, leverage);
      if (leverage > kHighLeverage) leverages.high.insert(row + i);
      residual[i] *= leverage > kHighLeverage ? 0 : weight * inflation(covariance_, 1 - leverage);
    }
    for (Index k = 0; k < size_; ++k) {
      for (Index i = 0; i < count; ++i) values_[k][i] *= residual[i];
    }
    block_ = {rows.count, {values_[0]}, {values_[0]}, nullptr, 1, rows.next};
    return block_;
  }

  Leverages leverages;

 private:
  BlockReader reader_;
  const Matrix<DD>& combinations_;  // one for each coordinate, then the residual
  Covariance covariance_;
  Index size_;
  Panel values_;
  kernels::Block block_{};
};

// The factor of M, over the rows whose leverage is not high.
Cholesky robust_factor(const NormalEquations& equations, const Regression& regression,
                       const Dataset& data, Covariance covariance, Leverages& leverages, Job& job) {
  const Cholesky& factor = equations.factor;
  const Index size = factor.rank() + 1;
  const Frame frame = exact_frame(equations.moments);
  Matrix<DD> combinations(size + 1, 1 + data.columns());
  const std::vector<DD> at_shift =
      coordinates_at(equations, [&](Index j) { return frame.shift[j]; });
  for (Index k = 0; k < size; ++k) {
    combinations[k][0] = at_shift[k];
    for (Index i = 0; i < k; ++i) combinations[k][1 + factor.basis[i]] = factor.inverse[i][k - 1];
  }
  equations.write_residual(regression, frame, combinations[size]);

  std::mutex mutex;
  const Matrix<DD> sums = cross_products(
      data.rows(), size, Precision::float64, job, [&](Index /*cols*/, const auto& use) {
        ScoreReader reader(data, frame, combinations, covariance);
        use([&](Index row, Index count) -> const kernels::Block& {
          return reader.read(row, count);
        });
        const std::scoped_lock lock(mutex);
        leverages.largest = std::max(leverages.largest, reader.leverages.largest);
        leverages.high.merge(reader.leverages.high);
      });
  RankTest test{1e-8, std::vector<double>(size), std::vector<double>(size)};
  for (Index k = 0; k < size; ++k) test.norm[k] = std::sqrt(sums[k][k].hi);
  return {sums, test, Precision::float64, job};
}

// A row i of high leverage. With p[j] = q(x[i]) . q(x[j]), the hat matrix is a projection and the
// residuals are orthogonal to it. So sums over the other rows, in which nothing cancels, give
//   1 - h = sum of w p^2 / p[i],   and   w[i] r[i] = -(sum of w p r) / p[i].
struct HighRow {
  Index row;
  std::vector<DD> q;
  std::vector<DD> influence;  // on the coefficients of the basis
  double squares = 0;
  double with_residuals = 0;
};

void sum_other_rows(const NormalEquations& equations, const Regression& regression,
                    const Dataset& data, std::vector<HighRow>& high, Job& job) {
  const Frame frame = exact_frame(equations.moments);
  const Index count = length(high);
  const std::vector<DD> at_shift =
      coordinates_at(equations, [&](Index j) { return frame.shift[j]; });
  Matrix<DD> combinations(count + 1, 1 + data.columns());
  for (Index s = 0; s < count; ++s) {
    combinations[s][0] = dot(at_shift.data(), high[s].q.data(), length(at_shift));
    for (Index k = 0; k < equations.factor.rank(); ++k)
      combinations[s][1 + equations.factor.basis[k]] = high[s].influence[k];
  }
  equations.write_residual(regression, frame, combinations[count]);

  const RowParts parts(data.rows(), 128);
  Matrix<double> sums(parts.count(), 2 * count);
  job.parallel_for(
      parts.count(), real(data.rows()) * real(data.columns() * count), [&](Index part) {
        BlockReader reader(data, frame, Precision::double_double, combinations.cols());
        const Panel work(3, 0);
        parts.for_each_block(part, job, [&](Index row, Index rows) {
          const kernels::Block& block = reader.read(row, rows);
          const auto combine = [&](Index s, double* out) {
            kernels::active<kernels::PanelKernels>().combine_exactly(
                block.right, block.count, combinations.cols(), block.norms, combinations[s],
                {out, work[2]});
          };
          combine(count, work[0]);
          for (Index s = 0; s < count; ++s) {
            combine(s, work[1]);
            for (Index i = 0; i < rows; ++i) {
              if (row + i == high[s].row) continue;
              const double weighted = work[1][i] * (data.weighted() ? reader.weight_rest()[i] : 1);
              sums[part][2 * s] += weighted * work[1][i];
              sums[part][(2 * s) + 1] += weighted * work[0][i];
            }
          }
        });
      });
  for (Index part = 0; part < parts.count(); ++part) {
    for (Index s = 0; s < count; ++s) {
      high[s].squares += sums[part][2 * s];
      high[s].with_residuals += sums[part][(2 * s) + 1];
    }
  }
}

// Gives each row of high leverage a column of the root, from column `first` on.
void add_high_rows(const NormalEquations& equations, const Regression& regression,
                   const Dataset& data, Covariance covariance, const std::set<Index>& rows,
                   Matrix<double>& root, Index first, Job& job) {
  const Frame& frame = equations.moments.frame;
  std::vector<HighRow> high;
  for (const Index row : rows) {
    job.checkpoint();
    const std::vector<DD> q = coordinates_at(
        equations, [&](Index j) { return times_two_to(data(row, j), -frame.exponent[j]); });
    high.push_back({row, q, {q.begin() + 1, q.end()}});
    equations.factor.backward(high.back().influence.data());
  }
  sum_other_rows(equations, regression, data, high, job);

  const double freedom = real(equations.degrees_of_freedom());
  // HC1's factor is for residuals, and sigma^2 has had it already.
  const double variance =
      regression.rss / (covariance == Covariance::hc1 ? real(equations.moments.rows) : freedom);
  const std::vector<DD> centre = at_centre(equations);
  const std::vector<DD> origin = at_origin(equations);
  for (const HighRow& row : high) {
    const auto with = [&](const std::vector<DD>& q) {
      return dot(q.data(), row.q.data(), length(q)).hi;
    };
    const double rest = row.squares / with(row.q);
    const bool is_one = std::sqrt(rest) <= 100 * equations.error;
    const double score =
        is_one ? std::sqrt(variance * times_two_to(data.weight(row.row), -frame.weight_exponent))
               : row.with_residuals / with(row.q) * inflation(covariance, rest);
    root[0][first] = score * with(centre);
    for (Index k = 0; k < equations.factor.rank(); ++k)
      root[1 + equations.factor.basis[k]][first] = score * row.influence[k].hi;
    root[root.rows() - 1][first++] = score * with(origin);
  }
}

}  // namespace

Matrix<double> classical_root(const NormalEquations& equations) {
  const Cholesky& factor = equations.factor;
  const Index d = equations.moments.features;
  Matrix<double> root(d + 2, factor.rank() + 1);
  const std::vector<DD> centre = at_centre(equations);
  const std::vector<DD> origin = at_origin(equations);
  for (Index k = 0; k < root.cols(); ++k) {
    root[0][k] = centre[k].hi;
    root[d + 1][k] = origin[k].hi;
  }
  for (Index i = 0; i < factor.rank(); ++i) {
    for (Index k = i; k < factor.rank(); ++k)
      root[1 + factor.basis[i]][k + 1] = factor.inverse[i][k].hi;
  }
  return root;
}

std::optional<Matrix<double>> robust_root(const NormalEquations& equations,
                                          const Matrix<double>& classical,
                                          const Regression& regression, const Dataset& data,
                                          Covariance covariance, Job& job) {
  Leverages leverages;
  const Cholesky factor = robust_factor(equations, regression, data, covariance, leverages, job);
  // An error in the factor is one in the leverages too, and 1 - h must keep 8 digits.
  if (equations.precision == Precision::float64 &&
      (!leverages.high.empty() || equations.error > 2e-8 * (1 - leverages.largest)))
    return {};

  const Index size = classical.cols();
  Matrix<double> root(classical.rows(), size + static_cast<Index>(leverages.high.size()));
  std::vector<double> column(size);
  for (Index k = 0; k < factor.rank(); ++k) {
    job.checkpoint();
    for (Index i = 0; i < size; ++i) column[i] = factor.lower[i][k].hi;
    for (Index j = 0; j < root.rows(); ++j) root[j][k] = dot(classical[j], column.data(), size);
  }
  if (!leverages.high.empty())
    add_high_rows(equations, regression, data, covariance, leverages.high, root, size, job);
  return root;
}

}  // namespace linregc
