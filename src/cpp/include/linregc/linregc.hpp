// The whole C++ API. Calls borrow their inputs, throw the errors of common.hpp, and may run on
// several threads at once.
#pragma once

#include "linregc/common.hpp"
#include "linregc/least_squares.hpp"
#include "linregc/predict.hpp"
