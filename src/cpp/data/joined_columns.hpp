// Views side by side as one view, without a copy of their values.
#pragma once

#include <string>

#include "data/layout.hpp"

namespace linregc {

class JoinedColumns {
 public:
  // It has the rows of `like`, and skips the same ones.
  explicit JoinedColumns(const MatrixView& like) : like_(like), layout_(like.rows) {}

  // A column without a name is called `prefix` and then its number.
  void add(const MatrixView& view, const std::string& prefix);
  // A column in double-double, unless `low` is null.
  void add(const double* high, const double* low);

  // It lasts until the next call of any of these.
  [[nodiscard]] MatrixView view();

 private:
  MatrixView like_;
  Layout layout_;
  std::vector<std::string> names_;
  std::vector<const char*> name_pointers_;
  std::vector<double> epsilon_;
};

}  // namespace linregc
