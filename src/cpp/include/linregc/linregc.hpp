// The whole C++ API. Calls borrow their inputs, throw the errors of common.hpp, and may run on
// several threads at once.
#pragma once

#include "linregc/accumulator.hpp"
#include "linregc/classifiers.hpp"
#include "linregc/common.hpp"
#include "linregc/estimates.hpp"
#include "linregc/glm.hpp"
#include "linregc/gradient_descent.hpp"
#include "linregc/inference.hpp"
#include "linregc/iv.hpp"
#include "linregc/lasso.hpp"
#include "linregc/least_squares.hpp"
#include "linregc/logistic.hpp"
#include "linregc/many_fits.hpp"
#include "linregc/predict.hpp"
#include "linregc/robust.hpp"
#include "linregc/table.hpp"
#include "linregc/warnings.hpp"
