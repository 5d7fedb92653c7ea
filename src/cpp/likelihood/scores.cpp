#include "likelihood/scores.hpp"

#include "likelihood/observations.hpp"
#include "likelihood/pass.hpp"

namespace linregc {

class LikelihoodScores::Reader {
 public:
  explicit Reader(const LikelihoodScores& scores)
      : scores_(scores), products_(scores.split_), rows_(scores.request_.predictors(), true) {}

  void read_own(Index row, Index count, const double* bread_of_levels, OwnValue* out) {
    evaluate(row, count);
    for (Index i = 0; i < count; ++i) {
      const auto [level, value] = products_.level(i);
      if (level >= 0) out[i] = {level, rows_.residual[0][i] * value * bread_of_levels[level]};
    }
  }

  void evaluate(Index row, Index count) {
    const Dataset& data = scores_.split_.whole;
    const Index predictors = scores_.request_.predictors();
    read_outcomes(data, scores_.request_, row, count, rows_);
    products_.read(row, count);
    products_.multiply(scores_.coef_, rows_.predictor, rows_.predictor_low);
    add_offset(data, row, rows_);
    Family::of(scores_.request_).evaluate(rows_, predictors);
  }

  void read(Index row, Index count, double* out) {
    evaluate(row, count);
    const Index predictors = scores_.request_.predictors();
    const Index size = length(scores_.directions_);
    std::fill_n(out, count * size, 0.0);
    std::array<double, kernels::kBlockRows> values;
    std::array<double, kernels::kBlockRows> low;
    for (Index c = 0; c < predictors; ++c) {
      const double* residual = rows_.residual[c];
      for (Index k = 0; k < size; ++k) {
        products_.multiply(scores_.directions_[k][c], values.data(), low.data());
        for (Index i = 0; i < count; ++i) out[(i * size) + k] += residual[i] * values[i];
      }
    }
  }

 private:
  const LikelihoodScores& scores_;
  ExactProducts products_;
  Observations rows_;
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

LikelihoodScores::LikelihoodScores(const Dataset& data, const PassRequest& request)
    : request_(request),
      split_(data, request.scaling),
      coef_(exact_rows(request.coef, request.width())) {
  const double* parts = request.wanted.directions.data();
  for (Index k = 0; k < request.direction_count(); ++k) {
    Matrix<DD>& direction = directions_.emplace_back(coef_.rows(), coef_.cols());
    for (Index c = 0; c < request.predictors(); ++c) {
      for (Index j = 0; j < request.width(); ++j, parts += 2)
        direction[c][j] = {parts[0], parts[1]};
    }
  }
}

Scores LikelihoodScores::scores() const {
  const auto make_reader = [this]() -> Scores::Read {
    const auto reader = std::make_shared<Reader>(*this);
    return [reader](Index row, Index count, double* out) { reader->read(row, count, out); };
  };
  const Design& X = split_.whole.X;
  const Index size = length(directions_);
  return {X.rows(), size, X.entries() * real(size + 20), make_reader};
}

Scores LikelihoodScores::scores(const std::vector<double>& own_bread, Job& job) const {
  Scores all = scores();
  if (own_bread.empty()) return all;
  const Dataset& data = split_.whole;
  all.levels = data.levels.count;
  all.own.resize(data.rows());
  const RowParts parts(data.rows(), 64);
  job.parallel_for(parts.count(), 20 * data.X.entries(), [&](Index part) {
    Reader reader(*this);
    parts.for_each_block(part, job, [&](Index row, Index count) {
      reader.read_own(row, count, &own_bread[data.levels.first], &all.own[row]);
    });
  });
  return all;
}

PassSums answer_request(const Dataset& data, const PassRequest& request, Job& job) {
  if (request.direction_count() == 0 || data.rows() == 0) return sum_rows(data, request, job);
  PassSums sums(request);
  sums.products[0] = independent_meat(LikelihoodScores(data, request).scores(), data, 1, job).plus;
  return sums;
}

}  // namespace linregc
