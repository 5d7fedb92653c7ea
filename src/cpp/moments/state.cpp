#include "moments/state.hpp"

#include "runtime/messages.hpp"

namespace linregc {
namespace {

constexpr double kVersion = 2;
constexpr Index kHeader = 4;  // the version, features, targets and rows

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
  for (Index i = 0; i < m.columns(); ++i) {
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

void require_possible(const Moments& m) {
  const auto is_epsilon = [](double epsilon) { return epsilon >= 0 && epsilon < 1; };
  require_intact(m.weight.hi > 0x1p-400 && m.scaling.weight_exponent % 2 == 0,
                 "its total weight is not valid");
  require_intact(
      m.error > 0 && m.error < 1e-9 && std::all_of(m.epsilon.begin(), m.epsilon.end(), is_epsilon),
      "its rounding levels are not valid");
  bool possible = true;
  std::vector<double> norm(m.columns());
  for (Index i = 0; i < m.columns(); ++i) {
    norm[i] = std::sqrt(m.centred.diagonal(i).hi);
    possible = possible && norm[i] >= 0;
    for (Index j = 0; j < m.centred.width(i); ++j)
      possible = possible && std::abs(m.centred[i][j].hi) <= (1.001 * norm[i] * norm[j]) + 1e-100;
  }
  require_intact(possible, "no data has these cross products");
}

}  // namespace

std::vector<double> to_state(const Moments& moments) {
  std::vector<double> state{kVersion, real(moments.features), real(moments.targets()),
                            real(moments.rows)};
  if (moments.rows == 0) return state;
  for_each_field(moments, false, [&](auto value) {
    if constexpr (std::is_same_v<decltype(value), DD>) {
      state.insert(state.end(), {value.hi, value.lo});
    } else {
      state.push_back(value);
    }
  });
  return state;
}

StateSizes state_sizes(const double* state, Index size) {
  require_intact(state != nullptr && size >= kHeader, "it is cut short");
  return {static_cast<Index>(state[1]), static_cast<Index>(state[2]), static_cast<Index>(state[3])};
}

Moments from_state(const double* state, Index size) {
  require_intact(state != nullptr && size >= kHeader, "it is cut short");
  if (is_whole(state[0], kVersion + 1, 1e6)) {
    throw InputError("the accumulator's state has format version " + format_number(state[0]) +
                     ", from a newer linregc; upgrade to read it");
  }
  require_intact(is_whole(state[0], 1, kVersion), "its version is not valid");
  if (size == kHeader && state[1] == 0 && state[2] == 0 && state[3] == 0) return {};
  require_intact(is_whole(state[1], 0, 0x1p24) && is_whole(state[2], 1, 0x1p24) &&
                     is_whole(state[3], 1, 0x1p53),
                 "its sizes are not valid");
  const auto d = static_cast<Index>(state[1]);
  const Index p = d + static_cast<Index>(state[2]);
  const bool is_version_1 = state[0] == 1;
  const Index expected = kHeader + 4 + (is_version_1 ? d : p + 1) + (4 * p) +
                         (2 * SymmetricMatrix::entries(p, is_version_1 ? p : d));
  require_intact(size == expected, "it has " + std::to_string(size) +
                                       " numbers where its sizes call for " +
                                       std::to_string(expected));

  Moments m(d, p);
  m.rows = static_cast<Index>(state[3]);
  m.scaling.exponent.resize(p);
  m.scaling.shift.resize(p);
  const double* next = state + kHeader;
  m.epsilon.assign(p, kEpsilon);
  m.log_weights = Moments::kUnknown;
  for_each_field(m, is_version_1, Reader{next});
  require_possible(m);
  if (m.error >= kFloat64Error) m.precision = Precision::float64;
  return m;
}

}  // namespace linregc
