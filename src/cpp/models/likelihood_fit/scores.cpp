#include "models/likelihood_fit/scores.hpp"

#include "likelihood/observations.hpp"
#include "likelihood/pass.hpp"

namespace linregc {

class LikelihoodScores::Reader {
 public:
  explicit Reader(const LikelihoodScores& scores)
      : scores_(scores),
        data_(scores.split_.whole),
        family_(Family::of(scores.request_)),
        products_(scores.split_),
        rows_(scores.request_.predictors(), true) {}

  void read(Index row, Index count, double* out) {
    const Index predictors = scores_.request_.predictors();
    read_outcomes(data_, scores_.request_, row, count, rows_);
    products_.read(row, count);
    products_.multiply(scores_.coef_, rows_.predictor, rows_.predictor_low);
    add_offset(data_, row, rows_);
    family_->evaluate(rows_, predictors);
    if (scores_.noise_ > 0) replace_residuals_of_leverage_one(row);
    const Index size = length(scores_.directions_);
    std::fill_n(out, count * size, 0.0);
    for (Index c = 0; c < predictors; ++c) {
      const double* residual = rows_.residual[c];
      for (Index k = 0; k < size; ++k) {
        products_.multiply(scores_.directions_[k][c], values_.data(), low_.data());
        for (Index i = 0; i < count; ++i) out[(i * size) + k] += residual[i] * values_[i];
      }
    }
  }

  // For the block that was last read.
  [[nodiscard]] OwnValue own_score(Index i) const {
    const auto [level, value] = own_coordinate(i);
    return {level, value * rows_.residual[0][i]};
  }

 private:
  [[nodiscard]] OwnValue own_coordinate(Index i) const {
    const auto [level, value] = products_.level(i);
    if (level < 0 || scores_.own_bread_.empty()) return {};
    return {level, value * scores_.own_bread_[data_.levels.first + level]};
  }

  void replace_residuals_of_leverage_one(Index row) {
    std::array<double, kernels::kBlockRows> squares{};
    for (const Matrix<DD>& direction : scores_.directions_) {
      products_.multiply(direction[0], values_.data(), low_.data());
      for (Index i = 0; i < rows_.count; ++i) squares[i] += square(values_[i]);
    }
    for (Index i = 0; i < rows_.count; ++i) {
      const double leverage = rows_.information[i] *
                              (squares[i] + square(own_coordinate(i).value)) /
                              data_.repeats(row + i);
      if (std::abs(1 - leverage) < 10 * kMaxFactorError)
        rows_.residual[0][i] = scores_.noise_ * std::sqrt(rows_.information[i]);
    }
  }

  const LikelihoodScores& scores_;
  const Dataset& data_;
  std::unique_ptr<const Family> family_;
  ExactProducts products_;
  Observations rows_;
  std::array<double, kernels::kBlockRows> values_{};
  std::array<double, kernels::kBlockRows> low_{};
};

void set_direction(Index k, const Matrix<DD>& direction, PassRequest& request) {
  double* out = &request.wanted.directions[2 * k * request.size()];
  for (Index c = 0; c < request.predictors(); ++c) {
    for (Index j = 0; j < request.width(); ++j) {
      *out++ = direction[c][j].hi;
      *out++ = direction[c][j].lo;
    }
  }
}

LikelihoodScores::LikelihoodScores(const Dataset& data, const PassRequest& request,
                                   std::vector<double> own_bread, double noise)
    : request_(request),
      split_(data, request.scaling),
      coef_(exact_rows(request.coef, request.width())),
      own_bread_(std::move(own_bread)),
      noise_(request.distribution || (request.robust && request.robust->is_huber()) ? noise : 0) {
  const double* parts = request.wanted.directions.data();
  for (Index k = 0; k < request.direction_count(); ++k) {
    Matrix<DD>& direction = directions_.emplace_back(coef_.rows(), coef_.cols());
    for (Index c = 0; c < request.predictors(); ++c) {
      for (Index j = 0; j < request.width(); ++j, parts += 2)
        direction[c][j] = {parts[0], parts[1]};
    }
  }
}

Scores LikelihoodScores::scores(Job& job) const {
  const auto make_reader = [this]() -> Scores::Read {
    const auto reader = std::make_shared<Reader>(*this);
    return [reader](Index row, Index count, double* out) { reader->read(row, count, out); };
  };
  const Dataset& data = split_.whole;
  const Index size = length(directions_);
  Scores all{data.rows(), size, data.X.entries() * real(size + 20), make_reader};
  if (own_bread_.empty()) return all;
  all.levels = data.levels.count;
  all.own.resize(data.rows());
  const RowParts parts(data.rows(), 64);
  job.parallel_for(parts.count(), all.cycles, [&](Index part) {
    Reader reader(*this);
    Matrix<double> shared(kernels::kBlockRows, size);
    parts.for_each_block(part, job, [&](Index row, Index count) {
      reader.read(row, count, shared[0]);
      for (Index i = 0; i < count; ++i) all.own[row + i] = reader.own_score(i);
    });
  });
  return all;
}

PassSums answer_request(const Dataset& data, const PassRequest& request, Job& job) {
  if (request.direction_count() == 0 || data.rows() == 0) return sum_rows(data, request, job);
  PassSums sums(request);
  sums.products[0] =
      independent_meat(LikelihoodScores(data, request, {}, request.wanted.noise).scores(job), data,
                       1, job)
          .plus;
  return sums;
}

}  // namespace linregc
