#include "likelihood/request.hpp"

#include "data/numbers.hpp"

namespace linregc {
namespace {

Index entries_of(const SymmetricMatrix& matrix) {
  return SymmetricMatrix::entries(matrix.rows(), matrix.rows());
}

std::vector<double> numbers_of(const std::optional<Distribution>& given) {
  if (!given) return {};
  return {real(static_cast<Index>(given->family)), real(static_cast<Index>(given->link)),
          given->power, given->theta, given->typical_mean};
}

std::optional<Distribution> read_distribution(NumberReader& reader) {
  if (reader.next() == 0) return {};
  Distribution found{FamilyOptions()};
  found.family = static_cast<GlmFamily>(reader.whole(0, static_cast<Index>(GlmFamily::tweedie)));
  found.link = static_cast<Link>(reader.whole(1, static_cast<Index>(Link::cloglog)));
  found.power = reader.next();
  found.theta = reader.next();
  found.typical_mean = reader.next();
  return found;
}

}  // namespace

std::vector<double> PassRequest::serialised() const {
  std::vector<double> out{real(scaling.weight_exponent),
                          is_exact ? 1.0 : 0.0,
                          real(static_cast<Index>(wanted.curvature)),
                          wanted.floor,
                          wanted.cutoff,
                          wanted.sampled_curvature,
                          wanted.has_doubt ? 1.0 : 0.0,
                          real(static_cast<Index>(weight_kind)),
                          real(static_cast<Index>(wanted.weighing)),
                          wanted.noise};
  append_list(numbers_of(distribution), out);
  append_list(scaling.exponent, out);
  append_list(wanted.leading, out);
  for (const auto* values :
       {&scaling.shift, &class_weight, &coef, &wanted.step, &wanted.directions})
    append_list(*values, out);
  return out;
}

PassRequest PassRequest::from(const std::vector<double>& numbers) {
  NumberReader reader(numbers, "the request is not one that logistic_in_parts made");
  const auto exponent = [&] {
    return static_cast<int>(reader.whole(kMinNormalExponent, -kMinNormalExponent));
  };
  PassRequest request;
  Wanted& wanted = request.wanted;
  request.scaling.weight_exponent =  // a distribution adds its own to that of the weights
      static_cast<int>(reader.whole(Index{2} * kMinNormalExponent, Index{-2} * kMinNormalExponent));
  request.is_exact = reader.next() != 0;
  wanted.curvature =
      static_cast<Curvature>(reader.whole(0, static_cast<Index>(Curvature::full_in_double_double)));
  wanted.floor = reader.next();
  wanted.cutoff = reader.next();
  wanted.sampled_curvature = reader.next();
  wanted.has_doubt = reader.next() != 0;
  request.weight_kind =
      static_cast<WeightKind>(reader.whole(0, static_cast<Index>(WeightKind::frequency)));
  wanted.weighing = static_cast<Weighing>(reader.whole(0, static_cast<Index>(Weighing::expected)));
  wanted.noise = reader.next();
  request.distribution = read_distribution(reader);
  request.scaling.exponent.resize(reader.count());
  for (int& each : request.scaling.exponent) each = exponent();
  wanted.leading.resize(reader.count());
  for (Index& column : wanted.leading) column = reader.whole(0, request.width() - 2);
  for (auto* values : {&request.scaling.shift, &request.class_weight, &request.coef, &wanted.step,
                       &wanted.directions})
    *values = reader.list();
  reader.require(request.width() > 0 && length(request.scaling.shift) == request.width());
  reader.require(request.distribution ? request.class_weight.empty()
                                      : length(request.class_weight) >= 2);
  reader.require(reader.is_at_end());
  reader.require(wanted.leading.empty() || wanted.curvature == Curvature::diagonal);
  for (const Parameters* values : {&request.coef, &wanted.step})
    reader.require(values->empty() || length(*values) == request.size());
  reader.require(wanted.directions.empty() || !request.coef.empty());
  return request;
}

PassSums::PassSums(const PassRequest& request) {
  if (request.coef.empty()) {
    class_totals.resize(request.classes());
    return;
  }
  if (request.direction_count() > 0) {
    products.emplace_back(request.direction_count());
    return;
  }
  descent.resize(request.size());
  if (request.is_exact) descent_low.resize(request.size());
  if (request.wanted.curvature == Curvature::diagonal) {
    curvature_sums.resize(request.size());
    curvature_squares.resize(request.size());
    if (!request.wanted.leading.empty()) products.emplace_back(1 + length(request.wanted.leading));
  }
  if (request.wants_full_hessian()) {
    const Index pairs = pair_of(request.classes(), 0);
    const Index size = request.width() - request.levels.count;
    require_memory(real(pairs) * square(real(size)) / 2 * sizeof(DD), "the Hessian");
    products.resize(pairs, SymmetricMatrix(size));
  }
}

std::vector<double> PassSums::diagonal() const {
  std::vector<double> squares(products[0].rows());
  for (const SymmetricMatrix& matrix : products) {
    for (Index j = 0; j < matrix.rows(); ++j) squares[j] += matrix.diagonal(j).hi;
  }
  const std::vector<double> of_levels = high_parts(levels.squares);
  squares.insert(squares.begin() + 1 + levels.range.first, of_levels.begin(), of_levels.end());
  return squares;
}

std::vector<double> PassSums::serialised() const {
  std::vector<double> out{rows,          loss.hi,         loss.lo,        mistakes, movement.rise,
                          movement.fall, movement.change, movement.doubt, loss_size};
  for (const auto* values : {&class_totals, &curvature_sums, &curvature_squares})
    out.insert(out.end(), values->begin(), values->end());
  for (Index k = 0; k < length(descent); ++k) {
    out.push_back(descent[k]);
    if (!descent_low.empty()) out.push_back(descent_low[k]);
  }
  for (const SymmetricMatrix& matrix : products) {
    for (Index k = 0; k < entries_of(matrix); ++k)
      out.insert(out.end(), {matrix[0][k].hi, matrix[0][k].lo});
  }
  return out;
}

void PassSums::add_serialised(const std::vector<double>& numbers) {
  NumberReader reader(numbers, "an answer is not one that logistic_pass gave");
  const auto next_pair = [&] { return DD{reader.next(), reader.next()}; };
  rows += reader.next();
  loss += next_pair();
  mistakes += reader.next();
  movement.add({reader.next(), reader.next(), reader.next(), reader.next()});
  loss_size += reader.next();
  for (auto* values : {&class_totals, &curvature_sums, &curvature_squares}) {
    for (double& value : *values) value += reader.next();
  }
  for (Index k = 0; k < length(descent); ++k) {
    if (descent_low.empty()) {
      descent[k] += reader.next();
      continue;
    }
    const DD sum = DD{descent[k], descent_low[k]} + next_pair();
    descent[k] = sum.hi;
    descent_low[k] = sum.lo;
  }
  for (SymmetricMatrix& matrix : products) {
    for (Index k = 0; k < entries_of(matrix); ++k) matrix[0][k] += next_pair();
  }
  reader.require(reader.is_at_end());
}

}  // namespace linregc
