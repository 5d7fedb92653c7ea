// The checks of arguments, and their messages, which C++, C and Python callers all get.
#pragma once

#include <string>
#include <vector>

#include "linregc/common.hpp"
#include "runtime/job.hpp"

namespace linregc {

// "1 row", "2 rows".
std::string count_of(Index count, const std::string& thing);

// A number in at most `digits` significant digits.
std::string format_number(double value, int digits = 6);

// `column 3`, or `column "age"`; and `columns 0, 1 and 2`, cut short when they are many.
std::string describe_column(const MatrixView& view, Index col);
std::string describe_columns(const MatrixView& view, const std::vector<Index>& cols);

// Unless `holds`, throws "<name> must be <rule>, not <value>".
void require_option(bool holds, const char* name, double value, const char* rule);
void require_non_negative(const char* name, double value);  // and finite
void require_count(const char* name, Index value);          // at least 0

// A view that can be read, and may have no rows.
void require_readable(const char* name, const MatrixView& view);
// X with at least one row and one column.
void require_features(const MatrixView& X);
// X, which may have no rows, with the columns that a model was fitted on.
void require_fitted_columns(const MatrixView& X, Index features);
// A view with a row for each of X's; the second also asks for a single column.
void require_same_rows(const char* name, const MatrixView& view, const MatrixView& X);
void require_vector(const char* name, const MatrixView& view, const MatrixView& X);

// Throws, naming the cell, if the row holds a NaN or an infinity.
void require_finite_row(const char* name, const MatrixView& view, Index row);
void require_finite(const char* name, const MatrixView& view, Job& job);  // of every row
// The weight of a row, 1 if there are no weights. Throws if it is negative or not finite.
double checked_weight(const MatrixView& weights, Index row);

// Throws if the units of X and y put a coefficient beyond the range of float64. Solvers mark one
// that is too small as NaN.
void require_representable(const LinearModel& model, const MatrixView& X);

}  // namespace linregc
