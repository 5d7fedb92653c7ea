#include "equations/coordinates.hpp"

#include "data/numbers.hpp"
#include "data/residuals.hpp"

namespace linregc {
namespace {

// Float64 leaves a coordinate an error of 1e-16 over the columns' smallest singular value. Down to
// this one, the coordinates keep 13 digits.
constexpr double kMinSingularValueForFloat64 = 1e-3;

using kernels::kProductRows;

// The first coordinate, where no level is on.
DD of_constant(const NormalEquations& equations) {
  if (!equations.fit_intercept) return {};
  const EliminatedLevels* levels = equations.factor.levels.get();
  return DD{1} /
         square_root(levels != nullptr ? levels->remaining_weight : equations.moments.weight);
}

// q at the point with no level on whose features, less their centres, are from_centre(j).
template <class FromCentre>
std::vector<DD> coordinates(const NormalEquations& equations, const FromCentre& from_centre) {
  const Cholesky& dense = equations.factor.dense;
  std::vector<DD> q(dense.rank() + 1);
  q[0] = of_constant(equations);
  for (Index k = 0; k < dense.rank(); ++k) q[k + 1] = from_centre(equations.factor.basis[k]);
  dense.forward(q.data() + 1);
  return q;
}

// The same for the point whose features are value(j), in the units of the moments.
template <class Value>
std::vector<DD> coordinates_at(const NormalEquations& equations, const Value& value) {
  return coordinates(equations, [&](Index j) {
    return equations.factor.levels ? DD{value(j)} - equations.centre_of_errors(j)
                                   : -equations.centre_from(value(j), j);
  });
}

Matrix<DD> room_for_combinations(const NormalEquations& equations) {
  const Index rows = equations.factor.dense.rank() + 2;
  const Index cols = equations.moments.features + 2;
  if (equations.factor.levels)
    require_memory(4 * sizeof(DD) * real(rows) * real(cols), "the robust errors of the levels");
  return {rows, cols};
}

}  // namespace

std::vector<DD> coordinates_at_centre(const NormalEquations& equations) {
  return coordinates_at(equations, [&](Index j) { return equations.centre_of_errors(j).hi; });
}

std::vector<DD> coordinates_at_origin(const NormalEquations& equations) {
  return coordinates(equations, [&](Index j) { return -equations.centre_of_errors(j); });
}

CoordinateMap::CoordinateMap(const NormalEquations& equations, Job& job) : equations_(equations) {
  if (equations.factor.levels)
    at_levels_ = equations.factor.inverse_at_levels(equations.spectrum, job);
}

void CoordinateMap::write_row(Index k, double* out) const {
  const Factorisation& factor = equations_.factor;
  std::fill_n(out, equations_.moments.features, 0.0);
  for (Index i = 0; i < k; ++i) out[factor.basis[i]] = factor.dense.inverse_row(k - 1)[i];
  if (!factor.levels) return;
  double* const of_levels = out + equations_.moments.levels.range.first;
  const double constant = of_constant(equations_).hi;
  for (const Index level : factor.levels->taken)
    of_levels[level] =
        k == 0 ? -factor.levels->share_of_constant(level).hi * constant : at_levels_[level][k - 1];
}

std::vector<double> CoordinateMap::own() const {
  const EliminatedLevels* levels = equations_.factor.levels.get();
  if (levels == nullptr) return {};
  std::vector<double> own(equations_.moments.features);
  for (const Index level : levels->taken)
    own[equations_.moments.levels.range.first + level] = levels->reciprocal_root[level].hi;
  return own;
}

RowCoordinates::RowCoordinates(const NormalEquations& equations, const ColumnFit& regression,
                               const Dataset& all)
    : data(all.with_targets(regression.column - all.X.cols(), 1)),
      scaling(exact_scaling(equations.moments)
                  .with_targets(all.X.cols(), regression.column - all.X.cols(), 1)),
      equations_(&equations),
      split_(data, scaling),
      combinations_(room_for_combinations(equations)) {
  const Factorisation& factor = equations.factor;
  const std::vector<DD> at_shift =
      coordinates_at(equations, [&](Index j) { return scaling.shift[j]; });
  for (Index k = 0; k < size(); ++k) {
    combinations_[k][0] = at_shift[k];
    for (Index i = 0; i < k; ++i)
      combinations_[k][1 + factor.basis[i]] = factor.dense.inverse(k - 1, i);
  }
  if (factor.levels) add_levels();
  equations.write_residual(regression, exact_scaling(equations.moments),
                           regression.column - all.X.cols(), combinations_[size()]);
  if (!split_.is_sparse && equations.spectrum.smallest >= kMinSingularValueForFloat64)
    round_combinations();
}

RowCoordinates::RowCoordinates(const Recipe& recipe, const Dataset& part)
    : data(part.with_targets(recipe.target, 1)),
      scaling(recipe.scaling),
      split_(data, scaling),
      combinations_(recipe.combinations) {
  if (!split_.is_sparse && recipe.suits_float64) round_combinations();
}

RowCoordinates::Recipe::Recipe(const NormalEquations& equations, const ColumnFit& regression)
    : target(regression.column - equations.moments.features) {
  const double none = 0;
  const Dataset no_rows(MatrixView(&none, 0, equations.moments.features),
                        MatrixView(&none, 0, equations.moments.targets()), {});
  RowCoordinates whole(equations, regression, no_rows);
  suits_float64 = whole.rounded_.rows() > 0;
  scaling = whole.scaling;
  combinations = std::move(whole.combinations_);
}

RowCoordinates::Recipe::Recipe(const std::vector<double>& numbers) {
  NumberReader reader(numbers, "the request has no coordinates");
  target = static_cast<Index>(reader.next());
  suits_float64 = reader.next() != 0;
  scaling.weight_exponent = static_cast<int>(reader.next());
  for (const double each : reader.list()) scaling.exponent.push_back(static_cast<int>(each));
  scaling.shift = reader.list();
  combinations = Matrix<DD>(reader.count(), 1 + length(scaling.shift));
  for (Index k = 0; k < combinations.rows() * combinations.cols(); ++k)
    combinations[0][k] = {reader.next(), reader.next()};
}

std::vector<double> RowCoordinates::Recipe::serialised() const {
  std::vector<double> out{real(target), suits_float64 ? 1.0 : 0.0, real(scaling.weight_exponent)};
  append_list(scaling.exponent, out);
  append_list(scaling.shift, out);
  out.push_back(real(combinations.rows()));
  for (Index k = 0; k < combinations.rows() * combinations.cols(); ++k)
    out.insert(out.end(), {combinations[0][k].hi, combinations[0][k].lo});
  return out;
}

void RowCoordinates::add_levels() {
  const Factorisation& factor = equations_->factor;
  const Index first = 1 + data.levels.first;
  const DD constant = of_constant(*equations_);
  for (const Index level : factor.levels->taken)
    combinations_[0][first + level] = -(factor.levels->share_of_constant(level) * constant);
  for (Index k = 1; k < size(); ++k) {
    const std::vector<DD> entries = factor.inverse_at_levels(k - 1);
    std::copy(entries.begin(), entries.end(), combinations_[k] + first);
  }
}

void RowCoordinates::round_combinations() {
  rounded_ = Matrix<double>(round_up(size(), kProductRows), data.X.cols() + 1);
  depth_.assign(divide_up(size(), kProductRows), 1);
  for (Index k = 0; k < size(); ++k) {
    for (Index j = 0; j < rounded_.cols(); ++j) {
      rounded_[k][j] = combinations_[k][j].hi;
      if (rounded_[k][j] != 0) depth_[k / kProductRows] = std::max(depth_[k / kProductRows], j + 1);
    }
  }
}

const double* RowCoordinates::Reader::coordinate(Index k) {
  const Matrix<double>& rounded = rows_.rounded_;
  if (rounded.rows() == 0) return combination(k, 1);
  if (k / kProductRows != group_) {
    group_ = k / kProductRows;
    const Index first = group_ * kProductRows;
    kernels::active<kernels::PredictKernels>().multiply(
        {rounded[first], rounded.cols(), 1, block_->right.hi, kernels::kColumnStride,
         std::min(kProductRows, rows_.size() - first), rows_.depth_[group_], block_->count},
        of_group_[0], kernels::kColumnStride);
  }
  return of_group_[k % kProductRows];
}

const double* RowCoordinates::Reader::leverages(Index count) {
  double* squares = work_[3];
  std::fill_n(squares, count, 0.0);
  for (Index k = 0; k < rows_.size(); ++k) {
    const double* values = coordinate(k);
    for (Index i = 0; i < count; ++i) squares[i] += square(values[i]);
  }
  for (Index i = 0; i < count && !rows_.data.levels.is_empty(); ++i)
    squares[i] += square(own(i).value);
  for (Index i = 0; i < count; ++i) squares[i] *= remaining_weight(i);
  return squares;
}

OwnValue RowCoordinates::Reader::own(Index i) const {
  const auto [level, value] = reader_.level(i);
  if (level < 0) return {};
  const double reciprocal_root = rows_.equations_->factor.levels->reciprocal_root[level].hi;
  return reciprocal_root == 0 ? OwnValue() : OwnValue{level, value * reciprocal_root};
}

bool RowCoordinates::Reader::has_level_to_itself(Index i) const {
  return is_whole_level(square(own(i).value) * remaining_weight(i));
}

std::vector<DD> RowCoordinates::coordinates_of(const std::vector<DD>& products) const {
  std::vector<DD> q(size());
  for (Index k = 0; k < size(); ++k)
    q[k] = dot(combinations_[k], products.data(), length(products));
  return q;
}

SymmetricMatrix RowCoordinates::transformed(const CrossProducts& products, OwnProducts& own,
                                            Job& job) const {
  const Index cols = data.X.cols() + 1;
  const LevelRange& range = data.levels;
  const EliminatedLevels* levels = range.is_empty() ? nullptr : equations_->factor.levels.get();
  own = OwnProducts(range.count, size());
  for (Index level = 0; level < range.count; ++level)
    own.squares[level] =
        products.levels.squares[level].hi * square(levels->reciprocal_root[level].hi);
  SymmetricMatrix result(size());
  job.parallel_for(size(), 4 * real(size() * size() * cols), [&](Index k) {
    job.checkpoint();
    const std::vector<DD> image = products.times(combinations_[k], cols);
    for (Index l = 0; l <= k; ++l) result[k][l] = dot(combinations_[l], image.data(), cols);
    for (Index level = 0; level < range.count; ++level)
      own.cross[level][k] = image[1 + range.first + level].hi * levels->reciprocal_root[level].hi;
  });
  return result;
}

// All of a HighRow that takes no pass over the other rows.
RowCoordinates::HighRow RowCoordinates::projected(Index row) const {
  const Factorisation& factor = equations_->factor;
  std::vector<double> x(data.X.cols());
  data.X.gather(&row, 1, x.data(), 1, 1);
  for (Index j = 0; j < length(x); ++j) x[j] = scaling.from_caller(x[j], j);
  HighRow high{row, coordinates_at(*equations_, [&](Index j) { return x[j]; })};
  high.weight = times_two_to(data.weight(row), -scaling.weight_exponent);
  for (Index level = 0; level < data.levels.count; ++level) {
    const Index col = data.levels.first + level;
    if (x[col] == 0) continue;
    high.own = {level, x[col] * factor.levels->reciprocal_root[level].hi};
    for (Index k = 0; k < size(); ++k) high.q[k] += combinations_[k][1 + col] * DD{x[col]};
  }

  const DD of_mean = equations_->fit_intercept ? DD{1} / equations_->moments.weight : DD{};
  for (const Index j : factor.basis) high.influence.push_back(-equations_->centre_from(x[j], j));
  factor.forward(high.influence.data());
  high.squares = of_mean + dot(high.influence, high.influence);
  factor.backward(high.influence.data());
  high.projection.resize(combinations_.cols());
  high.projection[0] = of_mean;
  for (Index k = 0; k < factor.rank(); ++k) {
    const Index j = factor.basis[k];
    high.projection[0] -= high.influence[k] * equations_->centre_from(scaling.shift[j], j);
    high.projection[1 + j] = high.influence[k];
  }
  return high;
}

// With p[j] = q(x[i]) . q(x[j]), the hat matrix is a projection and the residuals are orthogonal to
// it. So sums over the other rows, in which nothing cancels, give
//   1 - h = sum of w p^2 / p[i],   and   w[i] r[i] = -(sum of w p r) / p[i].
std::vector<RowCoordinates::HighRow> RowCoordinates::high_rows(const std::vector<Index>& rows,
                                                               Job& job) const {
  if (rows.empty()) return {};
  const Index cols = combinations_.cols();
  require_memory(8 * sizeof(DD) * real(length(rows)) * real(cols), "the rows of high leverage");
  std::vector<HighRow> high;
  Matrix<DD> projections(length(rows), cols);
  for (const Index row : rows) {
    job.checkpoint();
    high.push_back(projected(row));
    std::copy_n(high.back().projection.begin(), cols, projections[length(high) - 1]);
  }
  const Matrix<DD> sums =
      residual_products(data, scaling, projections, Precision::double_double, job, rows.data());
  for (Index s = 0; s < length(high); ++s) {
    const double squares = high[s].squares.hi;
    const double one_less_leverage = sums[s][cols].hi / squares;
    if (std::sqrt(one_less_leverage) <= kErrorsInLeverageOne * equations_->error) continue;
    high[s].one_less_leverage = one_less_leverage;
    high[s].weighted_residual = -dot(sums[s], combinations_[size()], cols).hi / squares;
  }
  return high;
}

RowCoordinates::HighRow RowCoordinates::high_row_alone(Index row) const {
  std::vector<DD> values{DD{1}};
  for (Index j = 0; j < data.columns(); ++j)
    values.push_back(exact_sum(scaling.from_caller(data(row, j), j), -scaling.shift[j]));
  HighRow high{row, coordinates_of(values)};
  high.weight = times_two_to(data.weight(row), -scaling.weight_exponent);
  high.squares = dot(high.q, high.q);
  high.one_less_leverage = (DD{1} - (DD{high.weight} * high.squares)).hi;
  high.weighted_residual =
      high.weight * dot(combinations_[size()], values.data(), length(values)).hi;
  return high;
}

double RowCoordinates::squares_without(const HighRow& row, Job& job) const {
  const Index cols = combinations_.cols();
  Matrix<DD> residual(1, cols);
  std::copy_n(combinations_[size()], cols, residual[0]);
  add_multiple(DD{row.weighted_residual / row.one_less_leverage}, row.projection.data(), cols,
               residual[0]);
  return residual_products(data, scaling, residual, Precision::double_double, job,
                           &row.row)[0][cols]
      .hi;
}

}  // namespace linregc
