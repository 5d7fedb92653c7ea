#include "models/lasso/column_lists.hpp"

#include <numeric>
#include <tuple>

namespace linregc {
namespace {

// Calls visit(row, column, value) for the rows of positive weight, each column's in order.
template <class Visit>
void for_each_used_entry(const Dataset& data, Job& job, const Visit& visit) {
  SparseBuffer buffer;
  std::array<double, kernels::kBlockRows> weights;
  for (Index first = 0; first < data.rows(); first += kernels::kBlockRows) {
    job.checkpoint();
    const Index count = std::min(kernels::kBlockRows, data.rows() - first);
    data.read_weights(first, count, weights.data());
    data.X.for_each_entry(first, count, buffer, [&](Index i, Index j, double x) {
      if (weights[i] > 0 && x != 0) visit(first + i, j, x);
    });
  }
}

// Columns that are multiples of each other have the same key.
struct Likeness {
  std::tuple<Index, Index, Index, float> key;
  Index column;
  double first_value;  // that is not 0
};

bool are_multiples(const ListedColumn& a, const ListedColumn& b, double ratio) {
  for (Index at = 0; at < a.size; ++at) {
    const double gap = std::abs(a.values[at] - (ratio * b.values[at]));
    if (a.row(at) != b.row(at) || gap > 4 * kEpsilon * std::abs(a.values[at])) return false;
  }
  return true;
}

}  // namespace

double ListedColumn::carefully_times(const double* v) const {
  constexpr Index kTermsInFloat64 = 128;
  if (size <= kTermsInFloat64) return times(v);
  DD sum{};
  for (Index at = 0; at < size; at += kTermsInFloat64) {
    const Index count = std::min(kTermsInFloat64, size - at);
    sum += DD{rows == nullptr ? dot(values + at, v + at, count)
                              : ListedColumn{rows + at, values + at, count}.times(v)};
  }
  return sum.hi;
}

bool ColumnLists::can_hold(const Design& X) {
  return X.is_sparse() && X.rows() <= std::numeric_limits<std::int32_t>::max() &&
         !X.has_long_integers();
}

ColumnLists::ColumnLists(const Dataset& data, const Scaling& scaling, Job& job)
    : is_full_(data.X.cols()), starts_(data.X.cols() + 1), by_length_(data.X.cols()) {
  const Index n = data.rows();
  for_each_used_entry(data, job, [&](Index /*row*/, Index j, double /*x*/) { ++starts_[j + 1]; });
  for (Index j = 0; j < count(); ++j) {
    is_full_[j] = scaling.shift[j] != 0 || 2 * starts_[j + 1] > n ? 1 : 0;
    starts_[j + 1] = starts_[j] + (is_full_[j] != 0 ? n : starts_[j + 1]);
  }
  std::iota(by_length_.begin(), by_length_.end(), 0);
  std::stable_sort(by_length_.begin(), by_length_.end(), [&](Index a, Index b) {
    return starts_[a + 1] - starts_[a] > starts_[b + 1] - starts_[b];
  });
  // A solver makes a weighted copy.
  require_memory(2 * real(entries()) * (sizeof(std::int32_t) + sizeof(double)), "the columns of X");
  rows_ = Zeros<std::int32_t>(entries());
  values_ = Zeros<double>(entries());
  std::int32_t* const rows = rows_.data();
  double* const values = values_.data();
  const std::vector<double> scales = scaling.scales();
  std::vector<Index> next = starts_;
  for_each_used_entry(data, job, [&](Index row, Index j, double x) {
    if (is_full_[j] != 0) {
      values[starts_[j] + row] = x * scales[j];
    } else if (next[j] < starts_[j + 1]) {  // the caller may be writing to X
      rows[next[j]] = static_cast<std::int32_t>(row);
      values[next[j]++] = x * scales[j];
    }
  });
  for (Index j = 0; j < count(); ++j) {
    if (scaling.shift[j] == 0) continue;
    job.checkpoint();
    for (Index row = 0; row < n; ++row)
      values[starts_[j] + row] -= data.weight(row) > 0 ? scaling.shift[j] : 0;
  }
}

std::vector<bool> ColumnLists::needless_copies(const double* l1, bool positive) const {
  constexpr double kSamePrice = 1 - (kOptimality / 100);
  std::vector<Likeness> sorted;
  for (Index j = 0; j < count(); ++j) {
    const ListedColumn x = (*this)[j];
    const double* first =
        std::find_if(x.values, x.values + x.size, [](double v) { return v != 0; });
    if (first == x.values + x.size) continue;
    const auto shape = static_cast<float>(std::atan(x.values[x.size - 1] / *first));
    if (std::isnan(shape)) continue;
    sorted.push_back({{x.size, x.row(first - x.values), x.row(x.size - 1), shape}, j, *first});
  }
  std::stable_sort(sorted.begin(), sorted.end(),
                   [](const Likeness& a, const Likeness& b) { return a.key < b.key; });
  const auto price = [&](const Likeness& x) { return l1[x.column] / std::abs(x.first_value); };
  std::vector<bool> is_needless(count());
  std::vector<Likeness> kept;  // among those with the present key
  for (const Likeness& next : sorted) {
    if (!kept.empty() && kept[0].key != next.key) kept.clear();
    const auto twin = std::find_if(kept.begin(), kept.end(), [&](const Likeness& other) {
      const double ratio = next.first_value / other.first_value;
      return (ratio > 0 || !positive) &&
             are_multiples((*this)[next.column], (*this)[other.column], ratio);
    });
    if (twin == kept.end()) {
      kept.push_back(next);
    } else if (price(next) < kSamePrice * price(*twin)) {
      is_needless[twin->column] = true;
      *twin = next;
    } else {
      is_needless[next.column] = true;
    }
  }
  return is_needless;
}

}  // namespace linregc
