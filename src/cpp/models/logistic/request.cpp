#include "models/logistic/request.hpp"

namespace linregc {

std::vector<double> PassRequest::serialised() const {
  std::vector<double> out{real(static_cast<Index>(wanted)), real(classes()), real(cols()),
                          real(direction.rows()),           damping,         negligible,
                          real(scaling.weight_exponent)};
  out.insert(out.end(), scaling.exponent.begin(), scaling.exponent.end());
  out.insert(out.end(), scaling.shift.begin(), scaling.shift.end());
  out.insert(out.end(), class_weight.begin(), class_weight.end());
  for (const Matrix<DD>* matrix : {&coef, &direction}) {
    for (Index k = 0; k < matrix->rows() * matrix->cols(); ++k)
      out.insert(out.end(), {(*matrix)[0][k].hi, (*matrix)[0][k].lo});
  }
  return out;
}

PassRequest PassRequest::from(const std::vector<double>& numbers) {
  Index at = 0;
  const auto next = [&](double low = -kInfinity, double high = kInfinity) {
    if (at == length(numbers) || numbers[at] < low || numbers[at] > high ||
        (high < kInfinity && std::isnan(numbers[at])))
      throw InputError("the request is not one that logistic_in_parts made");
    return numbers[at++];
  };
  const double size = real(length(numbers));
  PassRequest request;
  request.wanted = static_cast<Wanted>(static_cast<int>(next(0, 4)));
  const auto classes = static_cast<Index>(next(2, size));
  const auto cols = static_cast<Index>(next(2, size / real(classes - 1)));
  const bool has_direction =
      next(request.wanted == Wanted::hessian_times_direction ? 1 : 0, size) > 0;
  request.damping = next();
  request.negligible = next();
  request.scaling.weight_exponent = static_cast<int>(next(-1022, 1022));
  for (Index j = 1; j < cols; ++j)
    request.scaling.exponent.push_back(static_cast<int>(next(-1022, 1022)));
  for (Index j = 1; j < cols; ++j) request.scaling.shift.push_back(next());
  for (Index c = 0; c < classes; ++c) request.class_weight.push_back(next());
  request.coef = Matrix<DD>(classes - 1, cols);
  request.direction = Matrix<DD>(has_direction ? classes - 1 : 0, cols);
  for (Matrix<DD>* matrix : {&request.coef, &request.direction}) {
    for (Index k = 0; k < matrix->rows() * cols; ++k) (*matrix)[0][k] = {next(), next()};
  }
  return request;
}

}  // namespace linregc
