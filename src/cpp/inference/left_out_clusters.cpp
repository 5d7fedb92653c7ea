#include "inference/left_out_clusters.hpp"

#include <numeric>

#include "effects/crossing_effects.hpp"
#include "equations/coordinates.hpp"
#include "inference/cluster_levels.hpp"
#include "moments/cross_products.hpp"

namespace linregc {
namespace {

// A direction is lost if the other clusters have less than this share of its squares. The products
// must be a hundred times as accurate to tell.
constexpr double kLostShare = 1e-10;
constexpr double kMaxErrorToTell = kLostShare / 100;
// Rows that have this share of a direction clearly keep it from being lost.
constexpr double kClearShare = 10 * kLostShare;
// A coefficient is unharmed if the lost directions make up less than this share of its variance.
constexpr double kHarmlessShare = 1e-8;
// Along a lost direction a meat is 0 but for rounding, which is far below this share of its size.
constexpr double kSuspiciousVariance = 1e-6;
// A cluster that alone has some direction has all of its squares, but for rounding.
constexpr double kSuspiciousShare = 0.99;
// Effects that cross the clusters spread some of those squares over the others: about as much as
// the cluster has of its levels' rows. So a cluster is searched if it keeps this much of the
// remainder.
constexpr double kSuspiciousShareIfCrossed = 0.2;
// If it is too small to have much of any level, it keeps nearly all that this leaves.
constexpr double kSuspiciousShareIfSmall = 0.8;
// Below this leverage, a cluster's move is a series of which a few terms give all the digits.
constexpr double kMaxLeverageForSeries = 0.05;
constexpr double kSeriesAccuracy = 1e-13;
// One pass over rows that are elsewhere brings at most so many products of suspects: 64 MB of them.
constexpr Index kMaxProductsInPass = 8'000'000;
// A search that needs more such passes is refused.
constexpr Index kMaxPassesInSearch = 16;

SymmetricMatrix identity_less(const SymmetricMatrix& products, Index size, double diagonal = 1) {
  SymmetricMatrix result(size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) result[i][j] = -products[i][j];
    result[i][i] += DD{diagonal};
  }
  return result;
}

RankTest test_of_size(Index size, double norm, double share) {
  return {std::sqrt(share), std::vector<double>(size, norm), std::vector<double>(size)};
}

// What leaving out one cluster does.
struct Outcome {
  std::vector<double> move;
  LostDirections lost;
  std::vector<OwnValue> own_move;
};
using Direction = LostDirections::Direction;

// The moves of some clusters, in turn.
struct Moves {
  Matrix<double> shared;
  std::vector<std::vector<OwnValue>> own;  // empty without a large factor
};

void add_orthonormal(std::vector<double> direction, std::vector<Direction>& others) {
  for (const Direction& other : others)
    add_multiple(-dot(direction, other.shared), other.shared.data(), length(direction),
                 direction.data());
  const double norm = std::sqrt(dot(direction, direction));
  for (double& entry : direction) entry /= norm;
  others.push_back({std::move(direction)});
}

// Solves `remaining` x = right(0), right(1) and so on, in the directions that are not lost.
template <class Right>
Outcome solve_remaining(const SymmetricMatrix& remaining, Index size, const Right& right,
                        Job& job) {
  const RankTest test = test_of_size(size, 1, kLostShare);
  const Cholesky factor(remaining, test, Precision::float64, job);
  const auto solved = [&](const auto& entry) {
    std::vector<DD> in_basis(factor.rank());
    for (Index k = 0; k < factor.rank(); ++k) in_basis[k] = entry(factor.basis[k]);
    factor.solve(in_basis.data());
    std::vector<double> solution(size);
    for (Index k = 0; k < factor.rank(); ++k) solution[factor.basis[k]] = in_basis[k].hi;
    return solution;
  };
  Outcome outcome{solved(right)};
  outcome.lost.smallest_share = square(factor.smallest_pivot(test.norm));
  for (const Index free : factor.dependent) {
    job.checkpoint();
    std::vector<double> direction = solved([&](Index j) { return -remaining(free, j); });
    direction[free] = 1;
    add_orthonormal(std::move(direction), outcome.lost.directions);
  }
  // The part along a lost direction is arbitrary. Taking it out makes the basis irrelevant.
  for (const Direction& direction : outcome.lost.directions)
    add_multiple(-dot(outcome.move, direction.shared), direction.shared.data(), size,
                 outcome.move.data());
  return outcome;
}

// From the products of [q, residual] over the other clusters' rows.
Outcome from_products(const SymmetricMatrix& remaining, Job& job) {
  const Index size = remaining.rows() - 1;
  return solve_remaining(remaining, size, [&](Index j) { return -remaining[size][j]; }, job);
}

// With Q for a cluster's coordinates, the move is also Q^T (I - Q Q^T)^-1 residuals. That is the
// smaller system if the cluster has fewer rows than there are coordinates.
Outcome from_rows(const ClusterRows& rows, Job& job) {
  const SymmetricMatrix products = column_products(rows.transposed(), Precision::float64, job);
  Outcome outcome = solve_remaining(
      identity_less(products, rows.count()), rows.count(),
      [&](Index i) { return DD{rows.residuals()[i]}; }, job);
  outcome.move = rows.transposed_times(outcome.move.data());
  for (Direction& direction : outcome.lost.directions)
    direction.shared = rows.transposed_times(direction.shared.data());
  return outcome;
}

// s + H s + H^2 s and so on. Each term is at most `leverage` times the last.
Outcome from_series(const ClusterRows& rows, double leverage) {
  std::vector<double> term = rows.transposed_times(rows.residuals());
  Outcome outcome{term};
  double error = leverage;
  while (error > kSeriesAccuracy) {
    term = rows.transposed_times(rows.times(term).data());
    add_multiple(1.0, term.data(), length(term), outcome.move.data());
    error *= leverage;
  }
  return outcome;
}

// Gives a direction its part in the levels' coordinates, and keeps its length.
void add_own_part(const ClusterLevels& levels, Direction& direction) {
  direction.own = levels.along_with(direction.shared, true);
  double squares = 1;
  for (const OwnValue& own : direction.own) squares += square(own.value);
  const double norm = std::sqrt(squares);
  for (double& entry : direction.shared) entry /= norm;
  for (OwnValue& own : direction.own) own.value /= norm;
}

// Up to `size` rows from all over the even clusters, or the odd ones.
std::vector<Index> sample_of(const Levels& clusters, Index parity, Index size) {
  constexpr Index kMaxTries = 4;  // rows in turn, so that keys in a cycle give both kinds
  const Index rows = length(clusters.of_row);
  const Index places = 2 * size;  // half of them find nothing if the rows are sorted
  std::vector<Index> found;
  for (Index k = 0; k < places; ++k) {
    Index row = rows * k / places;
    const Index end = std::min(row + kMaxTries, rows * (k + 1) / places);
    while (row < end && clusters.of_row[row] % 2 != parity) ++row;
    if (row < end) found.push_back(row);
  }
  if (length(found) <= size) return found;
  for (Index k = 0; k < size; ++k) found[k] = found[length(found) * k / size];
  found.resize(size);
  return found;
}

// Whether these rows have a clear share of every direction of the equations' basis. With columns of
// norm 1, no direction has more squares in all the rows than there are columns.
bool spans_all(const NormalEquations& equations, const Dataset& data,
               const std::vector<Index>& rows, Job& job) {
  const Moments& moments = equations.moments;
  Scaling scaling = exact_scaling(moments).with_targets(moments.features, 0, 1);
  std::vector<Index> columns;  // of [1, X]
  std::vector<double> norms;
  if (equations.fit_intercept) {
    columns.push_back(0);
    norms.push_back(std::sqrt(moments.weight.hi));
  }
  for (const Index j : equations.factor.basis) {
    if (!equations.fit_intercept) scaling.shift[j] = 0;
    const double from_shift = moments.mean(j).hi - scaling.shift[j];
    columns.push_back(1 + j);
    norms.push_back(
        std::sqrt(moments.centred_squares(j) + (moments.weight.hi * square(from_shift))));
  }
  const Index size = length(columns);
  if (size == 0 || length(rows) < size) return size == 0;

  const ChosenRows sample(data.with_targets(0, 1),
                          {length(rows), [&](Index i) { return rows[i]; }});
  const Precision precision =
      data.X.may_have_long_integers() ? Precision::double_double : Precision::float64;
  const SymmetricMatrix sums = cross_products(sample.data, scaling, precision, job).sums;
  SymmetricMatrix of_basis(size);
  for (Index i = 0; i < size; ++i) {
    for (Index j = 0; j <= i; ++j) of_basis[i][j] = sums(columns[i], columns[j]);
  }
  const RankTest test{std::sqrt(kClearShare * real(size)), norms, std::vector<double>(size)};
  return Cholesky(of_basis, test, Precision::float64, job).rank() == size;
}

// Leaves out each of some clusters in turn.
class LeftOutFits {
 public:
  LeftOutFits(const NormalEquations& equations, const ColumnFit& regression, const Dataset& data,
              const Levels& clusters)
      : equations_(equations),
        regression_(regression),
        data_(data),
        clusters_(clusters),
        factors_(data.grouping->factors),
        is_crossed_(factors_ != nullptr && CrossingEffects::exist(*factors_, clusters)) {}

