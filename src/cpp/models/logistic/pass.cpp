#include "models/logistic/pass.hpp"

#include "data/checks.hpp"
#include "data/residuals.hpp"
#include "models/logistic/class_reader.hpp"
#include "moments/cross_products.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;
using Wanted = PassRequest::Wanted;

// Calls visit(class, weight) for each row of positive weight.
template <class Visit>
void for_each_label(const Dataset& data, Index classes, Job& job, const Visit& visit) {
  std::array<double, kBlockRows> labels;
  std::array<double, kBlockRows> weights;
  for (Index row = 0; row < data.rows(); row += kBlockRows) {
    if (row % (256 * kBlockRows) == 0) job.checkpoint();
    const Index count = std::min(kBlockRows, data.rows() - row);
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
  }
}

// One task's part in a pass.
class PartSums {
 public:
  PartSums(const Split& split, const PassRequest& request)
      : split_(split),
        request_(request),
        reader_(split, request),
        moved_(request.direction.rows() > 0 ? Panel(request.classes(), kBlockRows, true) : Panel()),
        by_(2, kBlockRows, true),
        rough_(request.is_rough ? request.classes() - 1 : 0, request.cols() - 1),
        gradient_(request.is_rough ? 0 : request.classes() - 1,
                  ResidualSums(split.dense.X.cols(), length(split.sparse_columns))) {}

  // Unless it is null, `kept` gets a column for each class's probability, and one for its weight.
  void add(Index row, Index count, Matrix<double>* kept) {
    const kernels::ClassSums sums = reader_.read(row, count);
    scalars_[PassSums::loss] += DD{sums.loss};
    scalars_[PassSums::mistakes] += DD{sums.mistakes};
    const Index classes = request_.classes();
    const bool multiplies = request_.wanted == Wanted::hessian_times_direction;
    if (moved_) reader_.write_scores(request_.direction, moved_);
    if (moved_ && !multiplies) add_margins(count);
    for (Index c = 1; c < classes; ++c) {
      double* by = by_[0];
      if (multiplies) {
        write_curvature(c, count, by);
        for (Index i = 0; i < count; ++i) by[i] *= reader_.weight[i];
      } else {
        kernels::active<kernels::SoftmaxKernels>().residuals(
            reader_.probability[c], real(c), reader_.padded(), reader_.label.data(),
            reader_.weight.data(), reader_.rest.data(), by);
      }
      if (classes > 2 && !multiplies && !request_.is_rough) write_low_parts(c, count);
      add_products(c - 1, row, count);
    }
    if (kept != nullptr) keep(row, count, *kept);
  }

  void add_to(PassSums& total) const {
    for (Index a = 0; a < rough_.rows(); ++a) {
      for (Index j = 0; j < rough_.cols(); ++j)
        total.gradient(a)[j] +=
            DD{j == 0 ? rough_[a][0] : request_.scaling.from_caller(rough_[a][j], j - 1)};
    }
    for (Index k = 0; k < PassSums::scalars; ++k) total.values[k] += scalars_[k];
    for (Index a = 0; a < length(gradient_); ++a)
      gradient_[a].add_to(split_, total.gradient(a), request_.cols() - 1);
  }

 private:
  void keep(Index row, Index count, Matrix<double>& kept) const {
    for (Index c = 0; c < request_.classes(); ++c) {
      double* out = kept[c] + row;
      const double least = request_.negligible;
      std::transform(reader_.probability[c], reader_.probability[c] + count, out,
                     [least](double p) { return p < least ? 0 : p; });
    }
    for (Index i = 0; i < count && request_.damping > 0; ++i) {
      double& own = kept[reader_.class_of(i)][row + i];
      own = std::max(own, request_.damping);
    }
    std::copy_n(reader_.class_weight.data(), count, kept[request_.classes()] + row);
  }

  // What rounding took from the residuals of class c's own rows. With it a row's residuals add up
  // to exactly 0, which a direction that moves several classes together depends on.
  void write_low_parts(Index c, Index count) {
    for (Index i = 0; i < count; ++i) {
      by_[1][i] = 0;
      if (reader_.class_of(i) != c) continue;
      DD sum{-by_[0][i]};
      for (Index other = 0; other < request_.classes(); ++other) {
        if (other != c) sum += DD{reader_.weight[i] * reader_.probability[other][i]};
      }
      by_[1][i] = sum.hi * reader_.per_root[i];
    }
    std::fill(by_[1] + count, by_[1] + reader_.padded(), 0.0);
  }

  // Of by_ with [1, X].
  void add_products(Index a, Index row, Index count) {
    double* by = by_[0];
    if (request_.is_rough) {
      rough_[a][0] += dot(by, reader_.per_root.data(), count);
      split_.whole.X.add_transposed(row, count, request_.scaling.shift.data(), by, rough_[a] + 1);
      return;
    }
    for (Index i = 0; i < count; ++i) by[i] *= reader_.per_root[i];
    std::fill(by + count, by + reader_.padded(), 0.0);
    const bool has_low = request_.classes() > 2 || reader_.block->right.lo != nullptr;
    const kernels::Columns column{by, has_low ? by_[1] : nullptr};
    gradient_[a].add_quick(*reader_.block, column, column);
    if (split_.is_sparse) {
      kernels::active<kernels::SparseKernels>().add_transposed_exactly(
          reader_.rows.sparse, {by, by_[1]}, gradient_[a].sparse.data());
    }
  }

