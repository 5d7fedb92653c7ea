#include "models/logistic/objective.hpp"

namespace linregc {

using Wanted = PassRequest::Wanted;

namespace {

// A class's own block is the sum of those that it has with each other class, in which nothing
// cancels.
std::vector<DD> own_block(PassSums& sums, Index a, Index classes) {
  const Index triangle = sums.triangle();
  std::vector<DD> own(triangle);
  for (Index b = 0; b < classes; ++b) {
    if (b != a)
      add_multiple(DD{1}, sums.curvature(std::max(a, b), std::min(a, b)), triangle, own.data());
  }
  return own;
}

}  // namespace

Objective::Objective(Pass pass, PassRequest request, std::vector<Index> used, Penalty penalty)
    : pass_(std::move(pass)),
      request_(std::move(request)),
      used_(std::move(used)),
      penalty_(std::move(penalty)) {}

Matrix<DD> Objective::spread(const Parameters& coef) const {
  Matrix<DD> rows(request_.classes() - 1, request_.cols());
  for (Index k = 0; k < size(); ++k) rows[k / length(used_)][used_[k % length(used_)]] = coef[k];
  return rows;
}

Parameters Objective::gathered(PassSums& sums) const {
  Parameters values(size());
  for (Index k = 0; k < size(); ++k)
    values[k] = sums.gradient(k / length(used_))[used_[k % length(used_)]];
  return values;
}

// With more than two classes, the coefficients that are penalised are these less their mean, in
// which class 0 counts too.
DD Objective::penalty(Index a, Index b, Index column) const {
  if (!is_penalised() || used_[column] == 0) return {};
  const DD alpha{penalty_.size[used_[column] - 1]};
  const Index classes = request_.classes();
  return classes == 2 ? alpha : alpha * DD{real((a == b ? classes : 0) - 1)} / DD{real(classes)};
}

Parameters Objective::penalty_times(const Parameters& v) const {
  Parameters out(size());
  const Index width = length(used_);
  const Index classes = request_.classes();
  for (Index u = 0; u < width && is_penalised(); ++u) {
    if (used_[u] == 0) continue;
    DD mean{};
    for (Index k = u; k < size() && classes > 2; k += width) mean += v[k] / DD{real(classes)};
    for (Index k = u; k < size(); k += width)
      out[k] = (v[k] - mean) * DD{penalty_.size[used_[u] - 1]};
  }
  return out;
}

SymmetricMatrix Objective::assembled(PassSums& sums) const {
  require_memory(3 * sizeof(DD) * square(real(size())), "the Hessian");
  SymmetricMatrix hessian(size());
  const Index width = length(used_);
  const auto entry = [&](const DD* packed, Index u, Index v) {
    const Index i = used_[std::max(u, v)];
    return packed[(i * (i + 1) / 2) + used_[std::min(u, v)]];
  };
  for (Index a = 1; a < request_.classes(); ++a) {
    const std::vector<DD> own = own_block(sums, a, request_.classes());
    for (Index b = 1; b <= a; ++b) {
      const DD* block = b == a ? own.data() : sums.curvature(a, b);
      for (Index u = 0; u < width; ++u) {
        DD* row = hessian[((a - 1) * width) + u] + ((b - 1) * width);
        for (Index v = 0; v < (b == a ? u + 1 : width); ++v)
          row[v] = b == a ? entry(block, u, v) : -entry(block, u, v);
        row[u] += penalty(a, b, u);
      }
    }
  }
  return hessian;
}

Point Objective::at(Parameters coef, Hessian* hessian, const Parameters* step) {
  request_.wanted = Wanted::gradient;
  if (hessian != nullptr) {
    request_.wanted =
        hessian->precision == Precision::float64 ? Wanted::hessian : Wanted::exact_hessian;
    request_.damping = hessian->damping;
    request_.negligible = hessian->negligible;
  }
  request_.coef = spread(coef);
  request_.direction = step == nullptr ? Matrix<DD>() : spread(*step);
  PassSums sums = pass_(request_);
  if (hessian != nullptr) hessian->matrix = assembled(sums);
  const Parameters pull = penalty_times(coef);
  Point point;
  point.loss = sums(PassSums::loss);
  point.objective = point.loss + (dot(coef, pull).hi / 2);
  point.mistakes = sums(PassSums::mistakes);
  point.descent = gathered(sums);
  add_multiple(DD{-1}, pull.data(), size(), point.descent.data());
  point.step_separates = sums(PassSums::against) < square(kSeparation) * sums(PassSums::along) &&
                         sums(PassSums::doubt) < kCertain / 100;
  point.coef = std::move(coef);
  return point;
}

Parameters Objective::curvature(const Parameters& coef, const Parameters& v) {
  request_.wanted = Wanted::hessian_times_direction;
  request_.coef = spread(coef);
  request_.direction = spread(v);
  PassSums sums = pass_(request_);
  Parameters out = gathered(sums);
  add_multiple(DD{1}, penalty_times(v).data(), size(), out.data());
  return out;
}

}  // namespace linregc
