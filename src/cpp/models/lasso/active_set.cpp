#include "models/lasso/active_set.hpp"

#include <type_traits>
#include <utility>

#include "kernels/matrix_products.hpp"

namespace linregc {
namespace {

// With no more active columns than this, a step is too short to need a checkpoint.
constexpr std::size_t kFewActive = 200;

// Forward substitution on `count` rows of x from `first` on, which read the factor once for all.
void forward_together(const GrowingFactor<double>& factor, Matrix<double>& x, Index first,
                      Index count) {
  constexpr Index kRowsAtOnce = kernels::kMinVectorLength;
  const auto add_dots = kernels::active<kernels::MatrixProductKernels>().add_dots;
  Matrix<double> rows(kRowsAtOnce, factor.size());
  Matrix<double> sums(count, kRowsAtOnce);
  for (Index done = 0; done < factor.size(); done += kRowsAtOnce) {
    const Index height = std::min(kRowsAtOnce, factor.size() - done);
    for (Index i = 0; i < height; ++i) std::copy_n(factor.row(done + i), done + i + 1, rows[i]);
    std::fill_n(sums[0], count * kRowsAtOnce, 0.0);
    if (done > 0)
      add_dots({rows[0], Dtype::float64, height, done, rows.cols(), 0}, {x[first], count, x.cols()},
               sums[0], kRowsAtOnce);
    for (Index i = 0; i < height; ++i) {
      const double* row = rows[i] + done;
      for (Index c = 0; c < count; ++c) {
        double* values = x[first + c] + done;
        double sum = sums[c][i];
        for (Index k = 0; k < i; ++k) sum += row[k] * values[k];
        values[i] = (values[i] - sum) / row[i];
      }
    }
  }
}

}  // namespace

template <class T>
ActiveSet<T>::ActiveSet(Matrix<T> gram, std::vector<T> with_target, double target_norm,
                        double error, bool positive, Job& job)
    : gram_(std::move(gram)),
      with_target_(std::move(with_target)),
      target_norm_(target_norm),
      error_(error),
      rank_tolerance_(std::is_same_v<T, DD> ? kRankTolerance : kFloat64RowTolerance),
      is_positive_(with_target_.size(), positive),
      job_(job),
      coef_(with_target_.size()),
      gradient_(with_target_),
      sign_(with_target_.size()) {
  for (Index j = 0; j < gram_.rows(); ++j)
    norm_.push_back(std::sqrt(std::max(0.0, nearest(gram_[j][j]))));
}

template <class T>
bool ActiveSet<T>::solve(std::vector<double> l1, const std::vector<double>& l2) {
  l1_ = std::move(l1);
  if (l2 != l2_) {
    l2_ = l2;
    if (!refactor()) return false;
  }
  minimise_with_fixed_signs();
  // Rounding may let in a column that then has no step to make. It stays out until others have
  // moved.
  std::vector<bool> passed_over(coef_.size());
  const Index max_rounds = 1000 + (20 * length(coef_));  // a guard against cycling from rounding
  for (Index round = 0; round < max_rounds; ++round) {
    job_.checkpoint();
    std::vector<Index> columns;
    if (renew_near_gradients(round > 0)) columns = violators(passed_over);
    if (columns.empty()) {
      renew_gradient();
      columns = violators(passed_over);
    }
    if (columns.empty())
      return std::is_same_v<T, DD> || violators(std::vector<bool>(coef_.size())).empty();
    if (!let_in(columns, passed_over)) return false;
  }
  return false;
}

template <class T>
void ActiveSet<T>::renew_gradient() {
  gradient_ = with_target_;
  for (const Index j : active_) add_multiple(-coef_[j], gram_[j], gram_.cols(), gradient_.data());
}

// The columns that come in next are nearly always among those that were near their penalties. It
// returns false, and does nothing, if those are not few beside the active ones, or if no column has
// come in or is likely to.
template <class T>
bool ActiveSet<T>::renew_near_gradients(bool has_let_in) {
  constexpr double kNear = 0.9;
  if (active_.size() <= kFewActive) return false;
  std::vector<Index> columns;
  bool expects_entry = has_let_in;
  for (Index j = 0; j < length(coef_); ++j) {
    if (sign_[j] != 0 || downhill(j) <= kNear * l1_[j]) continue;
    columns.push_back(j);
    expects_entry = expects_entry || downhill(j) > l1_[j];
  }
  if (!expects_entry || 2 * columns.size() > active_.size()) return false;
  for (const Index j : columns)
    gradient_[j] = with_target_[j] - dot(gram_[j], coef_.data(), gram_.cols());
  return true;
}

template <class T>
void ActiveSet<T>::minimise_with_fixed_signs() {
  while (true) {
    if (active_.size() > kFewActive) job_.checkpoint();
    std::vector<T> solution(active_.size());
    for (Index k = 0; k < length(solution); ++k)
      solution[k] = with_target_[active_[k]] - T{sign_[active_[k]] * l1_[active_[k]]};
    factor_.solve(solution);
    T step_length{1};
    Index leaving = -1;
    for (Index k = 0; k < length(solution); ++k) {
      const Index j = active_[k];
      if (!is_constrained(j) || nearest(solution[k]) * sign_[j] > 0) continue;
      const T to_zero =
          nearest(coef_[j]) * sign_[j] > 0 ? coef_[j] / (coef_[j] - solution[k]) : T{};
      if (nearest(to_zero) <= nearest(step_length)) {
        step_length = to_zero;
        leaving = k;
      }
    }
    for (Index k = 0; k < length(solution); ++k) {
      T& coef = coef_[active_[k]];
      coef = leaving < 0 ? solution[k] : coef + (step_length * (solution[k] - coef));
    }
    if (leaving < 0) return;
    remove(leaving);
  }
}

// The worst first, and only so many that most of them will stay.
template <class T>
std::vector<Index> ActiveSet<T>::violators(const std::vector<bool>& passed_over) const {
  const double noise = error_ * size() / 4;
  std::vector<std::pair<double, Index>> found;
  for (Index j = 0; j < length(coef_); ++j) {
    const double gradient = downhill(j);
    const double excess = gradient - (l1_[j] * (1 + (kOptimality / 100))) - (noise * norm_[j]);
    if (sign_[j] == 0 && excess > 0 && norm_[j] > 0 && !passed_over[j])
      found.emplace_back(-excess / norm_[j], j);
  }
  const Index count = std::min(length(found), 2 + (length(active_) / 4));
  std::partial_sort(found.begin(), found.begin() + count, found.end());
  std::vector<Index> columns(count);
  for (Index k = 0; k < count; ++k) columns[k] = found[k].second;
  return columns;
}

template <class T>
bool ActiveSet<T>::let_in(const std::vector<Index>& columns, std::vector<bool>& passed_over) {
  const auto sign_of = [&](Index j) { return nearest(gradient_[j]) > 0 ? 1.0 : -1.0; };
  const Index first = columns[0];
  if (add(first, sign_of(first))) {
    const std::vector<Index> others(columns.begin() + 1, columns.end());
    std::vector<double> signs(others.size());
    std::transform(others.begin(), others.end(), signs.begin(), sign_of);
    add_each(others, signs);
  } else if (!std::is_same_v<T, DD> || !exchange_for(first, sign_of(first))) {
    passed_over[first] = true;
    return std::is_same_v<T, DD>;
  }
  minimise_with_fixed_signs();
  if (std::any_of(columns.begin(), columns.end(), [&](Index j) { return sign_[j] != 0; })) {
    passed_over.assign(passed_over.size(), false);
  } else {
    passed_over[first] = true;
  }
  return true;
}

// A column that depends on the active ones can stand in for them at less penalty, until one of them
// reaches 0.
template <class T>
bool ActiveSet<T>::exchange_for(Index j, double sign) {
  if (largest_of(l1_.data(), length(l1_)) == 0) return false;
  std::vector<T> combination = products_with_active(j);
  factor_.solve(combination);
  T amount{kInfinity};
  Index leaving = -1;
  for (Index k = 0; k < length(combination); ++k) {
    const Index other = active_[k];
    const double fall = sign * sign_[other] * nearest(combination[k]) * norm_[other];
    if (!is_constrained(other) || fall <= kSearchTolerance * norm_[j]) continue;
    const T to_zero = coef_[other] / (combination[k] * T{sign});
    if (nearest(to_zero) < nearest(amount)) {
      amount = to_zero;
      leaving = k;
    }
  }
  if (leaving < 0) return false;
  for (Index k = 0; k < length(combination); ++k)
    coef_[active_[k]] -= amount * T{sign} * combination[k];
  remove(leaving);
  if (add(j, sign)) coef_[j] = amount * T{sign};
  return true;
}

template <class T>
std::vector<T> ActiveSet<T>::products_with_active(Index j) const {
  std::vector<T> products;
  products.reserve(active_.size() + 2);
  for (const Index other : active_) products.push_back(gram_[j][other]);
  return products;
}

template <class T>
bool ActiveSet<T>::add(Index j, double sign, const T* solved, Index count) {
  const double least = square(rank_tolerance_) * (square(norm_[j]) + l2_[j]);
  std::vector<T> products = products_with_active(j);
  std::copy_n(solved, count, products.begin());
  if (!factor_.add(std::move(products), count, gram_[j][j] + T{l2_[j]}, least)) return false;
  active_.push_back(j);
  sign_[j] = sign;
  return true;
}

// A row for each column: its products with the active ones, after forward substitution. The rows
// are empty where that is no quicker than one column at a time.
template <class T>
Matrix<T> ActiveSet<T>::solved_products(const Index* columns, Index count) const {
  constexpr Index kColumnsInTask = 12;
  constexpr Index kFewestTogether = 4;
  constexpr Index kLargestInFirstCache = 100;  // of factors
  const Index size = length(active_);
  if constexpr (std::is_same_v<T, double>) {
    if (count >= kFewestTogether && size > kLargestInFirstCache) {
      Matrix<double> products(count, size);
      const double cycles = real(count) * square(real(size)) / 4;
      job_.parallel_for(divide_up(count, kColumnsInTask), cycles, [&](Index task) {
        const Index first = task * kColumnsInTask;
        const Index end = std::min(count, first + kColumnsInTask);
        for (Index c = first; c < end; ++c) {
          for (Index k = 0; k < size; ++k) products[c][k] = gram_[columns[c]][active_[k]];
        }
        forward_together(factor_, products, first, end - first);
      });
      return products;
    }
  }
  return Matrix<T>(count, 0);
}

// Those that depend on the active ones stay out.
template <class T>
void ActiveSet<T>::add_each(const std::vector<Index>& columns, const std::vector<double>& signs) {
  constexpr Index kColumnsAtOnce = 48;
  for (Index first = 0; first < length(columns); first += kColumnsAtOnce) {
    const Index count = std::min(kColumnsAtOnce, length(columns) - first);
    const Matrix<T> solved = solved_products(&columns[first], count);
    for (Index k = 0; k < count; ++k) {
      if (active_.size() > kFewActive) job_.checkpoint();
      add(columns[first + k], signs[first + k], solved[k], solved.cols());
    }
  }
}

template <class T>
void ActiveSet<T>::remove(Index place) {
  coef_[active_[place]] = {};
  sign_[active_[place]] = 0;
  active_.erase(active_.begin() + place);
  factor_.remove(place);
}

template <class T>
bool ActiveSet<T>::refactor() {
  factor_.clear();
  const std::vector<Index> before = std::exchange(active_, {});
  std::vector<double> signs;
  signs.reserve(before.size());
  for (const Index j : before) signs.push_back(std::exchange(sign_[j], 0));
  add_each(before, signs);
  for (const Index j : before) {
    if (sign_[j] == 0) coef_[j] = {};
  }
  return std::is_same_v<T, DD> || active_.size() == before.size();
}

template <class T>
void ActiveSet<T>::start_from(const std::vector<double>& coef) {
  for (Index j = 0; j < length(coef); ++j) {
    if (coef[j] == 0) continue;
    coef_[j] = {coef[j]};
    sign_[j] = coef[j] > 0 ? 1 : -1;
    active_.push_back(j);
  }
}

template <class T>
void ActiveSet<T>::set_descent_at(const std::vector<double>& coef,
                                  const std::vector<double>& descent) {
  with_target_.assign(coef.size(), T{});
  for (Index j = 0; j < length(coef); ++j) {
    if (coef[j] != 0) add_multiple(T{coef[j]}, gram_[j], gram_.cols(), with_target_.data());
  }
  for (Index j = 0; j < length(coef); ++j) with_target_[j] += T{descent[j]};
}

template <class T>
double ActiveSet<T>::size() const {
  double squares = 0;
  for (const Index j : active_) squares += square(nearest(coef_[j]) * norm_[j]);
  return std::sqrt(squares) + target_norm_;
}

template <class T>
bool ActiveSet<T>::is_accurate() const {
  const double noise = 100 * error_ * size();
  double largest = 1;  // bounds the greatest eigenvalue, with columns of unit norm
  for (Index j = 0; j < length(coef_); ++j) {
    const double gradient = downhill(j);
    if (sign_[j] == 0 && norm_[j] > 0 && gradient > -noise * norm_[j]) return false;
    if (sign_[j] == 0) continue;
    if (is_positive_[j] && nearest(coef_[j]) * norm_[j] < noise) return false;
    double sum = 0;
    for (const Index k : active_) sum += std::abs(nearest(gram_[j][k])) / (norm_[j] * norm_[k]);
    largest = std::max(largest, sum);
  }
  // Inverse iteration finds the least.
  std::vector<T> x(active_.size());
  for (Index k = 0; k < length(x); ++k) x[k] = T{std::sin(real(k * k) + 1)};
  double growth = 1;
  for (int round = 0; round < 6 && !x.empty(); ++round) {
    const double norm = std::sqrt(nearest(dot(x, x)));
    for (Index k = 0; k < length(x); ++k) x[k] = x[k] * T{norm_[active_[k]] / norm};
    factor_.solve(x);
    for (Index k = 0; k < length(x); ++k) x[k] = x[k] * T{norm_[active_[k]]};
    growth = std::sqrt(nearest(dot(x, x)));
  }
  return error_ * largest * growth <= kCoefAccuracy;
}

template class ActiveSet<double>;
template class ActiveSet<DD>;

}  // namespace linregc
