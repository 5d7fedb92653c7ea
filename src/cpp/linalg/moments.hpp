// The weighted means and centred cross products of [X, y]: all that a regression needs of its rows.
#pragma once

#include <vector>

#include "linalg/dataset.hpp"

namespace linregc {

// Everything is in the units of `frame`.
struct Moments {
  Index features = 0;
  Index rows = 0;  // of positive weight
  Frame frame;
  DD weight{};
  std::vector<DD> offset;  // the mean less the frame's shift
  Matrix<DD> centred;      // the lower triangle
  // The error of an entry of `centred`, relative to the root of its two diagonal entries.
  double error = 0;
  // How much each feature was rounded when it was stored; at first, the most it can have been.
  std::vector<double> epsilon;

  [[nodiscard]] Index columns() const { return length(offset); }
  [[nodiscard]] Index targets() const { return columns() - features; }
  [[nodiscard]] DD mean(Index col) const { return DD{frame.shift[col]} + offset[col]; }
  // An entry of the products about the means, or about zero.
  [[nodiscard]] DD product(Index i, Index j, bool about_means) const {
    const DD entry = centred.symmetric(i, j);
    return about_means ? entry : entry + (weight * mean(i) * mean(j));
  }
};

// One pass over the data, and rarely two. Throws InputError at a value that cannot be used.
Moments compute_moments(const Dataset& data, Precision precision, Job& job);

// The moments of the rows of both. Nothing cancels, so the error is the larger of theirs.
Moments merge(const Moments& a, const Moments& b);

}  // namespace linregc
