#include "models/least_squares/wide_rows.hpp"

#include <array>
#include <atomic>

#include "data/checks.hpp"
#include "equations/rounded_constants.hpp"
#include "linalg/gram.hpp"

namespace linregc {

using kernels::kBlockRows;

// A panel's columns are the data's first `cols` rows.
class WideRows::Reader {
 public:
  Reader(const WideRows& rows, Index cols)
      : rows_(rows),
        first_rows_(rows.data_.X.row_range(0, cols)),
        cols_(cols),
        ones_(cols, 1.0),
        zeros_(cols),
        norms_(cols + 3),
        values_(cols, kBlockRows) {}

  const Panel& read_as_stored(Index feature, Index count) {
    first_rows_.pack_transposed(feature, count, ones_.data(), zeros_.data(), values_[0]);
    return values_;
  }

  const kernels::Block& read(Index feature, Index count, Units units) {
    read_as_stored(feature, count);
    std::array<double, kBlockRows> scale{};
    for (Index f = 0; f < count; ++f) scale[f] = rows_.scale_of(feature + f, units);
    const double* shift = &rows_.origin_[feature];
    for (Index i = 0; i < cols_; ++i) {
      double* values = values_[i];
      if (rows_.data_.weight(i) == 0) {
        std::fill_n(values, count, 0.0);
      } else {
        for (Index f = 0; f < count; ++f) values[f] = (values[f] - shift[f]) * scale[f];
      }
    }
    const Index padded = round_up(count, kernels::kRowGroup);
    kernels_.norms(values_[0], padded, cols_, norms_.data());
    block_ = {padded,
              {values_[0]},
              {values_[0]},
              norms_.data(),
              1,
              {{first_rows_.memory_of_columns(feature + count, count)}}};
    return block_;
  }

