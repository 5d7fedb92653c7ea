// What a pass over the rows is asked for, and what it gives. Both can travel as plain numbers, for
// rows that lie elsewhere.
#pragma once

#include <optional>

#include "data/scaling.hpp"
#include "likelihood/distribution.hpp"
#include "likelihood/robust_loss.hpp"
#include "moments/level_products.hpp"

namespace linregc {

// For each linear predictor in turn, a number for each column of [1, X], in a scaling's units.
using Parameters = std::vector<double>;

// How much of the Hessian a pass sums, beside the loss and its gradient.
enum class Curvature : std::uint8_t {
  none,
  diagonal,  // and each predictor's means of the columns; with `leading`, their block too
  full,
  full_in_double_double
};

// What a full Hessian weighs each row by. The last needs a single predictor, and rows that are
// here.
enum class Weighing : std::uint8_t { observed, expected, squared_score };

// What a pass is asked for beyond the point itself.
struct Wanted {
  Curvature curvature = Curvature::none;
  Weighing weighing = Weighing::observed;
  // For a full Hessian. A row's own probability is raised to at least `floor`, and probabilities
  // below `cutoff` count as 0.
  double floor = 0;
  double cutoff = 0;
  // The columns of X whose products are wanted. They are estimated from a sample, which takes a row
  // with the probability of its curvature over `sampled_curvature`.
  std::vector<Index> leading;
  double sampled_curvature = 0;
  // The step that led to the point, if its Movement is wanted; and whether with its `doubt`.
  Parameters step;
  bool has_doubt = false;
  // For robust errors, in place of all else: the products of the rows' scores along these
  // directions. Each has a high part and a low one for every parameter.
  std::vector<double> directions;
  double noise = 0;  // as LikelihoodScores takes it
};

struct PassRequest {
  [[nodiscard]] Index classes() const { return std::max<Index>(2, length(class_weight)); }
  [[nodiscard]] Index predictors() const { return classes() == 2 ? 1 : classes(); }
  [[nodiscard]] Index width() const { return length(scaling.exponent); }  // of [1, X]
  [[nodiscard]] Index size() const { return predictors() * width(); }
  [[nodiscard]] Index direction_count() const { return length(wanted.directions) / (2 * size()); }
  [[nodiscard]] bool wants_full_hessian() const { return wanted.curvature >= Curvature::full; }

  [[nodiscard]] std::vector<double> serialised() const;
  static PassRequest from(const std::vector<double>& numbers);

  Scaling scaling;    // of X, and then of y
  LevelRange levels;  // as the data's, which needs a single predictor and rows that are here
  // It has weights for its classes, a distribution or a robust loss. The last two count as two
  // classes.
  std::vector<double> class_weight;
  std::optional<Distribution> distribution;
  std::optional<RobustLoss> robust;
  WeightKind weight_kind = WeightKind::relative;
  Parameters coef;        // empty, to ask only for each class's weight and the count of rows
  bool is_exact = false;  // the predictors and the gradient are summed in double-double
  Wanted wanted;
};

// What a step did to the margins. A margin is the linear predictor of a row's own class, less that
// of another class.
struct Movement {
  double rise = 0;  // the largest of each
  double fall = 0;
  double change = 0;  // either way, among the margins whose probabilities have not underflowed
  double doubt = 0;   // the probability that other classes still have, where their margins moved

  void add(const Movement& more) {
    rise = std::max(rise, more.rise);
    fall = std::max(fall, more.fall);
    change = std::max(change, more.change);
    doubt += more.doubt;
  }
};

// Sums over the rows, in units of the scaling's weights. They add up over parts of the rows.
struct PassSums {
  PassSums() = default;
  explicit PassSums(const PassRequest& request);

  [[nodiscard]] std::vector<double> serialised() const;
  void add_serialised(const std::vector<double>& numbers);

  double rows = 0;  // of positive weight
  std::vector<double> class_totals;

  DD loss{};
  double loss_size = 0;  // of any terms that cancel in it; only a distribution has those
  double mistakes = 0;
  Movement movement;
  Parameters descent;      // minus the gradient
  Parameters descent_low;  // what float64 leaves out of it, if the request is exact

  // The curvature of each predictor, times the columns and times their squares.
  Parameters curvature_sums;
  Parameters curvature_squares;
  // Products of [1, X] under curvatures. A full Hessian has one for a single predictor, and
  // otherwise one for each pair of classes. The leading columns have one, for all the predictors.
  // So have the scores along some directions.
  std::vector<SymmetricMatrix> products;
  LevelProducts levels;  // a full Hessian keeps those of a large factor apart

  // The diagonal of a full Hessian's products, added up over them.
  [[nodiscard]] std::vector<double> diagonal() const;
};

// The place among the products of the classes a > b.
inline Index pair_of(Index a, Index b) { return (a * (a - 1) / 2) + b; }

}  // namespace linregc