  void add_margins(Index count) {
    std::array<double, 2> squares{};
    double doubt = 0;
    for (Index i = 0; i < count; ++i) {
      const double own = moved_[reader_.class_of(i)][i];
      for (Index c = 0; c < request_.classes() && reader_.weight[i] > 0; ++c) {
        const double rise = own - moved_[c][i];
        squares[rise > 0 ? 1 : 0] += square(rise);
        doubt += reader_.probability[c][i] * std::min(1.0, square(rise));
      }
    }
    scalars_[PassSums::doubt] += DD{doubt};
    scalars_[PassSums::against] += DD{squares[0]};
    scalars_[PassSums::along] += DD{squares[1]};
  }

  // How class c's probability changes along the direction.
  void write_curvature(Index c, Index count, double* out) const {
    std::fill_n(out, count, 0.0);
    for (Index other = 0; other < request_.classes(); ++other) {
      for (Index i = 0; i < count; ++i)
        out[i] += reader_.probability[other][i] * (moved_[c][i] - moved_[other][i]);
    }
    for (Index i = 0; i < count; ++i) out[i] *= reader_.probability[c][i];
  }

  const Split& split_;
  const PassRequest& request_;
  ClassReader reader_;
  Panel moved_;
  Panel by_;
  Matrix<double> rough_;
  std::vector<ResidualSums> gradient_;
  std::array<DD, PassSums::scalars> scalars_{};
};

void add_gradient(const Dataset& data, const PassRequest& request, Matrix<double>* kept,
                  PassSums& total, Job& job) {
  const Split split(data, request.scaling);
  const Index classes = request.classes();
  const RowParts parts(data.rows(), std::clamp<Index>(20'000 / (classes * request.cols()), 2, 16));
  // There is little to do with each value, so it pays to keep the panel in the L1 cache.
  const Index at_once = split.panel_columns() <= 40 ? 128 : 64;
  std::vector<std::unique_ptr<PartSums>> sums(parts.count());
  job.parallel_for(parts.count(), (data.X.entries() + (10 * real(data.rows()))) * real(classes),
                   [&](Index part) {
                     sums[part] = std::make_unique<PartSums>(split, request);
                     parts.for_each_block(part, job, [&](Index row, Index count) {
                       for (Index done = 0; done < count; done += at_once)
                         sums[part]->add(row + done, std::min(at_once, count - done), kept);
                     });
                   });
  for (const auto& part : sums) part->add_to(total);
}

void add_curvatures(const Dataset& data, const PassRequest& request, const Matrix<double>& kept,
                    PassSums& total, Job& job) {
  const Index classes = request.classes();
  const Index pairs = classes * (classes - 1) / 2;
  const Precision precision =
      request.wanted == Wanted::hessian ? Precision::float64 : Precision::double_double;
  // Either the pairs or each one's rows share the threads.
  const double cycles =
      pairs < 6 ? 0 : real(pairs) * data.X.entries() * (1 + (real(request.cols()) / 20));
  job.parallel_for(pairs, cycles, [&](Index pair) {
    Index a = 1;
    while ((a + 1) * a / 2 <= pair) ++a;
    const Index b = pair - (a * (a - 1) / 2);
    const auto make_hook = [&]() -> WeightHook {
      return [first = kept[a], second = kept[b], own = kept[classes]](Index row, Index count,
                                                                      double* weights) {
        for (Index i = 0; i < count; ++i)
          weights[i] *= own[row + i] * first[row + i] * second[row + i];
      };
    };
    const CrossProducts products = cross_products(data, request.scaling, precision, job, make_hook);
    add_multiple(DD{1}, products.sums[0], total.triangle(), total.curvature(a, b));
  });
}

}  // namespace

PassSums::PassSums(const PassRequest& request)
    : classes_(request.classes()), cols_(request.cols()) {
  const double pairs = request.wants_hessian() ? real(classes_) * real(classes_ - 1) / 2 : 0;
  require_memory(((pairs * real(triangle())) + (real(classes_) * real(cols_))) * sizeof(DD),
                 "the Hessian");
  values.resize(scalars + (classes_ * cols_) + (static_cast<Index>(pairs) * triangle()));
}

Index last_class(const Dataset& data, Index limit, Job& job) {
  Index last = -1;
  for_each_label(data, limit, job,
                 [&](Index label, double /*weight*/) { last = std::max(last, label); });
  return last;
}

PassSums sum_rows(const Dataset& data, const PassRequest& request, Job& job) {
  PassSums total(request);
  if (request.wanted == Wanted::totals) {
    const double scale = times_two_to(1.0, -request.scaling.weight_exponent);
    std::vector<double> sums(request.classes());
    Index rows = 0;
    for_each_label(data, request.classes(), job, [&](Index label, double weight) {
      sums[label] += weight * scale;
      ++rows;
    });
    for (Index c = 0; c < request.classes(); ++c) total.totals()[c] = {sums[c]};
    total[PassSums::along] = {real(rows)};
    return total;
  }
  if (!request.wants_hessian()) {
    add_gradient(data, request, nullptr, total, job);
  } else {
    // A stretch of rows stays in the cache, with its probabilities, for each pair of classes.
    const Index stretch = std::min(
        data.rows(),
        round_up(std::max(40 * request.cols(), 1'500'000 / (request.cols() + request.classes())) *
                     (data.X.is_sparse() ? 4 : 1),
                 kBlockRows));
    Matrix<double> kept(request.classes() + 1, stretch);
    for (Index row = 0; row < data.rows(); row += stretch) {
      const Dataset rows = data.slice(row, std::min(stretch, data.rows() - row));
      add_gradient(rows, request, &kept, total, job);
      add_curvatures(rows, request, kept, total, job);
    }
  }
  return total;
}

}  // namespace linregc
