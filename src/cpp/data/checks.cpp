#include "data/checks.hpp"

#include <algorithm>
#include <cmath>

namespace linregc {
namespace {

// Some calls in C, and the scikit-learn estimators, lack the option.
constexpr const char* kMissingOption =
    R"(, or pass missing="drop" (missing="nan" when predicting) if the call has that option)";

std::string column_label(const Design& view, Index col) {
  return view.name(col) == nullptr ? std::to_string(col) : '"' + std::string(view.name(col)) + '"';
}

}  // namespace

std::string describe_column(const Design& view, Index col) {
  return "column " + column_label(view, col);
}

std::string describe_columns(const Design& view, const std::vector<Index>& cols) {
  if (cols.size() == 1) return describe_column(view, cols[0]);
  const std::size_t shown = std::min<std::size_t>(cols.size(), 20);
  std::string text = "columns ";
  for (std::size_t i = 0; i < shown; ++i) {
    if (i > 0) text += i + 1 == cols.size() ? " and " : ", ";
    text += column_label(view, cols[i]);
  }
  if (shown < cols.size()) text += " and " + std::to_string(cols.size() - shown) + " more";
  return text;
}

void require_readable(const char* name, const Design& view) {
  if (view.rows() < 0 || view.cols() < 0)
    throw InputError(std::string(name) + " has a negative size");
  if (!view.is_readable()) {
    throw InputError(std::string(name) + " has a null data pointer");
  }
}

void require_some_rows(const Design& X) {
  if (X.rows() == 0) throw InputError("X has no rows");
  require_readable("X", X);
}

void require_features(const Design& X) {
  require_some_rows(X);
  require_some_feature(X.cols());
}

void require_some_feature(Index features) {
  if (features == 0) throw InputError("X has no columns; this model needs at least one feature");
}

void require_parameters(Index features, bool has_intercept) {
  if (features > 0 || has_intercept) return;
  throw InputError("X has no columns; without an intercept, the model needs at least one feature");
}

void require_fitted_columns(const Design& X, Index features) {
  require_readable("X", X);
  if (X.cols() == features) return;
  const bool one_flat_row = X.cols() == 1 && X.rows() == features && features > 0;
  throw InputError(
      "X has " + count_of(X.cols(), "column") + ", but the model was fitted on " +
      std::to_string(features) +
      (one_flat_row ? "; give a single row the shape (1, " + std::to_string(features) + ")" : ""));
}

void require_same_rows(const char* name, const Design& view, const Design& X) {
  if (view.rows() != X.rows()) {
    throw InputError("X has " + count_of(X.rows(), "row") + ", but " + name + " has " +
                     std::to_string(view.rows()) + "; their lengths must match");
  }
  require_readable(name, view);
  if (view.cols() == 0) throw InputError(std::string(name) + " has no columns");
}

void require_vector(const char* name, const Design& view, const Design& X) {
  require_same_rows(name, view, X);
  if (view.cols() != 1) {
    throw InputError(std::string(name) + " must have one column, not " +
                     std::to_string(view.cols()));
  }
}

Nonfinite find_nonfinite(const Design& view, Index row) {
  Nonfinite found;
  SparseBuffer buffer;
  view.for_each_entry(row, 1, buffer, [&](Index /*i*/, Index col, double value) {
    if (std::isfinite(value)) return;
    found = {found.first_column < 0 ? col : std::min(col, found.first_column),
             found.has_nan || std::isnan(value)};
  });
  return found;
}

void require_finite_row(const char* name, const Design& view, Index row) {
  const Index col = find_nonfinite(view, row).first_column;
  if (col < 0) return;
  const bool has_columns = view.cols() > 1 || view.name(0) != nullptr || name[0] == 'X';
  const double value = view(row, col);
  const bool is_missing = std::isnan(value) && name[0] != 'R';  // a test's restrictions are no data
  throw InputError(std::string(name) + " has " + format_number(value) + " at row " +
                   std::to_string(view.source_row(row)) +
                   (has_columns ? ", " + describe_column(view, col) : "") +
                   "; drop or fill it first" + (is_missing ? kMissingOption : ""));
}

void require_finite(const char* name, const Design& view, Job& job, bool skip_nan) {
  const std::vector<double> zeros(view.cols());
  for (Index first = 0; first < view.rows(); first += kernels::kBlockRows) {
    for_each_nonfinite_row(view, first, std::min(kernels::kBlockRows, view.rows() - first), zeros,
                           [&](Index row) {
                             if (!skip_nan || !find_nonfinite(view, row).has_nan)
                               require_finite_row(name, view, row);
                           });
    job.checkpoint();
  }
}

void require_representable(const LinearModel& model, const Design& X) {
  const auto out_of_range = [](double value) { return !std::isfinite(value); };
  const auto coef = std::find_if(model.coef.begin(), model.coef.end(), out_of_range);
  if (coef != model.coef.end()) {
    throw InputError(
        "the coefficient of " +
        describe_column(X, (coef - model.coef.begin()) % std::max<Index>(1, model.features())) +
        " is too " + (std::isnan(*coef) ? "small" : "large") +
        " for float64; rescale that column or y");
  }
  if (std::any_of(model.intercept.begin(), model.intercept.end(), out_of_range)) {
    throw InputError("the intercept is too large for float64; rescale y");
  }
}

double checked_weight(const Design& weights, Index row) {
  if (!weights.given()) return 1;
  const double weight = weights(row);
  if (weight >= 0 && std::isfinite(weight)) return weight;
  require_finite_row("sample_weight", weights, row);
  throw InputError("sample_weight is negative at row " + std::to_string(weights.source_row(row)) +
                   " (" + format_number(weight) + "); weights must be at least 0");
}

}  // namespace linregc
