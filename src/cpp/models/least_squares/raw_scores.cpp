#include "models/least_squares/raw_scores.hpp"

#include "data/level_sums.hpp"
#include "inference/left_out_clusters.hpp"
#include "inference/matrix_product.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

// A pass is made only if its rounding would allow a standard error this share of the classical one.
constexpr double kExpectedDeviation = 0.1;
// A coefficient takes on its column's scale, which must leave it in range.
constexpr int kMaxExponentInCoef = 500;

Scaling scaling_of_raw_rows(const NormalEquations& equations, const Design& X, Index target) {
  const Moments& moments = equations.moments;
  Scaling scaling = moments.scaling.with_targets(moments.features, target, 1);
  const bool is_sparse = X.is_sparse();
  for (Index j = 0; j < moments.features; ++j) {
    const bool stays = !equations.fit_intercept || (is_sparse && X.is_stored_sparse(j));
    scaling.shift[j] =
        stays ? 0 : choose_shift(moments.mean(j).hi, moments.deviation(j), Precision::float64);
  }
  return scaling;
}

}  // namespace

// What the rows with no residual have shown. Only those can have a leverage of 1.
struct RawScores::RowsWithoutResiduals {
  std::atomic<bool> has_high_leverage{false};
  std::vector<std::atomic<bool>> has_one_row;  // for each level of a large factor
};

// Gives each row its term's weight in the meat.
class RawScores::Weigher {
 public:
  Weigher(const RawScores& scores, double correction, RowsWithoutResiduals& found)
      : scores_(scores), correction_(correction), found_(found) {}

  void operator()(Index row, Index count, double* weights) {
    const Dataset& data = scores_.data_;
    const double unit = times_two_to(1.0, -scores_.scaling_.weight_exponent);
    const double no_residual = kSuspiciousResidual * scores_.variance_;
    std::array<double, kBlockRows> squares;
    scores_.write_residuals(row, count, squares.data());
    for (Index i = 0; i < count; ++i) squares[i] = weights[i] * unit * square(squares[i]);
    for (Index i = 0; i < count; ++i) {
      if (squares[i] > no_residual) continue;
      if (weights[i] > 0) examine(row + i, weights[i] * unit);
      if (weights[i] == 0) squares[i] = 0;  // such a row may hold a NaN
    }
    for (Index i = 0; i < count; ++i) weights[i] *= correction_ * squares[i];
    for (Index i = 0; i < count && data.has_frequencies; ++i) weights[i] /= data.repeats(row + i);
  }

 private:
  void examine(Index row, double weight) {
    const Dataset& data = scores_.data_;
    const Scaling& scaling = scores_.scaling_;
    const Matrix<double>& map = scores_.map_;
    OwnValue own;
    q_.assign(map[0], map[1]);
    data.X.for_each_entry(row, 1, buffer_, [&](Index /*i*/, Index col, double stored) {
      const double value = scaling.from_caller(stored, col) - scaling.shift[col];
      const Index at = scores_.row_in_map_[1 + col];
      if (value == 0 || at < 0) return;
      add_multiple(value, map[at], length(q_), q_.data());
      if (!data.levels.contains(col)) return;
      own.level = col - data.levels.first;
      own.value = value * scores_.equations_.factor.levels->reciprocal_root[own.level].hi;
    });
    const double own_leverage = weight * square(own.value);
    const bool absorbs = scores_.grouping_ != nullptr && scores_.grouping_->absorbed > 0;
    if (is_whole_level(own_leverage) && data.repeats(row) == 1) {
      found_.has_one_row[own.level] = true;
    } else if (own_leverage + (weight * dot(q_, q_)) >=
               (absorbs ? kSuspiciousLeverage : kHighLeverage)) {
      found_.has_high_leverage = true;
    }
  }

  const RawScores& scores_;
  double correction_;
  RowsWithoutResiduals& found_;
  std::vector<double> q_;
  SparseBuffer buffer_;
};

template <class Squares>
double RawScores::mapped(const Squares& squares) const {
  double sum = 0;
  for (Index i = 0; i < map_.rows(); ++i)
    sum += squares(columns_[i]) * dot(map_[i], map_[i], size());
  return sum;
}

