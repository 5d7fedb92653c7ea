// Windows whose rows lose weight as they age, side by side in lanes.
#pragma once

#include "models/many_fits/segments.hpp"

namespace linregc {

// Writes the fits that the lanes can vouch for. Returns, for each place, whether its fit is left.
std::vector<std::uint8_t> fit_decaying_in_lanes(FitTable& table, const Windows& windows,
                                                Segments& segments);

}  // namespace linregc
