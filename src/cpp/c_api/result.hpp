// From the C++ API's fits to a linregc_fit and its details.
#pragma once

#include "c_api/translate.hpp"

namespace linregc::c_api {

// The caller's linregc_fit. It is checked at once, and written only by store().
class Result {
 public:
  explicit Result(linregc_fit* fit);

  // Each returns the fit's warning.
  std::string store(LeastSquaresFit fit);
  std::string store(RidgeCvFit fit);
  std::string store(LassoFit fit);
  std::string store(LassoCvFit fit);
  std::string store(LogisticFit fit);
  std::string store(GradientDescentFit fit);
  std::string store(ClassifierFit fit);

 private:
  template <class Fit>
  std::string hand_over(Fit fit);

  linregc_fit* given_;
  linregc_fit whole_;
};

}  // namespace linregc::c_api