RawScores::RawScores(const NormalEquations& equations, const ColumnFit& regression,
                     const Dataset& all, const CoordinateMap& bread,
                     const std::vector<DD>& at_centre, double variance)
    : equations_(equations),
      grouping_(all.grouping),
      data_(all.with_targets(regression.column - all.X.cols(), 1)),
      scaling_(scaling_of_raw_rows(equations, all.X, regression.column - all.X.cols())),
      variance_(variance) {
  set_map(bread, at_centre);
  set_residual(regression);
  const double weight = equations.moments.weight.hi;
  magnification_ = std::sqrt(mapped([&](Index col) {
    return col == 0 ? weight : squares_about(col - 1, scaling_.shift[col - 1]);
  }));
  if (!data_.X.may_have_long_integers()) return;
  // Reading such a column rounds it, which changes the scores as an error in the residuals would.
  const double unshifted =
      mapped([&](Index col) { return col == 0 ? 0 : squares_about(col - 1, 0); });
  residual_error_ += kEpsilon * std::sqrt(unshifted * variance);
}

void RawScores::set_map(const CoordinateMap& bread, const std::vector<DD>& at_centre) {
  const Index d = data_.X.cols();
  columns_ = {0};
  for (const Index j : equations_.factor.basis) columns_.push_back(1 + j);
  row_in_map_.assign(1 + d, -1);
  for (Index i = 0; i < length(columns_); ++i) row_in_map_[columns_[i]] = i;

  std::vector<double> from_centre(d);
  for (Index j = 0; j < d; ++j)
    from_centre[j] = scaling_.shift[j] - equations_.centre_of_errors(j).hi;
  map_ = Matrix<double>(length(columns_), length(at_centre));
  std::vector<double> of_features(d);
  for (Index k = 0; k < size(); ++k) {
    bread.write_row(k, of_features.data());
    map_[0][k] = at_centre[k].hi + dot(of_features, from_centre);
    for (Index i = 1; i <= k; ++i) map_[i][k] = of_features[columns_[i] - 1];
    for (Index i = size(); i < map_.rows(); ++i) map_[i][k] = of_features[columns_[i] - 1];
  }
}

void RawScores::set_residual(const ColumnFit& regression) {
  const Index d = data_.X.cols();
  Scaling unshifted = equations_.moments.scaling;
  std::fill(unshifted.shift.begin(), unshifted.shift.end(), 0.0);
  std::vector<DD> residual(d + 2);
  equations_.write_residual(regression, unshifted, regression.column - d, residual.data());
  intercept_ = -residual[0].hi;
  double terms =
      (square(intercept_) * equations_.moments.weight.hi) + squares_about(regression.column, 0);
  coef_.resize(d);
  for (Index j = 0; j < d; ++j) {
    coef_[j] = -scaling_.from_caller(residual[1 + j].hi, j);
    terms += square(residual[1 + j].hi) * squares_about(j, 0);
    if (std::abs(scaling_.exponent[j]) > kMaxExponentInCoef) terms = kInfinity;
  }
  const double roundings = 2 + (data_.X.entries() / real(data_.rows()));
  residual_error_ = kEpsilon * std::sqrt(roundings * terms);
}

double RawScores::squares_about(Index col, double shift) const {
  const Moments& moments = equations_.moments;
  return moments.centred_squares(col) + (moments.weight.hi * square(moments.mean(col).hi - shift));
}

bool RawScores::is_small(double least_deviation) const {
  return least_deviation < kExpectedDeviation * std::sqrt(variance_);
}

void RawScores::write_residuals(Index row, Index count, double* out) const {
  std::array<double, kBlockRows> y;
  data_.y.read_column(row, count, 0, y.data());
  data_.X.multiply(row, count, coef_.data(), intercept_, out);
  const double scale = scaling_.scale(data_.X.cols());
  for (Index i = 0; i < count; ++i) out[i] = (y[i] * scale) - out[i];
}

