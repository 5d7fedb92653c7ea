#pragma once

#include "models/logistic/stepper.hpp"

namespace linregc {

enum class Outcome : std::uint8_t { converged, separated, out_of_steps };

struct NewtonResult {
  Point point;
  Outcome outcome = Outcome::out_of_steps;
  Index steps = 0;
};

NewtonResult newton(Stepper& stepper, Point point, bool is_penalised, double tolerance,
                    Index max_steps, Job& job);

}  // namespace linregc
