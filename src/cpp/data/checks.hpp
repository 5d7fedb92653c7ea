// The checks of the data, and their messages, which C++, C and Python callers all get.
#pragma once

#include <string>
#include <vector>

#include "data/design.hpp"
#include "runtime/job.hpp"
#include "runtime/messages.hpp"

namespace linregc {

// `column 3`, or `column "age"`; and `columns 0, 1 and 2`, cut short when they are many.
std::string describe_column(const Design& view, Index col);
std::string describe_columns(const Design& view, const std::vector<Index>& cols);

// A view that can be read, and may have no rows or no columns.
void require_readable(const char* name, const Design& view);
// X with at least one row; and with a column too, for a method that cannot do without.
void require_some_rows(const Design& X);
void require_features(const Design& X);
void require_some_feature(Index features);
// A model with something to fit. Absorbed effects count as an intercept.
void require_parameters(Index features, bool has_intercept);
// X, which may have no rows, with the columns that a model was fitted on.
void require_fitted_columns(const Design& X, Index features);
// A view with a row for each of X's, and some columns; the second asks for a single one.
void require_same_rows(const char* name, const Design& view, const Design& X);
void require_vector(const char* name, const Design& view, const Design& X);

// Calls visit(row) for each of a block's rows that may hold a NaN or an infinity. `zeros` has one
// for each column.
template <class Visit>
void for_each_nonfinite_row(const Design& view, Index first, Index count,
                            const std::vector<double>& zeros, const Visit& visit) {
  std::array<double, kernels::kBlockRows> products;
  if (view.multiply(first, count, zeros.data(), 0, products.data())) return;
  for (Index i = 0; i < count; ++i) {
    if (products[i] != 0) visit(first + i);
  }
}

struct Nonfinite {
  Index first_column = -1;  // if there is none
  bool has_nan = false;
};
Nonfinite find_nonfinite(const Design& view, Index row);

// Throws, naming the cell, if the row holds a NaN or an infinity.
void require_finite_row(const char* name, const Design& view, Index row);
void require_finite(const char* name, const Design& view, Job& job,
                    bool skip_nan = false);  // of every row
// The weight of a row, 1 if there are no weights. Throws if it is negative or not finite.
double checked_weight(const Design& weights, Index row);

// Throws if the units of X and y put a coefficient beyond the range of float64. Solvers mark one
// that is too small as NaN.
void require_representable(const LinearModel& model, const Design& X);

}  // namespace linregc