std::optional<Meat> RawScores::independent_meat(double correction, Job& job) const {
  // The products' errors are mapped twice, and are errors in a variance.
  const auto least_deviation = [&](double mapped_squares) {
    return (residual_error_ / kMaxFactorError) +
           std::sqrt(kFloat64Error * mapped_squares / kMaxFactorError);
  };
  if (!is_small(least_deviation(variance_ * square(magnification_)))) return {};
  RowsWithoutResiduals found{{}, std::vector<std::atomic<bool>>(data_.levels.count)};
  const CrossProducts products = cross_products(data_, scaling_, Precision::float64, job, [&] {
    return WeightHook(Weigher(*this, correction, found));
  });
  if (found.has_high_leverage) return {};

  Meat meat = transformed(products, job);
  // A row that has a level to itself says nothing of its own noise, and takes the fit's variance.
  for (Index level = 0; level < data_.levels.count; ++level) {
    if (found.has_one_row[level]) meat.own.squares[level] = variance_;
  }
  const LevelRange& range = data_.levels;
  meat.least_deviation = least_deviation(mapped([&](Index col) {
    if (range.contains(col - 1)) return products.levels.squares[col - 1 - range.first].hi;
    return products.sums.diagonal(1 + range.place_of(col - 1)).hi;
  }));
  // Along a row of leverage h, the variance is about 1 - h of the noise's.
  const double least = std::max(square(meat.least_deviation), (1 - kHighLeverage) * variance_);
  if (has_variance_below(meat.plus, least, size() - (equations_.fit_intercept ? 0 : 1), job))
    return {};
  return meat;
}

// With M for the products and T for the map, the meat is T^T M T. The levels' products with the
// other columns are kept on one side of the diagonal. So with H for those and half of the rest of
// M, this takes T^T H T and adds its transpose.
Meat RawScores::transformed(const CrossProducts& products, Job& job) const {
  const LevelRange& range = data_.levels;
  const auto place_of = [&](Index i) { return 1 + range.place_of(columns_[i] - 1); };
  Matrix<double> image(map_.rows(), size());  // H T
  const auto write_half_row = [&](Index i, double* out) {
    for (Index k = 0; k < i; ++k) out[k] = products.sums(place_of(i), place_of(k)).hi;
    out[i] = products.sums.diagonal(place_of(i)).hi / 2;
    std::fill(out + i + 1, out + map_.rows(), 0.0);
  };
  add_matrix_product(size(), write_half_row, map_, image[0], job);

  Meat meat;
  meat.own = OwnProducts(range.count, size());
  const LevelProducts& levels = products.levels;
  const double cycles = real(length(levels.places)) * real(size() + 20) / 4;
  job.for_each_row(map_.rows() - size(), cycles, [&](Index at) {
    const Index i = size() + at;
    const Index level = columns_[i] - 1 - range.first;
    add_multiple(levels.sums[level].hi, map_[0], size(), image[i]);
    for (Index entry = levels.starts[level]; entry < levels.starts[level + 1]; ++entry) {
      const Index col = range.column_at(levels.places[entry]);
      if (col < data_.X.cols() && row_in_map_[1 + col] >= 0)
        add_multiple(levels.high[entry], map_[row_in_map_[1 + col]], size(), image[i]);
    }
    const double squares = levels.squares[level].hi;
    const double own = equations_.factor.levels->reciprocal_root[level].hi;
    for (Index k = 0; k < size(); ++k) {
      meat.own.cross[level][k] = own * (image[i][k] + (squares * map_[i][k]));
      image[i][k] += squares / 2 * map_[i][k];
    }
    meat.own.squares[level] = squares * square(own);
  });

  Matrix<double> half(size(), size());
  const auto write_column = [&](Index k, double* out) {
    std::fill_n(out, size(), 0.0);
    for (Index i = 0; i <= k; ++i) out[i] = map_[i][k];
    for (Index i = size(); i < map_.rows(); ++i) out[i] = map_[i][k];
  };
  add_matrix_product(size(), write_column, image, half[0], job);
  meat.plus = SymmetricMatrix(size());
  job.for_each_row(size(), 2 * square(real(size())), [&](Index k) {
    for (Index l = 0; l <= k; ++l) meat.plus[k][l] = {half[k][l] + half[l][k]};
  });
  return meat;
}

