#include "likelihood/objective.hpp"

namespace linregc {
namespace {

const SymmetricMatrix& products_of(const PassSums& sums, Index a, Index b) {
  return sums.products[pair_of(std::max(a, b), std::min(a, b))];
}

// A class's own block is the sum of those that it has with each other class, in which nothing
// cancels.
SymmetricMatrix own_block(const PassSums& sums, Index a, Index classes) {
  const Index width = sums.products[0].rows();
  SymmetricMatrix own(width);
  for (Index b = 0; b < classes; ++b) {
    if (b == a) continue;
    add_multiple(DD{1}, products_of(sums, a, b)[0], SymmetricMatrix::entries(width, width), own[0]);
  }
  return own;
}

// The class that the data pin down best is the one to hold fixed, whatever its label. A class that
// separates could then be moved away only by moving all the others.
Index class_of_most_curvature(const PassSums& sums, Index classes) {
  std::vector<double> curvature(classes);
  for (Index a = 0; a < classes; ++a) {
    for (Index b = 0; b < classes; ++b) {
      if (b != a) curvature[a] += products_of(sums, a, b).diagonal(0).hi;
    }
  }
  return std::max_element(curvature.begin(), curvature.end()) - curvature.begin();
}

}  // namespace

std::vector<double> common_part(const Parameters& values, Index width) {
  std::vector<double> mean(width);
  const Index rows = length(values) / width;
  if (rows == 1) return mean;
  for (Index c = 0; c < rows; ++c)
    add_multiple(1 / real(rows), &values[c * width], width, mean.data());
  return mean;
}

Objective::Objective(Pass pass, PassRequest request, std::vector<Index> used,
                     const std::vector<double>& penalty)
    : pass_(std::move(pass)),
      request_(std::move(request)),
      used_(std::move(used)),
      is_penalised_(!penalty.empty()),
      penalty_(request_.width()) {
  std::copy(penalty.begin(), penalty.end(), penalty_.begin() + 1);
  std::copy_if(used_.begin(), used_.end(), std::back_inserter(dense_),
               [&](Index j) { return !request_.levels.contains(j - 1); });
}

Point Objective::at(Parameters coef, Wanted wanted) {
  request_.coef = std::move(coef);
  request_.wanted = std::move(wanted);
  Point point;
  point.sums = pass_(request_);
  point.coef = std::exchange(request_.coef, {});
  request_.wanted = {};
  point.objective = point.sums.loss.hi;
  if (is_penalised_)
    point.objective += request_.is_exact ? add_penalty_exactly(point) : add_penalty(point);
  return point;
}

double Objective::add_penalty(Point& point) const {
  const std::vector<double> mean = common_part(point.coef, width());
  std::vector<double> distance(width());
  std::vector<double> gradient(width());
  double squares = 0;
  for (Index c = 0; c < predictors(); ++c) {
    const double* coef = &point.coef[c * width()];
    for (Index j = 0; j < length(distance); ++j) {
      distance[j] = coef[j] - mean[j];
      gradient[j] = penalty_[j] * distance[j];
    }
    add_multiple(-1.0, gradient.data(), width(), &point.sums.descent[c * width()]);
    squares += dot(distance, gradient);
  }
  return squares / 2;
}

double Objective::add_penalty_exactly(Point& point) const {
  PassSums& sums = point.sums;
  DD squares{};
  for (Index j = 1; j < width(); ++j) {
    DD mean{};
    if (predictors() > 1) {
      for (Index k = j; k < length(point.coef); k += width()) mean += DD{point.coef[k]};
      mean = mean / DD{real(predictors())};
    }
    for (Index k = j; k < length(point.coef); k += width()) {
      const DD distance = DD{point.coef[k]} - mean;
      const DD gradient = distance * DD{penalty_[j]};
      const DD descent = DD{sums.descent[k], sums.descent_low[k]} - gradient;
      sums.descent[k] = descent.hi;
      sums.descent_low[k] = descent.lo;
      squares += distance * gradient;
    }
  }
  return squares.hi / 2;
}

// For the a-th and the b-th of the classes that move, where b <= a.
void Objective::write_block(const SymmetricMatrix& products, Index a, Index b,
                            SymmetricMatrix& hessian, Job& job) const {
  const Index count = length(dense_);
  std::vector<Index> place(count);
  for (Index u = 0; u < count; ++u) place[u] = 1 + request_.levels.place_of(dense_[u] - 1);
  const bool is_own = a == b;
  const DD part_in_mean = predictors() == 1 ? DD{} : DD{1} / DD{real(predictors())};
  const DD part_in_penalty = DD{is_own ? 1.0 : 0.0} - part_in_mean;
  job.for_each_row(count, 4 * square(real(count)), [&](Index u) {
    DD* row = hessian[(a * count) + u] + (b * count);
    const Index last = is_own ? u : count - 1;
    for (Index v = 0; v <= last; ++v) {
      const DD product = products(place[u], place[v]);
      row[v] = is_own ? product : -product;
    }
    row[u] += DD{penalty_[dense_[u]]} * part_in_penalty;
  });
}

// In the Hessian, the constant is a column like the others.
LevelProducts Objective::used_levels(const LevelProducts& all) const {
  const LevelRange& range = request_.levels;
  LevelProducts levels;
  levels.range = {std::lower_bound(used_.begin(), used_.end(), 1 + range.first) - used_.begin(),
                  length(used_) - length(dense_)};
  levels.origin.resize(dense_.size());
  std::vector<Index> place_in_hessian(all.origin.size(), -1);
  for (Index u = has_intercept() ? 1 : 0; u < length(dense_); ++u)
    place_in_hessian[range.place_of(dense_[u] - 1)] = u;
  std::vector<DD> by_place(dense_.size());
  for (Index k = 0; k < levels.range.count; ++k) {
    const Index column = used_[levels.range.first + k];
    const Index level = column - 1 - range.first;
    if (has_intercept()) by_place[0] = all.sums[level];
    for (Index at = all.starts[level]; at < all.starts[level + 1]; ++at) {
      if (const Index u = place_in_hessian[all.places[at]]; u >= 0)
        by_place[u] = {all.high[at], all.low[at]};
    }
    levels.append({}, all.squares[level] + DD{penalty_[column]}, by_place);
  }
  return levels;
}

RankTest Hessian::test(double tolerance) const {
  RankTest found{tolerance, std::vector<double>(places.size()), std::vector<double>(places.size())};
  for (Index k = 0; k < length(places); ++k)
    found.norm[k] = std::sqrt(std::max(0.0, products.centred_squares(k)));
  return found;
}

Hessian Objective::hessian(const Point& point, Job& job) const {
  const Index classes = request_.classes();
  const Index fixed = classes == 2 ? 0 : class_of_most_curvature(point.sums, classes);
  std::vector<Index> moving;
  Hessian hessian;
  for (Index c = 0; c < classes; ++c) {
    if (c == fixed) continue;
    moving.push_back(c);
    for (const Index j : used_) hessian.places.push_back((classes == 2 ? 0 : c * width()) + j);
  }
  require_memory(3 * sizeof(DD) * square(real(dense_parameters())), "the Hessian");
  Moments& products = hessian.products;
  products.features = free_parameters();
  products.weight = {1};
  products.centred = SymmetricMatrix(dense_parameters());
  if (dense_parameters() < free_parameters()) {
    products.offset.resize(free_parameters());
    products.scaling.shift.resize(free_parameters());
    products.levels = used_levels(point.sums.levels);
  }

  for (Index a = 0; a < length(moving); ++a) {
    for (Index b = 0; b < a; ++b) {
      job.checkpoint();
      write_block(products_of(point.sums, moving[a], moving[b]), a, b, products.centred, job);
    }
    job.checkpoint();
    if (classes == 2) {
      write_block(point.sums.products[0], a, a, products.centred, job);
    } else {
      write_block(own_block(point.sums, moving[a], classes), a, a, products.centred, job);
    }
  }
  return hessian;
}

Index Objective::free_directions(const Parameters& coef, Job& job) {
  Wanted wanted;
  wanted.curvature = Curvature::full_in_double_double;
  wanted.cutoff = kCertain;
  const Hessian found = hessian(at(coef, wanted), job);
  return free_parameters() -
         found.factor(kStrictRankTolerance, Precision::double_double, job).rank();
}

}  // namespace linregc
