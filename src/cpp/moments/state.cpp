#include "moments/state.hpp"

#include "runtime/messages.hpp"

namespace linregc {
namespace {

constexpr double kVersion = 2;
constexpr double kVersionWithLevels = 3;
constexpr Index kHeader = 4;       // the version, features, targets and rows
constexpr Index kLevelHeader = 3;  // the first level's column, the levels, and their entries
// A product may pass its bound by this factor and this amount, for rounding and underflow.
constexpr double kBoundFactor = 1.001;
constexpr double kBoundSlack = 1e-100;

// Calls visit on each number after the header, in order. It may be an int, a double or a DD.
// Version 1 has no epsilons for the targets and no log_weights, and has the targets' products with
// each other.
template <class M, class Visit>
void for_each_field(M& m, bool is_version_1, const Visit& visit) {
  const Index epsilons = is_version_1 ? m.features : m.columns();
  visit(m.scaling.weight_exponent);
  visit(m.weight);
  visit(m.error);
  for (Index j = 0; j < epsilons; ++j) visit(m.epsilon[j]);
  for (auto& exponent : m.scaling.exponent) visit(exponent);
  for (auto& shift : m.scaling.shift) visit(shift);
  for (auto& offset : m.offset) visit(offset);
  for (Index i = 0; i < m.centred.rows(); ++i) {
    const Index width = m.centred.width(i);
    for (Index j = 0; j < width; ++j) visit(m.centred[i][j]);
    DD unused{};  // NOLINT(misc-const-correctness): a Reader writes to it
    if (is_version_1) {
      for (Index j = width; j < i; ++j) visit(unused);
    }
    visit(m.centred[i][width]);
  }
  if (!is_version_1) visit(m.log_weights);
}

void require_intact(bool holds, const std::string& problem) {
  if (!holds) throw InputError("the accumulator's state is damaged: " + problem);
}

bool is_whole(double x, double low, double high) {
  return x >= low && x <= high && x == std::floor(x);
}

struct Reader {
  void operator()(double& out) const {
    out = *next++;
    if (!(std::abs(out) < 0x1p800)) require_intact(false, "it holds " + format_number(out));
  }
  void operator()(int& out) const {
    if (!is_whole(*next, -1022, 1022))
      require_intact(false, "an exponent is " + format_number(*next));
    out = static_cast<int>(*next++);
  }
  void operator()(DD& out) const {
    (*this)(out.hi);
    (*this)(out.lo);
    if (std::abs(out.lo) > (0x1p-51 * std::abs(out.hi)) + 0x1p-1070)
      require_intact(false, "a low part is too large");
  }
  const double*& next;
};

bool is_within(double product, double bound) {
  return std::abs(product) <= (kBoundFactor * bound) + kBoundSlack;
}

// Cauchy and Schwarz's inequality bounds each product, and Bessel's the sums all together.
bool are_levels_possible(const Moments& m) {
  const LevelProducts& levels = m.levels;
  const double weight = m.weight.hi;
  std::vector<double> norm(levels.origin.size());  // about the origin
  for (Index place = 0; place < length(norm); ++place) {
    norm[place] = std::hypot(std::sqrt(m.centred.diagonal(place).hi),
                             std::sqrt(weight) * m.from_origin(place, true).hi);
  }
  double explained = 0;  // of the constant's squares
  for (Index level = 0; level < levels.range.count; ++level) {
    const double sum = levels.sums[level].hi;
    const double root = std::sqrt(levels.squares[level].hi);
    const double bound = root * std::sqrt(weight);
    const double from_mean = weight * m.mean(levels.range.first + level).hi;
    if (!is_within(sum, bound) || !is_within(sum - from_mean, kFloat64Error * bound)) return false;
    if (root > kBoundSlack) explained += square(sum / root);
    for (Index at = levels.starts[level]; at < levels.starts[level + 1]; ++at) {
      if (!is_within(levels.high[at], root * norm[levels.places[at]])) return false;
    }
  }
  return is_within(explained, weight);
}

void require_possible(const Moments& m) {
  const auto is_epsilon = [](double epsilon) { return epsilon >= 0 && epsilon < 1; };
  require_intact(m.weight.hi > 0x1p-400 && m.scaling.weight_exponent % 2 == 0,
                 "its total weight is not valid");
  require_intact(
      m.error > 0 && m.error < 1e-9 && std::all_of(m.epsilon.begin(), m.epsilon.end(), is_epsilon),
      "its rounding levels are not valid");
  bool possible = true;
  std::vector<double> norm(m.centred.rows());
  for (Index i = 0; i < m.centred.rows(); ++i) {
    norm[i] = std::sqrt(m.centred.diagonal(i).hi);
    possible = possible && norm[i] >= 0;
    for (Index j = 0; j < m.centred.width(i); ++j)
      possible = possible && is_within(m.centred[i][j].hi, norm[i] * norm[j]);
  }
  if (m.has_levels()) possible = possible && are_levels_possible(m);
  require_intact(possible, "no data has these cross products");
}

void write_levels(const LevelProducts& levels, std::vector<double>& state) {
  state.insert(state.end(), levels.origin.begin(), levels.origin.end());
  for (Index level = 0; level < levels.range.count; ++level) {
    const DD sum = levels.sums[level];
    const DD squares = levels.squares[level];
    const Index first = levels.starts[level];
    const Index end = levels.starts[level + 1];
    state.insert(state.end(), {sum.hi, sum.lo, squares.hi, squares.lo, real(end - first)});
    for (Index at = first; at < end; ++at)
      state.insert(state.end(), {real(levels.places[at]), levels.high[at], levels.low[at]});
  }
}

// The sizes that a state's header gives.
struct StateShape {
  [[nodiscard]] Index places() const { return columns - range.count; }
  [[nodiscard]] Index header() const { return range.is_empty() ? kHeader : kHeader + kLevelHeader; }
  [[nodiscard]] Index numbers() const {
    const Index leading = is_version_1 ? columns : features - range.count;
    const Index of_levels = range.is_empty() ? 0 : places() + (5 * range.count) + (3 * entries);
    return header() + 4 + (is_version_1 ? features : columns + 1) + (4 * columns) +
           (2 * SymmetricMatrix::entries(places(), leading)) + of_levels;
  }