  LostDirections search(Job& job) {
    if (!is_crossed_ && data_.levels.is_empty() && two_samples_span_all(job)) return {};
    const RowCoordinates coordinates(equations_, regression_, data_);
    const Matrix<double> sums = sums_by_level(row_measures(coordinates), {&clusters_}, job);
    const double per_weight =
        is_crossed_ ? CrossingEffects::share_per_weight(*factors_, clusters_, coordinates.data,
                                                        coordinates.scaling.weight_exponent)
                    : 0;
    std::vector<Index> suspects;
    least_share_.assign(clusters_.count(), kSuspiciousShare);
    for (Index cluster = 0; cluster < clusters_.count(); ++cluster) {
      const double share_of_rows = sums[cluster][1] / equations_.moments.weight.hi;
      if (is_crossed_) {
        least_share_[cluster] =
            std::max(kSuspiciousShareIfCrossed * (1 - share_of_rows),
                     kSuspiciousShareIfSmall * (1 - (per_weight * sums[cluster][1])));
      }
      if (is_crossed_ && clusters_.size[cluster] == 1 && regression_.rss > 0) {
        const double mean_square = regression_.rss / real(equations_.moments.rows);
        if (sums[cluster][2] > kSuspiciousResidual * mean_square) continue;
        least_share_[cluster] = kSuspiciousLeverage;
      }
      // The sum of the leverages is at least the share of any one direction.
      if (sums[cluster][0] >= least_share_[cluster]) suspects.push_back(cluster);
    }
    Moves moves;
    return leave_out(suspects, moves, job);
  }

