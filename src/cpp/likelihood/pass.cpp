#include "likelihood/pass.hpp"

#include <optional>

#include "likelihood/curvature_products.hpp"
#include "likelihood/observations.hpp"

namespace linregc {
namespace {

using kernels::kBlockRows;
using Operand = BlockProducts::Operand;

// The sums of one part of the rows.
struct PartSums {
  DD loss{};
  double loss_size = 0;
  double mistakes = 0;
  Movement movement;
  Operand descent;
  std::vector<ResidualSums> exact_descent;
  Operand curvature_sums;
  Operand curvature_squares;
  RowSample sample;
};

// Everything but the products under curvatures, for which it notes what each row contributes.
class Pass {
 public:
  // `factors` gets a row of Hessian factors for each predictor, unless it is null.
  Pass(const Dataset& data, const PassRequest& request, Matrix<double>* factors)
      : data_(data),
        request_(request),
        family_(Family::of(request)),
        predictors_(request.predictors()),
        has_step_(!request.wanted.step.empty()),
        has_diagonal_(request.wanted.curvature == Curvature::diagonal),
        factors_(factors),
        products_(data.X, request.scaling) {
    if (request.is_exact || data.X.has_long_integers()) {
      split_ = std::make_unique<Split>(data, request.scaling);
      exact_coef_ = exact_rows(request.coef, request.width());
      exact_step_ = exact_rows(request.wanted.step, request.width());
      return;
    }
    coef_ = products_.coefficients(request.coef.data(), predictors_);
    if (has_step_) step_ = products_.coefficients(request.wanted.step.data(), predictors_);
  }

  // Returns the rows that were sampled.
  RowSample add_to(PassSums& total, Job& job) const {
    const double entries = data_.X.entries();
    const double cycles =
        (entries * (2 + real(predictors_)) / 4) + (10 * real(data_.rows()) * real(predictors_));
    std::vector<PartSums> parts(count_parts(entries));
    job.parallel_for(length(parts), split_ ? 10 * cycles : cycles,
                     [&](Index k) { parts[k] = sum_part(k, length(parts), job); });
    RowSample sample;
    for (const PartSums& part : parts) {
      total.loss += part.loss;
      total.loss_size += part.loss_size;
      total.mistakes += part.mistakes;
      total.movement.add(part.movement);
      sample.append(part.sample);
    }
    if (split_) {
      add_exact_descent(parts, total);
    } else {
      add_up(parts, &PartSums::descent, total.descent);
    }
    if (has_diagonal_) {
      add_up(parts, &PartSums::curvature_sums, total.curvature_sums);
      add_up(parts, &PartSums::curvature_squares, total.curvature_squares);
    }
    return sample;
  }

 private:
  // Each part has a copy of the sums, which its entries must repay. Threads share a power of two
  // evenly.
  [[nodiscard]] Index count_parts(double entries) const {
    constexpr double kEntriesPerSum = 400;
    // There are more than 16 parts only if each has rows enough to repay its buffers.
    constexpr int kLogOfFewParts = 4;
    constexpr int kLogOfMostParts = 7;
    constexpr double kRowsInSmallParts = 4096;
    constexpr double kMinProducts = 20'000;  // fewer in all are not worth a second part
    if (entries * real(predictors_) < kMinProducts) return 1;
    const int wanted = safe_exponent(entries / (kEntriesPerSum * real(request_.width())));
    const int by_rows = safe_exponent(real(data_.rows()) / kRowsInSmallParts);
    return Index{1} << std::clamp(wanted, 1, std::clamp(by_rows, kLogOfFewParts, kLogOfMostParts));
  }

  PartSums sum_part(Index part, Index parts, Job& job) const {
    PartSums sums;
    Observations rows(predictors_, split_ != nullptr);
    BlockProducts::Reader reader(products_);
    std::optional<ExactProducts> exact;
    if (split_) {
      exact.emplace(*split_);
      sums.exact_descent.resize(
          predictors_, ResidualSums(split_->dense.X.cols(), length(split_->sparse_columns)));
    } else {
      sums.descent = products_.zeros(predictors_);
    }
    if (has_diagonal_) sums.curvature_sums = sums.curvature_squares = products_.zeros(predictors_);
    const Panel work = has_step_ || has_diagonal_ ? Panel(predictors_, kBlockRows, true) : Panel();

    const Index at_once = split_ ? kBlockRows / 4 : products_.block_rows(predictors_);
    const Index end = data_.rows() * (part + 1) / parts;
    constexpr Index kProductsPerCheckpoint = 200'000;
    const Index blocks_per_checkpoint = 1 + (kProductsPerCheckpoint / (at_once * request_.size()));
    Index blocks = 0;
    for (Index row = data_.rows() * part / parts; row < end; row += at_once) {
      if (++blocks % blocks_per_checkpoint == 0) job.checkpoint();
      read_outcomes(data_, request_, row, std::min(at_once, end - row), rows);
      if (!exact || has_diagonal_)
        reader.read(row, rows.count, data_.weighted() ? rows.weight.data() : nullptr);
      if (exact) {
        add_block_exactly(*exact, row, rows, work, sums);
      } else {
        add_block(reader, row, rows, work, sums);
      }
      if (has_diagonal_) add_diagonal(rows, row, reader, work, sums);
      if (factors_ != nullptr) keep_factors(rows, row);
    }
    return sums;
  }

