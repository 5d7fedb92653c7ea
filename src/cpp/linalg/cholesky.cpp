// A blocked, pivoted elimination that yields L and its inverse together.
//
// Columns take their places as they are chosen. The row of each column that still waits holds its
// regression on the basis so far, and then minus its products with the other waiting columns, once
// the basis is taken out of both. Choosing a column turns its row into a row of the inverse and a
// column of L, and every waiting row then gains a multiple of that one. Those gains are put off
// until a panel of rows is done, and are then the panel's cross products.
#include "linalg/cholesky.hpp"

#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/slab.hpp"

namespace linregc {
namespace {

using kernels::Columns;
using kernels::kGroupColumns;

// Threshold pivoting. A column's clearance is its squared residual over the square of what the rank
// test would call zero. The next column in line is taken if its clearance is at least this fraction
// of the best. That reveals the rank as well, and spares most exchanges of rows and columns.
constexpr double kPivotThreshold = 0.25;
// A factorisation this small ends too soon to need checkpoints.
constexpr Index kMaxUncheckedColumns = 64;
// Larger matrices get taller panels and taller tasks, in these two steps.
constexpr Index kMaxSmallSize = 400;
constexpr Index kMaxMediumSize = 1500;

// An odd number of cache lines, so that a column spreads over the cache's sets.
Index padded(Index cols) { return round_up(cols + kGroupColumns, kGroupColumns) | kGroupColumns; }

// A panel's own rows cost size * rows each, on one thread. Each panel reads all the waiting rows.
Index panel_rows(Index size, Precision precision) {
  if (precision == Precision::double_double || size <= kMaxSmallSize) return 16;
  return size <= kMaxMediumSize ? 32 : kernels::kSlabRows;
}

Columns operator+(Columns row, Index j) {
  return {row.hi + j, row.lo == nullptr ? nullptr : row.lo + j};
}

}  // namespace

class Cholesky::Elimination {
 public:
  Elimination(Cholesky& result, const RankTest& test, Precision precision, Inverse inverse,
              Job& job)
      : result_(result),
        test_(test),
        job_(job),
        is_double_double_(precision == Precision::double_double),
        inverts_(inverse == Inverse::wanted),
        size_(length(test.norm)),
        panel_rows_(std::min(size_, panel_rows(size_, precision))),
        vectors_(kVectors + (2 * panel_rows_), padded(size_)),
        column_(size_) {
    const Index height = round_up(size_, size_ > panel_rows_ ? kGroupColumns : 1);
    result.rows_ = Matrix<double>(is_double_double_ ? 2 * height : height, padded(size_));
    result.low_ = is_double_double_ ? height : 0;
    result.position_.resize(size_);
    result.basis.reserve(size_);
    std::iota(column_.begin(), column_.end(), 0);
    std::iota(result.position_.begin(), result.position_.end(), 0);
    for (Index j = 0; j < size_; ++j) {
      vectors_[kNorm][j] = test.norm[j];
      vectors_[kReciprocalNorm][j] = test.norm[j] > 0 ? 1 / test.norm[j] : 0;
      vectors_[kRounding][j] = test.rounding[j];
      vectors_[kPivotWeight][j] = 1 / square((test.tolerance * test.norm[j]) + test.rounding[j]);
    }
  }

  void load(const SymmetricMatrix& A, const std::vector<double>& diagonal) {
    job_.for_each_row(size_, square(real(size_)), [&](Index i) {
      const DD* from = A[i];
      const Columns to = row(i);
      for (Index j = 0; j < i; ++j) to.hi[j] = -from[j].hi;
      if (is_double_double_) {
        for (Index j = 0; j < i; ++j) to.lo[j] = -from[j].lo;
      }
      const DD squares = diagonal.empty() ? from[i] : from[i] + DD{diagonal[i]};
      vectors_[kSquaredResidual][i] = squares.hi;
      vectors_[kSquaredResidual + 1][i] = squares.lo;
    });
  }

  void run() {
    for (Index at = next_pivot(); at >= 0; at = next_pivot()) {
      regress(at);
      const Index k = result_.rank();
      if (vectors_[kSquaredResidual][k] > square(rank_limit())) {
        accept_pivot();
      } else {
        vectors_[kPivotWeight][k] = 0;
        result_.dependent.push_back(column_[k]);
      }
    }
    list_remaining_as_dependent();
    for (const Index col : test_.kept) {
      const Index at = result_.position_[col];
      if (at < result_.rank() || !(vectors_[kSquaredResidual][at] > 0)) continue;
      std::vector<Index>& left_out = result_.dependent;
      left_out.erase(std::find(left_out.begin(), left_out.end(), col));
      regress(at);
      accept_pivot();
    }
    restore_panel();
  }