  // `moves` gets a row for each of the chosen clusters, which are ascending.
  LostDirections leave_out(const std::vector<Index>& chosen, Moves& moves, Job& job) {
    if (chosen.empty()) return {};
    const RowsByCluster sorted(data_, clusters_, chosen, job);
    const RowCoordinates coordinates(equations_, regression_, sorted.data());
    if (is_crossed_) {
      crossing_ = std::make_unique<CrossingEffects>(*factors_, clusters_, data_,
                                                    coordinates.scaling.weight_exponent);
      if (least_share_.empty()) crossing_->require_affordable();
    }
    moves.shared = Matrix<double>(length(chosen), coordinates.size());
    const bool has_levels = !data_.levels.is_empty();
    moves.own.resize(has_levels ? chosen.size() : 0);
    constexpr Index kMaxTasks = 128;
    std::vector<LostDirections> found(std::min(kMaxTasks, length(chosen)));
    job.parallel_for(length(found), 2 * coordinates.cycles(), [&](Index task) {
      ClusterRows rows(coordinates, sorted);
      ClusterLevels levels(data_.levels.count, kLostShare);
      Ticker tick(job);
      const Index last = length(chosen) * (task + 1) / length(found);
      for (Index at = length(chosen) * task / length(found); at < last; ++at) {
        tick();
        rows.start(at);
        Outcome outcome =
            has_levels ? beside_levels(rows, levels, job) : without(chosen[at], rows, job);
        std::copy(outcome.move.begin(), outcome.move.end(), moves.shared[at]);
        if (has_levels) moves.own[at] = std::move(outcome.own_move);
        if (!outcome.lost.directions.empty()) outcome.lost.clusters = {chosen[at]};
        found[task].merge(std::move(outcome.lost));
      }
    });
    LostDirections lost;
    for (LostDirections& more : found) lost.merge(std::move(more));
    return lost;
  }

 private:
  // If some rows of the even clusters span every direction, and so do some of the odd ones, then no
  // one cluster has a direction to itself. A rare column needs a larger sample to show that.
  bool two_samples_span_all(Job& job) const {
    constexpr Index kGrowth = 8;
    const Index rank = equations_.factor.rank();
    for (Index size = (3 * rank / 2) + 16; 2 * size <= data_.rows(); size *= kGrowth) {
      std::array<bool, 2> spans{};
      job.parallel_for(2, real(size) * square(real(rank)) / 6, [&](Index parity) {
        spans[parity] = spans_all(equations_, data_, sample_of(clusters_, parity, size), job);
      });
      if (spans[0] && spans[1]) return true;
    }
    return false;
  }

