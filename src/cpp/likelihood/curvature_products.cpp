#include "likelihood/curvature_products.hpp"

#include "moments/cross_products.hpp"

namespace linregc {
namespace {

// The first rows of `from`, which also has y's.
void add_triangle(const SymmetricMatrix& from, SymmetricMatrix& to, Job& job) {
  job.for_each_row(to.rows(), 4 * square(real(to.rows())),
                   [&](Index i) { add_multiple(DD{1}, from[i], i + 1, to[i]); });
}

// Copies some columns of the listed rows, one row after another.
void copy_rows(const Design& X, const std::vector<Index>& place_of_column, const Index* rows,
               Index count, Matrix<double>& out, Job& job) {
  constexpr Index kRowsPerTask = 64;
  const double cycles = 3 * real(count) * X.entries() / real(X.rows());
  job.parallel_for(divide_up(count, kRowsPerTask), cycles, [&](Index task) {
    SparseBuffer buffer;
    for (Index i = task * kRowsPerTask; i < std::min(count, (task + 1) * kRowsPerTask); ++i) {
      double* row = out[i];
      if (X.is_sparse()) std::fill_n(row, out.cols(), 0.0);
      X.for_each_entry(rows[i], 1, buffer, [&](Index /*i*/, Index col, double value) {
        if (place_of_column[col] >= 0) row[place_of_column[col]] = value;
      });
    }
    job.checkpoint();
  });
}

}  // namespace

void add_hessian_products(const Dataset& data, const PassRequest& request,
                          const Matrix<double>& factors, PassSums& sums, Job& job) {
  // The factors hold the weights already.
  Dataset unweighted(data.X, data.y, {});
  unweighted.levels = data.levels;
  Scaling scaling = request.scaling;
  scaling.weight_exponent = 0;
  const Precision precision =
      request.wanted.curvature == Curvature::full ? Precision::float64 : Precision::double_double;
  // Either the pairs of classes share the threads, or else each pair's rows do.
  constexpr Index kMinSharedPairs = 6;
  const Index pairs = length(sums.products);
  const double cycles = real(pairs) * data.X.entries() * (1 + (real(request.width()) / 20));
  job.parallel_for(pairs, pairs < kMinSharedPairs ? 0 : cycles, [&](Index pair) {
    Index a = 1;
    while (pair_of(a + 1, 0) <= pair) ++a;
    const double* first = factors[pair - pair_of(a, 0)];
    const double* second = factors.rows() == 1 ? nullptr : factors[a];
    const auto make_hook = [&]() -> WeightHook {
      return [first, second](Index row, Index count, double* weights) {
        std::copy_n(first + row, count, weights);
        if (second == nullptr) return;
        for (Index i = 0; i < count; ++i) weights[i] *= second[row + i];
      };
    };
    CrossProducts products = cross_products(unweighted, scaling, precision, job, make_hook);
    add_triangle(products.sums, sums.products[pair], job);
    if (!data.levels.is_empty()) sums.levels = std::move(products.levels);
    job.checkpoint();
  });
}

void add_sampled_products(const Dataset& data, const PassRequest& request, const RowSample& sample,
                          SymmetricMatrix& products, Job& job) {
  const std::vector<Index>& leading = request.wanted.leading;
  std::vector<Index> place_of_column(data.X.cols(), -1);
  Scaling scaling;
  for (Index k = 0; k < length(leading); ++k) {
    place_of_column[leading[k]] = k;
    scaling.exponent.push_back(request.scaling.exponent[leading[k]]);
    scaling.shift.push_back(request.scaling.shift[leading[k]]);
  }
  scaling.exponent.push_back(0);  // for a y of zeros
  scaling.shift.push_back(0);

  // So many rows repay adding their products to the others'.
  constexpr Index kRowsAtOnce = 2048;
  const Index total = length(sample.rows);
  Matrix<double> copied(std::min(kRowsAtOnce, total), length(leading));
  const double zero = 0;
  for (Index first = 0; first < total; first += kRowsAtOnce) {
    const Index count = std::min(kRowsAtOnce, total - first);
    copy_rows(data.X, place_of_column, &sample.rows[first], count, copied, job);
    const Dataset rows(MatrixView(copied[0], count, copied.cols()), Design::constant(&zero, count),
                       MatrixView(&sample.weights[first], count));
    add_triangle(cross_products(rows, scaling, Precision::float64, job).sums, products, job);
  }
}

}  // namespace linregc