std::optional<Meat> RawScores::clustered_meat(double correction, Job& job) const {
  // A cluster's sum takes its rows in turn, so its roundings add up like a random walk.
  const double sums_error = kFloat64Error + (kEpsilon * std::sqrt(real(data_.rows())));
  const double least_deviation =
      (residual_error_ + (sums_error * magnification_ * std::sqrt(variance_))) / kMaxFactorError;
  if (!data_.levels.is_empty() || !is_small(least_deviation)) return {};

  const Matrix<double> raw = sums_by_cluster(job);
  Matrix<double> sums(raw.rows(), size());
  const auto write_sums = [&](Index cluster, double* out) {
    out[0] = raw[cluster][data_.X.cols()];
    for (Index i = 1; i < size(); ++i) out[i] = raw[cluster][columns_[i] - 1];
  };
  add_matrix_product(raw.rows(), write_sums, map_, sums[0], job);
  Meat meat = linregc::clustered_meat(sums, *grouping_, correction, job);
  meat.least_deviation = least_deviation;
  return meat;
}

// Of the weighted residuals times [X, 1].
Matrix<double> RawScores::sums_by_cluster(Job& job) const {
  Dataset features = data_;
  features.y = data_.y.column_range(0, 0);
  const Index d = data_.X.cols();
  const Index ways = length(grouping_->clusters);
  const Index width = SlabOfRows::width_of(features);
  const double unit = times_two_to(1.0, -scaling_.weight_exponent);
  const auto write_multipliers = [&](Index row, Index count, double* out) {
    std::array<double, kBlockRows> weights;
    data_.read_weights(row, count, weights.data());
    write_residuals(row, count, out);
    for (Index i = 0; i < count; ++i) out[i] *= weights[i] * unit;
  };

  const auto add_dense = [&](PartOfSums& part) {
    const auto add = kernels::active<kernels::LevelRowKernels>().add;
    SlabOfRows reader(features, scaling_);
    std::vector<double> squares(width);
    std::array<double, kBlockRows> multipliers;
    part.rows.for_each_block(kBlockRows, job, [&](Index row, Index count) {
      write_multipliers(row, count, multipliers.data());
      for (Index done = 0; done < count; done += kernels::kSlabRows) {
        const Index rows = std::min(kernels::kSlabRows, count - done);
        const double* slab = reader.read(row + done, rows);
        for (Index way = 0; way < ways; ++way)
          add(slab, rows, &multipliers[done], part.table(way, row + done), squares.data());
      }
    });
  };
  const auto add_sparse = [&](PartOfSums& part) {
    const std::vector<double> scale = scaling_.scales();
    SparseBuffer buffer;
    std::array<double, kBlockRows> multipliers;
    part.rows.for_each_block(kBlockRows, job, [&](Index row, Index count) {
      write_multipliers(row, count, multipliers.data());
      for (Index way = 0; way < ways; ++way) {
        const kernels::LevelTable table = part.table(way, row);
        for (Index i = 0; i < count; ++i) row_in(table, i)[d] += multipliers[i];
        data_.X.for_each_entry(row, count, buffer, [&](Index i, Index col, double value) {
          row_in(table, i)[col] += multipliers[i] * ((value * scale[col]) - scaling_.shift[col]);
        });
      }
    });
  };
  const LevelSums sums(ways_of(*grouping_), width, job);
  const double cycles = (2 * data_.X.entries()) + (10 * real(data_.rows()));
  if (data_.X.is_sparse()) return sums.add_up(4 * cycles, job, add_sparse);
  return sums.add_up(cycles, job, add_dense);
}

std::vector<DD> RawScores::coordinates_of(const std::vector<DD>& products) const {
  std::vector<double> q(size());
  for (Index i = 0; i < map_.rows(); ++i)
    add_multiple(products[columns_[i]].hi, map_[i], size(), q.data());
  std::vector<DD> exact(size());
  for (Index k = 0; k < size(); ++k) exact[k] = {q[k]};
  return exact;
}

}  // namespace linregc