  Outcome beside_levels(ClusterRows& rows, ClusterLevels& levels, Job& job) const {
    levels.read(rows);
    Outcome outcome;
    const bool is_search = !least_share_.empty();
    if (!is_search || levels.leverage >= kSuspiciousShare) {
      SymmetricMatrix remaining = identity_less(products_of(rows, nullptr, job), rows.size() + 1);
      levels.subtract_from(remaining);
      outcome = from_products(remaining, job);
      outcome.own_move = levels.along_with(outcome.move, false);
      outcome.lost.smallest_share *= levels.smallest_share;
      for (Direction& direction : outcome.lost.directions) add_own_part(levels, direction);
    }
    outcome.lost.levels = levels.lost;
    return outcome;
  }

  Outcome without(Index cluster, ClusterRows& rows, Job& job) {
    const Index size = rows.size();
    if (!is_crossed_ && rows.are_all_held()) {
      const double leverage = rows.leverage();
      if (leverage <= kMaxLeverageForSeries) return from_series(rows, leverage);
      if (rows.count() < size) return from_rows(rows, job);
    }
    const bool is_search = !least_share_.empty();
    if (is_crossed_ && is_search) {
      if (!has_share(products_of(rows, nullptr, job), size, least_share_[cluster], job)) return {};
      rows.restart();
    }
    if (is_crossed_ && !crossing_->are_few()) return from_products(swept_again(cluster, job), job);
    Matrix<double> level_sums;
    // The residuals are orthogonal to the coordinates, and their own squares are not needed.
    SymmetricMatrix remaining =
        identity_less(products_of(rows, is_crossed_ ? &level_sums : nullptr, job), size + 1);
    if (is_crossed_)
      add_multiple(-1, crossing_->explained_without(cluster, level_sums, job), remaining);
    return from_products(remaining, job);
  }

  // Of [q, residual] over the cluster, whose sums by level are added to `level_sums` if it is
  // given.
  SymmetricMatrix products_of(ClusterRows& rows, Matrix<double>* level_sums, Job& job) const {
    SymmetricMatrix products;
    do {
      job.checkpoint();
      add_multiple(1, column_products(rows.with_residuals(), Precision::float64, job), products);
      if (level_sums != nullptr)
        crossing_->add_level_sums(rows.numbers(), rows.with_residuals(), *level_sums);
    } while (rows.read_more());
    return products;
  }

  // Whether these products have at least this share of some direction.
  static bool has_share(const SymmetricMatrix& own, Index size, double share, Job& job) {
    return Cholesky(identity_less(own, size, share), test_of_size(size, 1, kLostShare),
                    Precision::float64, job)
               .rank() < size;
  }

  // The products of [q, residual] over the other clusters, once their own effects are swept out.
  SymmetricMatrix swept_again(Index cluster, Job& job) const {
    const SweptWithoutCluster swept(*factors_, clusters_, cluster, data_, job);
    return products_of_rows(RowCoordinates(equations_, regression_, swept.data()), job);
  }

  const NormalEquations& equations_;
  const ColumnFit& regression_;
  const Dataset& data_;
  const Levels& clusters_;
  const AbsorbedFactors* factors_;
  bool is_crossed_;
  std::unique_ptr<CrossingEffects> crossing_;
  std::vector<double> least_share_;  // in a search: what makes each cluster a suspect
};

// The columns of keys whose rows a meat sums. There are none for rows in their order.
std::vector<const Levels*> summed_rows(const Grouping& grouping) {
  if (grouping.cells) return {&*grouping.cells};
  std::vector<const Levels*> ways;
  for (Index way = 0; way < std::min<Index>(2, length(grouping.clusters)); ++way)
    ways.push_back(&grouping.clusters[way]);
  return ways;
}

}  // namespace

