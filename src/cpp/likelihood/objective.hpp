// The loss plus half the ridge penalty, as a function of the coefficients.
//
// With more than two classes each has coefficients of its own, so that no class is special. Adding
// the same to all of them changes nothing, and the penalty is on their distances from their mean.
#pragma once

#include <functional>
#include <utility>

#include "equations/factorisation.hpp"
#include "likelihood/request.hpp"

namespace linregc {

struct Point {
  Parameters coef;
  double objective = 0;
  PassSums sums;  // whose descent counts the penalty too
};

// Of the parameters at these `places`. One class is held fixed, and so are the unused columns.
struct Hessian {
  [[nodiscard]] RankTest test(double tolerance) const;
  // It must outlive the result.
  [[nodiscard]] Factorisation factor(double tolerance, Precision precision, Job& job,
                                     Cholesky::Inverse inverse = Cholesky::Inverse::wanted) const {
    return {products, true, test(tolerance), precision, job, {}, inverse};
  }

  std::vector<Index> places;
  Moments products;  // as if of columns whose means are 0
};

class Objective {
 public:
  using Pass = std::function<PassSums(const PassRequest&)>;

  // `used` lists places among [1, X], ascending. `penalty` has a number for each column of X, or is
  // empty.
  Objective(Pass pass, PassRequest request, std::vector<Index> used,
            const std::vector<double>& penalty);

  [[nodiscard]] const PassRequest& request() const { return request_; }
  [[nodiscard]] Index predictors() const { return request_.predictors(); }
  [[nodiscard]] Index width() const { return request_.width(); }
  [[nodiscard]] const std::vector<Index>& used() const { return used_; }
  [[nodiscard]] bool has_intercept() const { return used_.front() == 0; }
  [[nodiscard]] Index free_parameters() const { return (request_.classes() - 1) * length(used_); }
  // Those that a factor cannot eliminate as levels.
  [[nodiscard]] Index dense_parameters() const { return (request_.classes() - 1) * length(dense_); }
  [[nodiscard]] bool is_penalised() const { return is_penalised_; }
  // For a column of [1, X].
  [[nodiscard]] double penalty(Index column) const { return penalty_[column]; }

  // If set, newton() shows it the point from which each step starts.
  std::function<void(const Point&)> watch;

  // From now on, the predictors and the gradient are summed in double-double. Returns whether they
  // were not.
  bool make_exact() { return !std::exchange(request_.is_exact, true); }

  [[nodiscard]] PassSums pass(const PassRequest& request) const { return pass_(request); }
  Point at(Parameters coef, Wanted wanted = {});
  // From the products of a point that asked for the full curvature.
  [[nodiscard]] Hessian hessian(const Point& point, Job& job) const;
  // How many the rows that are not all but certain leave free.
  Index free_directions(const Parameters& coef, Job& job);

 private:
  [[nodiscard]] double add_penalty(Point& point) const;
  [[nodiscard]] double add_penalty_exactly(Point& point) const;
  void write_block(const SymmetricMatrix& products, Index a, Index b, SymmetricMatrix& hessian,
                   Job& job) const;
  [[nodiscard]] LevelProducts used_levels(const LevelProducts& all) const;

  Pass pass_;
  PassRequest request_;
  std::vector<Index> used_;
  std::vector<Index> dense_;  // those of them that are no levels
  bool is_penalised_;
  std::vector<double> penalty_;
};

// Each column's mean over the predictors, or 0 if there is only one.
std::vector<double> common_part(const Parameters& values, Index width);

}  // namespace linregc