  bool is_version_1 = false;
  Index features = 0;
  Index columns = 0;
  LevelRange range;
  Index entries = 0;  // the levels' products with the other columns
};

// Within these limits, numbers() cannot overflow.
StateShape read_shape(const double* state, Index size) {
  require_intact(is_whole(state[1], 0, 0x1p30) && is_whole(state[2], 1, 0x1p24) &&
                     is_whole(state[3], 1, 0x1p53),
                 "its sizes are not valid");
  StateShape shape;
  shape.is_version_1 = state[0] == 1;
  shape.features = static_cast<Index>(state[1]);
  shape.columns = shape.features + static_cast<Index>(state[2]);
  if (state[0] != kVersionWithLevels) return shape;
  require_intact(size >= kHeader + kLevelHeader, "it is cut short");
  const double* const sizes = state + kHeader;
  require_intact(is_whole(sizes[0], 0, state[1]) && is_whole(sizes[1], 1, state[1] - sizes[0]) &&
                     is_whole(sizes[2], 0, 0x1p53),
                 "the sizes of its levels are not valid");
  shape.range = {static_cast<Index>(sizes[0]), static_cast<Index>(sizes[1])};
  shape.entries = static_cast<Index>(sizes[2]);
  return shape;
}

LevelProducts read_levels(const StateShape& shape, const Reader& read) {
  const auto read_index = [&](Index low, Index high) {
    if (!is_whole(*read.next, real(low), real(high)))
      require_intact(false, "an index of its levels is " + format_number(*read.next));
    return static_cast<Index>(*read.next++);
  };
  LevelProducts levels;
  levels.range = shape.range;
  levels.origin.resize(shape.places());
  levels.sums.resize(shape.range.count);
  levels.squares.resize(shape.range.count);
  levels.starts.resize(shape.range.count + 1);
  levels.places.resize(shape.entries);
  levels.high.resize(shape.entries);
  levels.low.resize(shape.entries);
  for (double& origin : levels.origin) read(origin);
  for (Index level = 0; level < shape.range.count; ++level) {
    read(levels.sums[level]);
    read(levels.squares[level]);
    const Index first = levels.starts[level];
    levels.starts[level + 1] = first + read_index(0, shape.entries - first);
    Index place = -1;
    for (Index at = first; at < levels.starts[level + 1]; ++at) {
      place = read_index(place + 1, shape.places() - 1);
      DD product{};
      read(product);
      levels.places[at] = static_cast<std::int32_t>(place);
      levels.high[at] = product.hi;
      levels.low[at] = product.lo;
    }
  }
  require_intact(levels.starts.back() == shape.entries, "its levels have too few products");
  return levels;
}

}  // namespace

std::vector<double> to_state(const Moments& moments) {
  std::vector<double> state{kVersion, real(moments.features), real(moments.targets()),
                            real(moments.rows)};
  if (moments.rows == 0) return state;
  const LevelProducts& levels = moments.levels;
  const StateShape shape{false, moments.features, moments.columns(), levels.range,
                         length(levels.places)};
  state.reserve(shape.numbers());
  if (moments.has_levels()) {
    state[0] = kVersionWithLevels;
    state.insert(state.end(),
                 {real(levels.range.first), real(levels.range.count), real(shape.entries)});
  }
  for_each_field(moments, false, [&](auto value) {
    if constexpr (std::is_same_v<decltype(value), DD>) {
      state.insert(state.end(), {value.hi, value.lo});
    } else {
      state.push_back(value);
    }
  });
  if (moments.has_levels()) write_levels(levels, state);
  return state;
}

StateSizes state_sizes(const double* state, Index size) {
  require_intact(state != nullptr && size >= kHeader, "it is cut short");
  return {static_cast<Index>(state[1]), static_cast<Index>(state[2]), static_cast<Index>(state[3])};
}

Moments from_state(const double* state, Index size) {
  require_intact(state != nullptr && size >= kHeader, "it is cut short");
  if (is_whole(state[0], kVersionWithLevels + 1, 1e6)) {
    throw InputError("the accumulator's state has format version " + format_number(state[0]) +
                     ", from a newer linregc; upgrade to read it");
  }
  require_intact(is_whole(state[0], 1, kVersionWithLevels), "its version is not valid");
  if (size == kHeader && state[1] == 0 && state[2] == 0 && state[3] == 0) return {};
  const StateShape shape = read_shape(state, size);
  const Index p = shape.columns;
  const Index expected = shape.numbers();
  require_intact(size == expected, "it has " + std::to_string(size) +
                                       " numbers where its sizes call for " +
                                       std::to_string(expected));

  Moments m(shape.features, p, shape.range.count);
  m.rows = static_cast<Index>(state[3]);
  m.scaling.exponent.resize(p);
  m.scaling.shift.resize(p);
  const double* next = state + shape.header();
  m.epsilon.assign(p, kEpsilon);
  m.log_weights = Moments::kUnknown;
  for_each_field(m, shape.is_version_1, Reader{next});
  if (!shape.range.is_empty()) m.levels = read_levels(shape, Reader{next});
  require_possible(m);
  if (m.error >= kFloat64Error) m.precision = Precision::float64;
  return m;
}

}  // namespace linregc
