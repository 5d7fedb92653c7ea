#include "likelihood/observations.hpp"

#include "data/checks.hpp"
#include "likelihood/checked_parts.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;

constexpr double kCyclesForLabel = 6;

// Calls visit(class, weight) for each row of positive weight in a part.
template <class Visit>
void for_each_label(const Dataset& data, Index classes, const RowParts& parts, Index part, Job& job,
                    const Visit& visit) {
  std::array<double, kBlockRows> labels;
  std::array<double, kBlockRows> weights;
  parts.for_each_block(part, job, [&](Index row, Index count) {
    data.y.read_column(row, count, 0, labels.data());
    data.read_weights(row, count, weights.data());
    for (Index i = 0; i < count; ++i) {
      const bool is_usual = weights[i] > 0 && weights[i] < kInfinity;
      if (!is_usual && checked_weight(data.weights, row + i) == 0) continue;
      const bool is_class = labels[i] >= 0 && labels[i] < real(classes) &&
                            labels[i] == real(static_cast<Index>(labels[i]));
      if (!is_class) {
        throw InputError("y has " + format_number(labels[i]) + " at row " +
                         std::to_string(data.y.source_row(row + i)) +
                         ", which is not the number of a class; they count from 0");
      }
      visit(static_cast<Index>(labels[i]), weights[i]);
    }
  });
}

// A row of weight 0 may hold anything.
void scale_outcomes(const Dataset& data, const PassRequest& request, Index row,
                    Observations& rows) {
  const double scale = times_two_to(1.0, -request.scaling.weight_exponent);
  for (Index i = 0; i < rows.count; ++i) {
    rows.y[i] = rows.weight[i] > 0 ? rows.y[i] : 0;
    rows.weight[i] *= scale;
  }
  if (!data.trials.given()) return;
  std::array<double, kBlockRows> trials;
  data.trials.read_column(row, rows.count, 0, trials.data());
  for (Index i = 0; i < rows.count; ++i) {
    if (rows.weight[i] == 0) continue;
    rows.y[i] /= trials[i];
    rows.weight[i] *= trials[i];
  }
}

}  // namespace

void read_outcomes(const Dataset& data, const PassRequest& request, Index row, Index count,
                   Observations& rows) {
  rows.count = count;
  data.y.read_column(row, count, 0, rows.y.data());
  data.read_weights(row, count, rows.weight.data());
  std::fill(rows.y.begin() + count, rows.y.begin() + rows.padded(), 0.0);
  std::fill(rows.weight.begin() + count, rows.weight.begin() + rows.padded(), 0.0);
  if (request.distribution || request.robust) {
    scale_outcomes(data, request, row, rows);
    return;
  }
  // A row of weight 0 may hold anything, and so may one that another thread writes to.
  const double last = real(request.classes() - 1);
  for (Index i = 0; i < count; ++i) {
    const double label = rows.y[i] > 0 ? rows.y[i] : 0;
    rows.y[i] = label < last ? label : last;
  }
  if (data.weighted()) {
    const double scale = times_two_to(1.0, -request.scaling.weight_exponent);
    for (Index i = 0; i < count; ++i) rows.weight[i] *= scale;
  }
  const std::vector<double>& of_class = request.class_weight;
  if (std::count(of_class.begin(), of_class.end(), 1.0) == request.classes()) return;
  for (Index i = 0; i < count; ++i) rows.weight[i] *= of_class[static_cast<Index>(rows.y[i])];
}

void add_offset(const Dataset& data, Index row, Observations& rows) {
  std::array<double, kBlockRows> values;
  for (const Design* column : {&data.offset, &data.exposure}) {
    if (!column->given()) continue;
    column->read_column(row, rows.count, 0, values.data());
    for (Index i = 0; i < rows.count; ++i) {
      if (rows.weight[i] > 0)
        rows.predictor[0][i] += column == &data.offset ? values[i] : std::log(values[i]);
    }
  }
}