  void add_block(BlockProducts::Reader& reader, Index row, Observations& rows, const Panel& moved,
                 PartSums& sums) const {
    reader.multiply(coef_, rows.predictor);
    if (has_step_) reader.multiply(step_, moved);
    evaluate(row, rows, moved, sums);
    reader.add_transposed(rows.residual, sums.descent);
  }

  void add_block_exactly(ExactProducts& exact, Index row, Observations& rows, const Panel& moved,
                         PartSums& sums) const {
    exact.read(row, rows.count);
    if (has_step_) exact.multiply(exact_step_, moved, rows.predictor_low);
    exact.multiply(exact_coef_, rows.predictor, rows.predictor_low);
    evaluate(row, rows, moved, sums);
    for (Index c = 0; c < predictors_; ++c)
      exact.add_transposed(rows.residual[c], rows.residual_low[c], sums.exact_descent[c]);
  }

  void evaluate(Index row, Observations& rows, const Panel& moved, PartSums& sums) const {
    add_offset(data_, row, rows);
    if (has_step_) sums.movement.add(family_->movement(rows, predictors_, moved));
    const kernels::ClassSums found = family_->evaluate(rows, predictors_);
    sums.loss += DD{found.loss};
    sums.loss_size += found.size;
    sums.mistakes += found.mistakes;
    if (has_step_ && request_.wanted.has_doubt)
      sums.movement.doubt += family_->doubt(rows, predictors_, moved);
  }

  void add_diagonal(const Observations& rows, Index row, BlockProducts::Reader& reader,
                    const Panel& curvature, PartSums& sums) const {
    for (Index c = 0; c < predictors_; ++c) family_->write_curvature(rows, c, curvature[c]);
    reader.add_transposed(curvature, sums.curvature_sums);
    reader.add_transposed_squares(curvature, sums.curvature_squares);
    if (request_.wanted.leading.empty()) return;
    for (Index c = 1; c < predictors_; ++c)
      add_multiple(1.0, curvature[c], rows.count, curvature[0]);
    for (Index i = 0; i < rows.count; ++i)
      sums.sample.offer(row + i, curvature[0][i], request_.wanted.sampled_curvature);
  }

  void keep_factors(const Observations& rows, Index row) const {
    if (request_.wanted.weighing == Weighing::squared_score) {
      for (Index i = 0; i < rows.count; ++i)
        (*factors_)[0][row + i] = square(rows.residual[0][i]) / data_.repeats(row + i);
      return;
    }
    for (Index c = 0; c < predictors_; ++c)
      family_->write_hessian_factor(rows, c, request_.wanted, (*factors_)[c] + row);
  }

  void add_up(std::vector<PartSums>& parts, Operand PartSums::* which, Parameters& out) const {
    std::vector<Operand> each;
    each.reserve(parts.size());
    for (PartSums& part : parts) each.push_back(std::move(part.*which));
    products_.add_up(each, which == &PartSums::curvature_squares, out.data());
  }

  void add_exact_descent(const std::vector<PartSums>& parts, PassSums& total) const {
    const Index width = request_.width();
    const bool keeps_low = !total.descent_low.empty();
    for (Index c = 0; c < predictors_; ++c) {
      std::vector<DD> sums(width + 1);
      for (const PartSums& part : parts) part.exact_descent[c].add_to(*split_, sums.data(), width);
      for (Index j = 0; j < width; ++j) {
        const Index k = (c * width) + j;
        const DD sum = sums[j] + DD{total.descent[k], keeps_low ? total.descent_low[k] : 0};
        total.descent[k] = sum.hi;
        if (keeps_low) total.descent_low[k] = sum.lo;
      }
    }
  }

  const Dataset& data_;
  const PassRequest& request_;
  std::unique_ptr<const Family> family_;
  Index predictors_;
  bool has_step_;
  bool has_diagonal_;
  Matrix<double>* factors_;
  BlockProducts products_;
  Operand coef_;
  Operand step_;
  // These are for an exact pass.
  std::unique_ptr<Split> split_;
  Matrix<DD> exact_coef_;
  Matrix<DD> exact_step_;
};

// A stretch of rows stays in the cache, with its factors, for each pair of classes. It must also be
// long enough to repay adding its products to the others'.
Index rows_in_stretch(const Dataset& data, const PassRequest& request) {
  if (!data.levels.is_empty()) return data.rows();
  constexpr Index kCachedNumbers = 1'500'000;
  constexpr Index kMinRowsForEachColumn = 40;
  const Index cached = kCachedNumbers / (request.width() + request.predictors());
  const Index rows = std::max(kMinRowsForEachColumn * request.width(), cached);
  return std::min(data.rows(), round_up(data.X.is_sparse() ? 4 * rows : rows, kBlockRows));
}

}  // namespace

PassSums sum_rows(const Dataset& data, const PassRequest& request, Job& job) {
  PassSums total(request);
  if (data.rows() == 0) return total;
  if (request.coef.empty()) {
    add_class_totals(data, request, total, job);
  } else if (request.wants_full_hessian()) {
    const Index stretch = rows_in_stretch(data, request);
    Matrix<double> factors(request.predictors(), stretch);
    for (Index row = 0; row < data.rows(); row += stretch) {
      const Dataset rows = data.slice(row, std::min(stretch, data.rows() - row));
      Pass(rows, request, &factors).add_to(total, job);
      add_hessian_products(rows, request, factors, total, job);
    }
  } else {
    const RowSample sample = Pass(data, request, nullptr).add_to(total, job);
    if (!total.products.empty())
      add_sampled_products(data, request, sample, total.products[0], job);
  }
  return total;
}

}  // namespace linregc
