// The weighted means and centred cross products of [X, y]: all that a regression needs of its rows.
#pragma once

#include <vector>

#include "data/scaling.hpp"
#include "moments/level_products.hpp"

namespace linregc {

// Everything is in the units of `scaling`.
struct Moments {
  Moments() = default;
  // All zero, and with no scaling yet.
  Moments(Index d, Index cols, Index level_count = 0)
      : features(d), offset(cols), centred(cols - level_count, d - level_count), epsilon(cols) {}

  // For log_weights. It is finite, since a state holds only numbers, and stays so large in a sum.
  static constexpr double kUnknown = 1e200;

  Index features = 0;
  Index rows = 0;          // of positive weight
  Index absorbed = 0;      // degrees of freedom that were taken out of the columns beforehand
  double log_weights = 0;  // the sum of their logarithms, in the caller's units
  Scaling scaling;
  DD weight{};
  std::vector<DD> offset;  // the mean less the scaling's shift
  // With a large factor, `centred` holds only the other columns, by their places. Everything else
  // here goes by the columns of [X, y].
  SymmetricMatrix centred;
  LevelProducts levels;
  // The error of an entry of `centred`, relative to the root of its two diagonal entries.
  double error = 0;
  Precision precision = Precision::double_double;  // of the sums
  // How much each column was rounded when it was stored, as a share of its norm. For a feature it
  // is at first the most that it can have been.
  std::vector<double> epsilon;

  [[nodiscard]] Index columns() const { return length(offset); }
  [[nodiscard]] Index targets() const { return columns() - features; }
  [[nodiscard]] bool has_levels() const { return !levels.range.is_empty(); }
  [[nodiscard]] DD mean(Index col) const { return DD{scaling.shift[col]} + offset[col]; }
  [[nodiscard]] double deviation(Index col) const {
    return std::sqrt(std::max(0.0, centred_squares(col) / weight.hi));
  }
  [[nodiscard]] double centred_squares(Index col) const {
    return (has_levels() ? product_beside_levels(col, col, true) : centred.diagonal(col)).hi;
  }
  // An entry of the products about the means, or about zero.
  [[nodiscard]] DD product(Index i, Index j, bool about_means) const {
    if (has_levels()) return product_beside_levels(i, j, about_means);
    const DD entry = centred(i, j);
    return about_means ? entry : entry + (weight * mean(i) * mean(j));
  }
  // Whether two columns' product about zero is 0, as closely as double-double sums can show.
  [[nodiscard]] bool has_zero_product(Index i, Index j) const;
  // The features' products with each other, about zero. There must be no levels.
  [[nodiscard]] SymmetricMatrix products_about_zero() const;
  // v is a combination of the features and, unless `target` is -1, of that column after them. Gives
  // its product with each of these. For a residual, v . times(v) is the sum of squares, and
  // times(v) half its gradient.
  [[nodiscard]] std::vector<DD> times(const std::vector<DD>& v, bool about_means,
                                      Index target = -1) const;
  // With a large factor: the products of the other columns with a combination of the levels, and of
  // the levels with a combination of the others.
  [[nodiscard]] std::vector<DD> others_times_levels(const std::vector<DD>& by_level,
                                                    bool about_means) const;
  [[nodiscard]] std::vector<DD> levels_times_others(const std::vector<DD>& by_place,
                                                    bool about_means) const;
  // The mean of the column at a place, or else 0, less its origin.
  [[nodiscard]] DD from_origin(Index place, bool is_mean) const;
  [[nodiscard]] double uncentred_norm(Index col) const {
    return std::sqrt(std::max(0.0, centred_squares(col) + (weight.hi * square(mean(col).hi))));
  }
  // The norm of a column's rounding error.
  [[nodiscard]] double rounding(Index col) const {
    const double norm = epsilon[col] * uncentred_norm(col);
    if (col < features || centred_squares(col) <= 0) return norm;
    return std::min(norm, kMaxTargetRounding * std::sqrt(centred_squares(col)));
  }
  // The least norm of a combination of columns, relative to its terms, that the sums can show.
  [[nodiscard]] double resolution() const { return 3 * std::sqrt(error); }

  // Makes them the moments of the table with each row repeated as often as its weight says.
  void take_weights_as_frequencies();

  // Sets a target's epsilon from its type's, and the exponent of its typical values. The rounding
  // of a few huge values is left out, since it says nothing about the other rows.
  void set_target_epsilon(Index col, double of_type, int typical);

 private:
  [[nodiscard]] DD product_beside_levels(Index i, Index j, bool about_means) const;
  [[nodiscard]] std::vector<DD> centred_times(const std::vector<DD>& v, Index target) const;
  [[nodiscard]] std::vector<DD> centred_times_beside_levels(const std::vector<DD>& v,
                                                            Index target) const;
};

// Moments whose epsilons are not yet set, and how well the scaling suited the data.
struct CentredSums {
  Moments moments;
  double cancellation = 1;  // the largest sum of squares about the shift, over that about the mean
  bool in_range = true;
};

// From the weighted products of [1, X, y], in `scaling`.
CentredSums centre_sums(const SymmetricMatrix& sums, Scaling scaling, Index features, Index rows,
                        Precision precision, Job& job);

// One pass over the data, and rarely two; always in double-double if X is sparse. Throws InputError
// at a value that cannot be used.
Moments compute_moments(const Dataset& data, Precision precision, Job& job);

// The scaling, in the moments' units, in which their rows are best read again without rounding.
Scaling exact_scaling(const Moments& moments);

// Sets the epsilon of each feature that holds only exact whole numbers to 0.
void find_exact_features(const Dataset& data, Moments& moments, Job& job);

// In double-double and with their final epsilons, so that the rows are not needed again.
Moments final_moments(const Dataset& data, Job& job);
// The same for some of the rows.
Moments moments_of_rows(const Dataset& data, const RowList& list, Job& job);

// The same rows with other columns, of which the first are features. -1 stands for a column of
// zeros. The new columns in `levels` are kept apart, and must have products of 0 with each other.
Moments rearranged(const Moments& from, Index features, const std::vector<Index>& columns,
                   const LevelRange& levels = {});

// The moments of the rows of both, which must have the same levels. Nothing cancels, so the error
// is the larger of theirs.
Moments merge(const Moments& a, const Moments& b);

}  // namespace linregc