std::vector<Index> LostDirections::columns(const NormalEquations& equations, Job& job) const {
  const Index d = equations.moments.features;
  const Index first_level = equations.moments.levels.range.first;
  std::vector<double> variance(d);
  std::vector<double> lost_variance(d);
  for (const Index level : levels) lost_variance[first_level + level] = kInfinity;
  if (!directions.empty()) {
    const CoordinateMap map(equations, job);
    Matrix<double> bread(length(directions[0].shared), d);
    for (Index k = 0; k < bread.rows(); ++k) {
      map.write_row(k, bread[k]);
      for (Index j = 0; j < d; ++j) variance[j] += square(bread[k][j]);
    }
    const std::vector<double> own_bread = map.own();
    for (Index j = 0; j < length(own_bread); ++j) variance[j] += square(own_bread[j]);
    for (const Direction& direction : directions) {
      job.checkpoint();
      std::vector<double> coef(d);
      for (Index k = 0; k < bread.rows(); ++k)
        add_multiple(direction.shared[k], bread[k], d, coef.data());
      for (const auto [level, value] : direction.own)
        coef[first_level + level] += value * own_bread[first_level + level];
      for (Index j = 0; j < d; ++j) lost_variance[j] += square(coef[j]);
    }
  }
  std::vector<Index> found;
  for (Index j = 0; j < d; ++j) {
    if (lost_variance[j] > kHarmlessShare * variance[j]) found.push_back(j);
  }
  return found;
}

void LostDirections::merge(LostDirections more) {
  smallest_share = std::min(smallest_share, more.smallest_share);
  clusters.insert(clusters.end(), more.clusters.begin(), more.clusters.end());
  levels.insert(levels.end(), more.levels.begin(), more.levels.end());
  std::move(more.directions.begin(), more.directions.end(), std::back_inserter(directions));
}

bool LostDirections::involve_intercept(const NormalEquations& equations) const {
  std::vector<double> origin;
  for (const DD entry : coordinates_at_origin(equations)) origin.push_back(entry.hi);
  double lost_variance = 0;
  for (const Direction& direction : directions)
    lost_variance += square(dot(direction.shared, origin));
  return lost_variance > kHarmlessShare * dot(origin, origin);
}

bool LostDirections::is_accurate(const NormalEquations& equations) const {
  if (equations.precision == Precision::double_double) return true;
  if (!directions.empty() && equations.error > kMaxErrorToTell) return false;
  return equations.error <= 2 * kMaxFactorError * smallest_share;
}

void LostDirections::add_to(Meat& meat, double variance) const {
  for (const Direction& direction : directions) {
    std::vector<DD> entries;
    entries.reserve(direction.shared.size());
    for (const double entry : direction.shared) entries.push_back({entry});
    for (Index k = 0; k < meat.plus.rows(); ++k)
      meat.plus.add_to_row(k, DD{variance * direction.shared[k]}, entries.data());
    for (const OwnValue& own : direction.own) meat.own.add(variance, own, direction.shared.data());
  }
  for (const Index level : levels) meat.own.squares[level] += variance;
}

bool is_nearly_singular(const SymmetricMatrix& meat, double variance, Index rank, Job& job) {
  double largest = variance;
  for (Index k = 0; k < meat.rows(); ++k) largest = std::max(largest, meat.diagonal(k).hi);
  return largest == 0 || has_variance_below(meat, kSuspiciousVariance * largest, rank, job);
}

bool has_variance_below(const SymmetricMatrix& meat, double least, Index rank, Job& job) {
  const RankTest test =
      test_of_size(meat.rows(), std::sqrt(least / kSuspiciousVariance), kSuspiciousVariance);
  return Cholesky(meat, test, Precision::float64, job).rank() < rank;
}

// A lost direction is orthogonal to every cluster's sum of scores, unless effects cross them.
bool may_have_lost_directions(const Meat& meat, Index rank, double variance,
                              const Grouping& grouping, Job& job) {
  if (!meat.own.is_empty()) return true;
  for (const Levels* clusters : summed_rows(grouping)) {
    if (grouping.factors != nullptr && CrossingEffects::exist(*grouping.factors, *clusters))
      return true;
  }
  const auto is_singular = [&](const SymmetricMatrix& part) {
    return is_nearly_singular(part, variance, rank, job);
  };
  if (meat.ways.empty()) return is_singular(meat.plus);
  return std::any_of(meat.ways.begin(), meat.ways.end(), is_singular);
}

LostDirections find_lost_directions(const NormalEquations& equations, const ColumnFit* regression,
                                    const Dataset& data, Job& job) {
  const ColumnFit no_regression{data.X.cols(), std::vector<DD>(equations.factor.rank())};
  const auto among = [&](const Levels& clusters) {
    return LeftOutFits(equations, regression != nullptr ? *regression : no_regression, data,
                       clusters)
        .search(job);
  };
  const std::vector<const Levels*> ways = summed_rows(*data.grouping);
  if (ways.empty()) return among(Levels::of_each_row(data.rows(), job));
  LostDirections lost = among(*ways[0]);
  if (ways.size() > 1) lost.merge(among(*ways[1]));
  return lost;
}

