// The effects of a single factor are its levels' means. They are taken out of all the columns at
// once, in two passes over the rows.
#pragma once

#include "data/levels.hpp"

namespace linregc {

// Each of these has an entry, or a column, for each of the data's columns. All is in float64 and in
// the caller's units, so it is for the caller to check that the squares are in range.
struct LevelMeans {
  // `weights` has one for each row, or is empty. Column j less its means goes to out + j * rows.
  LevelMeans(const Levels& levels, const Dataset& data, const std::vector<double>& weights,
             double* out, Job& job);

  Matrix<double> means;               // a row for each level
  std::vector<double> whole_squares;  // weighted, like the rest
  std::vector<double> squares;        // of what is left
  std::vector<double> projections;    // the squares of that on each dummy, added up
};

}  // namespace linregc
