// Mathematical constants that several folders need.
#pragma once

namespace linregc {

constexpr double kLogOfTwoPi = 1.8378770664093453;

}  // namespace linregc
