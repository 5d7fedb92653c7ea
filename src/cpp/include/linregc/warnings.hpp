// What a fit has to say of itself, short of failing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "linregc/export.h"

namespace linregc {

enum class WarningKind : std::uint8_t {
  rank,             // columns depend on each other, so the solution of least norm was chosen
  accuracy,         // the fit may have fewer correct digits than usual
  convergence,      // an iterative algorithm reached its limit
  separation,       // the likelihood has no maximum
  weak_instruments  // they predict too little of an endogenous feature
};

struct Warning {
  WarningKind kind = WarningKind::rank;
  std::string message;
};

// The part of every fit that holds its warnings.
struct Warnings {
  std::vector<Warning> warnings;  // at most one of each kind, in the order of the kinds
  std::string warning;            // all their messages as one text, or empty

  // Replaces any earlier warning of that kind.
  LINREGC_API void warn(WarningKind kind, std::string message);

  [[nodiscard]] bool has_warning(WarningKind kind) const {
    return std::any_of(warnings.begin(), warnings.end(),
                       [kind](const Warning& each) { return each.kind == kind; });
  }
};

}  // namespace linregc
