// Half the deviance of some rows, in units that suit them.
#pragma once

#include "likelihood/request.hpp"
#include "likelihood/workload.hpp"

namespace linregc {

// How y is read. It is settled on all the rows, and every fold shares it.
struct Response {
  // Gives `data` the options' offset and exposure. Throws InputError at a value that cannot be
  // used.
  Response(const FamilyOptions& options, Dataset& data, Job& job);

  std::optional<Distribution> distribution;  // empty for more than two classes
  Index classes = 0;                         // 0 unless every y is the number of a class
};

// Weighted sums over rows, in the units of a request's weights.
struct Misfit {
  double deviance = 0;
  double mistakes = 0;  // for the binomial and the multinomial
};
Misfit misfit_of(const Dataset& rows, PassRequest request, const Parameters& coef, Job& job);

struct Loss {
  // `which` names the rows in an error. They must outlive it.
  Loss(const Dataset& rows, const Response& response, bool with_intercept, const char* which,
       Job& job);

  // For a column of [1, X], as the passes read it.
  [[nodiscard]] double root_mean_square(Index column) const;
  // False for a column of [1, X] that can add nothing, and so keeps a coefficient of 0.
  [[nodiscard]] bool is_used(Index column) const;
  [[nodiscard]] Workload workload(const Design& X) const;
  [[nodiscard]] double to_caller(double sum) const {
    return times_two_to(sum, request.scaling.weight_exponent);
  }
  // That of the best intercept beside the offset, in the caller's units.
  [[nodiscard]] double null_deviance(Job& job) const;

  const Dataset& data;
  bool fit_intercept;
  Summary summary;
  PassRequest request;
  Parameters start;
  double weight = 0;     // of all the rows
  double curvature = 0;  // about that of an intercept, where it predicts the mean

 private:
  void set_distribution(Distribution distribution, bool is_logistic, const char* which, Job& job);
  void set_classes(Index classes, const char* which, Job& job);

  std::optional<Distribution> distribution_;
  OutcomeTotals totals_;
  double deviance_of_shares_ = 0;  // of more than two classes
};

}  // namespace linregc