 private:
  const kernels::PanelKernels& kernels_ = kernels::active<kernels::PanelKernels>();
  const WideRows& rows_;
  Design first_rows_;
  Index cols_;
  std::vector<double> ones_;
  std::vector<double> zeros_;
  std::vector<double> norms_;
  Panel values_;
  kernels::Block block_{};
};

WideRows::WideRows(const Dataset& data, bool fit_intercept, bool is_ridge, Job& job)
    : data_(data),
      fit_intercept_(fit_intercept),
      origin_(data.X.cols()),
      range_(data.X.cols()),
      largest_(data.X.cols()) {
  const Index n = data.rows();
  for (Index i = 0; i < n; ++i) {
    if (checked_weight(data.weights, i) > 0) require_finite_row("y", data.y, i);
    if (data.weight(i) > data.weight(heaviest_)) heaviest_ = i;
  }
  require_some_weight(data.weight(heaviest_) > 0 ? 1 : 0);

  std::atomic<bool> finite{true};
  // Nothing is summed, so the cut may depend on the threads.
  const Index blocks = divide_up(data.X.cols(), kBlockRows);
  const double cycles = 2 * real(n) * real(data.X.cols());
  const Index parts = job.threads_for(std::min<Index>(blocks, 16), cycles);
  job.expect_rows(data.X.cols());
  job.parallel_for(parts, cycles, [&](Index part) {
    Reader reader(*this, n);
    for (Index block = part; block < blocks; block += parts) {
      const Index first = block * kBlockRows;
      const Index count = std::min(kBlockRows, data.X.cols() - first);
      if (!survey(reader.read_as_stored(first, count), first, count)) finite = false;
      job.finish_rows(count);
      job.checkpoint();
    }
  });
  if (!finite) require_usable_values(data, job);
  if (is_ridge && fit_intercept) flatten_rounded_constants(job);
  scaling_ = {std::vector<int>(data.X.cols(),
                               safe_exponent(*std::max_element(range_.begin(), range_.end()))),
              std::vector<double>(data.X.cols()), safe_exponent(data.weight(heaviest_))};
  for (Index j = data.X.cols(); j < data.columns(); ++j) {
    double largest = 0;
    for (Index i = 0; i < n; ++i)
      largest = std::max(largest, data.weight(i) > 0 ? std::abs(data(i, j)) : 0);
    scaling_.exponent.push_back(safe_exponent(largest));
    scaling_.shift.push_back(fit_intercept ? scaling_.from_caller(data(heaviest_, j), j) : 0);
  }
}

std::vector<DD> WideRows::target(Index t) const {
  const Index j = data_.X.cols() + t;
  std::vector<DD> values(data_.rows());
  for (Index i = 0; i < data_.rows(); ++i) {
    values[i] = exact_sum(data_.weight(i) > 0 ? scaling_.from_caller(data_(i, j), j) : 0,
                          -scaling_.shift[j]);
  }
  return values;
}

std::vector<DD> WideRows::weights() const {
  std::vector<DD> values(data_.rows());
  for (Index i = 0; i < data_.rows(); ++i)
    values[i] = {times_two_to(data_.weight(i), -scaling_.weight_exponent)};
  return values;
}

bool WideRows::survey(const Panel& values, Index first, Index count) {
  std::array<double, kBlockRows> low{};
  std::array<double, kBlockRows> high{};
  std::array<double, kBlockRows> nonfinite{};
  std::copy_n(values[heaviest_], count, low.begin());
  high = low;
  for (Index i = 0; i < data_.rows(); ++i) {
    const double* row = values[i];
    for (Index f = 0, end = data_.weight(i) > 0 ? count : 0; f < end; ++f) {
      low[f] = std::min(low[f], row[f]);
      high[f] = std::max(high[f], row[f]);
      nonfinite[f] += row[f] * 0;
    }
  }
  for (Index f = 0; f < count; ++f) {
    const double largest = largest_[first + f] = std::max(-low[f], high[f]);
    range_[first + f] = fit_intercept_ ? std::min(high[f] - low[f], largest) : largest;
    // Values within a factor of two subtract exactly. Others lose little by not being shifted.
    if (fit_intercept_ && range_[first + f] <= largest / 2) origin_[first + f] = low[f];
  }
  return std::all_of(nonfinite.begin(), nonfinite.end(), [](double sum) { return sum == 0; });
}

void WideRows::flatten_rounded_constants(Job& job) {
  const double deviations_in_range = 2 * std::sqrt(real(data_.rows()));  // at most
  for (Index j = 0; j < data_.X.cols(); ++j) {
    const double rounding = data_.X.epsilon(j) * largest_[j];
    if (range_[j] == 0 || range_[j] > deviations_in_range * rounding) continue;
    const Moments alone = final_moments({data_.column(j), data_.y, data_.weights}, job);
    if (!rounded_constants_of(alone, job).empty()) range_[j] = 0;
  }
}

double WideRows::scale_of(Index feature, Units units) const {
  if (range_[feature] == 0) return 0;
  return units == Units::common ? scaling_.scale(feature)
                                : times_two_to(1.0, -safe_exponent(range_[feature]));
}

double WideRows::rounding(Units units, const std::vector<double>& epsilon) const {
  double squares = 0;
  for (Index f = 0; f < length(range_); ++f) {
    // A feature that varies by no more than its rounding must not hide what the others show.
    squares += square(std::min(epsilon[f] * largest_[f], range_[f]) * scale_of(f, units));
  }
  return std::sqrt(squares);
}

std::optional<SymmetricMatrix> WideRows::sparse_products(Units units, Job& job) const {
  const Index n = data_.rows();
  std::vector<std::vector<std::pair<Index, double>>> columns(data_.X.cols());
  SparseBuffer buffer;
  double pairs = 0;
  for (Index first = 0; first < n; first += kBlockRows) {
    data_.X.for_each_entry(
        first, std::min(kBlockRows, n - first), buffer, [&](Index i, Index f, double x) {
          if (x == origin_[f] || data_.weight(first + i) == 0) return;
          columns[f].emplace_back(first + i, (x - origin_[f]) * scale_of(f, units));
          pairs += real(length(columns[f]));
        });
  }
  if (60 * pairs > square(real(n)) * real(data_.X.cols())) return {};
  SymmetricMatrix gram(n);
  for (const auto& column : columns) {
    if (column.size() > 30) job.checkpoint();
    for (Index a = 0; a < length(column); ++a) {
      for (Index b = 0; b <= a; ++b)
        gram[column[a].first][column[b].first] += DD{column[a].second} * DD{column[b].second};
    }
  }
  return gram;
}

SymmetricMatrix WideRows::products(Units units, Precision precision, Job& job) const {
  const Index n = data_.rows();
  std::optional<SymmetricMatrix> sparse =
      data_.X.is_sparse() ? sparse_products(units, job) : std::nullopt;
  SymmetricMatrix gram =
      sparse ? std::move(*sparse)
             : gram_matrix(data_.X.cols(), n, n, precision, job,
                           [&](Index cols, const UseReader& use) {
                             Reader reader(*this, cols);
                             use([&](Index first, Index count) -> const kernels::Block& {
                               return reader.read(first, count, units);
                             });
                           });
  if (!fit_intercept_) return gram;
  std::vector<DD> with_heaviest(n);
  for (Index i = 0; i < n; ++i) with_heaviest[i] = gram(i, heaviest_);
  std::vector<DD> minus_ones(n);
  std::vector<DD> from_heaviest(n);
  for (Index i = 0; i < n; ++i) {
    const bool counts = i != heaviest_ && data_.weight(i) > 0;
    minus_ones[i] = {counts ? -1.0 : 0.0};
    from_heaviest[i] = counts ? with_heaviest[i] - with_heaviest[heaviest_] : DD{};
  }
  job.for_each_row(n, square(real(n)), [&](Index i) {
    if (minus_ones[i].hi == 0) {
      std::fill_n(gram[i], i + 1, DD{});
      return;
    }
    gram.add_to_row(i, with_heaviest[i], minus_ones.data());
    gram.add_to_row(i, {-1}, from_heaviest.data());
    if (i > heaviest_) gram[i][heaviest_] = {};
  });
  return gram;
}

double WideRows::advance(std::vector<DD> amount, std::vector<DD>& coef, std::vector<DD>& fitted,
                         Job& job) const {
  const auto& panel = kernels::active<kernels::PanelKernels>();
  const Index n = data_.rows();
  if (fit_intercept_) {
    DD total{};
    for (const DD& part : amount) total += part;
    amount[heaviest_] -= total;
  }
  const RowParts parts(data_.X.cols(), 16);
  Matrix<DD> sums(parts.count(), n);
  // Of the step and of coef, each feature times its range.
  Matrix<double> squares(parts.count(), 2);
  job.expect_rows(data_.X.cols());
  job.parallel_for(parts.count(), 4 * real(n) * real(data_.X.cols()), [&](Index part) {
    Reader reader(*this, n);
    const Panel work(2, kBlockRows);
    parts.for_each_block(part, job, [&](Index first, Index count) {
      const kernels::Block& block = reader.read(first, count, Units::common);
      panel.combine_exactly(block.right, block.count, n, block.norms, amount.data(),
                            {work[0], work[1]});
      for (Index f = 0; f < count; ++f) {
        const double range = scaling_.from_caller(range_[first + f], first + f);
        const DD sum = coef[first + f] += DD{work[0][f], work[1][f]};
        squares[part][0] += square(work[0][f] * range);
        squares[part][1] += square(sum.hi * range);
        work[0][f] = sum.hi;
        work[1][f] = sum.lo;
      }
      panel.add_exact_dots(block.right, block.count, n, {work[0], work[1]}, sums[part]);
    });
  });
  for (Index part = 1; part < parts.count(); ++part) {
    for (Index i = 0; i < n; ++i) sums[0][i] += sums[part][i];
    for (Index k = 0; k < 2; ++k) squares[0][k] += squares[part][k];
  }
  for (Index i = 0; i < n; ++i)
    fitted[i] = fit_intercept_ ? sums[0][i] - sums[0][heaviest_] : sums[0][i];
  return squares[0][0] == 0 ? 0 : std::sqrt(squares[0][0] / squares[0][1]);
}

}  // namespace linregc