 private:
  // Rows of `vectors_`, each with an entry for each place. The first two have low parts too.
  static constexpr Index kSquaredResidual = 0;  // a column's squared distance from the basis so far
  static constexpr Index kPivotRow = 2;
  static constexpr Index kNorm = 4;
  static constexpr Index kReciprocalNorm = 5;
  static constexpr Index kRounding = 6;
  static constexpr Index kPivotWeight = 7;  // times the squared residual, it is the clearance
  static constexpr Index kVectors = 8;

  Columns row(Index k) {
    return {result_.rows_[k], is_double_double_ ? result_.rows_[result_.low_ + k] : nullptr};
  }
  Columns vector(Index which) {
    return {vectors_[which], is_double_double_ ? vectors_[which + 1] : nullptr};
  }
  // Calls visit(matrix of high or of low parts, 0 or 1).
  template <class Visit>
  void for_each_part(const Visit& visit) {
    visit(result_.rows_[0], 0);
    if (is_double_double_) visit(result_.rows_[result_.low_], 1);
  }
  [[nodiscard]] Index stride() const { return vectors_.cols(); }
  // The first place that the waiting rows keep up to date.
  [[nodiscard]] Index first_place() const { return inverts_ ? 0 : panel_; }

  // The place of a column that is far from the basis, for its size and its rounding, or -1.
  [[nodiscard]] Index next_pivot() const {
    const Index k = result_.rank();
    const double* squared_residual = vectors_[kSquaredResidual];
    const double* weight = vectors_[kPivotWeight];
    const double best = kernels_.largest_product(squared_residual + k, weight + k, size_ - k);
    if (best <= 1) return -1;
    if (squared_residual[k] * weight[k] >= kPivotThreshold * best) return k;
    Index at = size_ - 1;
    while (!(squared_residual[at] * weight[at] >= best)) --at;
    return at;
  }

  void exchange(Index k, Index at) {
    const Index step = stride();
    for_each_part([&](double* rows, Index /*part*/) {
      for (Index i = 0; i < k; ++i) std::swap(rows[(i * step) + k], rows[(i * step) + at]);
      std::swap_ranges(rows + (k * step), rows + (k * step) + k, rows + (at * step));
      for (Index i = k + 1; i < at; ++i) std::swap(rows[(i * step) + k], rows[(at * step) + i]);
      for (Index i = at + 1; i < size_; ++i) std::swap(rows[(i * step) + k], rows[(i * step) + at]);
    });
    for (Index v = 0; v < kVectors; ++v) std::swap(vectors_[v][k], vectors_[v][at]);
    std::swap(column_[k], column_[at]);
    std::swap(result_.position_[column_[k]], result_.position_[column_[at]]);
  }

  // Moves a column to the next place, and brings its whole row up to date.
  void regress(Index at) {
    const Index k = result_.rank();
    if (at != k) exchange(k, at);
    const Index first = first_place();
    const Index step = stride();
    for_each_part([&](const double* rows, Index part) {
      double* to = vectors_[kPivotRow + part];
      std::copy(rows + (k * step) + first, rows + (k * step) + panel_, to + first);
      std::fill(to + panel_, to + k + 1, 0.0);
      for (Index i = k + 1; i < size_; ++i) to[i] = rows[(i * step) + k];
    });
    if (k > panel_)
      kernels_.add_rows(panel(), k - panel_, k - first, size_ - first, vector(kPivotRow) + first);
  }

  [[nodiscard]] kernels::FactorRows panel() const {
    const kernels::FactorRows rows = result_.rows_from(panel_);
    return {rows.hi + first_place(), is_double_double_ ? rows.lo + first_place() : nullptr,
            rows.stride};
  }

  // RankTest::limit, for the column that was just regressed.
  double rank_limit() {
    const Index k = result_.rank();
    const kernels::WeightedSums sums = kernels_.weighted_sums(
        vectors_[kPivotRow], vectors_[kNorm], vectors_[kRounding], inverts_ ? k : 0);
    const double squares = sums.squares + square(vectors_[kNorm][k]);
    inverse_row_squares_ = squares / vectors_[kSquaredResidual][k];
    return (test_.tolerance * std::sqrt(squares)) + sums.absolute + vectors_[kRounding][k];
  }

  // Adds the column that was just regressed to the basis.
  void accept_pivot() {
    const Index k = result_.rank();
    const Index first = first_place();
    const DD squared_residual{vectors_[kSquaredResidual][k], vectors_[kSquaredResidual + 1][k]};
    const DD reciprocal = is_double_double_ ? DD{1} / square_root(squared_residual)
                                            : DD{1 / std::sqrt(squared_residual.hi)};
    vectors_[kPivotRow][k] = -1;
    vectors_[kPivotRow + 1][k] = 0;
    kernels_.scale(vector(kPivotRow) + first, -reciprocal, size_ - first, row(k) + first);
    kernels_.subtract_squares(row(k) + (k + 1), size_ - k - 1, vector(kSquaredResidual) + (k + 1));
    if (inverts_) record_longest(k, squared_residual.hi);
    // The inverse is zero above its diagonal, so the panel's entries of L there are set aside.
    for_each_part([&](double* rows, Index part) {
      for (Index i = panel_; i < k; ++i)
        set_aside(i, part)[k] = std::exchange(rows[(i * stride()) + k], 0);
    });
    result_.basis.push_back(column_[k]);
    if (result_.rank() - panel_ == panel_rows_ && result_.rank() < size_) {
      update_waiting_rows();
      restore_panel();
    }
  }

