// Windows whose rows lose weight as they age.
#pragma once

#include "models/many_fits/fit_table.hpp"

namespace linregc {

// Writes a fit for each row, and returns how many different windows there are.
Index fit_decaying_windows(FitTable& table, const Windows& windows);

}  // namespace linregc