LinearPredictors::LinearPredictors(const Dataset& data, const Scaling& scaling,
                                   const Parameters& coef)
    : data_(data), products_(data.X, scaling), coef_(products_.coefficients(coef.data(), 1)) {
  if (!data.X.has_long_integers()) return;
  split_ = std::make_unique<Split>(data, scaling);
  exact_coef_ = exact_rows(coef, length(coef));
}

std::function<void(Index row, Observations& rows)> LinearPredictors::make_writer() const {
  if (split_) {
    return [this, exact = std::make_shared<ExactProducts>(*split_)](Index row, Observations& rows) {
      std::array<double, kBlockRows> low;
      exact->read(row, rows.count);
      exact->multiply(exact_coef_[0], rows.predictor[0], low.data());
      add_offset(data_, row, rows);
    };
  }
  return [this, reader = std::make_shared<BlockProducts::Reader>(products_)](Index row,
                                                                             Observations& rows) {
    reader->read(row, rows.count, data_.weighted() ? rows.weight.data() : nullptr);
    reader->multiply(coef_, rows.predictor);
    add_offset(data_, row, rows);
  };
}

void ExactProducts::read(Index row, Index count) {
  block_ = &reader_.read(row, count);
  const double* root = block_->right.hi;
  for (Index i = 0; i < block_->count; ++i) per_root_[i] = root[i] == 0 ? 0 : 1 / root[i];
}

void ExactProducts::multiply(const DD* coef, double* out, double* out_low) {
  reader_.combine(coef, {out, out_low});
  for (Index i = 0; i < block_->count; ++i) {
    out[i] *= per_root_[i];
    out_low[i] *= per_root_[i];
  }
}

void ExactProducts::multiply(const Matrix<DD>& coef, const Panel& out, const Panel& out_low) {
  for (Index c = 0; c < coef.rows(); ++c) multiply(coef[c], out[c], out_low[c]);
}

void ExactProducts::add_transposed(double* in, double* in_low, ResidualSums& sums) {
  for (Index i = 0; i < block_->count; ++i) {
    in[i] *= per_root_[i];
    in_low[i] *= per_root_[i];
  }
  const kernels::Columns column{in, in_low};
  sums.add_careful(*block_, column, column);
  if (split_.is_sparse) {
    kernels::active<kernels::SparseKernels>().add_transposed_exactly(reader_.sparse, column,
                                                                     sums.sparse.data());
  }
}

Matrix<DD> exact_rows(const Parameters& coef, Index width) {
  Matrix<DD> rows(length(coef) / width, width + 1);
  for (Index k = 0; k < length(coef); ++k) rows[k / width][k % width] = {coef[k]};
  return rows;
}

Index last_class(const Dataset& data, Index limit, Job& job) {
  const RowParts parts(data.rows(), 64);
  std::vector<Index> of_part(parts.count());
  check_parts(parts, kCyclesForLabel * real(data.rows()), job, [&](Index part) {
    Index last = -1;
    for_each_label(data, limit, parts, part, job,
                   [&](Index label, double /*weight*/) { last = std::max(last, label); });
    of_part[part] = last;
  });
  return *std::max_element(of_part.begin(), of_part.end());
}

void add_class_totals(const Dataset& data, const PassRequest& request, PassSums& sums, Job& job) {
  const double scale = times_two_to(1.0, -request.scaling.weight_exponent);
  const Index classes = request.classes();
  const RowParts parts(data.rows(), std::min<Index>(64, data.rows() / classes));
  Matrix<double> totals(parts.count(), classes);
  std::vector<Index> rows(parts.count());
  check_parts(parts, kCyclesForLabel * real(data.rows()), job, [&](Index part) {
    std::vector<double> own(classes);  // so that no other thread writes to its cache lines
    Index count = 0;
    for_each_label(data, classes, parts, part, job, [&](Index label, double weight) {
      own[label] += weight * scale;
      ++count;
    });
    std::copy(own.begin(), own.end(), totals[part]);
    rows[part] = count;
  });
  for (Index part = 0; part < parts.count(); ++part) {
    add_multiple(1.0, totals[part], classes, sums.class_totals.data());
    sums.rows += real(rows[part]);
  }
}

}  // namespace linregc
