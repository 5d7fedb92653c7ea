#include "data/joined_columns.hpp"

#include "data/design.hpp"

namespace linregc {

void JoinedColumns::add(const MatrixView& view, const std::string& prefix) {
  const Design design(view);
  for (Index j = 0; j < view.cols; ++j) {
    names_.push_back(view.names != nullptr ? view.names[j] : prefix + std::to_string(j));
    epsilon_.push_back(design.epsilon(j));
  }
  if (view.layout != nullptr) {
    for (const Layout::Part& part : view.layout->parts()) layout_.add(part);
    return;
  }
  const bool has_floats = view.dtype == Dtype::float64 || view.dtype == Dtype::float32;
  if (layout_.cols() == 0 && has_floats && design.is_row_major()) layout_.leading_matrix = view;
  for (Index j = 0; j < view.cols; ++j) {
    Column column;
    column.dtype = view.dtype;
    column.chunks = {
        {advanced(view.data, view.dtype, j * view.col_stride), view.rows, view.row_stride}};
    layout_.add(NumberPart{{std::move(column), view.rows}});
  }
}

void JoinedColumns::add(const double* high, const double* low) {
  names_.emplace_back();
  epsilon_.push_back(kEpsilon);
  NumberPart part{{Column(high, like_.rows), like_.rows}};
  if (low != nullptr) part.low_values.emplace(Column(low, like_.rows), like_.rows);
  layout_.add(std::move(part));
}

MatrixView JoinedColumns::view() {
  name_pointers_.clear();
  for (const std::string& name : names_) name_pointers_.push_back(name.c_str());
  MatrixView joined;
  joined.rows = like_.rows;
  joined.cols = layout_.cols();
  joined.names = name_pointers_.data();
  joined.epsilon = epsilon_.data();
  joined.skipped = like_.skipped;
  joined.skipped_count = like_.skipped_count;
  joined.layout = &layout_;
  return joined;
}

}  // namespace linregc