LostDirections find_lost_directions(const NormalEquations& equations, const RowsElsewhere& rows,
                                    Job& job) {
  const ColumnFit no_regression{equations.moments.features,
                                std::vector<DD>(equations.factor.rank())};
  const RowCoordinates::Recipe recipe(equations, no_regression);
  const Index size = recipe.combinations.rows();  // with the residual
  const Index at_once = std::max<Index>(1, 2 * kMaxProductsInPass / (size * size));
  const Answer leverages = rows.answer({Topic::leverages, recipe.serialised()});
  LostDirections lost;
  for (Index way = 0; way < std::min<Index>(2, length(leverages.ways)); ++way) {
    const ClusterSums& sums = leverages.ways[way];
    std::vector<double> suspects;
    for (Index cluster = 0; cluster < sums.count(); ++cluster) {
      if (sums.of(cluster)[0] >= kSuspiciousShare) suspects.push_back(real(sums.keys[cluster]));
    }
    if (length(suspects) > kMaxPassesInSearch * at_once)
      throw InputError(
          "too many features may each rest on a single cluster to check them in parts; leave out "
          "the factor that follows the clusters, or absorb it in a fit in memory");
    for (Index first = 0; first < length(suspects); first += at_once) {
      std::vector<double> details{real(way)};
      details.insert(details.end(), suspects.begin() + first,
                     suspects.begin() + std::min(length(suspects), first + at_once));
      const Answer answer = rows.answer({Topic::cluster_products, recipe.serialised(), details});
      const ClusterSums& products = answer.ways.at(0);
      for (Index cluster = 0; cluster < products.count(); ++cluster)
        lost.merge(
            from_products(identity_less(from_triangle(products.of(cluster), size), size), job)
                .lost);
    }
  }
  return lost;
}

Answer answer_leverages(const RowsOfPart& part, const Question& question, Job& job) {
  const RowCoordinates coordinates(RowCoordinates::Recipe(question.model), part.data);
  return {{}, {}, part.sums_by_cluster(row_measures(coordinates), job)};
}

// The details are the way, and then the keys of the clusters, ascending.
Answer answer_cluster_products(const RowsOfPart& part, const Question& question, Job& job) {
  const RowCoordinates::Recipe recipe(question.model);
  const Levels& clusters = part.ways.at(static_cast<Index>(question.details.at(0)));
  const std::vector<Index> order = clusters.rows_in_order(job);
  const Index size = recipe.combinations.rows();
  ClusterSums products{size * (size + 1) / 2};
  Index first = 0;
  for (Index cluster = 0; cluster < clusters.count(); first += clusters.size[cluster++]) {
    const Index key = clusters.keys[cluster];
    if (!std::binary_search(question.details.begin() + 1, question.details.end(), real(key)))
      continue;
    const ChosenRows own(part.data,
                         {clusters.size[cluster], [&](Index i) { return order[first + i]; }});
    products.append(key,
                    triangle_of(products_of_rows(RowCoordinates(recipe, own.data), job)).data());
  }
  return {{}, {}, {std::move(products)}};
}

Meat jackknife_meat(const NormalEquations& equations, const ColumnFit& regression,
                    const Dataset& data, LostDirections& lost, Job& job) {
  const Levels& clusters = data.grouping->clusters[0];
  std::vector<Index> all(clusters.count());
  std::iota(all.begin(), all.end(), 0);
  Moves moves;
  moves.shared = data.grouping->jackknife_moves;
  LeftOutFits fits(equations, regression, data, clusters);
  lost = moves.shared.rows() > 0 ? fits.search(job) : fits.leave_out(all, moves, job);
  const Matrix<double>& shared = moves.shared;
  const double count = real(data.grouping->cluster_counts[0]);
  const double multiplier = (count - 1) / count;
  Meat meat;
  add_multiple(
      multiplier,
      column_products(MatrixView(shared[0], shared.rows(), shared.cols()), Precision::float64, job),
      meat.plus);
  meat.own = OwnProducts(data.levels.count, shared.cols());
  for (Index cluster = 0; cluster < length(moves.own); ++cluster) {
    for (const OwnValue& own : moves.own[cluster]) meat.own.add(multiplier, own, shared[cluster]);
  }
  return meat;
}

}  // namespace linregc