  // Notes the longest column of L and row of its inverse, from which spectrum() starts.
  void record_longest(Index k, double squared_residual) {
    const double* reciprocal = vectors_[kReciprocalNorm];
    const double column =
        (squared_residual * square(reciprocal[k])) +
        kernels_
            .weighted_sums(row(k).hi + k + 1, reciprocal + k + 1, reciprocal + k + 1, size_ - k - 1)
            .squares;
    if (column > longest_column_) {
      longest_column_ = column;
      result_.longest_column_ = k;
    }
    if (inverse_row_squares_ > longest_inverse_row_) {
      longest_inverse_row_ = inverse_row_squares_;
      result_.longest_inverse_row_ = k;
    }
  }

  double* set_aside(Index i, Index part) {
    return vectors_[kVectors + (part * panel_rows_) + i - panel_];
  }

  void restore_panel() {
    const Index end = result_.rank();
    for_each_part([&](double* rows, Index part) {
      for (Index i = panel_; i < end; ++i)
        std::copy(set_aside(i, part) + i + 1, set_aside(i, part) + end,
                  rows + (i * stride()) + i + 1);
    });
    panel_ = end;
  }

  void update_waiting_rows() {
    const Index end = result_.rank();
    const Index first = first_place();
    if (!is_double_double_) pack_panel();
    const double products =
        real(panel_rows_) * real(size_ - end) * ((real(size_ + end) / 2) - real(first));
    const Index height = is_double_double_ || size_ <= kMaxSmallSize ? 24 : 96;
    const Index tasks = divide_up(size_ - end, height);
    job_.parallel_for(tasks, is_double_double_ ? products : products / 2, [&](Index task) {
      const Index top = end + ((tasks - 1 - task) * height);
      const Index bottom = std::min(size_, top + height);
      for (Index i = top; i < bottom; ++i) {
        // What the panel's columns had in common with this one gives way to their coefficients.
        for_each_part([&](double* rows, Index /*part*/) {
          std::fill_n(rows + (i * stride()) + panel_, panel_rows_, 0.0);
        });
        if (is_double_double_)
          kernels_.add_rows(panel(), panel_rows_, i - first, i - first, row(i) + first);
      }
      if (!is_double_double_) {
        slabs_.add_products({slab_.data(), panel_rows_, 0},
                            {top - first, bottom - first, stride(), row(top).hi + first, nullptr},
                            {});
      }
      if (size_ > kMaxUncheckedColumns) job_.checkpoint();
    });
  }

  void pack_panel() {
    const Index groups = divide_up(size_ - first_place(), kGroupColumns);
    if (slab_.data() == nullptr) slab_ = Zeros<double>(groups * kernels::kGroupStride);
    const double* from = panel().hi;
    for (Index group = 0; group < groups; ++group) {
      double* to = slab_.data() + (group * kernels::kGroupStride);
      for (Index i = 0; i < panel_rows_; ++i) {
        std::memcpy(to + (i * kGroupColumns), from + (i * stride()) + (group * kGroupColumns),
                    kGroupColumns * sizeof(double));
      }
    }
  }

  void list_remaining_as_dependent() {
    if (result_.rank() == size_) return;
    std::vector<bool> listed(size_);
    for (const Index col : result_.dependent) listed[col] = true;
    for (Index col = 0; col < size_; ++col) {
      if (result_.position_[col] >= result_.rank() && !listed[col])
        result_.dependent.push_back(col);
    }
  }

  const kernels::FactorKernels& kernels_ = kernels::active<kernels::FactorKernels>();
  const kernels::SlabKernels& slabs_ = kernels::active<kernels::SlabKernels>();
  Cholesky& result_;
  const RankTest& test_;
  Job& job_;
  bool is_double_double_;
  bool inverts_;
  Index size_;
  Index panel_rows_;
  Index panel_ = 0;  // the first row whose multiples the waiting rows lack
  Matrix<double> vectors_;
  Zeros<double> slab_;
  std::vector<Index> column_;  // at each place
  double inverse_row_squares_ = 0;
  double longest_column_ = 0;
  double longest_inverse_row_ = 0;
};

Cholesky::Cholesky(const SymmetricMatrix& A, const RankTest& test, Precision precision, Job& job,
                   const std::vector<double>& diagonal, Inverse inverse) {
  Elimination elimination(*this, test, precision, inverse, job);
  elimination.load(A, diagonal);
  elimination.run();
}

}  // namespace linregc
